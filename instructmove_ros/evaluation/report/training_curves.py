"""Success against training step, for checkpoints that are named `NAME@STEP`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from instructmove_ros.evaluation.report.groups import TrialGroup
from instructmove_ros.evaluation.summary import Rate, Setting
from instructmove_ros.utils.schema import StrictModel

CHECKPOINT = re.compile(r"(?P<training>.+)@(?P<step>[0-9]{1,12})")


class CurvePoint(StrictModel):
    """One checkpoint's success."""

    step: int
    policy: str
    success: Rate


class Curve(Setting):
    """The checkpoints of one training, on one task."""

    training: str
    task: str
    chance: float
    points: tuple[CurvePoint, ...]


def curves(groups: Iterable[TrialGroup]) -> Iterator[Curve]:
    """A curve for each training, task and setting that has two checkpoints or more."""
    found: dict[tuple[str, str, Setting], list[tuple[int, TrialGroup]]] = defaultdict(list)
    for group in groups:
        if (name := CHECKPOINT.fullmatch(group.policy)) and group.counted:
            found[name["training"], group.task, group.setting].append((int(name["step"]), group))
    for (training, task, setting), steps in found.items():
        if len({step for step, _ in steps}) > 1:
            points = tuple(
                CurvePoint(step=step, policy=group.policy, success=group.summary.success)
                for step, group in sorted(steps, key=lambda each: each[0])
            )
            chance = max(group.summary.chance for _, group in steps)
            yield Curve(**dict(setting), training=training, task=task, chance=chance, points=points)
