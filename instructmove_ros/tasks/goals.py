"""What an episode asks for: its goal, by object ids, and the meaning of its instruction."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.tasks.stages import CONSTRAINTS, MAX_STAGES, Predicate, Stage, check_stages
from instructmove_ros.utils.schema import StrictModel

Relation = Literal["left of", "right of", "in front of", "behind", "near", "far", "on"]
Action = Literal["pick_up", "place_beside", "stack", "put_in", "push", "carry", "unstack"]
Coordinate = Annotated[float, Field(ge=-10, le=10)]

_MAX_ROLES = 8
_MAX_GOALS, _MAX_IN_SCENE = 120, 720  # Finding the chance level compares every two goals.


class Step(StrictModel):
    """One act of a RoboFollow goal."""

    action: Action
    arm: str
    source: str
    target: str | None = None  # What the source goes beside, on, in, towards or (`unstack`) off.
    side: Relation | None = None  # For `place_beside`.
    over: str | None = None
    avoid: str | None = None
    yaw: float | None = None
    """For `carry`: what to pass over, what not to, and the source's final yaw, modulo pi."""
    spot: tuple[Coordinate, Coordinate] | None = None  # For `unstack`: a free place on the table.

    @property
    def object_ids(self) -> list[str]:
        return [name for name in (self.source, self.target, self.over, self.avoid) if name]


ONLY_TARGETS = ("bowl", "square")  # The categories that no step moves.

STEP_NEEDS: dict[Action, tuple[str, ...]] = {
    "pick_up": (),
    "place_beside": ("target", "side"),
    "stack": ("target",),
    "put_in": ("target",),
    "push": ("target",),
    "carry": ("target", "over", "avoid", "yaw"),
    "unstack": ("target", "spot"),
}


class Goal(StrictModel):
    """What is to be done, by object ids: a pick or place, RoboFollow's steps, or a lab's stages."""

    pick: str  # The object to pick up.
    place: str | None = None  # The container to put it in.
    steps: tuple[Step, ...] = Field(default=(), max_length=4, exclude_if=lambda steps: not steps)
    """For RoboFollow, in order. `pick` and `place` are then the first one's source and target."""
    stages: tuple[Stage, ...] = Field(default=(), max_length=MAX_STAGES, exclude_if=lambda s: not s)
    """For a lab's own verb, in order. `pick` is then the first object that they handle."""

    @model_validator(mode="after")
    def _stages_are_sound(self) -> Self:
        if self.stages:
            check_stages(self.stages)
            if self.steps or self.place or self.pick != self.stages[0].actions[0].object:
                raise ValueError("a goal with stages picks their first object, and has no place")
        return self

    @classmethod
    def with_stages(cls, stages: Sequence[object], source: str) -> Self:
        """The goal of these stages, which are validated. `source` names them in an error."""
        checked = [Stage.checked(stage, source) for stage in stages]
        pick = next((each.object for stage in checked for each in stage.actions), "")
        return cls.checked({"pick": pick, "stages": checked}, source)

    @property
    def predicates(self) -> list[Predicate]:
        """Those of all its stages, in order."""
        return [each for stage in self.stages for each in stage.predicates]

    @property
    def actions(self) -> list[Predicate]:
        """The predicates that the robot must bring about, in order."""
        return [each for stage in self.stages for each in stage.actions]

    @property
    def object_ids(self) -> list[str]:
        """Every object that it names."""
        names = [self.pick, self.place, *(name for step in self.steps for name in step.object_ids)]
        names += [name for each in self.predicates for name in (each.object, each.target)]
        return list(dict.fromkeys(filter(None, names)))

    @property
    def first_objects(self) -> set[str]:
        """The objects that it may begin with. A stage's predicates have no order."""
        return {each.object for each in self.stages[0].actions} if self.stages else {self.pick}

    @property
    def targets(self) -> set[str]:
        """The objects that it asks for something to be put in, on or beside."""
        return set(filter(None, (self.place, *(each.target for each in self.predicates))))

    @property
    def has_expert(self) -> bool:
        """Whether the expert can carry it out.

        It topples nothing, puts nothing back, and puts only one object in or on each target.
        """
        actions = self.actions
        if any(occupants(actions[:index], each) for index, each in enumerate(actions)):
            return False
        return all(each.kind != "toppled" for each in actions) and all(
            after.object == each.object and after.target
            for each, after in pairwise(actions)
            if each.kind == "lifted"
        )


def occupants(done: Sequence[Predicate], action: Predicate) -> set[str]:
    """The other objects that earlier actions have left in or on an action's target."""
    if action.kind not in ("inside", "on"):
        return set()
    places = {each.object: (each.kind, each.target) for each in done if each.kind != "pressed"}
    there = {name for name, place in places.items() if place == (action.kind, action.target)}
    return there - {action.object}


class Description(StrictModel):
    """What a noun phrase says about an object."""

    category: str
    color: str | None = None
    shape: str | None = None
    material: str | None = None
    relation: Relation | None = None
    anchor: str | None = None  # The category of the object that `relation` is to.


class Meaning(StrictModel):
    """What an instruction says, with no reference to any scene."""

    pick: Description
    place: Description | None = None
    verb: str | None = Field(default=None, max_length=100, exclude_if=lambda verb: verb is None)
    roles: tuple[str, ...] = Field(default=(), max_length=_MAX_ROLES, exclude_if=lambda r: not r)
    others: tuple[Description, ...] = Field(default=(), exclude_if=lambda others: not others)
    """A lab's own verb, and its roles. `pick` describes the first, and `others` the rest."""

    @model_validator(mode="after")
    def _describes_each_role(self) -> Self:
        if (self.verb or self.roles or self.others) and not (
            self.verb and len(set(self.roles)) == len(self.roles) == len(self.others) + 1
        ):
            raise ValueError("a meaning with a verb describes each of its roles once")
        return self

    @property
    def by_role(self) -> dict[str, Description]:
        return dict(zip(self.roles, (self.pick, *self.others), strict=False))


def check_goals(goals: Sequence[Goal], is_container: Mapping[str, bool]) -> None:
    """Refuses a scene's goals if their stages are too many, or do not suit its objects."""
    predicates = [each for goal in goals for each in goal.predicates]
    if predicates and not all(goal.stages for goal in goals):
        raise InstructMoveError("only some of a scene's goals have stages; use a verb for each")
    if predicates and (len(goals) > _MAX_GOALS or len(predicates) > _MAX_IN_SCENE):
        raise InstructMoveError(
            f"a scene may have {_MAX_GOALS} goals with stages, and {_MAX_IN_SCENE} predicates in "
            "all; give it fewer objects"
        )
    for each in predicates:
        if missing := {each.object, each.target or each.object} - is_container.keys():
            raise InstructMoveError(
                f"a stage names {min(missing)!r:.60}, which is not in the scene"
            )
        if each.kind == "inside" and not is_container[str(each.target)]:
            raise InstructMoveError(f"{each.target} is not a container; use on or beside")
        if each.kind == "on" and is_container[str(each.target)]:
            raise InstructMoveError(f"{each.target} is a container; use inside")
        if each.kind not in CONSTRAINTS and is_container[each.object]:
            raise InstructMoveError(f"{each.object} is a container, which no stage may handle")
