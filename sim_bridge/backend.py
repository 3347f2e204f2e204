"""The simulated rig as a live backend: scenes, commands, stop and home."""

from collections.abc import Iterator, Sequence

import numpy as np

from instructmove_ros.config import Config
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.objects import library
from instructmove_ros.planning.expert import Expert, NoPlanError
from instructmove_ros.robot.embodiment import CONTROL_PERIOD_NS, Robot
from instructmove_ros.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.spec import Spec
from sim_bridge.renderer import Renderer
from sim_bridge.world import World


class SimBackend:
    def __init__(
        self, robot: Robot, config: Config, resolution: tuple[int, int], spec: Spec
    ) -> None:
        self.robot, self._config, self._resolution = robot, config, resolution
        self.spec = spec
        self.world = World(robot, config.limits, spec.objects, spec.state)
        self._renderer = Renderer(robot, spec.objects, resolution, config.simulation)
        self._homing: Iterator[Array] | None = None
        self._answered: set[str] = set()
        self.stopped = False

    def load(self, spec: Spec) -> None:
        """Replace the scene. The clock goes on from where it was."""
        if spec.robot != self.robot.name:
            raise InstructMoveError(f"the spec is for {spec.robot}, and this is {self.robot.name}")
        stamp = self.world.stamp + CONTROL_PERIOD_NS
        self.world = World(self.robot, self._config.limits, spec.objects, spec.state, stamp)
        self._renderer.close()
        self._renderer = Renderer(
            self.robot, spec.objects, self._resolution, self._config.simulation
        )
        self.spec, self._homing = spec, None
        self._answered.clear()

    @property
    def homing(self) -> bool:
        return self._homing is not None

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
        if age > self._config.limits.command_timeout * NANOSECONDS:
            raise InstructMoveError(f"a command is {age / NANOSECONDS:.1f} s old")
        self.world.limiter.arms[arm].command(names, positions, self.world.seconds)

    def step(self) -> None:
        if self._homing is not None:
            action = next(self._homing, None)
            if action is None:
                self._homing = None
            else:
                self.world.limiter.command(action, self.world.seconds)
        self.world.step()
        self._answered.clear()

    def observe(self, cameras: Sequence[str]) -> Snapshot:
        snapshot = self.world.snapshot()
        return self._renderer.draw(snapshot, cameras) if cameras else snapshot

    def stop(self) -> str:
        self.stopped, self._homing = True, None
        self.world.limiter.hold()
        return "holding; commands are ignored until resume"

    def resume(self) -> str:
        self.stopped = False
        return "taking commands"

    def home(self) -> str:
        """Each arm in turn goes around the objects. Grippers stay as they are, so nothing drops."""
        if self.stopped:
            raise InstructMoveError("the arms are stopped; call resume first")
        assets = {item.id: library.load(item.asset) for item in self.spec.objects}
        expert = Expert(
            self.robot, self._config.limits, assets, self.world.snapshot(), np.random.default_rng(0)
        )
        expert.action = np.concatenate([arm.position for arm in self.world.limiter.arms.values()])
        actions: list[Array] = []
        try:
            for arm in self.robot.arms.values():
                actions += expert.move(arm, np.append(arm.home[:-1], expert.action[arm.span][-1]))
        except NoPlanError as error:
            raise InstructMoveError(f"{error}; move it clear first") from None
        self._homing = iter(actions)
        return f"going home, which takes {len(actions) * CONTROL_PERIOD_NS / NANOSECONDS:.1f} s"

    def close(self) -> None:
        self._renderer.close()
