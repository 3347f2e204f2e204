"""A lab's own verb: its sentences, and the stages that it asks for."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pydantic import ValidationError

from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.objects.labels import Labels
from instructmove_ros.tasks.attributes import ATTRIBUTES
from instructmove_ros.tasks.spec import Description, Goal, Meaning
from instructmove_ros.tasks.stages import Predicate
from instructmove_ros.tasks.wording.templates import Slot, slots_of

StageFunction = Callable[..., Mapping[str, Predicate | Sequence[Predicate]]]
Named = Labels | tuple[Labels | str | Description, ...]
"""An object, named by its category; or the object, then attributes to add or a `Description`."""

_MAX_SENTENCE = 300


@dataclass(frozen=True)
class Verb:
    """Sentences with a slot for each role, and the function from the roles' objects to stages."""

    name: str
    roles: tuple[str, ...]
    stages: StageFunction
    seen: tuple[str, ...]
    unseen: tuple[str, ...]
    generic: str | None

    def instruction(self, **named: Named) -> tuple[Meaning, Goal]:
        """One of a cast's instructions, with an object for each role."""
        if named.keys() != set(self.roles):
            raise InstructMoveError(f"{self.name} needs objects for {', '.join(self.roles)}")
        described = {role: _described(named[role]) for role in self.roles}
        ids = {role: name for role, (name, _) in described.items()}
        if len(set(ids.values())) < len(ids):
            raise InstructMoveError(f"{self.name} has one object in two roles; give each its own")
        goal = self.goal(ids)
        roles = sorted(self.roles, key=lambda role: ids[role] != goal.pick)
        pick, *others = (described[role][1] for role in roles)
        return Meaning(pick=pick, verb=self.name, roles=tuple(roles), others=tuple(others)), goal

    def goal(self, ids: Mapping[str, str]) -> Goal:
        """What it asks for, given the id of each role's object."""
        try:
            given = self.stages(**ids)
        except ValidationError as error:
            problem = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise InstructMoveError(f"{self.name}: {problem}") from None
        if not (given and isinstance(given, Mapping)):
            raise InstructMoveError(
                f"{self.name} returns no stages; return a dict of predicates by stage name"
            )
        stages = [
            {"name": name, "predicates": [each] if isinstance(each, Predicate) else each}
            for name, each in given.items()
        ]
        goal = Goal.with_stages(stages, self.name)
        if unnamed := set(goal.object_ids) - set(ids.values()):
            raise InstructMoveError(
                f"{self.name} has a stage about {min(unnamed)}, which has no role; give it one"
            )
        return goal

    def sentences(self, *, unseen: bool) -> tuple[str, ...]:
        if unseen and not self.unseen:
            raise InstructMoveError(
                f"{self.name} has no unseen sentences; add some, or use the wording seen or caption"
            )
        return self.unseen if unseen else self.seen

    def check(self, template: str) -> None:
        """Refuses a sentence whose slots are not the roles."""
        if not _has_slots(template, self.roles):
            slots = ", ".join(f"{{{role}}}" for role in self.roles)
            raise InstructMoveError(
                f"{template!r:.80} is no sentence for {self.name}; write up to {_MAX_SENTENCE} "
                f"characters on one line, with the slots {slots} and no others"
            )


def verb(
    seen: str | Sequence[str], unseen: str | Sequence[str] = (), generic: str | None = None
) -> Callable[[StageFunction], Verb]:
    """Declares a verb, named after a function that takes its roles and returns stages in order.

    `unseen` sentences are held out of training. `generic` names no object, and has no slots.
    """

    def declare(stages: StageFunction) -> Verb:
        roles = tuple(inspect.signature(stages).parameters)
        forms = [(each,) if isinstance(each, str) else tuple(each) for each in (seen, unseen)]
        made = Verb(stages.__name__, roles, stages, forms[0], forms[1], generic)
        if made.name in ("pick", "place"):
            raise InstructMoveError(f"{made.name} is a built-in verb; give yours another name")
        if not made.seen or set(made.seen) & set(made.unseen):
            raise InstructMoveError(f"{made.name} needs seen sentences, of which none is unseen")
        for template in (*made.seen, *made.unseen):
            made.check(template)
        if generic is not None and not _has_slots(generic, ()):
            raise InstructMoveError(f"{made.name}: write its generic sentence without slots")
        return made

    return declare


def _has_slots(template: object, roles: Sequence[str]) -> bool:
    """Whether it is one short line of text, whose slots are these roles and no others."""
    if not isinstance(template, str) or template.splitlines() != [template]:
        return False
    try:
        slots = set(slots_of(template))
    except InstructMoveError:
        return False
    return len(template) <= _MAX_SENTENCE and slots == {Slot(role, "") for role in roles}


def _described(named: Named) -> tuple[str, Description]:
    """An object's id, and what the instruction says about it."""
    labels, *said = named if isinstance(named, tuple) and named else (named,)
    if not isinstance(labels, Labels):
        raise InstructMoveError(f"{labels!r:.80} is not an object; draw one from the pool")
    if len(said) == 1 and isinstance(said[0], Description):
        return labels.name, said[0]
    keys = ["category", *(choose("attribute", str(each), ATTRIBUTES) for each in said)]
    return labels.name, Description(**{key: getattr(labels, key) for key in keys})
