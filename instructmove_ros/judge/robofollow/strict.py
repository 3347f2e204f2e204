"""The strict rule: the named arm does the named thing, touches nothing else, and goes home.

Camera tracking may put an object 8 mm off, and move a resting one by as much. That alone
never counts as a lift, a push or a disturbance.
"""

from dataclasses import dataclass, replace

import numpy as np

from instructmove_ros.geometry import Array, to_local
from instructmove_ros.judge.failure import MOTION, Failure
from instructmove_ros.judge.robofollow.finishing import ASTRAY, HOME, goes_home
from instructmove_ros.judge.robofollow.layout import Layout, on_route
from instructmove_ros.judge.robofollow.stages import Outcome, Stage, gated, totals
from instructmove_ros.judge.robofollow.trace import Trace, Track, first, within_cone
from instructmove_ros.judge.strict import LIFT, LIFT_TIME, REST_TIME, TAKE_TIME
from instructmove_ros.tasks.spec import Step

_AT = 0.03  # From between the pads to the bounding box of what a hand is at.
_MOVED = 0.02  # An object has been taken, or disturbed.
_STILL, _LEVEL = 0.012, 0.018  # For one tracked pose, and between two.
_PUSH_BEGUN, _PUSH, _PUSH_CONE = 0.012, 0.025, 35
_PIECES = 25  # Between frames: 3 mm apart at 0.75 m/s and 10 frames a second.
_FINISH = 0.2


@dataclass(frozen=True, eq=False)
class _Grasp:
    """A closing at an object. One in mid-air means nothing."""

    arm: str
    thing: str
    start: int
    held: Array
    """The frames in which the object was between the closed fingers."""


@dataclass(frozen=True)
class _Work:
    """How one step went, apart from whatever else was done."""

    stages: list[Stage]
    done: int | None
    """The frame in which it was over, well or badly."""
    failure: Failure


