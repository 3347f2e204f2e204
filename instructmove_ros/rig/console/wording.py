"""Puts the nodes' messages, which are written for a terminal, in the words of the page."""

import re

_PARTS = {
    "sim_bridge": "simulation",
    "teleop": "teleoperation",
    "watcher": "hand detection",
    "tracker": "object tracking",
    "console": "this page",
    "collector": "collection",
    "deployer": "deployment",
    "evaluator": "trials",
}
_REWORDINGS = (
    (r"\b(left|right|piper)_(arm|leader|wrist)\b", r"\1 \2"),
    (r"\bsim_bridge: ", ""),
    (r"\bthe watcher\b", "hand detection"),
    (r"(^|: )the arms? cannot move: (stopped|parked)\b", r"\1the robot is \2; call resume first"),
    (r"(^|: )the arms? cannot move: (homing|parking)\b", r"\1the robot is already on its way"),
    (r"^(left|right|piper): ", r"\1 arm: "),
    (r"; (left|right): ", r"; \1 arm: "),
    (r"\bholding, since ", ""),
    (r"^enabling$", "switching the motors on"),
    (r"\bcall resume\b", "press Resume"),
    (r"\bcall park\b", "press Park"),
    (r"\bcall home\b", "press Home"),
    (r"\bsee /diagnostics\b", "see Details"),
)
_SINGULARS = {
    "arms": "arm",
    "They move": "It moves",
    "They stay": "It stays",
    "Their": "Its",
    "themselves": "itself",
    "them": "it",
    "leaders": "leader",
    "grippers are": "gripper is",
}


def plain(text: str) -> str:
    """A message with buttons in place of services, and words in place of nodes' names."""
    for pattern, replacement in _REWORDINGS:
        text = re.sub(pattern, replacement, text)
    return text


def for_one_arm(text: str) -> str:
    """One of the banner's texts, for a rig with a single arm."""
    return re.sub(rf"\b({'|'.join(_SINGULARS)})\b", lambda match: _SINGULARS[match[0]], text)


def part_name(node: str) -> str:
    """What an operator calls the part of the rig that a node runs."""
    return _PARTS.get(node, node.replace("_", " ")).capitalize()


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].removesuffix('.')}."
