"""Everything that a report says, worked out once for the page, the tables and `summary.json`."""

from collections.abc import Sequence
from typing import Literal

from instructmove_ros.section import Section
from instructmove_ros.trials.reporting.answers import Answer, answer
from instructmove_ros.trials.reporting.cells import Cells, under
from instructmove_ros.trials.reporting.comparisons import Comparison, compare
from instructmove_ros.trials.reporting.curves import Curve, curves
from instructmove_ros.trials.reporting.formats import Row
from instructmove_ros.trials.reporting.groups import Group, group_trials
from instructmove_ros.trials.reporting.robofollow import CellScores, score_cells
from instructmove_ros.trials.reporting.sources import Source
from instructmove_ros.trials.reporting.transfer import Transfer, transfers
from instructmove_ros.trials.summary import Setting, TaskSummary

_WORDS = {
    ("backend", "sim"): "simulation",
    ("backend", "emulated"): "emulated rig",
    ("backend", "real"): "real rig",
    ("tracking", "truth"): "judged from true poses",
    ("tracking", "rgbd"): "judged from the cameras",
    ("language", "given"): "",
}


class Summary(Section):
    format: Literal[1] = 1
    tasks: tuple[TaskSummary, ...]
    answers: tuple[Answer, ...]
    comparisons: tuple[Comparison, ...]
    sim_to_real: tuple[Transfer, ...]
    robofollow: tuple[CellScores, ...]
    curves: tuple[Curve, ...] = ()


class Report:
    def __init__(self, sources: Sequence[Source]) -> None:
        """At least one of them must have a result."""
        self.sources = sources
        self.groups = group_trials(sources)
        self.tested = [group for group in self.groups if not group.trials[0].source.other_use]
        """Empty for a folder of demonstrations, from which nothing is concluded."""
        self.summary = Summary(
            tasks=tuple(group.summary for group in self.groups),
            answers=tuple(answer(self.tested)),
            comparisons=tuple(compare(self.tested)),
            sim_to_real=tuple(transfers(self.tested)),
            robofollow=tuple(score_cells(self.tested)),
            curves=tuple(curves(self.tested)),
        )
        self._index = {(g.task, g.policy, g.setting): g for g in self.groups}
        self._shared = set.intersection(*(set(group.setting) for group in self.groups))

    def group(self, task: str, policy: str, setting: Setting) -> Group:
        return self._index[task, policy, setting.setting]

    @property
    def missing_shares(self) -> list[str]:
        """A notice for each share that a plan has and these folders lack."""
        # A share's own page, whose source has no name, is not meant to hold the others.
        plans = {each.settings.plan: each for each in self.sources if each.name}
        present = {(each.settings.plan, each.settings.backend) for each in self.sources}
        return [
            f"Missing: the plan of {source.name} also has {source.settings.trials} trials on "
            f"{backend}. Until they have run, keep this report from the operator."
            for plan, source in plans.items()
            for backend in source.settings.backends
            if (plan, backend) not in present
        ]

    @property
    def throughout(self) -> str:
        """The conditions that every trial shares."""
        return _in_words([item for item in self.groups[0].setting if item in self._shared])

    def describe(self, setting: Setting) -> str:
        """What sets it apart from the report's others. Empty only if there are none."""
        return self._apart(dict(setting.setting))

    def row(self, setting: Setting, cells: Cells) -> Row:
        return Row(self.describe(setting), dict(setting.setting), under("", cells))

    def row_of_any_language(self, setting: Setting, cells: Cells) -> Row:
        """For a table that sets the languages side by side, and so names them itself."""
        conditions = {key: value for key, value in setting.setting if key != "language"}
        return Row(self._apart(conditions), conditions, under("", cells))

    def _apart(self, conditions: dict[str, str]) -> str:
        own = [item for item in conditions.items() if item not in self._shared]
        return _in_words(own) or ", ".join(f"{key} {value or 'as usual'}" for key, value in own)


def _in_words(conditions: list[tuple[str, str]]) -> str:
    words = (
        _WORDS.get((key, value), value if key in ("robot", "setup") else f"{key} {value}")
        for key, value in conditions
    )
    return ", ".join(filter(None, words))
