"""Judges one step under the strict rule, apart from whatever else was done."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from instructmove_ros.geometry import Array, to_local
from instructmove_ros.tasks.judge.container_choice import LEFT_TIME, REST_TIME
from instructmove_ros.tasks.judge.failure_modes import Failure
from instructmove_ros.tasks.judge.object_choice import LIFT, LIFT_TIME
from instructmove_ros.tasks.judge.robofollow.goal_regions import Z_TOLERANCE, GoalDistance, on_route
from instructmove_ros.tasks.judge.robofollow.object_choice import AT_OBJECT, MOVED, GraspAttempt
from instructmove_ros.tasks.judge.robofollow.stages import StageScore
from instructmove_ros.tasks.judge.robofollow.trace import ObjectTrace, Trace, first
from instructmove_ros.tasks.spec import Step

_STILL = 0.012  # For one tracked pose.
_PUSH_BEGUN, _PUSH = 0.012, 0.025
_SLIPPED = 0.04  # What lies this near to where it began has fallen back, and not been put there.
_PIECES = 25  # Between frames: 3 mm apart at 0.75 m/s and 10 frames a second.


@dataclass(frozen=True)
class StepExecution:
    """How one step went: its stages, and the kind of failure to report if one is unmet."""

    stages: list[StageScore]
    done: int | None  # The frame in which it was over, well or badly.
    failure: Failure


def judge_pickup(
    trace: Trace, step: Step, own: Sequence[GraspAttempt], lifted: int | None
) -> StepExecution:
    """Judge a pickup. `own` are the named hand's grasps of the source; it rose at `lifted`."""
    held = held_frames(trace, own)
    up = trace.lasted(held & (trace.objects[step.source].rise > LIFT), LIFT_TIME)
    # A pickup that is dropped and made again is over at its last lift.
    done = first(up, int(np.flatnonzero(~up)[-1])) if up[-1] else first(up)
    lost: Failure = "unfinished" if held[-1] else "drop"
    stage = StageScore("select", 1, bool(own), up[-1])
    return StepExecution([stage], done, _missed(own) if lifted is None else lost)


def judge_set_down(
    trace: Trace,
    step: Step,
    own: Sequence[GraspAttempt],
    lifted: int | None,
    rivals: Sequence[Step],
) -> StepExecution:
    """Judge a set-down. `rivals` are the steps of other goals that move the same source."""
    offsets, held = GoalDistance(trace, step), held_frames(trace, own)
    let_go = _put_down(trace, offsets.source, held)
    meant = offsets.near_goal()[let_go] and not _was_left_elsewhere(trace, offsets, held, rivals)
    left = offsets.at_goal()[-1] and _rests(trace, offsets.source, held)
    stages = [StageScore("select", 0.4, bool(own), lifted is not None)]
    if step.action == "carry":
        passed = _keeps_to_route(trace, offsets, held)
        stages = [replace(stages[0], weight=0.3), StageScore("route", 0.3, passed, passed)]
    stages.append(StageScore("pose" if step.action == "carry" else "action", 0.4, meant, left))
    if lifted is None:
        return StepExecution(stages, None, _missed(own))
    fell = offsets.source.rise[let_go] - offsets.source.rise[-1] > LIFT
    failure: Failure = "unfinished" if held[-1] else "drop" if fell else "wrong_place"
    return StepExecution(stages, let_go, failure)


def judge_push(trace: Trace, step: Step, rivals: Sequence[Step]) -> StepExecution:
    offsets = GoalDistance(trace, step)
    source, hand, advance = offsets.source, trace.hands[step.arm], offsets.push_progress()
    at = hand.gaps[step.source] < AT_OBJECT
    behind = (hand.points - source.centers)[:, :2] @ offsets.heading < -_STILL
    pushed = np.where(at & behind, advance, 0)
    slid = bool((at & (source.away_from(source.centers[0]) > _PUSH_BEGUN)).any())
    on_table = source.rise.max() <= MOVED
    kept = float(min(pushed.max(), advance[-1]))
    others = (GoalDistance(trace, s).push_progress() for s in rivals if s.action == "push")
    elsewhere = any(trace.lasted((p >= _PUSH) & (advance == 0), LEFT_TIME).any() for p in others)
    meant = bool(kept >= _PUSH_BEGUN and on_table and not elsewhere)
    stages = [
        StageScore("select", 0.4, bool(at.any()), slid and on_table),
        StageScore("action", 0.4, meant, kept >= _PUSH and abs(source.rise[-1]) < _STILL),
    ]
    done = first(pushed >= min(pushed.max(), _PUSH)) if meant else None
    return StepExecution(stages, done, "wrong_place" if at.any() else "no_reach")


def held_frames(trace: Trace, grasps: Sequence[GraspAttempt]) -> Array:
    """The frames in which any of these grasps held its object."""
    return np.any([np.zeros(trace.end + 1, bool), *(grasp.held for grasp in grasps)], axis=0)


def _missed(own: Sequence[GraspAttempt]) -> Failure:
    return "missed_grasp" if own else "no_reach"


def _was_left_elsewhere(
    trace: Trace, offsets: GoalDistance, held: Array, rivals: Sequence[Step]
) -> bool:
    """Whether the source was let go where another goal wants it, before it was in its own place."""
    source = offsets.source
    let_go = ~held & (source.away_from(source.centers[0]) > _SLIPPED) & ~offsets.near_goal()
    places = (GoalDistance(trace, s) for s in rivals if s.action not in ("pick_up", "push"))
    regrasped = np.logical_or.accumulate(held[::-1])[::-1]
    return any(trace.lasted(let_go & regrasped & p.at_goal(), LEFT_TIME).any() for p in places)


def _put_down(trace: Trace, source: ObjectTrace, held: Array) -> int:
    """The frame in which it was let go. If it never was, the last in which it was down."""
    underside = source.centers[:, 2] - source.height / 2
    down = underside <= Z_TOLERANCE
    for other in trace.objects.values():
        if other is not source:
            over = other.away_from(source.centers) <= other.item.size[0] / 2
            down |= over & (underside <= other.centers[:, 2] + other.height / 2 + Z_TOLERANCE)
    frames = np.flatnonzero(held & down if held[-1] else held)
    return int(frames[-1]) if len(frames) else trace.end


def _rests(trace: Trace, source: ObjectTrace, held: Array) -> bool:
    ending = trace.last(REST_TIME)
    centers = source.centers[ending]
    return not held[ending].any() and np.linalg.norm(centers - centers[-1], axis=1).max() < _STILL


def _keeps_to_route(trace: Trace, offsets: GoalDistance, held: Array) -> bool:
    """Whether it crossed only the right slab. It interpolates, as one frame can span a slab."""
    step, frames = offsets.step, np.arange(trace.end + 1)
    between = np.linspace(0, frames[-1], frames[-1] * _PIECES + 1)
    over, avoid = (
        np.column_stack([np.interp(between, frames, axis) for axis in offsets.from_slab(name).T])
        for name in (step.over, step.avoid)
    )
    carried = (held & (offsets.source.rise > MOVED))[between.round().astype(int)]
    slab = trace.objects[step.avoid or step.source]
    local = to_local(slab.frames[0], slab.centers[0] + np.pad(avoid, ((0, 0), (0, 1))))
    crossed = (np.abs(local) <= np.array(slab.item.size) / 2).all(axis=1)
    # Weaving along the gap between the slabs would otherwise pass for either route.
    strayed = crossed | on_route(avoid, over)
    return bool((on_route(over, avoid) & carried).any() and not strayed.any())
