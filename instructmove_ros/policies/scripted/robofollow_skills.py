"""The expert's primitives for RoboFollow. Each moves the step's own arm, and no other."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from instructmove_ros.geometry import Array, invert, to_local
from instructmove_ros.planning.clutter import (
    PUSHING_OPENING,
    ClutterPlanner,
    Descent,
    Landing,
    landing_on,
    resting_yaws,
)
from instructmove_ros.planning.grasps import Grasp
from instructmove_ros.planning.obstacles import Body
from instructmove_ros.planning.rrt import with_opening
from instructmove_ros.policies.scripted.belief import upright_frame
from instructmove_ros.policies.scripted.expert import Expert, NoPlanError
from instructmove_ros.tasks.relations import AXES
from instructmove_ros.tasks.spec import Step

T = TypeVar("T")

_PUSH = 0.045  # Metres: twice what either rule asks, less what tracking may get wrong.
_CROSSING = 0.025  # The way over a slab is straight for this far on each side of its middle.
_AVOID_SHIFT = 0.008  # And this much further from the slab to avoid.
_CARRYING_PACE = 0.45  # 0.08 m/s, so that even 5 frames a second catch the published window.
_GROUNDED = 0.012  # What is seen less than this above the table stands on it.
_REST = 0.5  # With the wait that ends every script, the published 20 frames at home.


def perform(expert: Expert, steps: Iterable[Step]) -> Iterator[Array]:
    """The actions that carry out RoboFollow steps in order, going home after each."""
    for step in steps:
        skills = StepSkills(expert, step)
        yield from skills.execute()
        yield from skills.go_home()
    yield from expert.wait(_REST)


class StepSkills:
    """The motions of one step, in parts that a faulty policy can leave out or change."""

    def __init__(self, expert: Expert, step: Step) -> None:
        self._expert, self._step = expert, step
        self.arm = expert.robot.arms[step.arm]
        self._bodies: dict[str, Body] = {}
        self._holding: tuple[Grasp, Body] | None = None
        self._descent: Descent | None = None
        self._update_bodies()

    def execute(self) -> Iterator[Array]:
        """The whole step, short of going home."""
        if self._step.action == "push":
            yield from self.push(_PUSH)
            return
        yield from self.pick()
        if self._step.action != "pick_up":
            yield from self.carry()
            yield from self.release()
            yield from self.withdraw()

    def grasp(self, skip: int = 0) -> Grasp:
        self._update_bodies()
        landing = None if self._step.action in ("pick_up", "push") else self._landing()
        expert = self._expert
        planner = ClutterPlanner(expert.robot, self.arm, expert.grasp_origins[0], self._others)
        found = planner.plan_grasp(self._source, landing, expert.skip + skip)
        return self._require(found, "grasped")

    def pick(self) -> Iterator[Array]:
        """Lift the source, and note how it sits in the hand."""
        expert, name = self._expert, self._step.source
        grasp = yield from expert.lift(name, self.grasp)
        # Square fingers do not turn it, and tracking knows less of its rotation than they do.
        frame = invert(self.arm.grasp_frame(with_opening(grasp.lift, 0)[0])) @ self._source.frame
        hand = self.arm.grasp_frame(expert.now.state[self.arm.span])
        frame[:2, 3] = to_local(hand, expert.now.objects[name].position[None])[0, :2]
        self._holding = grasp, Body(self._source.asset, frame)

    def carry(self, over: Sequence[str] = ()) -> Iterator[Array]:
        """Take the held object to its place. `over` replaces the slab that the step names."""
        expert, step, (grasp, held) = self._expert, self._step, self._require(self._holding, "held")
        self._update_bodies()
        found = self._planner().plan_descent(held, self._landing())
        self._descent = descent = self._require(found, "set down")
        if step.over is None:
            yield from expert.carry(grasp, held, self._others, descent.joints)
            return
        waypoints = np.vstack([self._crossing(name) for name in over or [step.over]])
        route = self._planner().plan_carry(held, waypoints, descent.joints[0])
        path = np.vstack([self._require(route, "carried"), descent.joints[1:]])
        yield from expert.follow(self.arm, path, _CARRYING_PACE)
        yield from expert.wait(0.1)

    def release(self) -> Iterator[Array]:
        self._holding = None
        opening = self._descent.opening if self._descent else self.arm.max_opening
        return self._expert.grip(self.arm, opening)

    def withdraw(self) -> Iterator[Array]:
        return self._expert.follow(self.arm, self._require(self._descent, "left").joints[::-1])

    def push(self, distance: float) -> Iterator[Array]:
        """Push the source this many metres towards the target, and back away."""
        expert, source = self._expert, self._source
        line = (self._body(self._step.target).frame - source.frame)[:3, 3] * (1, 1, 0)
        planner, heading = self._planner(), line / np.linalg.norm(line)
        push = self._require(planner.plan_push(source, heading, distance, expert.skip), "pushed")
        yield from expert.move(self.arm, with_opening(push.descent, PUSHING_OPENING))
        yield from expert.follow(self.arm, push.stroke, pace=0.35)
        yield from expert.wait(0.1)
        yield from expert.follow(self.arm, np.vstack([push.stroke[::-1], push.descent[-2::-1]]))

    def go_home(self) -> Iterator[Array]:
        """Go back to where the arm began, with whatever is in the hand."""
        home = self._expert.start[self.arm.span]
        if self._holding is None:
            return self._expert.move(self.arm, home)
        self._update_bodies()
        return self._expert.carry(*self._holding, self._others, home[None, :-1])

    @property
    def _source(self) -> Body:
        return self._body(self._step.source)

    @property
    def _others(self) -> list[Body]:
        return [body for name, body in self._bodies.items() if name != self._step.source]

    def _planner(self) -> ClutterPlanner:
        return ClutterPlanner(self._expert.robot, self.arm, self._expert.action, self._others)

    def _update_bodies(self) -> None:
        """Read the latest poses. An object that the arm hides keeps its last one."""
        self._bodies |= {name: _upright(body) for name, body in self._expert.bodies().items()}

    def _body(self, name: str | None) -> Body:
        if name not in self._bodies:
            raise NoPlanError(f"{name} is out of sight")
        return self._bodies[name]

    def _require(self, found: T | None, verb: str) -> T:
        if found is None:
            raise NoPlanError(f"{self._step.source} cannot be {verb} by the {self.arm.name} arm")
        return found

    def _landing(self) -> Landing:
        step, source = self._step, self._source
        if step.spot:
            return Landing(np.array([*step.spot, source.size[2] / 2]), resting_yaws(source))
        target = self._body(step.target)
        if step.side:
            return self._planner().landing_beside(source, target, np.array([*AXES[step.side], 0]))
        landing = landing_on(source, target)
        if step.yaw is None:
            return landing
        return Landing(landing.center, step.yaw + np.array([0, np.pi]))

    def _crossing(self, name: str) -> Array:
        """Two points in plan, between which the held object passes over a slab."""
        step, slab = self._step, self._body(name).frame[:2, 3]
        shift = _AVOID_SHIFT * np.sign(slab[0] - self._body(step.avoid).frame[0, 3])
        onwards = np.sign(self._body(step.target).frame[1, 3] - slab[1])
        return slab + np.array([(shift, -_CROSSING * onwards), (shift, _CROSSING * onwards)])


def _upright(body: Body) -> Body:
    """Stand it on the table: a ball may have rolled, and tracking may sink a cube or swap axes."""
    frame = upright_frame(body.frame)
    if frame[2, 3] <= body.size[2] / 2 + _GROUNDED:
        frame[2, 3] = body.size[2] / 2
    return Body(body.asset, frame)
