"""Everything that a report says, worked out once for the page, the tables and `summary.json`."""

from collections.abc import Sequence

from instructmove_ros.trials.reporting.answers import Answer, answer
from instructmove_ros.trials.reporting.comparisons import Comparison, compare
from instructmove_ros.trials.reporting.sources import Group, Source, group_trials
from instructmove_ros.trials.reporting.transfer import Transfer, transfers
from instructmove_ros.trials.summary import Setting, Summary


class Findings(Summary):
    answers: tuple[Answer, ...]
    comparisons: tuple[Comparison, ...]
    sim_to_real: tuple[Transfer, ...]


class Report:
    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = sources
        self.groups = group_trials(sources)
        self.tested = [group for group in self.groups if not group.trials[0].source.other_use]
        """Empty for a folder of demonstrations, from which nothing is concluded."""
        self.findings = Findings(
            tasks=tuple(group.summary for group in self.groups),
            answers=tuple(answer(self.tested)),
            comparisons=tuple(compare(self.tested)),
            sim_to_real=tuple(transfers(self.tested)),
        )
        self._index = {(g.task, g.policy, g.setting): g for g in self.groups}
        first = dict(self.groups[0].setting) if self.groups else {}
        self.constant = {
            key: value
            for key, value in first.items()
            if all(getattr(group.setting, key) == value for group in self.groups)
        }
        """The conditions that every trial shares, which are stated once instead of in each row."""

    def group(self, task: str, policy: str, setting: Setting) -> Group:
        return self._index[task, policy, setting.setting]

    def describe(self, setting: Setting) -> str:
        """What sets it apart from the report's others."""
        own = {key: value for key, value in setting.setting if key not in self.constant}
        return in_words(own)


def in_words(conditions: dict[str, str]) -> str:
    backends = {"sim": "simulation", "emulated": "emulated rig", "real": "real rig"}
    tracking = {"truth": "judged from true poses", "rgbd": "judged from the cameras"}
    words = {
        "backend": backends.get(conditions.get("backend", "")),
        "tracking": tracking.get(conditions.get("tracking", "")),
        "robot": conditions.get("robot"),
        "setup": conditions.get("setup"),
    }
    return ", ".join(
        words.get(key) or f"{key} {value}" for key, value in conditions.items() if value
    )
