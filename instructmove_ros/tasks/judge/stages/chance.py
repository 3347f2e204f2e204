"""How often a policy that ignores the words can meet each stage of a goal."""

from collections import Counter
from collections.abc import Callable
from functools import cache

from instructmove_ros.tasks.judge.stages.geometry import StageGeometry
from instructmove_ros.tasks.judge.world_state import CHOICE_STAGE
from instructmove_ros.tasks.spec import Goal, Spec
from instructmove_ros.tasks.stages import Predicate, Stage

_Stages = tuple[Stage, ...]
_Implies = Callable[[Predicate, Predicate], bool]


def stage_chances(spec: Spec, goal: Goal) -> tuple[dict[str, float], int]:
    """Each stage's chance, among the goals that have it; and the most goals that one motion meets.

    The goal is drawn uniformly, and the first mistake is final. So the best that such a policy can
    do is to carry out the goal that meets the most others on its way.
    """
    implies, goals = cache(StageGeometry(spec.objects).implies), spec.candidates

    def most(wanted: list[_Stages]) -> int:
        counts = Counter(wanted).items()
        return max(sum(n for w, n in counts if _meets(g.stages, w, implies)) for g in goals)

    firsts = Counter(n for g in goals for n in g.first_objects)
    chances = {CHOICE_STAGE: max(firsts.values()) / len(goals)}
    for name in (stage.name for stage in goal.stages):
        wanted = [
            g.stages[: i + 1] for g in goals for i, s in enumerate(g.stages) if s.name == name
        ]
        chances[name] = most(wanted) / len(wanted)
    return chances, most([g.stages for g in goals])


def _meets(done: _Stages, wanted: _Stages, implies: _Implies) -> bool:
    """Whether carrying out some stages can meet others, with no mistake before the last of them."""
    acts = [(index, act) for index, stage in enumerate(done) for act in stage.actions]
    asked, reached = [], 0
    for stage in wanted:
        start = reached
        for each in stage.actions:
            at = next((i for i, act in acts if i >= start and implies(act, each)), None)
            if at is None:
                return False
            reached = max(reached, at)
        asked += stage.actions
    handled = {each.object for each in asked}
    return all(
        act.object in handled and (act.kind == "lifted" or any(implies(act, e) for e in asked))
        for index, act in acts
        if index < reached
    )