class StrictRule:
    def __init__(self, trace: Trace, steps: tuple[Step, ...]) -> None:
        self._trace, self._steps = trace, steps
        self._grasps = sorted(_grasps(trace), key=lambda grasp: grasp.start)
        if steps[0].action == "push":
            # A hand closes in order to push, and it may do so beside anything.
            self._grasps = [g for g in self._grasps if trace.lasted(g.held, TAKE_TIME).any()]
        self._works = [self._work(step) for step in steps]
        ends = [work.done for work in self._works]
        self._done = trace.end if None in ends else max(filter(None, ends), default=0)
        self._strays = self._stray_grasps()
        self._disturbed = self._disturbances()
        self._wrong_choice = self._chose_wrongly()
        self._stages = self._gated_stages()

    @property
    def outcome(self) -> Outcome:
        stages, over = self._stages, self._done < self._trace.end
        settled = self._wrong_choice or (over and stages[0].intent)
        chosen = stages[0].intent if settled else None
        return Outcome(stages, *totals(stages), stages[-1].execution, chosen)

    @property
    def wrong_objects(self) -> tuple[str, ...]:
        """Those that were taken, or that a hand pushed, though no step names them as its source."""
        sources = {step.source for step in self._steps}
        taken = [g.thing for g in self._strays if self._lifted(g.thing, g.held) is not None]
        return tuple(n for n in dict.fromkeys([*taken, *self._pushed()]) if n not in sources)

    @property
    def failure(self) -> Failure | None:
        if self._stages[-1].execution:
            return None
        if self._wrong_choice:
            return "wrong_object"
        if all(hand.from_start.max() <= MOTION for hand in self._trace.hands.values()):
            return "no_motion"
        for work in self._works:
            if not all(stage.intent and stage.execution for stage in work.stages):
                return work.failure
        return "wrong_place" if self._disturbed else "unfinished"

    def _gated_stages(self) -> list[Stage]:
        stages = [stage for work in self._works for stage in work.stages]
        if len(self._works) > 1:
            stages[1] = replace(stages[1], name="second")
        share = (1 - _FINISH) / sum(stage.weight for stage in stages)
        stages = [replace(stage, weight=stage.weight * share) for stage in stages]
        if self._wrong_choice:
            stages[0] = replace(stages[0], intent=False)
        if any(frame <= self._done for frame in self._disturbed.values()):
            stages[-1] = replace(stages[-1], execution=False)
        finished = self._finished()
        return gated(
            [*stages, Stage("finish", _FINISH, finished, finished and not self._disturbed)]
        )

    def _stray_grasps(self) -> list[_Grasp]:
        """Of the wrong thing, with the wrong arm, or before the step before was over."""
        allowed, after = {}, 0
        for step, work in zip(self._steps, self._works, strict=True):
            allowed[step.arm, step.source] = after
            after = max(work.done or 0, self._began(step))
        return [g for g in self._grasps if g.start < allowed.get((g.arm, g.thing), np.inf)]

    def _began(self, step: Step) -> int:
        return next((grasp.start for grasp in self._own(step)), self._trace.end)

    def _chose_wrongly(self) -> bool:
        idle = self._trace.others(*(step.arm for step in self._steps))
        reached = [first(gap < _AT) for hand in idle for gap in hand.gaps.values()]
        frames = [*reached, *(grasp.start for grasp in self._strays), *self._pushed().values()]
        return any(frame is not None and frame <= self._done for frame in frames)

    def _disturbances(self) -> dict[str, int]:
        """The frame in which each bystander moved. A push may run into its target."""
        exempt = {step.source for step in self._steps}
        exempt |= {step.target for step in self._steps if step.action == "push" and step.target}
        moved = {name: self._moved(name) for name in self._trace.objects if name not in exempt}
        return {name: frame for name, frame in moved.items() if frame is not None}

    def _moved(self, name: str) -> int | None:
        centers = self._trace.objects[name].centers
        away = np.linalg.norm(centers - centers[0], axis=1) > _MOVED
        return first(self._trace.lasted(away, TAKE_TIME))

    def _pushed(self) -> dict[str, int]:
        """What the hand pushed instead of the source, and when."""
        step = self._steps[0]
        gaps = self._trace.hands[step.arm].gaps
        grasped = step.action != "push" and self._own(step)
        moved = {name: self._moved(name) for name in gaps if not grasped}
        return {
            name: frame
            for name, frame in moved.items()
            if frame is not None and gaps[name][frame] < min(_AT, gaps[step.source][frame])
        }

    def _finished(self) -> bool:
        trace, arms = self._trace, [step.arm for step in self._steps]
        return (
            all(goes_home(trace, trace.hands[arm], self._done) for arm in arms)
            and all(trace.hands[a].from_start[trace.last(REST_TIME)].max() <= HOME for a in arms)
            and all(hand.from_start.max() <= ASTRAY for hand in trace.others(*arms))
            and all(grasp.start <= self._done for grasp in self._grasps)
            and not self._pushed()
        )

    def _own(self, step: Step) -> list[_Grasp]:
        return [g for g in self._grasps if (g.arm, g.thing) == (step.arm, step.source)]

    def _lifted(self, name: str, held: Array) -> int | None:
        up = held & (self._trace.objects[name].rise > _MOVED)
        return first(self._trace.lasted(up, TAKE_TIME))

    def _work(self, step: Step) -> _Work:
        trace, layout = self._trace, Layout(self._trace, step)
        if step.action == "push":
            return self._push(layout)
        own = self._own(step)
        held = np.any([np.zeros(trace.end + 1, bool), *(grasp.held for grasp in own)], axis=0)
        lifted = self._lifted(step.source, held)
        missed: Failure = "missed_grasp" if own else "no_reach"
        if step.action == "pick_up":
            up = trace.lasted(held & (layout.source.rise > LIFT), LIFT_TIME)
            lost: Failure = "unfinished" if held[-1] else "drop"
            stage = Stage("select", 1, bool(own), up[-1])
            return _Work([stage], first(up), missed if lifted is None else lost)
        let_go = self._put_down(layout.source, held)
        aimed, left = _aimed(layout)[let_go], _left(layout)[-1] and self._rests(layout, held)
        stages = [Stage("select", 0.4, bool(own), lifted is not None)]
        if step.action == "carry":
            passed = self._keeps_to_route(layout, held)
            stages = [replace(stages[0], weight=0.3), Stage("route", 0.3, passed, passed)]
        stages.append(Stage("pose" if step.action == "carry" else "action", 0.4, aimed, left))
        fell = layout.source.rise[let_go] - layout.source.rise[-1] > LIFT
        failure: Failure = "unfinished" if held[-1] else "drop" if fell else "wrong_place"
        if lifted is None:
            return _Work(stages, None, missed)
        return _Work(stages, let_go, failure)

    def _put_down(self, source: Track, held: Array) -> int:
        """The frame in which it was let go. If it never was, the last in which it was down."""
        underside = source.centers[:, 2] - source.height / 2
        down = underside <= _LEVEL
        for other in self._trace.objects.values():
            if other is not source:
                over = other.away_from(source.centers) <= other.item.size[0] / 2
                down |= over & (underside <= other.centers[:, 2] + other.height / 2 + _LEVEL)
        frames = np.flatnonzero(held & down if held[-1] else held)
        return int(frames[-1]) if len(frames) else self._trace.end

    def _rests(self, layout: Layout, held: Array) -> bool:
        ending = self._trace.last(REST_TIME)
        centers = layout.source.centers[ending]
        return (
            not held[ending].any() and np.linalg.norm(centers - centers[-1], axis=1).max() < _STILL
        )

    def _keeps_to_route(self, layout: Layout, held: Array) -> bool:
        """Tested between the frames as well, since a slab can be crossed in less than one."""
        step, frames = layout.step, np.arange(self._trace.end + 1)
        between = np.linspace(0, frames[-1], frames[-1] * _PIECES + 1)
        over, avoid = (
            np.column_stack([np.interp(between, frames, axis) for axis in layout.from_slab(name).T])
            for name in (step.over, step.avoid)
        )
        carried = (held & (layout.source.rise > _MOVED))[between.round().astype(int)]
        slab = self._trace.objects[step.avoid or step.source]
        local = to_local(slab.frames[0], slab.centers[0] + np.pad(avoid, ((0, 0), (0, 1))))
        crossed = (np.abs(local) <= np.array(slab.item.size) / 2).all(axis=1)
        # Weaving along the gap between the slabs would otherwise pass for either route.
        strayed = crossed | on_route(avoid, over)
        return bool((on_route(over, avoid) & carried).any() and not strayed.any())

    def _push(self, layout: Layout) -> _Work:
        source, hand = layout.source, self._trace.hands[layout.step.arm]
        at = hand.gaps[layout.step.source] < _AT
        moves = (source.centers - source.centers[0])[:, :2]
        progress = np.where(
            within_cone(moves, layout.heading, _PUSH_CONE), moves @ layout.heading, 0
        )
        behind = (hand.points - source.centers)[:, :2] @ layout.heading < -_STILL
        pushing = np.where(at & behind, progress, 0)
        slid = (at & (np.linalg.norm(moves, axis=1) > _PUSH_BEGUN)).any()
        on_table = source.rise.max() <= _MOVED
        far_enough = min(pushing.max(), progress[-1]) >= _PUSH and abs(source.rise[-1]) < _STILL
        stages = [
            Stage("select", 0.4, bool(at.any()), slid and on_table),
            Stage("action", 0.4, pushing.max() >= _PUSH_BEGUN and on_table, far_enough),
        ]
        done = first(pushing >= min(pushing.max(), _PUSH)) if stages[1].intent else None
        return _Work(stages, done, "wrong_place" if at.any() else "no_reach")


