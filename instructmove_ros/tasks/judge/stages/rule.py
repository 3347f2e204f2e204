"""The strict rule for own stages: each is met in turn, and nothing else is done on the way."""

from collections.abc import Iterator
from typing import NamedTuple

from instructmove_ros.tasks.judge.failure_modes import Failure
from instructmove_ros.tasks.judge.stages.observer import StageObserver
from instructmove_ros.tasks.spec import Goal
from instructmove_ros.tasks.stages import CONSTRAINTS, EVENTS, Predicate


class Mistake(NamedTuple):
    """An act that the goal does not ask for, or not yet. Nothing is earned after one."""

    kind: Failure
    object: str
    act: Predicate | None = None  # None for a grip, or for shoving an anchor.


class StageRule:
    """Compares what an observer sees with one goal. Update it after the observer."""

    def __init__(self, goal: Goal, observer: StageObserver) -> None:
        self._stages, self._observer = goal.stages, observer
        self._actions = goal.actions
        self._happened: list[set[Predicate]] = [set() for _ in goal.stages]
        geometry = observer.geometry
        self._results = {
            each: geometry.holds(each, geometry.start)
            for each in observer.statuses
            if each.kind not in CONSTRAINTS
        }
        """What any of the scene's goals would bring about, and whether it is so at the start."""
        self._passed = 0  # How many stages are done, and have come to rest.
        self.current = 0
        """The first stage that is not done. One that is coming to rest already counts as done."""
        self.undone: Predicate | None = None  # What a stage had achieved, and has lost since.

    def update(self) -> None:
        for index, predicate in self.lasting():
            if self._observer.statuses[predicate].is_broken:
                self._passed, self.undone = index, predicate
                break
        self._advance()
        if self.undone and self._observer.statuses[self.undone].holds:
            self.undone = None

    @property
    def met(self) -> int:
        """How many stages are met now."""
        statuses = self._observer.statuses
        return next((i for i, each in self.lasting() if not statuses[each].holds), self._passed)

    @property
    def allowed(self) -> list[Predicate]:
        """The actions that are asked for by now."""
        return [each for stage in self._stages[: self.current + 1] for each in stage.actions]

    def lasting(self) -> Iterator[tuple[int, Predicate]]:
        """The passed stages' predicates that must stay true, as no later stage has changed them."""
        for index, stage in enumerate(self._stages[: self._passed]):
            later = [e for s in self._stages[index + 1 : self._passed + 1] for e in s.actions]
            for each in stage.predicates:
                changing = (a for a in later if a.kind != "pressed" or each.kind == "untouched")
                is_kept = all(a.object not in (each.object, each.target) for a in changing)
                if each.kind not in EVENTS and is_kept:
                    yield index, each

    def unmet(self, index: int) -> Predicate:
        """A predicate that keeps a stage from being met."""
        stage = self._stages[index]
        ordered = (*stage.actions, *stage.predicates)
        return next((each for each in ordered if not self._is_done(index, each)), ordered[0])

    def mistakes(self) -> Iterator[Mistake]:
        """The mistakes that are being made now. Trying another of the scene's goals is one."""
        observer, allowed = self._observer, self.allowed
        in_turn = {each.object for each in allowed}
        for name in observer.detector.gripping.keys() - in_turn:
            is_early = any(each.object == name for each in self._actions)
            yield Mistake("wrong_order" if is_early else "wrong_object", name)
        for act in self._acts():
            if act in self._actions:
                yield Mistake("wrong_order", act.object, act)
            elif act.object not in in_turn:
                yield Mistake("wrong_object", act.object, act)
            else:
                yield Mistake("wrong_place" if act.target else "wrong_action", act.object, act)
        anchors = {str(each.target) for each in self._actions if each.kind == "beside"}
        for name in (anchors & observer.shoved) - in_turn:
            yield Mistake("wrong_object", name)

    def _acts(self) -> Iterator[Predicate]:
        """The actions of the scene's goals that have just been done, and are not asked for yet."""
        observer, allowed = self._observer, self.allowed
        for event in observer.began:
            if not any(observer.geometry.implies(each, event) for each in allowed):
                yield event
        for each, from_start in self._results.items():
            if observer.statuses[each].is_left and each not in allowed:
                earlier = (e for stage in self._stages[: self.current] for e in stage.actions)
                is_new = not from_start or any(
                    e.target and e.object == each.object for e in earlier
                )
                if is_new and not (each.target and self._is_incidental(each, allowed)):
                    yield each

    def _is_incidental(self, placement: Predicate, allowed: list[Predicate]) -> bool:
        """Whether a placement only follows from another. A thing may be beside two others."""
        observer, pair = self._observer, {placement.object, placement.target}
        for each in allowed:
            is_same = each.object == placement.object or {each.object, each.target} == pair
            if each.target and is_same and observer.statuses[each].holds:
                return True
        is_beside = placement.kind == "beside"
        return is_beside and observer.came_later(str(placement.target), placement.object)

    def _advance(self) -> None:
        """Moves `current` and `_passed` past the stages that are done. An event counts once."""
        fresh, self.current = set(self._observer.began), self._passed
        for index, stage in list(enumerate(self._stages))[self._passed :]:
            self._happened[index] |= fresh.intersection(stage.predicates)
            fresh -= self._happened[index]
            if not all(self._is_done(index, each) for each in stage.predicates):
                break
            settling = (each for each in stage.actions if each.kind not in EVENTS)
            if index == self._passed and all(self._observer.statuses[e].rests for e in settling):
                self._passed += 1
            self.current += 1
        for events in self._happened[self.current + 1 :]:
            events.clear()

    def _is_done(self, index: int, predicate: Predicate) -> bool:
        if predicate.kind in EVENTS:
            return predicate in self._happened[index]
        return self._observer.statuses[predicate].holds
