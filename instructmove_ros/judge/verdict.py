"""Applies both rules to one trial."""

from collections.abc import Collection

from instructmove_ros.judge.failure import Failure, Postmortem
from instructmove_ros.judge.moment import PICK_STAGES, PLACE_STAGES, Moment
from instructmove_ros.judge.paper import PaperRule
from instructmove_ros.judge.sight import Sight
from instructmove_ros.judge.strict import StrictRule
from instructmove_ros.section import Section
from instructmove_ros.tasks.spec import Goal, Spec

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


UNJUDGED = Verdict(paper={}, strict={}, success=False, wrong_objects=())


class Judge:
    """Give it every moment of a trial in order. It never sees where they come from."""

    def __init__(self, spec: Spec, goal: Goal) -> None:
        self._paper, self._strict = PaperRule(spec, goal), StrictRule(spec, goal)
        self._postmortem = Postmortem(spec, goal, self._strict)
        self._things = [item.id for item in spec.objects if item.cavity is None]
        self._original = spec.original.pick if spec.original else None
        self._sight = Sight(spec, {goal.pick, goal.place or goal.pick})
        self._ruled_out: tuple[str, ...] = ()
        self._cleanly_met: set[str] = set()

    def update(self, moment: Moment) -> None:
        self._paper.update(moment)
        self._strict.update(moment)
        self._postmortem.update(moment)
        self._sight.update(moment)
        # Which object came first, and whether another was taken, depend on having seen them all.
        if not self._sight.touched_unseen:
            self._ruled_out = self._strict.ruled_out
        elif self._strict.wrong_objects:
            self._ruled_out = self._ruled_out or PLACE_STAGES[1:]
        if not self._sight.missed_other:
            self._cleanly_met = {stage for stage, met in self._strict.stages.items() if met}

    def lose_sight(self) -> None:
        """Note that something may have happened unseen."""
        self._sight.lose()

    @property
    def decided(self) -> bool:
        """Whether there is nothing left to wait for under either rule."""
        return all(self._paper.stages.values()) and (
            all(self._strict.stages.values()) or bool(self._strict.ruled_out)
        )

    @property
    def verdict(self) -> Verdict:
        unmet = None if self._sight.missed_goal else False
        strict = {
            stage: False
            if stage in self._ruled_out
            else (stage in self._cleanly_met or None if met else unmet)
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
            warnings=tuple(self._sight.warnings),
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