def _grasps(trace: Trace) -> list[_Grasp]:
    grasps, frames = [], np.arange(trace.end + 1)
    for arm, hand in trace.hands.items():
        for closing in hand.closings():
            gap, name = min((gaps[closing.start], name) for name, gaps in hand.gaps.items())
            if gap < _AT:
                filled = hand.openings > min(trace.things[name].item.size) / 2
                closed = (frames >= closing.start) & (frames <= closing.last)
                held = closed & filled & (hand.gaps[name] < _AT)
                grasps.append(_Grasp(arm, name, closing.start, held))
    return grasps


def _aimed(layout: Layout) -> Array:
    """Where letting go would show that the right place was meant."""
    match layout.step.action:
        case "place_beside":
            return layout.beside
        case "stack":
            return (layout.apart <= 0.04) & (layout.above_top > -_LEVEL)
        case "put_in":
            return layout.apart <= layout.target.item.size[0] / 2
        case "unstack":
            return layout.apart <= 0.07
        case _:
            return (layout.apart <= 0.05) & (layout.yaw_error <= 40)


def _left(layout: Layout) -> Array:
    """Where the source is in its place."""
    on_table = np.abs(layout.above_table) <= _LEVEL
    inside = layout.apart <= layout.target.item.size[0] / 2
    match layout.step.action:
        case "place_beside":
            return layout.beside & on_table
        case "stack":
            return (layout.apart <= 0.03) & (np.abs(layout.above_top) <= _LEVEL)
        case "put_in":
            return inside & (layout.above_top < 0)
        case "unstack":
            return (layout.apart <= 0.05) & on_table
        case _:
            return inside & on_table & (layout.yaw_error <= 20)
