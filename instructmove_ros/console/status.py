"""What the operator is shown. It travels as JSON on `collection/status` or `deployment/status`."""

from typing import Literal

from instructmove_ros.section import Section

ACTIONS = ("start", "keep", "redo", "discard", "restore")
"""Each is a Trigger service, `collection/<action>`. `collection/next` starts or keeps."""
DEPLOYMENT_ACTIONS = (
    "finish",
    "take_over",
    "hand_back",
    "open_grippers",
    "reset_scene",
    "next_scene",
)
"""Each is a Trigger service, `deployment/<action>`."""

Control = Literal["policy", "operator", "none"]


class Deployed(Section):
    """What only a deployment has to show."""

    policy: str
    control: Control = "none"
    offered: tuple[str, ...] = ()
    """The actions that this launch has at all."""
    error: str = ""
    """Why the last instruction did not start, or did not end well."""
    warnings: tuple[str, ...] = ()
    """Of the last preflight."""
    dry_run: bool = False
    commands: tuple[str, ...] = ()
    """What a dry run would be sending, one line for each arm."""


class Status(Section):
    state: Literal["waiting", "ready", "checking", "running", "recording", "saving", "finished"]
    instruction: str = ""
    objects: tuple[str, ...] = ()
    """What belongs on the table, such as "red apple"."""
    hint: str = ""
    """What is being waited for, or what to do next."""
    seconds: float = 0
    """Of the take so far."""
    kept: int = 0
    wanted: int = 0
    discarded: int = 0
    last: str = ""
    """What became of the last take."""
    problems: tuple[str, ...] = ()
    """That its check found."""
    actions: tuple[str, ...] = ()
    """Those that can be taken now."""
    keys_help: str = ""
    """How to drive, if the keyboard is the leader."""
    deployed: Deployed | None = None
