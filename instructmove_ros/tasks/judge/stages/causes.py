"""Why a goal with stages failed: the kind of failure, and words for the operator."""

from instructmove_ros.tasks.judge.failure_modes import FALL, Failure, MotionDetector
from instructmove_ros.tasks.judge.stages.observer import StageObserver
from instructmove_ros.tasks.judge.stages.rule import Mistake, StageRule
from instructmove_ros.tasks.judge.world_state import WorldState
from instructmove_ros.tasks.spec import Goal, Spec
from instructmove_ros.tasks.stages import CONSTRAINTS, PLACEMENTS, Kind, Predicate

_VERBS: dict[Kind, tuple[str, str]] = {
    "lifted": ("hold up", "held up"),
    "pressed": ("press", "pressed"),
    "toppled": ("topple", "toppled"),
    **dict.fromkeys(PLACEMENTS, ("leave", "left")),
}


class StageCauses:
    """Finds the cause of a failure. Update it with every state, after the observer."""

    def __init__(self, spec: Spec, goal: Goal, observer: StageObserver, rule: StageRule) -> None:
        self._objects, self._stages, self._pick = spec.by_id(), goal.stages, goal.pick
        self._observer, self._rule, self._motion = observer, rule, MotionDetector()
        self._held_heights: dict[str, float] = {}

    def update(self, world: WorldState) -> None:
        self._motion.update(world)
        for name in self._observer.detector.gripping:
            self._held_heights[name] = self._observer.frames[name][2, 3]

    def of_mistake(self, mistake: Mistake) -> tuple[Failure, str]:
        did = self._did(mistake.act) if mistake.act else f"handled {self._name(mistake.object)}"
        if mistake.kind != "wrong_order":
            is_first = not mistake.act and self._observer.handled.keys() <= {mistake.object}
            instead = f"not {self._name(self._pick)}" if is_first else "which it was not told to do"
            return mistake.kind, f"{did}, {instead}"
        unmet = self._rule.unmet(self._rule.current)
        # After a failed try at a stage, going on is not the cause.
        if self._rule.undone or unmet.kind in CONSTRAINTS or unmet.object in self._observer.handled:
            return self._of_unmet(unmet)
        return mistake.kind, f'{did} before the stage "{self._stages[self._rule.current].name}"'

    def of_approach(self, name: str) -> tuple[Failure, str]:
        """The cause where a hand went to the wrong object, and did nothing there."""
        return "wrong_object", f"went for {self._name(name)}, not {self._name(self._pick)}"

    def of_stage(self, index: int) -> tuple[Failure, str]:
        """Why a stage is not met, though no mistake was made."""
        return self._of_unmet(self._rule.unmet(index))

    def _of_unmet(self, unmet: Predicate) -> tuple[Failure, str]:
        observer, detector, name = self._observer, self._observer.detector, unmet.object
        the = self._name(name)
        if unmet.kind in CONSTRAINTS:
            return "disturbed", f"{'tipped' if unmet.kind == 'upright' else 'disturbed'} {the}"
        if unmet == self._rule.undone:
            return "disturbed", f"{self._did(unmet)}, but then undid that"
        if not self._motion.moved:
            return "no_motion", "did not move"
        if name not in {*detector.reached, *observer.moved, *observer.handled}:
            return "no_reach", f"did not reach {the}"
        did_not = f"did not {self._did(unmet, past=False)}"
        is_settling = unmet in observer.statuses and observer.statuses[unmet].holds
        if unmet.kind in ("pressed", "toppled") or name in detector.gripping or is_settling:
            return "unfinished", did_not
        if name not in detector.taken and (unmet.kind == "lifted" or name not in observer.shoved):
            return "missed_grasp", f"did not get hold of {the}"
        if self._held_heights.get(name, 0) - observer.frames[name][2, 3] > FALL:
            return "drop", f"dropped {the}"
        return "unfinished" if unmet.kind == "lifted" else "wrong_place", did_not

    def _did(self, act: Predicate, *, past: bool = True) -> str:
        where = f" {act.side or act.kind} {self._name(act.target)}" if act.target else ""
        return f"{_VERBS[act.kind][past]} {self._name(act.object)}{where}"

    def _name(self, name: str) -> str:
        """Its category, with its colour if another object has the same category."""
        item = self._objects[name]
        alike = sum(other.category == item.category for other in self._objects.values())
        return f"the {item.color} {item.category}" if alike > 1 else f"the {item.category}"
