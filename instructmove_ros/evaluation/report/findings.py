"""Everything that a report says, worked out once for the page, the tables and `summary.json`."""

from collections.abc import Sequence
from typing import Literal

from instructmove_ros.backends import Backend
from instructmove_ros.data.play_dates import PlayDates
from instructmove_ros.evaluation.report.audits import FolderAudit, audits
from instructmove_ros.evaluation.report.baselines import BaselineTest, baseline_tests
from instructmove_ros.evaluation.report.comparisons import Comparison, compare
from instructmove_ros.evaluation.report.groups import TrialGroup, group_trials
from instructmove_ros.evaluation.report.notices import notices
from instructmove_ros.evaluation.report.robofollow import CellScores, score_cells
from instructmove_ros.evaluation.report.runs import StoredRun
from instructmove_ros.evaluation.report.sim_to_real import SimToReal, compare_sim_to_real
from instructmove_ros.evaluation.report.table_cells import Cells, under
from instructmove_ros.evaluation.report.table_formats import TableRow
from instructmove_ros.evaluation.report.template_scores import TemplateScore, template_scores
from instructmove_ros.evaluation.report.training_curves import Curve, curves
from instructmove_ros.evaluation.report.word_scores import WordScore, word_scores
from instructmove_ros.evaluation.summary import Setting, TaskSummary
from instructmove_ros.utils.schema import StrictModel

_PHRASES = {
    ("tracking", "truth"): "judged from true poses",
    ("tracking", "rgbd"): "judged from the cameras",
    ("language", "given"): "",
}
_TEMPLATES = {
    **dict.fromkeys(("robot", "setup", "rig", "simulator"), "{}"),
    "library": "objects' digest {}",
    "rules": "strict rules version {}",
}


class Summary(StrictModel):
    """The contents of `summary.json`."""

    format: Literal[1] = 1
    dates: PlayDates | None = None
    """When its trials were played."""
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
    templates: tuple[TemplateScore, ...] = ()
    curves: tuple[Curve, ...] = ()
    audits: tuple[FolderAudit, ...] = ()


class Report:
    """The grouped trials of some runs, and their summary. At least one run must have a result."""

    def __init__(self, runs: Sequence[StoredRun]) -> None:
        self.runs = runs
        self.groups = group_trials(runs)
        self.tested = [group for group in self.groups if not group.trials[0].run.other_use]
        """The groups that are tested: none for a folder of demonstrations."""
        counted = {trial.run for group in self.groups for trial in group.trials}
        audited = audits(runs)
        self.summary = Summary(
            dates=PlayDates.spanning([run.dates for run in counted]),
            notices=(*notices(runs, self.groups), *map(str, audited)),
            remaining=sum(run.remaining for run in runs if run.unfinished),
            tasks=tuple(group.summary for group in self.groups),
            answers=tuple(baseline_tests(self.tested)),
            comparisons=tuple(compare(self.tested)),
            sim_to_real=tuple(compare_sim_to_real(self.tested)),
            robofollow=tuple(score_cells(self.tested)),
            words=tuple(word_scores(self.tested)),
            templates=tuple(template_scores(self.tested)),
            curves=tuple(curves(self.tested)),
            audits=tuple(audited),
        )
        self._index = {(g.task, g.policy, g.setting): g for g in self.groups}
        self._shared = set.intersection(*(set(group.setting) for group in self.groups))

    def group(self, task: str, policy: str, setting: Setting) -> TrialGroup:
        return self._index[task, policy, setting.setting]

    @property
    def throughout(self) -> str:
        """The conditions that every trial shares."""
        shared = (item for item in self.groups[0].setting if item in self._shared)
        return _phrase([(key, value) for key, value in shared if key != "library"])

    def describe(self, setting: Setting) -> str:
        """How a setting differs from the report's others, in words. Empty if there are none."""
        return self._differences(dict(setting.setting))

    def row(self, setting: Setting, cells: Cells) -> TableRow:
        return TableRow(self.describe(setting), dict(setting.setting), under("", cells))

    def row_of(self, group: TrialGroup, cells: Cells) -> TableRow:
        return self.row(group.setting, {"policy": group.policy, "task": group.task, **cells})

    def row_of_any_language(self, setting: Setting, cells: Cells) -> TableRow:
        """A row for a table that sets the languages side by side, and so names them itself."""
        conditions = {key: value for key, value in setting.setting if key != "language"}
        return TableRow(self._differences(conditions), conditions, under("", cells))

    def _differences(self, conditions: dict[str, str]) -> str:
        own = [item for item in conditions.items() if item not in self._shared]
        return _phrase(own) or ", ".join(f"{key} {value or 'as usual'}" for key, value in own)


def describe_backend(backend: Backend) -> str:
    if not backend.has_drivers:
        return "simulation"
    return "emulated rig" if backend.emulates_devices else "real rig"


def _phrase(conditions: list[tuple[str, str]]) -> str:
    words = (
        describe_backend(value)
        if isinstance(value, Backend)
        else _PHRASES.get((key, value), _TEMPLATES.get(key, f"{key} {{}}").format(value))
        for key, value in conditions
        if value
    )
    return ", ".join(filter(None, words))
