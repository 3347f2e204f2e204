"""What the operator is shown of a collection. It travels as JSON on `collection/status`."""

from typing import Literal

from instructmove_ros.section import Section

ACTIONS = ("start", "keep", "redo", "discard", "restore")
"""Each is a Trigger service, `collection/<action>`. `collection/next` starts or keeps."""


class Status(Section):
    state: Literal["waiting", "ready", "recording", "saving", "finished"]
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
