"""The judge of a goal with stages. It says what is unknown, and when the verdict is final."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.tasks.judge.failure_modes import Failure, shared_cues
from instructmove_ros.tasks.judge.occlusion import OcclusionTracker
from instructmove_ros.tasks.judge.paper import PaperRule
from instructmove_ros.tasks.judge.stages.causes import StageCauses
from instructmove_ros.tasks.judge.stages.chance import stage_chances
from instructmove_ros.tasks.judge.stages.observer import StageObserver
from instructmove_ros.tasks.judge.stages.rule import Mistake, StageRule
from instructmove_ros.tasks.judge.verdict import (
    CONFIRM_TIME,
    RULES_VERSION,
    Scores,
    Stages,
    Verdict,
    pick_stages,
)
from instructmove_ros.tasks.judge.word_choices import ObjectInfo
from instructmove_ros.tasks.judge.world_state import CHOICE_STAGE, WorldState
from instructmove_ros.tasks.spec import Goal, Spec
from instructmove_ros.tasks.stages import EVENTS, Predicate

_AFTER_MISTAKE = 3.0  # Seconds for which a trial goes on, so that it shows what the policy meant.


class StageJudge:
    """Judges a goal with stages, with the same methods as `Judge`. No paper has a rule for it."""

    def __init__(self, spec: Spec, goal: Goal, *, whole: bool = False) -> None:
        self._spec, self._goal, self._whole = spec, goal, whole
        self._observer, self._paper = StageObserver(spec), PaperRule(spec, goal)
        self._rule = StageRule(goal, self._observer)
        self._causes = StageCauses(spec, goal, self._observer, self._rule)
        self._occlusion = OcclusionTracker(spec, goal.object_ids)
        self._first_objects = goal.first_objects
        self._met = 0
        self._unseen_from = self._doubtful_from = len(goal.stages)
        """The first stage that is out of sight now, and the first after a possible mistake."""
        self._mistake: tuple[Mistake, Failure, str] | None = None
        self._unseen_at_mistake = False  # Whether a stage may have been met out of sight by then.
        self._choice: str | None = None
        self._time = self._open_until = 0.0  # The last time at which the verdict was still open.
        self._has_chosen = self._cut_short = self.success_is_final = False

    def update(self, world: WorldState) -> None:
        if self.success_is_final:
            return
        self._time = world.time
        for part in (self._observer, self._paper, self._occlusion, self._causes):
            part.update(world)
        if self._mistake:
            return
        rule, count = self._rule, len(self._goal.stages)
        rule.update()
        self._met = rule.met
        unseen = (i for i, each in rule.lasting() if _objects([each]) - world.objects.keys())
        self._unseen_from = next(unseen, count)
        self._note_mistakes()
        acted = [*self._observer.handled, *([self._mistake[0].object] if self._mistake else [])]
        acted += [self._goal.pick] if self._met else []
        if acted and not self._has_chosen:
            self._has_chosen, self._choice = True, acted[0] if self._doubtful_from else None
        if self._whole or not self._is_met:
            self._open_until = world.time
        self.success_is_final = world.time - self._open_until >= CONFIRM_TIME - 1e-6

    def mark_tracking_lost(self) -> None:
        """Note that something may have happened unseen."""
        if not self.success_is_final:
            self._cut_short = True
            self._occlusion.mark_lost()

    @property
    def decided(self) -> bool:
        """Whether every stage is met, or a mistake has ruled that out."""
        if self._mistake:
            return self._time - self._open_until >= _AFTER_MISTAKE
        return self._is_met

    @property
    def verdict(self) -> Verdict:
        """The verdict, if the trial ended now."""
        spec, strict, (chances, at_once) = self._spec, self._stages(), self._chances
        things = [item.id for item in spec.objects if item.cavity is None]
        # Lifting an object that both instructions begin with shows nothing about either.
        originals = spec.original.first_objects - self._first_objects if spec.original else None
        target = self._chosen if self._chosen in self._first_objects else self._goal.pick
        return Verdict(
            rules=RULES_VERSION,
            paper={},
            strict=strict,
            success=all(strict.values()),
            any_object=self._scores_on(things),
            original=self._scores_on(sorted(originals)) if originals else None,
            warnings=tuple(self._occlusion.warnings),
            target=ObjectInfo.of(spec, target),
            chosen=ObjectInfo.of(spec, self._chosen),
            arm=self._arm,
            goals_at_once=at_once,
            chances=chances,
            **(self._failure() if False in strict.values() else {"wrong_objects": ()}),
        )

    @cached_property
    def _chances(self) -> tuple[dict[str, float], int]:
        return stage_chances(self._spec, self._goal)

    @property
    def _is_met(self) -> bool:
        return min(self._met, self._unseen_from) == len(self._goal.stages)

    @property
    def _chosen(self) -> str | None:
        """What the policy went for first. None if nothing, or if that is unknown."""
        choice = self._observer.detector.choice
        if self._has_chosen:
            return self._choice
        return choice.name if choice and not self._occlusion.touched_unseen else None

    @property
    def _arm(self) -> str | None:
        choice, chosen = self._observer.detector.choice, self._chosen
        hand = choice.hand if choice and choice.name == chosen else None
        hand = self._observer.handled.get(chosen or "", hand)
        return None if hand is None else list(load_robot(self._spec.robot).arms)[hand]

    def _note_mistakes(self) -> None:
        """Keeps the first sure mistake. One that may have been made unseen leaves a doubt."""
        rule, last = self._rule, len(self._goal.stages) - 1
        allowed = rule.allowed
        # A hand that brings an object to its target hides that too.
        expected = _objects(each for each in allowed if each.object in self._observer.handled)
        doubt = bool(self._occlusion.touched_unseen - expected - {e.object for e in allowed})
        for mistake in sorted(rule.mistakes(), key=lambda each: each[:2]):
            if mistake.kind != "wrong_object" and self._may_have_got_further():
                doubt = True
                continue
            self._mistake = mistake, *self._causes.of_mistake(mistake)
            self._met = min(self._met, last)
            self._unseen_at_mistake = self._may_have_met_current()
            break
        if doubt:
            self._doubtful_from = min(self._doubtful_from, self._met, last)

    def _may_have_got_further(self) -> bool:
        """Whether the current stage, or the whole goal, may have been met out of sight."""
        last = _objects(self._goal.stages[-1].actions)
        return self._may_have_met_current() or bool(last & self._occlusion.missed)

    def _may_have_met_current(self) -> bool:
        stages, occlusion = self._goal.stages, self._occlusion
        current = stages[min(self._rule.current, len(stages) - 1)].predicates
        events = (each for each in current if each.kind in EVENTS)
        return bool(_objects(current) & occlusion.lost or _objects(events) & occlusion.missed)

    def _stages(self) -> Stages:
        """Whether each stage is met, or None where that depends on what was not seen."""
        stages: Stages = {}
        needed: set[str] = set()
        for index, stage in enumerate(self._goal.stages):
            needed |= _objects(stage.predicates)
            if index < self._met:
                is_known = index < min(self._doubtful_from, self._unseen_from)
                stages[stage.name] = True if is_known else None
            else:
                is_last = stage is self._goal.stages[-1]
                is_ruled_out = self._mistake and (is_last or not self._unseen_at_mistake)
                is_sure = is_ruled_out or False in stages.values() or self._saw(needed)
                stages[stage.name] = False if is_sure else None
        return {CHOICE_STAGE: self._chose_rightly(stages), **stages}

    def _chose_rightly(self, stages: Stages) -> bool | None:
        if self._has_chosen:
            return None if self._choice is None else self._choice in self._first_objects
        if self._chosen in self._first_objects:
            return True
        has_failed = stages[self._goal.stages[0].name] is False
        return False if has_failed and not self._occlusion.touched_unseen else None

    def _saw(self, names: set[str]) -> bool:
        return not self._cut_short and not names & self._occlusion.missed

    def _failure(self) -> dict[str, Any]:
        chosen, wrong = self._chosen, []
        if self._mistake:
            mistake, failure, cause = self._mistake
            wrong = [mistake.object] if failure == "wrong_object" else []
        elif chosen and chosen not in self._first_objects:
            wrong, (failure, cause) = [chosen], self._causes.of_approach(chosen)
        else:
            failure, cause = self._causes.of_stage(self._met)
        cues = shared_cues(self._spec, self._goal, wrong[0]) if wrong else ()
        return {"wrong_objects": wrong, "failure": failure, "cause": cause, "shared_cues": cues}

    def _scores_on(self, names: list[str]) -> Scores:
        detector, occlusion = self._observer.detector, self._occlusion
        return Scores(
            paper=pick_stages(names, occlusion, self._paper.reached, self._paper.lifted),
            strict=pick_stages(names, occlusion, detector.reached, detector.lifted),
        )


def _objects(predicates: Iterable[Predicate]) -> set[str]:
    return {name for each in predicates for name in (each.object, each.target) if name}
