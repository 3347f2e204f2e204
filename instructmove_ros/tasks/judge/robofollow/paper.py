"""RoboFollow's published rule, loopholes and all. Every threshold here is upstream's."""

from dataclasses import dataclass

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.tasks.judge.robofollow.finishing import FRAME_TIME, goes_home
from instructmove_ros.tasks.judge.robofollow.goal_regions import GoalDistance, on_route
from instructmove_ros.tasks.judge.robofollow.stages import RuleOutcome, StageScore, gated, totals
from instructmove_ros.tasks.judge.robofollow.trace import CLOSED, Closing, Trace, first, within_cone
from instructmove_ros.tasks.spec import Step

_NEAR, _LIFT, _ON_TABLE = 0.07, 0.01, 0.02
_CLOSED_TO_PUSH, _OPEN = 0.25, 0.7
_RETRY_BONUS, _WRONG_ARM, _LIFTED_SUPPORT = 0.3, 0.2, 0.3
_PICKED_UP = 0.8
_WORK_AREA = np.array([(0.21, -0.175, 0), (0.51, 0.175, 0.26)])  # Moved with the scenes.


def score(trace: Trace, steps: tuple[Step, ...], scene: int | None) -> RuleOutcome:
    """The published scores of a trial, in one of the four scenes or (None) in another."""
    if len(steps) > 1:
        return _sequence(trace, steps)
    return _SingleStep(trace, steps[0], scene).outcome()


@dataclass(frozen=True)
class _Action:
    intent: bool
    execution: bool
    done: int | None  # The frame from which the finishing stage counts.
    final: bool | None = None  # The test of the final state, in the scenes that have one.


