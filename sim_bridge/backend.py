"""The simulated rig as a live backend: scenes, commands, stop and home."""

from collections.abc import Sequence

import numpy as np

from instructmove_ros.config import Config
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.planning.homing import Homing
from instructmove_ros.planning.obstacles import Box
from instructmove_ros.planning.planners import load_planner
from instructmove_ros.robot.embodiment import CONTROL_PERIOD_NS, Robot, load_robot
from instructmove_ros.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.spec import Spec
from sim_bridge.renderer import Renderer
from sim_bridge.world import World


class SimBackend:
    def __init__(
        self, robot: Robot, config: Config, resolution: tuple[int, int], spec: Spec
    ) -> None:
        self._config, self._resolution = config, resolution
        self._planner = load_planner(config.planner, robot)
        self.robot = spec.variation.applied_to(robot)
        """With its cameras where the present spec has them."""
        self.spec = spec
        self.world = World(robot, config.limits, spec.objects, spec.state)
        self._renderer = Renderer.of(spec, resolution, config.simulation)
        self._homing: dict[str, Homing] = {}
        self._answered: set[str] = set()
        self.stopped = False
        self.failure = ""
        """Of the last move home, if it failed."""

    def load(self, spec: Spec) -> None:
        """Replace the scene. The clock goes on from where it was, and so does a move to park."""
        if spec.robot != self.robot.name:
            raise InstructMoveError(f"the spec is for {spec.robot}, and this is {self.robot.name}")
        stamp = self.world.stamp + CONTROL_PERIOD_NS
        self.world = World(self.robot, self._config.limits, spec.objects, spec.state, stamp)
        self._renderer.close()
        self._renderer = Renderer.of(spec, self._resolution, self._config.simulation)
        self.robot = spec.variation.applied_to(load_robot(spec.robot))
        parking = any(homing.then_stop for homing in self._homing.values())
        self.spec, self._homing = spec, {}
        self._answered.clear()
        if parking:
            self.park()

    @property
    def homing(self) -> bool:
        return bool(self._homing)

    @property
    def answered(self) -> bool:
        """Whether every arm has had a command for the present instant."""
        return self._answered == self.robot.arms.keys()

    def command(
        self, arm: str, stamp: int, names: Sequence[str], positions: Sequence[float]
    ) -> None:
        """A stamp of zero means now."""
        age = self.world.stamp - stamp if stamp else 0
        if age <= 0:
            self._answered.add(arm)
        if self.stopped or self.homing:
            raise InstructMoveError(
                "the arms are stopped" if self.stopped else "the arms are homing"
            )
        self.world.limiter.arms[arm].command(
            names, positions, self.world.seconds, age / NANOSECONDS
        )

    def step(self) -> None:
        for name, homing in list(self._homing.items()):
            now, state = self.world.seconds, self.world.snapshot().state
            if not homing.advance(now, self.world.limiter.arms[name], state):
                del self._homing[name]
                self.failure = homing.failure or self.failure
                self.stopped = homing.then_stop and not self._homing
        self.world.step()
        self._answered.clear()

    def observe(self, cameras: Sequence[str]) -> Snapshot:
        snapshot = self.world.snapshot()
        return self._renderer.draw(snapshot, cameras) if cameras else snapshot

    def stop(self) -> str:
        self.stopped, self._homing = True, {}
        self.world.limiter.hold()
        return "holding; commands are ignored until resume"

    def resume(self) -> str:
        self.stopped = False
        return "taking commands"

    def home(self) -> str:
        return self._go_to({name: arm.home[:-1] for name, arm in self.robot.arms.items()})

    def park(self) -> str:
        return self._go_to(
            {name: arm.parked for name, arm in self.robot.arms.items()}, then_stop=True
        )

    def _go_to(self, poses: dict[str, Array], *, then_stop: bool = False) -> str:
        if self.stopped:
            raise InstructMoveError("the arms are stopped; call resume first")
        objects, limits = self.world.snapshot().objects, self._config.limits
        boxes = [Box(objects[item.id].matrix, np.array(item.size)) for item in self.spec.objects]
        self._homing = {
            name: Homing(
                self.robot,
                self.robot.arms[name],
                joints,
                boxes,
                limits,
                self._planner,
                then_stop=then_stop,
            )
            for name, joints in poses.items()
        }
        self.failure = ""
        return "moving"

    def close(self) -> None:
        self._renderer.close()
