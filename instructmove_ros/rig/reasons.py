"""The monitor's reasons, which name nodes and topics, as the operator is told them."""

import re

from instructmove_ros.rig.console.wording import part_name, plain

_NODES = r"[a-z]+_(?:arm|leader)|sim_bridge|emulator|cameras|recorder|tracker|watcher|rig"
_SESSIONS = r"teleop|console|(?:keyboard|gamepad|scripted)_leader"
_REPORT = re.compile(rf"(?:^|(?<=: ))({_NODES}|{_SESSIONS}): (.*)")
_TOPICS = (
    (r"waiting for (\w+)/joint_command", r"waiting for the \1 arm to take commands"),
    (r"another node also publishes (\w+)/joint_\w+", r"another program also uses the \1 arm"),
    (r"^has no (\w+/)", r"has nothing from \1"),
    (r"^has (\S+ at \d+ Hz)", r"recorded \1"),
    (r"^lost (\d+) on ", r"lost \1 messages from "),
    (r"\b(\w+)/leader/joint_states", r"the \1 leader"),
    (r"\b(\w+)/joint_command", r"the \1 arm's commands"),
    (r"\bcameras/(\w+)/[\w/]+", r"the \1 camera"),
    (r"\b(\w+)/joint_states", r"the \1 arm"),
    (r"(waiting for|has come on) objects\b", r"\1 object tracking"),
    (r"\bhas come on\b", "has come from"),
    (r"\bhas had nothing new (.*); check its device", r"has sent nothing new \1; check its cable"),
)
_HALTS = {
    "stopped": ("the robot was stopped", "press Resume to go on"),
    "homing": ("Home or Park was pressed", "wait until Home or Park has finished"),
    "enabling": ("the motors were not yet on", "wait until the motors are on"),
}
"""What a backend says while it takes no commands, as a cause and as a hint."""


def as_hint(reason: str) -> str:
    """What to wait for or to do. It leaves what the arms are doing to their own state."""
    return _reworded(reason, hinting=True)


def as_cause(reason: str) -> str:
    """Why something has ended."""
    return _reworded(reason, hinting=False)


def _reworded(reason: str, *, hinting: bool) -> str:
    def report(match: re.Match[str]) -> str:
        part, summary = part_name(match[1]).lower(), match[2]
        if halt := next((word for word in summary.split("; ") if word in _HALTS), None):
            cause, hint = _HALTS[halt]
            return hint if hinting else cause
        if summary.startswith("holding, since "):
            return "keep clear, and press Resume to go on" if hinting else plain(summary)
        part = part if match[1] in ("watcher", "tracker", "teleop", "console") else f"the {part}"
        return f"{part} {summary}" if summary == "has gone silent" else f"from {part}: {summary}"

    reason = _REPORT.sub(report, reason, count=1)
    for pattern, replacement in _TOPICS:
        reason = re.sub(pattern, replacement, reason)
    return plain(reason)
