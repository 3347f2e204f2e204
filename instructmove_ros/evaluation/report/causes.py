"""The main cause of a policy's failures."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from instructmove_ros.evaluation.summary import OVERRULED, TaskSummary, percent

CAUSES = {
    "wrong_object": "going for the wrong object",
    "wrong_arm": "using the wrong arm",
    "missed_grasp": "missing the grasp",
    "drop": "dropping the object",
    "wrong_place": "putting something in the wrong place",
    "wrong_action": "doing the wrong thing with the object",
    "wrong_order": "doing the stages in the wrong order",
    "disturbed": "disturbing what had to stay",
    "no_motion": "not moving",
    "no_reach": "reaching no object",
    "unfinished": "not finishing",
    "bad_action": "giving an action that cannot be played",
    OVERRULED: "something that only the operator saw",
}
"""Each kind of failure, in words."""


class MainCause(NamedTuple):
    """The commonest kind of failure in some trials, or the kinds that tie."""

    kinds: tuple[str, ...]
    each: int
    """How many trials failed in each of those ways."""
    failed: int
    """How many are known to have failed, in any way."""

    @property
    def heading(self) -> str:
        return "Main causes of failure" if len(self.kinds) > 1 else "Main cause of failure"

    @property
    def words(self) -> str:
        *others, last = (CAUSES[kind] for kind in self.kinds)
        return f"{', '.join(others)} and {last}" if others else last

    @property
    def figures(self) -> str:
        if self.failed == 1:
            return "in the one failed trial"
        where = "each in" if len(self.kinds) > 1 else "in"
        return f"{where} {self.each} of {self.failed} failed trials ({percent(self.share)})"

    @property
    def share(self) -> float:
        return self.each / self.failed

    def __str__(self) -> str:
        return f"{self.heading}: {self.words}, {self.figures}."


def count_failures(tasks: Sequence[TaskSummary]) -> Counter[str]:
    return sum((Counter(task.failures) for task in tasks), Counter[str]())


def main_cause(tasks: Sequence[TaskSummary]) -> MainCause | None:
    """The main cause over these tasks, after overrides. An unknown has none."""
    if not (counts := count_failures(tasks)):
        return None
    most = max(counts.values())
    failed = sum(task.episodes - task.success.count - task.success.unknown for task in tasks)
    return MainCause(tuple(kind for kind in CAUSES if counts[kind] == most), most, failed)
