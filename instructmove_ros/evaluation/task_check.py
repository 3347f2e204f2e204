"""Checks whether a task needs its words, for `instructmove scenes --check`.

The goal is drawn uniformly from a scene's candidates, after the layout. So how often the best
possible guess is right follows from the candidates alone, and no verdict here rests on luck.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.stats import t

from instructmove_ros.evaluation.summary import Rate, percent, wilson
from instructmove_ros.geometry import Array
from instructmove_ros.tasks.casting import Cast, ObjectPool
from instructmove_ros.tasks.cues import GuessOptions, best_cue
from instructmove_ros.tasks.judge.stages.chance import stage_chances
from instructmove_ros.tasks.language_conditions import make_instruction
from instructmove_ros.tasks.sampling import Conditions
from instructmove_ros.tasks.seeds import random_stream
from instructmove_ros.tasks.spec import Spec
from instructmove_ros.tasks.wording.sentences import SeededWording

_TOLERANCE = 0.01  # By which the best guess may beat chance, on average over the scenes.
_SIGNIFICANT, _FEWEST = 0.001, 10  # The level and the scenes that it takes to name a cue.

_ASPECTS = _GOAL, _PICK, _PLACE = "goal", "object to pick", "container"


class Odds(NamedTuple):
    """How often a guess is right in one scene."""

    best: float
    chance: float  # If every option were as likely as any other.


class Sample(NamedTuple):
    """What the check needs of one seed."""

    spec: Spec
    odds: dict[str, Odds]  # By aspect.
    choice: GuessOptions
    rejections: tuple[str, ...]
    repeated: str | None  # A sentence that two of its goals get.


def draw_sample(conditions: Conditions, task: str, seed: int) -> Sample:
    spec, scene = conditions.spec_of(task, seed), conditions.scene_of(task, seed)
    picks = Counter(name for goal in spec.candidates for name in goal.first_objects)
    named = {name for goal in spec.candidates for name in goal.object_ids}
    meanings = [meaning for meaning, _ in scene.cast.instructions]
    anchors = {each.anchor for m in meanings for each in (m.pick, m.place, *m.others) if each}
    things = [
        item
        for item in spec.objects
        if item.id in picks or not (item.cavity or item.id in named or item.category in anchors)
    ]
    others = [item for item in spec.objects if item not in things]
    choice = GuessOptions(things, others, {name: n / picks.total() for name, n in picks.items()})
    repeated = _repeated(conditions, spec, scene.cast)
    return Sample(spec, _odds(spec), choice, scene.rejections, repeated)


def _odds(spec: Spec) -> dict[str, Odds]:
    goals = spec.candidates
    at_once = stage_chances(spec, goals[0])[1] if goals[0].stages else 1
    found = {_GOAL: Odds(at_once / len(goals), 1 / len(goals))}
    picks = [name for goal in goals for name in goal.first_objects]
    for aspect, names in (_PICK, picks), (_PLACE, [goal.place for goal in goals]):
        counts = Counter(names)
        chance = len(names) / (len(goals) * len(counts))
        found[aspect] = Odds(max(counts.values()) / len(goals), chance)
    return found


def _repeated(conditions: Conditions, spec: Spec, cast: Cast) -> str | None:
    """A sentence that two goals get from the same random draws, as two verbs or nouns may."""
    library, said = conditions.library_of(spec.task), Counter[str]()
    wording, scene = conditions.wording, (spec.task, spec.split, spec.seed)
    for goal in spec.candidates:
        words = wording if isinstance(wording, str) else SeededWording(wording, *scene)
        pool = ObjectPool(library, spec.split, random_stream("check", spec.seed))
        said[make_instruction(cast, goal, "given", words, pool).instruction] += 1
    return next((sentence for sentence, count in said.items() if count > 1), None)


@dataclass(frozen=True)
class TaskCheck:
    """The findings on some scenes of one task."""

    samples: Sequence[Sample]
    unrepeatable: int | None = None
    """A seed to which another process gave another spec, if any."""

    @cached_property
    def faults(self) -> list[str]:
        """Each with its remedy. The task passes if there are none."""
        found = [*self._few_goals(), *self._uneven_goals()]
        if ambiguous := [each for each in self.samples if each.repeated]:
            found.append(
                f"Two goals get one sentence in {self._share(ambiguous)}, such as "
                f'"{ambiguous[0].repeated}"; give each words of its own.'
            )
        if self.unrepeatable is not None:
            found.append(
                f"Another process gives seed {self.unrepeatable} another scene; sort a set "
                "before you draw from it, and draw nothing as the module is imported."
            )
        return found

    def lines(self) -> Iterator[str]:
        task, count = self.samples[0].spec.task, len(self.samples)
        verdict = "FAILED" if self.faults else "passed"
        yield f"{task}: {verdict}, on {count} scene{'s' * (count > 1)}"
        goal, pick = (
            f"{percent(odds.best)} (chance {percent(odds.chance)})"
            for odds in map(self._mean, (_GOAL, _PICK))
        )
        notes = [*self.faults, f"The best guess without words: goal {goal}, object {pick}."]
        if not self.faults:
            notes.append(f"A guess can beat chance in {self._share(self._uneven(*_ASPECTS))}.")
        yield from (f"  {note}" for note in (*notes, self._cue(), *self._ambiguity()))

    def _few_goals(self) -> Iterator[str]:
        one_goal = [each for each in self.samples if each.odds[_GOAL].chance == 1]
        # A verb may well ask for different things to be done with one object.
        one_object = [
            each
            for each in self.samples
            if each.odds[_GOAL].chance < each.odds[_PICK].chance == 1
            and not any(goal.stages for goal in each.spec.candidates)
        ]
        remedy = "list an instruction for every object that could be asked for."
        if one_goal:
            yield f"There is only one goal in {self._share(one_goal)}; {remedy}"
        if one_object:
            yield f"Every goal picks the same object in {self._share(one_object)}; {remedy}"

    def _uneven_goals(self) -> Iterator[str]:
        for aspect in _ASPECTS:
            best, chance = self._mean(aspect)
            if best > chance + _TOLERANCE:
                cause, remedy = f"One {aspect} is likelier than another", "list every combination"
                if aspect == _GOAL:
                    cause, remedy = "One motion meets several goals", "let each exclude the others"
                yield (
                    f"{cause} in {self._share(self._uneven(aspect))}, so a guess is right in "
                    f"{percent(best)} and not {percent(chance)}; {remedy}."
                )

    def _uneven(self, *aspects: str) -> list[Sample]:
        return [s for s in self.samples if any(s.odds[a].best > s.odds[a].chance for a in aspects)]

    def _mean(self, aspect: str) -> Odds:
        return Odds(*map(fmean, zip(*(each.odds[aspect] for each in self.samples), strict=True)))

    def _cue(self) -> str:
        rule, hits = best_cue([each.choice for each in self.samples])
        chances = np.array([1 / len(each.choice.things) for each in self.samples])
        # No share varies more than a count of the same mean, so this interval is on the safe side.
        low, high = wilson(round(hits.sum()), len(hits))
        figures = (
            f"{percent(hits.mean())} ({low * 100:.0f}-{high:.0%}) of held-out scenes, "
            f"and any thing in {percent(chances.mean())}"
        )
        if not _is_positive(hits - chances):
            return f"No cue was found: the best rule is right in {figures}."
        lead = "What gives it away" if self.faults else "Warning: the scene narrows the choice"
        return f"{lead}: {rule} is the object to pick in {figures}."

    def _ambiguity(self) -> Iterator[str]:
        if not any(each.repeated for each in self.samples):
            yield "Each instruction fits one goal and no other."
        if again := [each for each in self.samples if each.rejections]:
            yield f"A layout was drawn again in {self._share(again)}: {again[0].rejections[0]}."

    def _share(self, some: Sequence[Sample]) -> str:
        rate = Rate.of([True] * len(some) + [False] * (len(self.samples) - len(some)))
        first = f", first at seed {some[0].spec.seed}" if some else ""
        return f"{rate.percent} of scenes{first}"


def _is_positive(gains: Array) -> bool:
    """Whether their mean is above zero, by a one-sided t-test."""
    if len(gains) < _FEWEST:
        return False
    error = gains.std(ddof=1) / np.sqrt(len(gains))
    return bool(gains.mean() > t.isf(_SIGNIFICANT, len(gains) - 1) * error + 1e-9)
