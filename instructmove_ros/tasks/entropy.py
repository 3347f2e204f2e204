"""Scene entropy, H(task | scene): how many bits the scene leaves for the instruction to supply."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, Self

from instructmove_ros.errors import choose
from instructmove_ros.tasks.robofollow.cells import round_size, tasks_of
from instructmove_ros.tasks.robofollow.task import motion_of
from instructmove_ros.tasks.sampling import make_spec
from instructmove_ros.tasks.spec import Spec


class EpisodeKey(NamedTuple):
    """What entropy needs to know of an episode. A spec and a result line both have it."""

    task: str
    seed: int
    label: str | None
    language: str
    layout_digest: str
    candidates: int

    @classmethod
    def of(cls, spec: Spec) -> Self:
        count = len(spec.candidates)
        return cls(spec.task, spec.seed, spec.label, spec.language, spec.layout_digest, count)


@dataclass(frozen=True)
class SceneEntropy:
    """The scene entropy of a set of episodes, in bits, counted in three ways."""

    episodes: int
    scenes: int
    labels: int
    by_label: float  # As RoboFollow counts: over the episodes that share a scene.
    by_motion: float  # The same, with labels that ask for the same motion counted as one.
    by_candidate: float  # Over the goals that each scene allows, whether or not any is asked for.


def scene_entropy(samples: Sequence[EpisodeKey]) -> SceneEntropy:
    scenes, labels, motions = zip(*map(_identities, samples), strict=True)
    return SceneEntropy(
        episodes=len(samples),
        scenes=len(set(scenes)),
        labels=len(set(zip(scenes, labels, strict=True))),
        by_label=_conditional(labels, scenes),
        by_motion=_conditional(motions, scenes),
        by_candidate=fmean(math.log2(sample.candidates) for sample in samples),
    )


def _identities(sample: EpisodeKey) -> tuple[Hashable, Hashable, Hashable]:
    """An episode's scene, label and motion. A RoboFollow layout is one scene, despite jitter."""
    swapped = sample.language == "swapped"
    if round_size(sample.task) is None:
        # A freely drawn layout comes from one seed, and so has one goal and one swapped goal.
        return sample.layout_digest, swapped, swapped
    tasks = tasks_of(sample.task)
    task = tasks[choose("label", sample.label or "", tasks)]
    if swapped and (goal := make_spec(sample.task, sample.seed, language="swapped").goal):
        return task.layout.name, motion_of(goal), motion_of(goal)
    return task.layout.name, sample.label, motion_of(task.goal)


def _conditional(outcomes: Sequence[Hashable], scenes: Sequence[Hashable]) -> float:
    sizes, pairs = Counter(scenes), Counter(zip(scenes, outcomes, strict=True))
    return sum(n * math.log2(sizes[scene] / n) for (scene, _), n in pairs.items()) / len(scenes)
