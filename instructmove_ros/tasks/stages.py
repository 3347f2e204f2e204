"""The stages of a lab's own goal, and the predicates over poses that they are made of.

They are data in the spec, so the judge scores them without the family's code.
"""

from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from instructmove_ros.utils.schema import StrictModel

MAX_STAGES = MAX_PREDICATES = 8

Kind = Literal["lifted", "inside", "on", "beside", "pressed", "toppled", "upright", "untouched"]
Side = Literal["left of", "right of", "in front of", "behind"]

SIDES: tuple[Side, ...] = get_args(Side)
PLACEMENTS: tuple[Kind, ...] = ("inside", "on", "beside")
EVENTS: tuple[Kind, ...] = ("lifted", "pressed")
"""These need only have happened. Every other kind must still hold when the trial ends."""
CONSTRAINTS: tuple[Kind, ...] = ("upright", "untouched")
"""These hold at the start, and ask for no action."""

_MAX_NAME = 32


def _stage_name(name: str) -> str:
    is_text = name[:1].isalpha() and name.isprintable() and name == name.strip()
    if not is_text or len(name) > _MAX_NAME:
        raise ValueError(
            f"{name[:40]!r} cannot name a stage; use up to {_MAX_NAME} characters, a letter first"
        )
    if name == "Reach" or name.endswith(("_pick", "reach_place", "_intent", "_execution")):
        raise ValueError(f"{name} is kept for a built-in stage; give the stage another name")
    return name


class Predicate(StrictModel):
    """One thing that must be true of an object, which is given by its id."""

    kind: Kind
    object: str
    target: str | None = Field(default=None, exclude_if=lambda target: target is None)
    """What it is inside, on or beside."""
    side: Side | None = Field(default=None, exclude_if=lambda side: side is None)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.target is not None) != (self.kind in PLACEMENTS):
            raise ValueError(f"{self.kind} takes {'a' if self.target is None else 'no'} target")
        if self.side and self.kind != "beside":
            raise ValueError(f"{self.kind} takes no side")
        if self.object == self.target:
            raise ValueError(f"{self.object} cannot be {self.kind} itself; name two objects")
        return self

    def __str__(self) -> str:
        return " ".join(filter(None, (self.object, self.side or self.kind, self.target)))


class Stage(StrictModel):
    """A named part of a goal. Its predicates may be met in any order."""

    name: Annotated[str, AfterValidator(_stage_name)]
    predicates: Annotated[tuple[Predicate, ...], Field(min_length=1, max_length=MAX_PREDICATES)]

    @property
    def actions(self) -> list[Predicate]:
        """The predicates that the robot must bring about."""
        return [each for each in self.predicates if each.kind not in CONSTRAINTS]


def check_stages(stages: tuple[Stage, ...]) -> None:
    """Refuses stages that begin with no action, or that cannot all be met."""
    if len({stage.name for stage in stages}) < len(stages):
        raise ValueError("two stages have the same name; rename one")
    if not stages[0].actions:
        raise ValueError(f"the stage {stages[0].name!r} is met at the start; begin with an action")
    spared: set[str] = set()
    for stage in reversed(stages):
        spared |= {each.object for each in stage.predicates if each.kind == "untouched"}
        if both := spared & {each.object for each in stage.actions}:
            raise ValueError(f"{min(both)} is both handled and untouched; leave out one of them")
        moved = [each.object for each in stage.actions if each.kind in PLACEMENTS]
        if len(set(moved)) < len(moved):
            raise ValueError(f"the stage {stage.name!r} has two places for one object; keep one")


def lifted(item: str) -> Predicate:
    """It is held 3 cm up for half a second."""
    return Predicate(kind="lifted", object=item)


def inside(item: str, container: str) -> Predicate:
    """It is let go, and rests in or on a container."""
    return Predicate(kind="inside", object=item, target=container)


def on(item: str, support: str) -> Predicate:
    """It is let go, and rests on top of another object."""
    return Predicate(kind="on", object=item, target=support)


def beside(item: str, anchor: str, side: Side | None = None) -> Predicate:
    """It is let go, and rests on the table next to another object, on this side or on any."""
    return Predicate(kind="beside", object=item, target=anchor, side=side)


def pressed(item: str) -> Predicate:
    """A fingertip comes down on the middle of its top, and stays there for a moment."""
    return Predicate(kind="pressed", object=item)


def toppled(item: str) -> Predicate:
    """It lies on its side, or upside down."""
    return Predicate(kind="toppled", object=item)


def upright(item: str) -> Predicate:
    """It stands as it did at the start."""
    return Predicate(kind="upright", object=item)


def untouched(item: str) -> Predicate:
    """It has not been gripped, pressed or moved since the start."""
    return Predicate(kind="untouched", object=item)
