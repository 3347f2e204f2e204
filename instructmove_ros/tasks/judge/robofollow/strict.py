"""The strict rule: the named arm does the named thing, moves nothing else, and goes home.

Camera tracking may put an object 8 mm off, and move a resting one by as much. That alone
never counts as a lift, a push or a disturbance.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from instructmove_ros.tasks.judge.container_choice import REST_TIME
from instructmove_ros.tasks.judge.failure_modes import MOTION, Failure
from instructmove_ros.tasks.judge.robofollow.finishing import HOME_RADIUS, STRAY_RADIUS, goes_home
from instructmove_ros.tasks.judge.robofollow.object_choice import Approach, ObjectChoices
from instructmove_ros.tasks.judge.robofollow.stages import RuleOutcome, StageScore, gated, totals
from instructmove_ros.tasks.judge.robofollow.step_execution import (
    StepExecution,
    held_frames,
    judge_pickup,
    judge_push,
    judge_set_down,
)
from instructmove_ros.tasks.judge.robofollow.trace import Trace
from instructmove_ros.tasks.spec import Goal, Step

_FINISH = 0.2


class RoboFollowStrictRule:
    """The strict rule, applied to a whole trial. `candidates` are the goals of its scene."""

    def __init__(self, trace: Trace, goal: Goal, candidates: Sequence[Goal]) -> None:
        self._trace, self._steps, self._choices = trace, goal.steps, ObjectChoices(trace)
        self._rivals = [step for other in candidates if other != goal for step in other.steps]
        self.choice = self._choices.choice
        self._turns: dict[str, int] = {}  # The frame from which each source may be grasped.
        self._results = self._judge_steps()
        ends = [result.done for result in self._results]
        self._done = trace.end if None in ends else max(filter(None, ends), default=0)
        self._strays = self._stray_acts()
        self._disturbed = self._disturbances()
        misled = self.choice is not None and not self._is_asked(self.choice)
        self._wrong_choice = misled or any(act.start <= self._done for act in self._strays)
        self._stages = self._gated_stages()

    @property
    def outcome(self) -> RuleOutcome:
        stages, over = self._stages, self._done < self._trace.end
        final = (self._wrong_choice and self.has_acted) or (over and stages[0].intent)
        chosen = stages[0].intent if final else None
        return RuleOutcome(stages, *totals(stages), stages[-1].execution, chosen)

    @property
    def has_acted(self) -> bool:
        """Whether a hand has gripped or pushed anything, as opposed to only going to it."""
        return bool(self._choices.grips or self._choices.pushes)

    @property
    def wrong_objects(self) -> tuple[str, ...]:
        """The objects that were chosen, gripped or pushed, though no step asked for them then."""
        acts = [self.choice, *self._strays] if self.choice else self._strays
        return tuple(dict.fromkeys(act.thing for act in acts if not self._is_in_turn(act)))

    @property
    def failure(self) -> Failure | None:
        if self._stages[-1].execution:
            return None
        if self._wrong_choice:
            return "wrong_object" if self.wrong_objects else "wrong_arm"
        if all(hand.from_start.max() <= MOTION for hand in self._trace.hands.values()):
            return "no_motion"
        for result in self._results:
            if not all(stage.intent and stage.execution for stage in result.stages):
                return result.failure
        return "wrong_place" if self._disturbed else "unfinished"

    def _judge_steps(self) -> list[StepExecution]:
        """Judge each step. Its turn comes when the source of the one before has been lifted."""
        trace, results, turn = self._trace, [], 0
        for step in self._steps:
            self._turns[step.source] = turn
            own = [g for g in self._choices.grasps if self._is_of(step, g.act)]
            lifted = self._choices.lifted(step.source, held_frames(trace, own))
            rivals = [rival for rival in self._rivals if rival.source == step.source]
            if step.action == "push":
                results.append(judge_push(trace, step, rivals))
            elif step.action == "pick_up":
                results.append(judge_pickup(trace, step, own, lifted))
            else:
                results.append(judge_set_down(trace, step, own, lifted, rivals))
            turn = lifted or (own[0].act.start if own else trace.end + 1)
        return results

    def _is_in_turn(self, act: Approach) -> bool:
        return act.start >= self._turns.get(act.thing, np.inf)

    def _is_of(self, step: Step, act: Approach) -> bool:
        return (act.arm, act.thing) == (step.arm, step.source) and self._is_in_turn(act)

    def _is_asked(self, act: Approach) -> bool:
        return any(self._is_of(step, act) for step in self._steps)

    def _stray_acts(self) -> list[Approach]:
        """Grips of the wrong thing, with the wrong arm or out of turn. For a push, pushes too."""
        pushes = self._choices.pushes if self._steps[0].action == "push" else []
        return [act for act in (*self._choices.grips, *pushes) if not self._is_asked(act)]

    def _gated_stages(self) -> list[StageScore]:
        stages = [stage for result in self._results for stage in result.stages]
        if len(self._results) > 1:
            stages[1] = replace(stages[1], name="second")
        share = (1 - _FINISH) / sum(stage.weight for stage in stages)
        stages = [replace(stage, weight=stage.weight * share) for stage in stages]
        if self._wrong_choice or not (self.choice and self._is_of(self._steps[0], self.choice)):
            stages[0] = replace(stages[0], intent=False)
        if any(frame <= self._done for frame in self._disturbed.values()):
            stages[-1] = replace(stages[-1], execution=False)
        finished = self._finished()
        stages.append(StageScore("finish", _FINISH, finished, finished and not self._disturbed))
        return gated(stages)

    def _disturbances(self) -> dict[str, int]:
        """The frame in which each bystander moved. A push may run into its target."""
        exempt = {step.source for step in self._steps}
        exempt |= {step.target for step in self._steps if step.action == "push" and step.target}
        moved = {name: self._choices.moved(name) for name in self._trace.objects.keys() - exempt}
        return {name: frame for name, frame in moved.items() if frame is not None}

    def _finished(self) -> bool:
        trace, arms = self._trace, [step.arm for step in self._steps]
        hands, ending = [trace.hands[arm] for arm in arms], trace.last(REST_TIME)
        return (
            all(goes_home(trace, hand, self._done) for hand in hands)
            and all(hand.from_start[ending].max() <= HOME_RADIUS for hand in hands)
            and all(hand.from_start.max() <= STRAY_RADIUS for hand in trace.others(*arms))
            and all(grip.start <= self._done for grip in self._choices.grips)
            and not self._strays
        )
