"""The verdict on a trial, and the judge that applies the paper's rule and the strict one."""

from collections.abc import Collection
from typing import Annotated, Any

from pydantic import Field

from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.tasks.judge.failure_modes import Failure, FailureClassifier, shared_cues
from instructmove_ros.tasks.judge.occlusion import OcclusionTracker
from instructmove_ros.tasks.judge.paper import PaperRule
from instructmove_ros.tasks.judge.strict import StrictRule
from instructmove_ros.tasks.judge.word_choices import ObjectInfo, Word, WordChoice, judge_words
from instructmove_ros.tasks.judge.world_state import PICK_STAGES, PLACE_STAGES, WorldState
from instructmove_ros.tasks.spec import Goal, Spec
from instructmove_ros.utils.schema import StrictModel

RULES_VERSION = 2  # Of the strict rules. Raise it with any change that can alter a strict verdict.
CONFIRM_TIME = 0.4  # Seconds until a strict success is final. Trials must last this much longer.

Stages = dict[str, bool | None]
_IfAny = Annotated[ObjectInfo | None, Field(exclude_if=lambda described: described is None)]


class Scores(StrictModel):
    """Whether each stage was met under each rule, or None where that is unknown."""

    paper: Stages
    strict: Stages


class Verdict(Scores):
    """All that the judge says about a trial, as a result stores it."""

    rules: int = 1  # The strict rules' version. Verdicts of two versions are never pooled.
    success: bool
    wrong_objects: tuple[str, ...]
    failure: Failure | None = None
    shared_cues: tuple[str, ...] = ()
    any_object: Scores | None = None  # Reach and lift, of anything but a container.
    original: Scores | None = None  # Under `swapped`: the same, of the object no longer asked for.
    warnings: tuple[str, ...] = ()  # What tracking found wrong with the scene or a camera.
    intent: float | None = None
    execution: float | None = None
    complete: bool | None = None
    """These three are RoboFollow's, as published. None if unknown, and for other tasks."""
    strict_intent: float | None = None
    strict_execution: float | None = None
    strict_complete: bool | None = None
    target: _IfAny = None
    chosen: _IfAny = None  # What the policy went for. None if nothing, or if that is unknown.
    container: _IfAny = None
    chosen_container: _IfAny = None  # The container that it brought the chosen object to.
    arm: str | None = None  # The arm that chose.
    words: dict[Word, WordChoice] = Field(default_factory=dict)
    """For each kind of word in the instruction, whether the choice was right on it."""
    goals_at_once: Annotated[int, Field(ge=1)] = 1
    """The most of the scene's goals that one motion can complete, which multiplies its chance."""
    chances: dict[str, float] = Field(default_factory=dict, exclude_if=lambda given: not given)
    cause: str = Field(default="", exclude_if=lambda cause: not cause)
    """For a lab's own stages: each one's chance, and the cause of a failure in words."""

    @property
    def outcome(self) -> bool | None:
        """`success`, or None if no stage is known to have failed."""
        return self.success or (False if False in self.strict.values() else None)


UNJUDGED = Verdict(rules=RULES_VERSION, paper={}, strict={}, success=False, wrong_objects=())


