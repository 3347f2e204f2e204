"""What the operator is shown. It travels as JSON on the session's `status` topic."""

from typing import Literal

from pydantic import Field

from instructmove_ros.utils.schema import StrictModel

ACTIONS = ("start", "keep", "redo", "discard", "restore")
"""Each is a Trigger service, `collection/<action>`. `collection/next` starts or keeps."""
EXPERT_ACTIONS = ("go_on", "release", "begin_anyway", "cancel", "skip")
"""The same, in a collection whose expert commands the arms."""
DEPLOYMENT_ACTIONS = (
    "finish",
    "take_over",
    "hand_back",
    "open_grippers",
    "reset_scene",
    "next_scene",
)
"""Each is a Trigger service, `deployment/<action>`."""
TRIAL_ACTIONS = ("go_on", "release", "begin", "begin_anyway", "cancel", "end_trial")
"""Each is a Trigger service, `evaluation/<action>`."""
OUTCOMES = ("success", "failure", "void")
"""Of the action `override`, which is an `OverrideRequest` on a topic since it carries text."""

NOTHING_ASKED = {"actions": (), "hands": False, "countdown": 0, "places": (), "keys_help": ""}
"""The fields of a `PageStatus` whose session can no longer ask anything of the operator."""
Control = Literal["policy", "operator", "none"]
_Vector = tuple[float, float, float]


class DeploymentStatus(StrictModel):
    """What only a deployment has to show."""

    policy: str
    control: Control = "none"
    offered: tuple[str, ...] = ()
    """The actions that this launch has at all."""
    warnings: tuple[str, ...] = ()
    """Of the last preflight."""
    dry_run: bool = False
    commands: tuple[str, ...] = ()
    """What a dry run would be sending, one line for each arm."""


class TrialsStatus(StrictModel):
    """What only an evaluation has to show. A policy's name has no place in it."""

    number: int = 0
    total: int = 0
    episode: str = ""
    stages: dict[str, bool | None] = Field(default_factory=dict)
    """As they would be if the trial ended now."""


class OverrideRequest(StrictModel):
    """An operator's override of one episode's verdict."""

    episode: str
    outcome: str
    reason: str


class ObjectPlace(StrictModel):
    """Where an object belongs, in the world."""

    name: str
    color: str
    position: _Vector
    size: _Vector
    yaw: float
    round: bool
    advice: str
    in_place: bool
    seen: _Vector | None = None
    """Where it is instead."""


class Outcome(StrictModel):
    """What became of the last take, run or trial."""

    number: int
    """Goes up whenever one is kept, discarded or restored, so that the page sounds each once."""
    fate: Literal["kept", "discarded", "restored", "lost"] = "kept"
    verdict: Literal["success", "failure", "void", "unknown"] | None = None
    """None if nothing judges it, or if it was discarded."""
    why: str = ""
    """What follows "Failed: " or "Discarded: ", such as "took the cucumber, not the peach"."""


class PageStatus(StrictModel):
    """The state of a collection, deployment or evaluation, as the page shows it."""

    state: Literal[
        "waiting",
        "ready",
        "checking",
        "moving",
        "holding",
        "placing",
        "starting",
        "running",
        "recording",
        "saving",
        "review",
        "finished",
        "failed",
    ]
    """The session's phase, and not the arms' state: `checking` is a preflight, `moving` the way
    home, `holding` a gripper that must be emptied, `placing` a scene to lay out, and `starting` a
    countdown. After `finished` and `failed` the launch may end, and the page keeps what they say.
    """
    instruction: str = ""
    objects: tuple[str, ...] = ()
    """What belongs on the table, such as "red apple"."""
    places: tuple[ObjectPlace, ...] = ()
    """The objects' places, while the cameras check the scene."""
    warnings: tuple[str, ...] = ()
    """What the cameras find wrong."""
    hint: str = ""
    """What is being waited for, or what to do next."""
    hands: bool = False
    """Whether the operator is asked to reach in, so that nothing may move the arms."""
    seconds: float = 0
    """The length of the take so far."""
    countdown: int = 0
    """Seconds until the arms move."""
    kept: int = 0
    wanted: int = 0
    discarded: int = 0
    outcome: Outcome | None = None
    last: str = ""
    """The last take's name and length, in small print under its outcome."""
    problems: tuple[str, ...] = ()
    """What the check of the last take found."""
    error: str = ""
    """Why the last instruction did not start or did not end well, or why the launch has failed."""
    notice: str = ""
    """What the operator should know and need not act on, such as what a resume will repeat."""
    restores: str = ""
    """The instruction of the take that Restore would bring back."""
    report: str = ""
    """The report's path, once the work has finished."""
    actions: tuple[str, ...] = ()
    """The actions that can be taken now."""
    keys_help: str = ""
    """How to drive, while the page's keys or gamepad lead the arms."""
    gamepad: bool = False
    """Whether the launch's leader is a gamepad."""
    deployed: DeploymentStatus | None = None
    trials: TrialsStatus | None = None