class _SingleStep:
    """A task for one arm. It is judged from that gripper's first closing."""

    def __init__(self, trace: Trace, step: Step, scene: int | None) -> None:
        self._trace, self._step, self._scene = trace, step, scene
        self._offsets, self._hand = GoalDistance(trace, step), trace.hands[step.arm]
        self._source = self._offsets.source
        share = _CLOSED_TO_PUSH if step.action == "push" else CLOSED
        closings = self._hand.closings(share)
        self._closed = bool(closings)
        self._closing = closings[0] if closings else Closing(trace.end, trace.end, released=False)
        self._release = self._hand.opened(self._closing, _OPEN)
        self._after = np.arange(trace.end + 1) > self._closing.start
        self._lifted = np.logical_or.accumulate(self._after & (self._source.rise >= _LIFT))
        self._wrong_arm = [c.start for h in trace.others(step.arm) for c in h.closings(share)]

    def outcome(self) -> RuleOutcome:
        stages, final = self._stages()
        stages = gated(stages)
        intent, execution = totals(stages)
        intent = self._adjusted(intent, final=final, finished=stages[-1].intent)
        execution = self._adjusted(execution, final=final, finished=stages[-1].execution)
        if self._step.action == "pick_up":
            if stages[0].execution and self._lifts_support():
                execution = round(execution - _LIFTED_SUPPORT, 6)
            final = min(intent, execution) >= _PICKED_UP
        elif final is None:
            final = [stage for stage in stages if stage.name != "finish"][-1].execution
        chosen = self._final_choice(met=stages[0].intent)
        return RuleOutcome(stages, intent, execution, final, chosen)

    def _stages(self) -> tuple[list[StageScore], bool | None]:
        selected = self._select_push() if self._step.action == "push" else self._select()
        if self._step.action == "carry":
            return [StageScore("select", 0.3, *selected), *self._carry()], None
        if self._step.action == "pick_up":
            return [StageScore("select", 0.8, *selected), self._finish(None)], None
        action = {
            "place_beside": self._place_beside,
            "stack": self._put_at_height if self._scene == 4 else self._stack,
            "unstack": self._put_at_height,
            "put_in": self._put_in,
            "push": self._push,
        }[self._step.action]()
        middle = StageScore("action", 0.4, action.intent, action.execution)
        return [
            StageScore("select", 0.4, *selected),
            middle,
            self._finish(action.done),
        ], action.final

    def _adjusted(self, total: float, *, final: bool | None, finished: bool) -> float:
        if final and total < 0.5:
            total += _RETRY_BONUS
        if finished and self._wrong_arm and self._scene != 4:
            total -= _WRONG_ARM
        return round(total, 6)

    def _final_choice(self, *, met: bool) -> bool | None:
        if self._step.action == "push":
            return True if met else None
        may_be_lost = met and self._scene == 4 and self._step.action != "pick_up"
        return met if self._closed and not may_be_lost else None

    def _select(self) -> tuple[bool, bool]:
        step, start = self._step, self._closing.start
        pickup = step.action == "pick_up"
        barred = self._scene == 4 and any(at <= start or not pickup for at in self._wrong_arm)
        chosen = self._closed and _selects(self._trace, step, start, stacks=self._scene == 4)
        lift = 0.03 if pickup and self._scene == 2 else _LIFT
        rise = self._source.rise[start if self._scene == 4 else 0 :]
        return chosen and not barred, rise.max() >= lift

    def _lifts_support(self) -> bool:
        start = self._closing.start
        support = _support(self._trace, self._step.source, start) if self._scene == 4 else None
        return bool(support and self._trace.things[support].rise[start:].max() >= _LIFT)

    def _select_push(self) -> tuple[bool, bool]:
        source, points = self._source, self._hand.points
        moved = source.away_from(source.centers[self._closing.start]) >= 0.005
        sliding = self._after & moved & (source.rise <= _ON_TABLE)
        away = source.away_from(points)
        nearest = away <= np.min([t.away_from(points) for t in self._trace.things.values()], axis=0)
        began = first(sliding)
        low = began is not None and abs(points[began, 2] - source.centers[0, 2]) <= 0.12
        return bool((sliding & nearest & (away < _NEAR)).any()), low

    def _push(self) -> _Action:
        plan, heading = self._source.centers[:, :2], self._offsets.heading
        moves = plan - plan[self._closing.start]
        behind = (self._hand.points[:, :2] - plan) @ heading <= 0
        counts = self._after & behind & within_cone(moves, heading, 45)
        progress = np.where(counts, moves @ heading, 0)
        best = progress.max()
        # To a millimetre, so that creeping afterwards does not put off the finish.
        done = first(progress >= best - 0.001) if best >= 0.01 else self._closing.start
        nudged = bool(((plan - plan[0]) @ heading).max() >= 0.005)
        return _Action(best >= 0.01, best >= 0.02, done, nudged)

    def _place_beside(self) -> _Action:
        there = self._offsets.beside & (np.abs(self._source.rise) <= _ON_TABLE)
        final = there[self._trace.last(9 * FRAME_TIME)].all()
        placed = there & self._lifted
        return self._released(placed, placed[self._release], final)

    def _stack(self) -> _Action:
        offsets, release = self._offsets, self._release
        higher = offsets.above > 0.005
        in_hand = self._source.away_from(self._hand.points) <= _NEAR
        on = higher & (offsets.apart <= 0.03)
        stayed = on[release] and on[-1] and offsets.above[release:].min() > 0.002
        return self._released(self._lifted & higher & in_hand, stayed, on[-1])

    def _put_in(self) -> _Action:
        offsets, source = self._offsets, self._source
        inside = (offsets.apart <= 0.04) & (offsets.above + offsets.target.height / 2 <= 0.06)
        bowls = [other for other in self._trace.objects.values() if other.item.cavity]
        nearest = offsets.apart <= np.min([source.away_from(b.centers) for b in bowls], axis=0)
        lowered = self._after & inside & nearest & (source.rise < 0.06)
        stayed = inside[self._release] and inside[-1]
        return self._released(lowered, stayed, inside[-1] and nearest[-1])

    def _put_at_height(self) -> _Action:
        offsets, stacking = self._offsets, self._step.action == "stack"
        error = np.abs(offsets.above_top - 0.002 if stacking else offsets.above_table - 0.001)
        near = self._after & (offsets.apart <= 0.07) & (error <= (0.06 if stacking else 0.07))
        there = (offsets.apart <= 0.05) & (error <= 0.05)
        return self._released(near, there[self._release] and there[-1], None)

    def _released(self, intended: Array, executed: object, final: object) -> _Action:
        released = self._closing.released
        done = self._release if released else first(intended)
        ending = None if final is None else bool(final)
        return _Action(bool(intended.any()), released and bool(executed), done, ending)

    def _carry(self) -> list[StageScore]:
        offsets, step = self._offsets, self._step
        passing = on_route(offsets.from_slab(step.over), offsets.from_slab(step.avoid))
        passed = bool((passing & self._lifted).any())
        there, error = offsets.apart[-1] < offsets.target.item.size[0], offsets.yaw_error[-1]
        pose = StageScore("pose", 0.4, there and error <= 40, there and error <= 20)
        return [StageScore("route", 0.3, passed, passed), pose]

    def _finish(self, done: int | None) -> StageScore:
        trace = self._trace
        if done is None:
            done = first(self._source.rise >= _LIFT, self._closing.start)
        if done is None:
            done = self._closing.start if self._scene == 4 else trace.end
        intruded = any(
            ((hand.points >= _WORK_AREA[0]) & (hand.points <= _WORK_AREA[1])).all(axis=1).any()
            for hand in trace.others(self._step.arm)
        )
        slack = 0.02 if self._scene == 1 else 0
        met = not intruded and _ends_at_home(trace, self._step.arm, done, slack)
        return StageScore("finish", 0.2, met, met)


