"""Applies both rules to one trial."""

from collections.abc import Collection
from typing import Annotated, Any

from pydantic import Field

from instructmove_ros.robot.embodiment import load_robot
from instructmove_ros.tasks.judge.failure_modes import Failure, FailureClassifier
from instructmove_ros.tasks.judge.occlusion import OcclusionTracker
from instructmove_ros.tasks.judge.paper import PaperRule
from instructmove_ros.tasks.judge.strict import StrictRule
from instructmove_ros.tasks.judge.word_choices import Described, Word, WordChoice, judge_words
from instructmove_ros.tasks.judge.world_state import PICK_STAGES, PLACE_STAGES, WorldState
from instructmove_ros.tasks.spec import Goal, Spec
from instructmove_ros.utils.schema import StrictModel

RULES = 2
"""The version of the strict rules. Raise it with any change that can alter a strict verdict."""
STANDING = 0.4
"""Seconds after which a strict success is final. A trial must go on for at least as long."""

Stages = dict[str, bool | None]
_IfAny = Annotated[Described | None, Field(exclude_if=lambda described: described is None)]


class Scores(StrictModel):
    paper: Stages
    strict: Stages


class Verdict(Scores):
    rules: int = 1
    """The version of the strict rules that judged it. Verdicts of two versions are never pooled."""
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
    target: _IfAny = None
    chosen: _IfAny = None
    """The object that the policy went for. None if there was none, or if that is unknown."""
    container: _IfAny = None
    chosen_container: _IfAny = None
    """The container that it brought the chosen object to."""
    arm: str | None = None
    """The one that chose."""
    words: dict[Word, WordChoice] = Field(default_factory=dict)
    """For each kind of word in the instruction, whether the choice was right on it."""
    goals_at_once: Annotated[int, Field(ge=1)] = 1
    """The most of the scene's goals that one motion can complete, which multiplies its chance."""

    @property
    def outcome(self) -> bool | None:
        """`success`, or None if no stage is known to have failed."""
        return self.success or (False if False in self.strict.values() else None)


UNJUDGED = Verdict(rules=RULES, paper={}, strict={}, success=False, wrong_objects=())


class Judge:
    """Give it every moment of a trial in order. It never sees where they come from.

    Each rule has its own end. Once a strict success has stood for `STANDING`, what follows is for
    the paper's rule alone, unless the `whole` of it is to be judged.
    """

    def __init__(self, spec: Spec, goal: Goal, *, whole: bool = False) -> None:
        self._spec, self._goal, self._whole = spec, goal, whole
        self._paper, self._strict = PaperRule(spec, goal), StrictRule(spec, goal)
        self._postmortem = FailureClassifier(spec, goal, self._strict)
        self._things = [item.id for item in spec.objects if item.cavity is None]
        self._arms = list(load_robot(spec.robot).arms)
        self._sight = OcclusionTracker(spec, {goal.pick, goal.place or goal.pick})
        self._strict_sight = OcclusionTracker(spec, {goal.pick, goal.place or goal.pick})
        self._ruled_out: tuple[str, ...] = ()
        self._proven: set[str] = set()
        self._seen_to_grip = self._seen_to_let_go = False
        self._unmet_until = 0.0
        self.success_is_final = False

    def update(self, moment: WorldState) -> None:
        self._paper.update(moment)
        self._sight.update(moment)
        if self.success_is_final:
            return
        rule, sight = self._strict, self._strict_sight
        rule.update(moment)
        sight.update(moment)
        self._postmortem.update(moment)
        stages = rule.stages
        # Which object came first, and whether another was taken, depend on having seen them all.
        if not sight.touched_unseen:
            self._ruled_out = rule.ruled_out
            self._seen_to_grip = rule.handling.gripped is not None
            self._seen_to_let_go = rule.left_in is not None
        elif rule.wrongly_taken:
            self._ruled_out = max(self._ruled_out, PLACE_STAGES[1:], key=len)
        if not sight.missed_other:
            self._proven = {stage for stage, met in stages.items() if met} - {*rule.provisional}
        if self._whole or not all(stages.values()):
            self._unmet_until = moment.time
        self.success_is_final = moment.time - self._unmet_until >= STANDING - 1e-6

    def lose_sight(self) -> None:
        """Note that something may have happened unseen."""
        self._sight.lose()
        if not self.success_is_final:
            self._strict_sight.lose()

    @property
    def decided(self) -> bool:
        """Whether both rules are met. A failure takes all of its time, whatever the other says."""
        return all(self._paper.stages.values()) and all(self._strict.stages.values())

    @property
    def verdict(self) -> Verdict:
        spec, rule, strict = self._spec, self._strict, self._strict_stages()
        chosen = [rule.chosen] if rule.chosen and strict["reach_pick"] is False else []
        wrong = tuple(dict.fromkeys([*chosen, *rule.wrongly_taken]))
        unmet = _unmet(self._sight)
        return Verdict(
            rules=RULES,
            paper={stage: met or unmet for stage, met in self._paper.stages.items()},
            strict=strict,
            success=all(strict.values()),
            wrong_objects=wrong,
            failure=self._postmortem.kind(wrong) if False in strict.values() else None,
            shared_cues=self._postmortem.shared_cues(wrong[0]) if wrong else (),
            any_object=self._scores_on(self._things),
            original=self._scores_on([spec.original.pick]) if spec.original else None,
            warnings=tuple(self._sight.warnings),
            **self._choices(),
        )

    def _strict_stages(self) -> Stages:
        sight = self._strict_sight
        stages: Stages = {}
        for stage, met in self._strict.stages.items():
            if stage in self._ruled_out:
                stages[stage] = False
            elif met:
                stages[stage] = stage in self._proven or not sight.missed_other or None
            else:
                stages[stage] = _unmet(sight)
        return stages

    def _choices(self) -> dict[str, Any]:
        """A choice is unknown if a hand was at a lost object before it was final."""
        spec, goal, saw_all = self._spec, self._goal, not self._strict_sight.touched_unseen
        choice = self._strict.handling.choice if saw_all or self._seen_to_grip else None
        container = self._strict.chosen_container if saw_all or self._seen_to_let_go else None
        chosen = choice.name if choice else None
        return {
            "target": Described.of(spec, goal.pick),
            "chosen": Described.of(spec, chosen),
            "container": Described.of(spec, goal.place),
            "chosen_container": Described.of(spec, container),
            "arm": self._arms[choice.hand] if choice else None,
            "words": judge_words(spec, goal, chosen, container),
        }

    def _scores_on(self, names: Collection[str]) -> Scores:
        def stages(sight: OcclusionTracker, *done: set[str]) -> Stages:
            met = (not each.isdisjoint(names) or _unmet(sight) for each in done)
            return dict(zip(PICK_STAGES, met, strict=True))

        return Scores(
            paper=stages(self._sight, self._paper.reached, self._paper.lifted),
            strict=stages(self._strict_sight, self._strict.handling.reached, self._strict.lifted),
        )


def _unmet(sight: OcclusionTracker) -> bool | None:
    """What to say of a stage that was not seen to be met."""
    return None if sight.missed_goal else False
