"""The command that runs a recording's commands again."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import click

from instructmove_ros import user_options
from instructmove_ros.backends import Backend
from instructmove_ros.cli import options
from instructmove_ros.errors import InstructMoveError

if TYPE_CHECKING:
    from instructmove_ros.rig.replay.commands import RecordedCommands
    from instructmove_ros.robot.embodiment import Robot
    from instructmove_ros.tasks.spec import Spec

_BASE_SHIFT = 0.005  # Metres at the hand, from which a grasp may miss.


@click.command()
@click.argument("file", type=Path)
@options.of(user_options.BACKEND)
@click.option("--speed", default=1.0, help=f"A share, from {user_options.SLOWEST_REPLAY} to 1.")
@click.option("--no-objects", is_flag=True, help="Play over an empty table, and track nothing.")
@click.option(
    "--objects", metavar="MODULES", help="Those that make its objects, if a lab's categories do."
)
@options.config
@options.of(user_options.PLANNER)
@options.of(user_options.TRACKING)
@click.option("--resolution", metavar="WxH", help="Of every camera. By default, the config's.")
@click.option("--namespace", metavar="NAME", help="By default none on real, and else a new one.")
@options.of(user_options.VIEWER)
@options.of(user_options.RVIZ)
@options.yes
def replay(
    file: Path,
    backend: str,
    speed: float,
    config: Path | None,
    objects: str | None,
    *,
    no_objects: bool,
    yes: bool,
    **given: object,
) -> int:
    """Run a recording's commands again, after a safe approach to its first pose."""
    from instructmove_ros.cli.rig_job import RigJob
    from instructmove_ros.config import robot_of
    from instructmove_ros.rig.replay.commands import load_commands
    from instructmove_ros.rig.replay.player import checked_speed

    backend, file = Backend.named(backend), file.expanduser()
    if no_objects:
        options.refuse_typed(["tracking"], "cannot go with --no-objects, which tracks nothing")
        options.refuse_typed(["objects"], "cannot go with --no-objects")
    speed = checked_speed(speed)
    recording = load_commands(file, backend)
    spec = recording.scene(backend, objects=not no_objects)
    _require_same_robot(file, spec.robot, config)
    if backend.simulates_objects:
        given["objects"] = _checked_objects(spec, objects)
    else:
        options.refuse_typed(["objects"], "is for a simulated scene; leave it out")
    rig = {key: str(value) for key, value in (given | {"config": config}).items() if value}
    job = RigJob(
        "replayer",
        rig | {"backend": backend, "robot": spec.robot, "paced": "true"},
        {
            "file": str(file),
            "speed": str(speed),
            "objects": str(not no_objects),
            "confirmed": "true",
        },
        without=() if spec.objects else ("tracker",),
    )
    lines = [f'Replaying {spec.name} on {backend}: "{spec.instruction}"']
    lines += _base_warnings(recording, robot_of(job.config))
    if backend.moves_real_arms:
        lines += _briefing(spec, recording.result.duration / speed)
    stop = "/".join(filter(None, (job.namespace, "stop")))
    return job.run("\n".join([*lines, f"Ctrl-C or the /{stop} service stops the robot."]), yes=yes)


def _checked_objects(spec: "Spec", modules: str | None) -> str | None:
    """The simulator's `objects:=`. An imported library may be gone, or a module not named."""
    sources = f"{user_options.OBJECTS.default},{modules}" if modules else None
    if sources:
        options.parse_library(sources)
    try:
        for item in spec.objects:
            item.load()
    except InstructMoveError as error:
        raise InstructMoveError(f"{error}, or replay with --no-objects") from None
    return sources


def _require_same_robot(file: Path, robot: str, config: Path | None) -> None:
    from instructmove_ros.robot.catalog import load_robot
    from instructmove_ros.utils.yaml_file import read_yaml

    named = read_yaml(config.expanduser()).get("robot") if config else None
    if named and (rig := load_robot(str(named)).name) != robot:
        raise InstructMoveError(
            f"{file} is of the {robot}, and {config} describes the {rig}; "
            "replay it on the robot that it was recorded on"
        )


def _base_warnings(recording: "RecordedCommands", robot: "Robot") -> list[str]:
    """Warns of bases that have moved: the joints go where they went, and so the hands do not."""
    warnings = []
    for name, arm in robot.arms.items():
        rows = recording.states[name].rows[::10]
        shifts = arm.grasp_frame(rows) - recording.robot.arms[name].grasp_frame(rows)
        if (shift := max(math.hypot(*row) for row in shifts[:, :3, 3])) > _BASE_SHIFT:
            warnings.append(
                f"Warning: the {name} base stands otherwise than in the recording, "
                f"so its hand will be up to {shift * 1000:.0f} mm off."
            )
    return warnings


def _briefing(spec: "Spec", seconds: float) -> list[str]:
    from instructmove_ros.rig.console.placement import describe_place

    scene = ["Set the table as it was recorded, or clear it: nothing on it is tracked."]
    if spec.objects:
        scene = ["Put these on the table, measured from the bases' midpoint, and nothing else:"]
        scene += map(describe_place, spec.objects)
    return [
        *scene,
        "Take anything out of each gripper, which will open, and stand back.",
        "Each arm in turn will go slowly to the recording's first pose. Its motion will then be "
        f"repeated for {seconds:.0f} s, whatever objects are in the way.",
    ]
