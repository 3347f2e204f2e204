"""Everything that a report says, worked out once for the page, the tables and `summary.json`."""

from collections.abc import Sequence
from typing import Literal

from instructmove_ros.evaluation.report.baselines import BaselineTest, answer
from instructmove_ros.evaluation.report.comparisons import Comparison, compare
from instructmove_ros.evaluation.report.groups import TrialGroup, group_trials
from instructmove_ros.evaluation.report.notices import notices
from instructmove_ros.evaluation.report.robofollow import CellScores, score_cells
from instructmove_ros.evaluation.report.runs import StoredRun
from instructmove_ros.evaluation.report.sim_to_real import SimToReal, transfers
from instructmove_ros.evaluation.report.table_cells import Cells, under
from instructmove_ros.evaluation.report.table_formats import TableRow
from instructmove_ros.evaluation.report.training_curves import Curve, curves
from instructmove_ros.evaluation.report.word_scores import WordScore, word_scores
from instructmove_ros.evaluation.summary import Setting, TaskSummary
from instructmove_ros.utils.schema import StrictModel

_WORDS = {
    ("backend", "sim"): "simulation",
    ("backend", "emulated"): "emulated rig",
    ("backend", "real"): "real rig",
    ("tracking", "truth"): "judged from true poses",
    ("tracking", "rgbd"): "judged from the cameras",
    ("language", "given"): "",
}
_FORMS = {
    **dict.fromkeys(("robot", "setup", "rig", "simulator"), "{}"),
    "library": "objects' digest {}",
    "rules": "strict rules version {}",
}


class Summary(StrictModel):
    format: Literal[1] = 1
    notices: tuple[str, ...] = ()
    """What must be said beside any of these figures."""
    remaining: int = 0
    """Trials that its runs have yet to play."""
    tasks: tuple[TaskSummary, ...]
    answers: tuple[BaselineTest, ...]
    comparisons: tuple[Comparison, ...]
    sim_to_real: tuple[SimToReal, ...]
    robofollow: tuple[CellScores, ...]
    words: tuple[WordScore, ...] = ()
    curves: tuple[Curve, ...] = ()


class Report:
    def __init__(self, sources: Sequence[StoredRun]) -> None:
        """At least one of them must have a result."""
        self.sources = sources
        self.groups = group_trials(sources)
        self.tested = [group for group in self.groups if not group.trials[0].source.other_use]
        """Empty for a folder of demonstrations, from which nothing is concluded."""
        self.summary = Summary(
            notices=tuple(notices(sources, self.groups)),
            remaining=sum(source.remaining for source in sources if source.unfinished),
            tasks=tuple(group.summary for group in self.groups),
            answers=tuple(answer(self.tested)),
            comparisons=tuple(compare(self.tested)),
            sim_to_real=tuple(transfers(self.tested)),
            robofollow=tuple(score_cells(self.tested)),
            words=tuple(word_scores(self.tested)),
            curves=tuple(curves(self.tested)),
        )
        self._index = {(g.task, g.policy, g.setting): g for g in self.groups}
        self._shared = set.intersection(*(set(group.setting) for group in self.groups))

    def group(self, task: str, policy: str, setting: Setting) -> TrialGroup:
        return self._index[task, policy, setting.setting]

    @property
    def throughout(self) -> str:
        """The conditions that every trial shares."""
        shared = (item for item in self.groups[0].setting if item in self._shared)
        return _in_words([(key, value) for key, value in shared if key != "library"])

    def describe(self, setting: Setting) -> str:
        """What sets it apart from the report's others. Empty only if there are none."""
        return self._apart(dict(setting.setting))

    def row(self, setting: Setting, cells: Cells) -> TableRow:
        return TableRow(self.describe(setting), dict(setting.setting), under("", cells))

    def row_of_any_language(self, setting: Setting, cells: Cells) -> TableRow:
        """For a table that sets the languages side by side, and so names them itself."""
        conditions = {key: value for key, value in setting.setting if key != "language"}
        return TableRow(self._apart(conditions), conditions, under("", cells))

    def _apart(self, conditions: dict[str, str]) -> str:
        own = [item for item in conditions.items() if item not in self._shared]
        return _in_words(own) or ", ".join(f"{key} {value or 'as usual'}" for key, value in own)


def _in_words(conditions: list[tuple[str, str]]) -> str:
    words = (
        _WORDS.get((key, value), _FORMS.get(key, f"{key} {{}}").format(value))
        for key, value in conditions
        if value
    )
    return ", ".join(filter(None, words))
