"""The expert's primitives. Each is a generator that yields one action for each control period."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping

import numpy as np

from instructmove_ros.geometry import Array, invert, transform
from instructmove_ros.objects.asset import Asset
from instructmove_ros.planning.grasps import Grasp, plan_grasp
from instructmove_ros.planning.obstacles import Body, Obstacles
from instructmove_ros.planning.placements import plan_placement
from instructmove_ros.planning.planners import Planner
from instructmove_ros.planning.retiming import CAREFUL_SPEED, plan_motion, retime_path
from instructmove_ros.planning.rrt import plan_path, with_opening
from instructmove_ros.robot.embodiment import CONTROL_RATE, Arm, Robot
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.snapshot import Snapshot

GRASP_ATTEMPTS = 3
CATCH_UP = 0.1  # Seconds for an arm to catch up with its targets.


class NoPlanError(Exception):
    """The expert sees no way to do what it was asked."""


class Expert:
    """Motion primitives on true poses. `update` it with the latest snapshot before each action."""

    def __init__(
        self,
        robot: Robot,
        limits: Limits,
        assets: Mapping[str, Asset],
        now: Snapshot,
        rng: np.random.Generator,
        skip: int = 0,
        planner: Planner = plan_path,
    ) -> None:
        """`skip` passes over that many of the best grasps."""
        self.skip, self._planner = skip, planner
        self.robot, self._limits, self._assets, self._rng = robot, limits, assets, rng
        self.now = now
        self.lag = 0.0
        """Seconds by which the arms trail the actions, beyond their servos' own lag."""
        self.start, self.action = now.state.copy(), now.state.copy()

    def update(self, snapshot: Snapshot) -> None:
        self.now = snapshot

    @property
    def grasp_origins(self) -> list[Array]:
        """The states, tried in turn, from which grasps are ranked by how far the joints must go."""
        return [self.action]

    def wait_for_pose(self, name: str) -> Iterator[Array]:
        """Wait until an object's pose is known. With true poses, it always is."""
        return self.wait(0)

    def pick(self, target: str, container: str | None = None) -> Generator[Array, None, Grasp]:
        """Lift an object, with a grasp that suits the container."""
        return self.lift(target, lambda skip: self.choose_grasp(target, container, skip))

    def lift(self, target: str, choose: Callable[[int], Grasp]) -> Generator[Array, None, Grasp]:
        """Grasp and lift, and try again if it slips. `choose` is told how many grasps to skip."""
        for attempt in range(GRASP_ATTEMPTS):
            yield from self.wait_for_pose(target)
            grasp = choose(attempt)
            height = self.bodies()[target].frame[2, 3]
            yield from self.reach(grasp)
            yield from self.grip(grasp.arm, 0.0)
            yield from self.follow(grasp.arm, grasp.lift)
            yield from self.wait_for_pose(target)
            if self._has_lifted(grasp.arm, target, height):
                return grasp
            yield from self.grip(grasp.arm, grasp.arm.max_opening)
            yield from self.wait(0.5)
        raise NoPlanError(f"{target} keeps slipping")

    def place(self, grasp: Grasp, target: str, container: str) -> Iterator[Array]:
        """Set the held object down in the container, let go and withdraw."""
        arm, bodies = grasp.arm, self.bodies()
        if not {target, container} <= bodies.keys():
            raise NoPlanError(f"{target} or {container} is out of sight")
        body = bodies.pop(target)
        held = Body(body.asset, invert(arm.grasp_frame(self.now.state[arm.span])) @ body.frame)
        descent = plan_placement(
            self.robot, arm, self.action, bodies, held, container, grasp.opening, margin=-0.002
        )
        if descent is None:
            raise NoPlanError(f"{target} cannot be lowered into {container}")
        yield from self.carry(grasp, held, bodies.values(), descent)
        yield from self.grip(arm, grasp.opening)
        yield from self.follow(arm, descent[::-1])

    def carry(
        self, grasp: Grasp, held: Body, others: Iterable[Body], ending: Array
    ) -> Iterator[Array]:
        """Take the held object around the others, and then carefully through these joint angles."""
        obstacles = Obstacles(self.robot, grasp.arm, self.action, others, held)
        fingers = grasp.arm.span.stop - 1
        for action in self._transit(obstacles, with_opening(ending, grasp.opening), grasp.opening):
            # The path is planned for the fingers' full width, and run with them squeezing.
            action[fingers] = self.action[fingers] = 0.0
            yield action

    def move(self, arm: Arm, configuration: Array) -> Iterator[Array]:
        """Go to a configuration, or through several, around the objects and the other arm."""
        obstacles = Obstacles(self.robot, arm, self.action, self.bodies().values())
        yield from self._transit(obstacles, np.atleast_2d(configuration))

    def choose_grasp(self, target: str, container: str | None = None, skip: int = 0) -> Grasp:
        bodies = self.bodies()
        if target in bodies and (container is None or container in bodies):
            skip += self.skip
            for state in self.grasp_origins:
                if grasp := plan_grasp(self.robot, state, bodies, target, container, skip):
                    return grasp
        raise NoPlanError(f"{target} cannot be grasped")

    def reach(self, grasp: Grasp) -> Iterator[Array]:
        """Bring the open fingers around the object."""
        yield from self.move(grasp.arm, with_opening(grasp.approach, grasp.opening))

    def grip(self, arm: Arm, opening: float) -> Iterator[Array]:
        """Move the fingers until they arrive or meet something."""
        index = arm.span.stop - 1
        self.action[index] = opening
        yield from self.wait(self.lag)
        still = 0
        for _ in range(int((arm.max_opening / self._limits.gripper_speed + 1) * CONTROL_RATE)):
            before = self.now.state[index]
            yield self.action.copy()
            still = still + 1 if abs(self.now.state[index] - before) < 2e-4 else 0
            if still >= 4:
                return

    def follow(self, arm: Arm, joints: Array, pace: float = 1.4) -> Iterator[Array]:
        """Move carefully through joint angles that are known to be clear."""
        path = with_opening(joints, self.action[arm.span][-1])
        speeds = np.full(len(path) - 1, pace * CAREFUL_SPEED)
        yield from self._play(arm, retime_path(arm, path, speeds, self._limits))
        yield from self.wait(self.lag)

    def shift(self, arm: Arm, offset: Array) -> Iterator[Array]:
        """Move the hand along a straight line in the world, as far as it can, whatever is there."""
        here = self.action[arm.span]
        line = transform(np.outer(np.linspace(0, 1, 6), offset)) @ arm.grasp_frame(here)
        joints = arm.solve(line, here[:-1])
        reachable = np.isfinite(joints[:, 0]).cumprod().astype(bool)
        yield from self.follow(arm, np.vstack([here[:-1], here[:-1], joints[reachable]]))

    def wait(self, seconds: float) -> Iterator[Array]:
        for _ in range(round(seconds * CONTROL_RATE)):
            yield self.action.copy()

    def _has_lifted(self, arm: Arm, target: str, height: float) -> bool:
        return target in self.now.objects and self.now.objects[target].position[2] > height + 0.06

    def _transit(
        self, obstacles: Obstacles, ending: Array, opening: float | None = None
    ) -> Iterator[Array]:
        yield from self._play(obstacles.arm, self._transit_targets(obstacles, ending, opening))
        yield from self.wait(CATCH_UP + self.lag)

    def _transit_targets(self, obstacles: Obstacles, ending: Array, opening: float | None) -> Array:
        start = self.action[obstacles.arm.span].copy()
        start[-1] = start[-1] if opening is None else opening
        if (targets := self._plan(obstacles, start, ending)) is None:
            raise NoPlanError(f"the {obstacles.arm.name} arm finds no clear path")
        return targets

    def _plan(self, obstacles: Obstacles, start: Array, ending: Array) -> Array | None:
        return plan_motion(obstacles, start, ending, self._limits, self._rng, self._planner)

    def _play(self, arm: Arm, targets: Array) -> Iterator[Array]:
        for target in targets:
            self.action[arm.span] = target
            yield self.action.copy()

    def bodies(self) -> dict[str, Body]:
        """The spec's objects at their latest poses, by id."""
        return {
            name: Body(self._assets[name], pose.matrix)
            for name, pose in self.now.objects.items()
            if name in self._assets
        }
