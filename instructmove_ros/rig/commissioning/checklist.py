"""Everything that commissioning checks, each with its limit and remedy, in the report's order."""

from collections.abc import Callable
from dataclasses import dataclass

from instructmove_ros.robot.embodiment import Robot

_POWER_CYCLE = "Support the arm, switch it off, and fold it; that undoes a slip."


def _arms(robot: Robot) -> list[str]:
    return list(robot.arms)


def _arms_with_cameras(robot: Robot) -> list[str]:
    return robot.arms_with_cameras


def _cameras(robot: Robot) -> list[str]:
    return list(robot.cameras)


def _whole_rig(_: Robot) -> list[str]:
    return [""]


def _several_arms(robot: Robot) -> list[str]:
    return [""] if len(robot.arms) > 1 else []


@dataclass(frozen=True)
class Check:
    """One check, which has a finding for each of its `devices`."""

    subject: str
    """With `{}` for the device."""
    devices: Callable[[Robot], list[str]]
    limit: str
    remedy: str
    by_hand: str = ""
    """How to check it, if commissioning never does."""


ITEMS: dict[str, dict[str, Check]] = {
    "0. Which arm and camera is which": {
        "bus": Check(
            "{} arm's bus",
            _arms,
            "it moves the arm on that side, seen from behind the bases",
            "Run `instructmove doctor --name-buses`, and give each fixed camera a rough pose.",
        ),
        "carried": Check(
            "{} arm's camera",
            _arms_with_cameras,
            "its picture turns with that arm",
            "Light the room, uncover the cameras, and check their serials.",
        ),
        "leader": Check(
            "{} leader's bus",
            _arms,
            "it reports the leader on that side",
            "Press the leader's teach button once, or run `instructmove doctor --name-buses`.",
        ),
    },
    "1. Joint signs and zeros match": {
        "folded": Check(
            "{} arm, folded",
            _arms,
            "joints 2 and 3 read within 9 degrees of 0, and joint 1 within 30",
            "Support the arm, switch it off, fold it facing forward, and switch it on. If it was "
            "so already, set its zeros with the maker's tool.",
        ),
        "signs": Check(
            "{} arm's joints",
            _arms,
            "each turns by 70% to 130% of what it reports",
            "Check that it is a PiperX, and update its firmware. If several joints are wrong, "
            "give the camera's rough mount under `poses`.",
        ),
        "home": Check("home pose", _whole_rig, "it looks as described", "See item 13."),
    },
    "2. Enabling does not jerk an arm or close its gripper": {
        "enabling": Check(
            "enabling the {} arm",
            _arms,
            "no joint moves 6 degrees, nor the gripper 3 mm",
            "Power-cycle the arm. If it happens again, attach this report to a bug report.",
        ),
        "jerk": Check(
            "enabling, by eye", _whole_rig, "no jerk", "Attach this report to a bug report."
        ),
    },
    "3. The arms hold when their drivers end and start": {
        "restart": Check(
            "{} arm, over the restart",
            _arms,
            "no joint moves 3 degrees, nor the empty gripper 3 mm",
            "Call `park` before you end any launch, and attach this report to a bug report.",
        ),
        "grip": Check(
            "a held object, and a killed driver",
            _whole_rig,
            "the object stays held; an effort over 0.3 N m counts as a grip",
            "Empty the grippers and call `park` before you end a launch.",
            "Grip something light over foam, kill that arm's node, and launch again.",
        ),
    },
    "4. The speed limits do not trip the firmware": {
        "speed": Check(
            "{} arm's speed",
            _arms,
            "no fault at the default 2.5 rad/s and 15 rad/s^2",
            "Keep `limits` at what has passed. To try more, raise them and commission again.",
        ),
    },
    "5. Sag and lag are small": {
        "sag": Check(
            "{} arm's sag",
            _arms,
            "0.15 rad, and 0.02 after the driver's correction",
            "Lighten the wrist and slacken its cable, or set `arms.control: position`.",
        ),
        "lag": Check("{} arm's lag", _arms, "0.35 rad at speed", "Lower `limits.joint_speed`."),
    },
    "6. A pulled CAN plug faults the arm, and it recovers": {
        "plug": Check(
            "{} arm's CAN plug",
            _arms,
            "it faults, moves under 3 degrees, and resumes",
            "Run `instructmove doctor --name-buses`, whose rules start a replugged adapter.",
        ),
    },
    "7. The margins keep the arms off the table and each other": {
        "table": Check(
            "{} fingertips' height",
            _arms,
            "no lower than believed by more than `limits.table_margin`",
            "Keep the proposed `limits.table_margin` until you have calibrated.",
        ),
        "apart": Check(
            "gap between the arms",
            _several_arms,
            "no nearer than believed by more than `limits.arm_margin`",
            "Keep the proposed `limits.arm_margin` until you have calibrated.",
        ),
    },
    "8. The grippers and the leaders' handles have their full range": {
        "gripper": Check(
            "{} gripper",
            _arms,
            "within 1 mm of 0 when shut, and 97 mm or more when open",
            "With the maker's tool, set its stroke to 100 mm, and its zero while it is shut.",
        ),
        "touching": Check(
            "{} gripper, by eye",
            _arms,
            "the fingers touch when it is shut",
            "Press the fingers together, and set the gripper's zero with the maker's tool.",
        ),
        "handle": Check(
            "{} leader's handle",
            _arms,
            "under 3 mm when shut, and within 3 mm of `arms.leader_opening` when open",
            "Set `arms.leader_opening` as proposed, and the handle's zero with the maker's tool.",
        ),
    },
    "9. A leader in the leader role is heard again after a rest": {
        "rested": Check(
            "{} leader, after a rest",
            _arms,
            "its readings resume",
            "Give the leaders the follower role, and set `arms.wiring: teach_button`.",
        ),
    },
    "10. The cameras' pictures are paired, timely and independent": {
        "stream": Check(
            "{} camera",
            _cameras,
            "90% of its rate, 90% paired with any depth, and at most 200 ms old on arrival",
            "Give it a USB 3 port of its own, or lower `cameras.resolution` or `cameras.rate`.",
        ),
        "delay": Check(
            "{} wrist camera's delay",
            _arms_with_cameras,
            "a picture shows the arm as it was within 50 ms of its stamp",
            "Plug it in again, update its firmware, and install librealsense's udev rules.",
        ),
        "unplug": Check(
            "unplugging a camera",
            _whole_rig,
            "the others go on, and it comes back",
            "Put the cameras on separate USB controllers, with no hub.",
        ),
    },
    "11. The adapters and the disk keep up": {
        "adapters": Check(
            "CAN adapters",
            _whole_rig,
            "`doctor` reads 1 Mbit/s on each bus, and its arm answers there",
            "Follow `doctor`'s lines above.",
        ),
        "take": Check(
            "a long take",
            _whole_rig,
            "nothing is lost in ten minutes",
            "Record to a local SSD, or lower `cameras.resolution`.",
            "Collect one take with time_limit:=600, and run `instructmove inspect` on it.",
        ),
    },
    "12. The cameras see objects and hands": {
        "hand": Check(
            "a hand over the table",
            _whole_rig,
            "it is noticed",
            "Aim the overhead camera at the table, and calibrate. Until then no hand stops an arm.",
        ),
        "outlines": Check(
            "a trial's outlines",
            _whole_rig,
            "they lie where a ruler puts the objects",
            "Calibrate again.",
            "Once calibrated, lay out one trial's scene, and measure where its objects stand.",
        ),
    },
    "13. No joint has slipped, or has a wrong zero": {
        "straight": Check(
            "joint 1, by eye",
            _whole_rig,
            "each arm points straight ahead when joint 1 reads 0",
            f"{_POWER_CYCLE} If it stays, set its zeros, or give its base's pose under `poses`.",
        ),
        "base": Check(
            "{} arm's joint 1",
            _arms,
            "15 degrees, since the poses are rough",
            f"{_POWER_CYCLE} If it stays, set its zeros, or give its base's pose under `poses`.",
        ),
        "zeros": Check(
            "{} arm's joints 2 to 6",
            _arms,
            "what a rough camera mount could explain, which is given in brackets",
            f"{_POWER_CYCLE} If it stays, set its zeros with the maker's tool, or give the "
            "camera's rough mount under `poses`.",
        ),
    },
}
CHECKS = {key: check for checks in ITEMS.values() for key, check in checks.items()}