def _sequence(trace: Trace, steps: tuple[Step, ...]) -> RuleOutcome:
    """Two pickups. Any closing may count, and only the first one's intent gates what follows."""
    starts = [
        [c.start for c in trace.hands[s.arm].closings() if _selects(trace, s, c.start, stacks=True)]
        for s in steps[:2]
    ]
    chosen = bool(starts[0]) and all(start >= starts[0][0] for start in starts[1])
    stages, done = [], 0
    for name, step, options in zip(("select", "second"), steps, starts, strict=False):
        start = next((start for start in options if chosen and start >= done), None)
        lift = None if start is None else first(trace.objects[step.source].rise >= _LIFT, start)
        stages.append(StageScore(name, 0.4, start is not None, lift is not None))
        done = lift or done or start or 0
    finished = chosen and all(_ends_at_home(trace, arm, done) for arm in trace.hands)
    stages.append(StageScore("finish", 0.2, finished, finished))
    intent, execution = totals(stages)
    complete = min(intent, execution) >= _PICKED_UP
    return RuleOutcome(stages, intent, execution, complete, chosen if any(starts) else None)


def _selects(trace: Trace, step: Step, frame: int, *, stacks: bool) -> bool:
    hand = trace.hands[step.arm].points[frame]
    support = _support(trace, step.source, frame) if stacks else None
    away = {name: t.away_from(hand)[frame] for name, t in trace.things.items() if name != support}
    return bool(away[step.source] == min(away.values()) < _NEAR)


def _support(trace: Trace, source: str, frame: int) -> str | None:
    center = trace.objects[source].centers[frame]
    below = [
        (drop, name)
        for name, thing in trace.things.items()
        if (drop := center[2] - thing.centers[frame, 2]) >= 0.005
        and thing.away_from(center)[frame] <= 0.02
    ]
    return min(below)[1] if below else None


def _ends_at_home(trace: Trace, arm: str, done: int, slack: float = 0) -> bool:
    hand = trace.hands[arm]
    closes_again = any(closing.start > done for closing in hand.closings())
    return not closes_again and goes_home(trace, hand, done, slack)
