"""Applies both rules to one trial."""

from collections.abc import Collection

from instructmove_ros.judge.failure import Failure, Postmortem
from instructmove_ros.judge.moment import PICK_STAGES, Moment
from instructmove_ros.judge.paper import PaperRule
from instructmove_ros.judge.strict import StrictRule
from instructmove_ros.section import Section
from instructmove_ros.tasks.spec import Goal, Spec

MAX_BLIND_TIME = 0.5
"""Seconds without sight of the goal's objects after which an unmet stage is unknown."""

Stages = dict[str, bool | None]


class Scores(Section):
    paper: Stages
    strict: Stages


class Verdict(Scores):
    success: bool
    wrong_objects: tuple[str, ...]
    failure: Failure | None = None
    shared_cues: tuple[str, ...] = ()
    any_object: Scores | None = None
    """Reach and lift, of anything but a container."""
    original: Scores | None = None
    """Under `swapped`: reach and lift of the object that is no longer asked for."""
    warnings: tuple[str, ...] = ()
    """What tracking found wrong with the scene or a camera."""
    intent: float | None = None
    execution: float | None = None
    complete: bool | None = None
    """These three are RoboFollow's, as published. None if unknown, and for other tasks."""
    strict_intent: float | None = None
    strict_execution: float | None = None
    strict_complete: bool | None = None

    @property
    def outcome(self) -> bool | None:
        """`success`, or None if no stage is known to have failed."""
        return self.success or (False if False in self.strict.values() else None)


class Judge:
    """Give it every moment of a trial in order. It never sees where they come from."""

    def __init__(self, spec: Spec, goal: Goal) -> None:
        self._paper, self._strict = PaperRule(spec, goal), StrictRule(spec, goal)
        self._postmortem = Postmortem(spec, goal, self._strict)
        self._things = [item.id for item in spec.objects if item.cavity is None]
        self._original = spec.original.pick if spec.original else None
        self._needed = {goal.pick, goal.place or goal.pick}
        self._last_seen: float | None = None
        self._missed_something = False

    def update(self, moment: Moment) -> None:
        self._paper.update(moment)
        self._strict.update(moment)
        self._postmortem.update(moment)
        if moment.time - (self._last_seen or 0) > MAX_BLIND_TIME:
            self.lose_sight()
        if self._needed <= moment.objects.keys():
            self._last_seen = moment.time

    def lose_sight(self) -> None:
        """Note that something may have happened unseen."""
        self._missed_something = True

    @property
    def decided(self) -> bool:
        """Whether there is nothing left to wait for under either rule."""
        return all(self._paper.stages.values()) and (
            all(self._strict.stages.values()) or bool(self._strict.ruled_out)
        )

    @property
    def verdict(self) -> Verdict:
        unmet = None if self._missed_something or self._last_seen is None else False
        strict = {
            stage: False if stage in self._strict.ruled_out else met or unmet
            for stage, met in self._strict.stages.items()
        }
        return Verdict(
            paper={stage: met or unmet for stage, met in self._paper.stages.items()},
            strict=strict,
            success=all(strict.values()),
            wrong_objects=tuple(self._strict.wrong_objects),
            failure=self._postmortem.kind if False in strict.values() else None,
            shared_cues=self._postmortem.shared_cues,
            any_object=self._scores_on(self._things, unmet=unmet),
            original=self._scores_on([self._original], unmet=unmet) if self._original else None,
        )

    def _scores_on(self, names: Collection[str], *, unmet: bool | None) -> Scores:
        paper, strict = (
            {
                stage: any(name in done for name in names) or unmet
                for stage, done in zip(PICK_STAGES, (rule.reached, rule.lifted), strict=True)
            }
            for rule in (self._paper, self._strict)
        )
        return Scores(paper=paper, strict=strict)