class Judge:
    """Judges a pick or place trial. Update it with every state in order, from any backend.

    Each rule has its own end. Once a strict success has lasted `CONFIRM_TIME`, what follows is for
    the paper's rule alone, unless the `whole` of it is to be judged.
    """

    def __init__(self, spec: Spec, goal: Goal, *, whole: bool = False) -> None:
        self._spec, self._goal, self._whole = spec, goal, whole
        self._paper, self._strict = PaperRule(spec, goal), StrictRule(spec, goal)
        self._classifier = FailureClassifier(spec, goal, self._strict)
        self._things = [item.id for item in spec.objects if item.cavity is None]
        self._arms = list(load_robot(spec.robot).arms)
        self._occlusion = OcclusionTracker(spec, goal.object_ids)
        self._strict_occlusion = OcclusionTracker(spec, goal.object_ids)
        self._ruled_out: tuple[str, ...] = ()
        self._proven: set[str] = set()
        self._seen_to_grip = self._seen_to_let_go = False
        self._unmet_until = 0.0
        self.success_is_final = False  # Whether nothing can undo a strict success any more.

    def update(self, world: WorldState) -> None:
        self._paper.update(world)
        self._occlusion.update(world)
        if self.success_is_final:
            return
        rule, occlusion = self._strict, self._strict_occlusion
        rule.update(world)
        occlusion.update(world)
        self._classifier.update(world)
        stages = rule.stages
        # Which object came first, and whether another was taken, depend on having seen them all.
        if not occlusion.touched_unseen:
            self._ruled_out = rule.ruled_out
            self._seen_to_grip = rule.detector.gripped is not None
            self._seen_to_let_go = rule.left_in is not None
        elif rule.wrongly_taken:
            self._ruled_out = max(self._ruled_out, PLACE_STAGES[1:], key=len)
        if not occlusion.missed_other:
            self._proven = {stage for stage, met in stages.items() if met} - {*rule.provisional}
        if self._whole or not all(stages.values()):
            self._unmet_until = world.time
        self.success_is_final = world.time - self._unmet_until >= CONFIRM_TIME - 1e-6

    def mark_tracking_lost(self) -> None:
        """Note that something may have happened unseen."""
        self._occlusion.mark_lost()
        if not self.success_is_final:
            self._strict_occlusion.mark_lost()

    @property
    def decided(self) -> bool:
        """Whether both rules are met. A failure takes all of its time, whatever the other says."""
        return all(self._paper.stages.values()) and all(self._strict.stages.values())

    @property
    def verdict(self) -> Verdict:
        """The verdict, if the trial ended now."""
        spec, rule, strict = self._spec, self._strict, self._strict_stages()
        chosen = [rule.chosen] if rule.chosen and strict["reach_pick"] is False else []
        wrong = tuple(dict.fromkeys([*chosen, *rule.wrongly_taken]))
        unmet = _unmet(self._occlusion)
        return Verdict(
            rules=RULES_VERSION,
            paper={stage: met or unmet for stage, met in self._paper.stages.items()},
            strict=strict,
            success=all(strict.values()),
            wrong_objects=wrong,
            failure=self._classifier.classify(wrong) if False in strict.values() else None,
            shared_cues=shared_cues(spec, self._goal, wrong[0]) if wrong else (),
            any_object=self._scores_on(self._things),
            original=self._scores_on([spec.original.pick]) if spec.original else None,
            warnings=tuple(self._occlusion.warnings),
            **self._choices(),
        )

    def _strict_stages(self) -> Stages:
        occlusion, proven = self._strict_occlusion, self._proven
        stages: Stages = {}
        for stage, met in self._strict.stages.items():
            if stage in self._ruled_out:
                stages[stage] = False
            elif not met:
                stages[stage] = _unmet(occlusion)
            else:
                stages[stage] = None if occlusion.missed_other and stage not in proven else True
        return stages

    def _choices(self) -> dict[str, Any]:
        """The choices. One is unknown if a hand was at a lost object before it was final."""
        spec, goal, saw_all = self._spec, self._goal, not self._strict_occlusion.touched_unseen
        choice = self._strict.detector.choice if saw_all or self._seen_to_grip else None
        container = self._strict.chosen_container if saw_all or self._seen_to_let_go else None
        chosen = choice.name if choice else None
        return {
            "target": ObjectInfo.of(spec, goal.pick),
            "chosen": ObjectInfo.of(spec, chosen),
            "container": ObjectInfo.of(spec, goal.place),
            "chosen_container": ObjectInfo.of(spec, container),
            "arm": self._arms[choice.hand] if choice else None,
            "words": judge_words(spec, goal, chosen, container),
        }

    def _scores_on(self, names: Collection[str]) -> Scores:
        paper, strict = self._paper, self._strict
        return Scores(
            paper=pick_stages(names, self._occlusion, paper.reached, paper.lifted),
            strict=pick_stages(
                names, self._strict_occlusion, strict.detector.reached, strict.lifted
            ),
        )


def pick_stages(names: Collection[str], occlusion: OcclusionTracker, *done: set[str]) -> Stages:
    """Whether any of these objects is among those that were reached, and those that were lifted."""
    met = (not each.isdisjoint(names) or _unmet(occlusion) for each in done)
    return dict(zip(PICK_STAGES, met, strict=True))


def _unmet(occlusion: OcclusionTracker) -> bool | None:
    """What to say of a stage that was not seen to be met."""
    return None if occlusion.missed_goal else False
