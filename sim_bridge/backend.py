"""The simulated rig as a live backend: scenes, commands, trajectories, stop and home."""

from collections.abc import Sequence

import numpy as np

from instructmove_ros.config import Config
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.planning.execution.arm_controller import ArmController
from instructmove_ros.planning.execution.trajectory_goal import TrajectoryGoal
from instructmove_ros.planning.obstacles import Box
from instructmove_ros.planning.planners import load_planner
from instructmove_ros.robot.arm_state import ArmState
from instructmove_ros.robot.embodiment import CONTROL_PERIOD_NS, Robot
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.spec import Spec
from sim_bridge.renderer import Renderer
from sim_bridge.world import World


class SimBackend:
    """A world, its renderer and each arm's controller. It knows nothing of ROS."""

    def __init__(
        self, robot: Robot, config: Config, resolution: tuple[int, int], spec: Spec
    ) -> None:
        self._config, self._resolution, self._unvaried = config, resolution, robot
        planner = load_planner(config.planner, robot)
        self.robot = spec.variation.applied_to(robot)
        """The robot, with its cameras where the present spec has them."""
        self.spec = spec
        self.world = World(robot, config.limits, spec.objects, spec.state)
        self._renderer = Renderer.of(spec, resolution, config)
        limiters = self.world.limiter.arms
        self._controllers = {arm: ArmController(robot, planner, limiters[arm]) for arm in limiters}
        self._commanded: set[str] = set()

    def load(self, spec: Spec) -> None:
        """Replace the scene. The clock goes on from where it was, and so does a move to park."""
        if spec.robot != self.robot.name:
            raise InstructMoveError(f"the spec is for {spec.robot}, and this is {self.robot.name}")
        robot, stamp = self._unvaried, self.world.stamp + CONTROL_PERIOD_NS
        # Either may refuse the spec, and the old scene must then go on as it was.
        world = World(robot, self._config.limits, spec.objects, spec.state, stamp)
        renderer = Renderer.of(spec, self._resolution, self._config)
        self._renderer.close()
        self.world, self._renderer, self.robot = world, renderer, spec.variation.applied_to(robot)
        parking, self.spec = any(each.parking for each in self._controllers.values()), spec
        for name, controller in self._controllers.items():
            controller.hold("a new scene was loaded")
            controller.limiter = self.world.limiter.arms[name]
        self._commanded.clear()
        if parking:
            self.resume()  # One arm may have got there already.
            self.park()

    @property
    def homing(self) -> bool:
        return any(each.homing for each in self._controllers.values())

    @property
    def stopped(self) -> bool:
        return not self.homing and any(each.stopped for each in self._controllers.values())

    @property
    def braking(self) -> bool:
        """Whether an arm has been stopped, and has yet to come to rest."""
        return any(each.stopped and not each.limiter.still for each in self._controllers.values())

    @property
    def failure(self) -> str:
        """Why the last move home failed, or an empty string."""
        return "; ".join(filter(None, (each.failure for each in self._controllers.values())))

    @property
    def all_commanded(self) -> bool:
        """Whether every arm has had a command for the present instant."""
        return self._commanded == self.robot.arms.keys()

    def state_of(self, arm: str) -> ArmState:
        return self._controllers[arm].state(self.world.seconds)

    def command(
        self, arm: str, stamp: int, names: Sequence[str], positions: Sequence[float]
    ) -> None:
        """Sets an arm's joint targets. `stamp` is in nanoseconds, and zero means now."""
        age = self.world.stamp - stamp if stamp else 0
        if age <= 0:
            self._commanded.add(arm)
        if refusal := self._refusal:
            raise InstructMoveError(refusal)
        controller = self._controllers[arm]
        target = controller.limiter.checked(names, positions, age / NANOSECONDS)
        controller.yield_to_command()
        controller.limiter.set_target(target, self.world.seconds)

    def follow(self, arm: str, goal: TrajectoryGoal, refusal: str | None = None) -> None:
        """Start a trajectory at its stamp, or refuse it."""
        world = self.world
        wait = (goal.stamp - world.stamp) / NANOSECONDS if goal.stamp else 0
        measured = world.snapshot().state[self.robot.arms[arm].span]
        self._controllers[arm].follow(goal, world.seconds, wait, measured, self._refusal or refusal)

    def step(self) -> None:
        snapshot = None
        for name, controller in self._controllers.items():
            if controller.busy:
                snapshot = snapshot or self.world.snapshot()
                velocity = snapshot.velocity[self.robot.arms[name].span]
                controller.advance(self.world.seconds, snapshot.state, velocity)
            else:
                controller.idle()
        self.world.step()
        self._commanded.clear()

    def observe(self, cameras: Sequence[str]) -> Snapshot:
        """Call it at every step, as `Renderer.draw` needs."""
        return self._renderer.draw(self.world.snapshot(), cameras)

    def stop(self) -> str:
        for controller in self._controllers.values():
            controller.stop()
        return "holding; commands are ignored until resume"

    def resume(self) -> str:
        for controller in self._controllers.values():
            controller.stopped = False
        return "taking commands"

    def home(self) -> str:
        return self._go_to_rest(park=False)

    def park(self) -> str:
        return self._go_to_rest(park=True)

    @property
    def _refusal(self) -> str | None:
        if self.stopped:
            return "the robot is stopped"
        return "the robot is homing" if self.homing else None

    def _go_to_rest(self, *, park: bool) -> str:
        if self.stopped:
            raise InstructMoveError("the robot is stopped; call resume first")
        objects = self.world.snapshot().objects
        boxes = [Box(objects[item.id].matrix, np.array(item.size)) for item in self.spec.objects]
        for name, arm in self.robot.arms.items():
            joints = arm.parked if park else arm.home[:-1]
            self._controllers[name].go_to(joints, boxes, then_stop=park)
        return "moving"

    def close(self) -> None:
        self._renderer.close()
