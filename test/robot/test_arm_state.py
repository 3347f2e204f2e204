"""What each backend says that an arm is doing, through every kind of motion."""

from itertools import groupby

import numpy as np
import pytest

from instructmove_ros.planning.execution.trajectory_goal import TrajectoryGoal
from support.trajectories import trajectory


class Simulated:
    def __init__(self, backend):
        self.backend, self.arm = backend, backend.robot.arms["left"]
        self.stop, self.resume, self.home, self.park = (
            getattr(backend, name) for name in ("stop", "resume", "home", "park")
        )

    def command(self):
        self.backend.command("left", 0, ["left_joint1"], [0.5])

    def follow(self, goal):
        self.backend.follow("left", goal)

    def step(self):
        self.backend.step()
        return self.backend.state_of("left"), self.backend.world.snapshot().velocity[:6]


class Driven:
    def __init__(self, rig):
        self.rig, self.driver = rig, rig.start()
        self.arm, self.follow = self.driver.arm, self.driver.follow
        self.stop, self.resume = self.driver.stop, self.driver.resume

    def command(self):
        self.driver.command(["left_joint1"], [0.5])

    def home(self):
        self.driver.go_to(self.arm.home[:-1], [])

    def park(self):
        self.driver.go_to(self.arm.parked, [], then_stop=True)

    def step(self):
        self.rig.step()
        return self.driver.state, self.rig.snapshot.velocity[:6]


@pytest.fixture(params=["sim", "drivers"])
def arm(request):
    if request.param == "sim":
        return Simulated(request.getfixturevalue("backend"))
    return Driven(request.getfixturevalue("bench")(rate=30))


def states(arm, seconds):
    """The successive states. A still one may last 0.2 s before the servos have settled."""
    steps = [arm.step() for _ in range(round(30 * seconds))]
    for state, run in groupby(steps, key=lambda step: step[0]):
        speeds = [np.abs(velocity).max() for _, velocity in run]
        assert state in ("following", "homing", "parking") or max(speeds[6:], default=0) < 0.02
    return [state for state, _ in groupby(state for state, _ in steps)]


def test_an_arm_is_never_said_to_be_still_while_it_moves(arm):
    assert states(arm, 0.3) == ["holding"]
    arm.command()
    assert states(arm, 1.5) == ["following", "holding"]
    arm.follow(TrajectoryGoal(arm.arm, trajectory([1], [1], [0.3])))
    assert states(arm, 2) == ["following", "holding"]
    arm.home()
    assert states(arm, 4) == ["homing", "holding"]
    arm.park()
    assert states(arm, 1) == ["parking"]
    arm.stop()
    assert states(arm, 1)[-1:] == ["stopped"]
    arm.resume()
    arm.park()
    assert states(arm, 6) == ["parking", "parked"]
    arm.stop()
    assert states(arm, 0.2) == ["parked"]
    arm.resume()
    assert states(arm, 0.2) == ["holding"]


def test_a_park_that_does_not_arrive_is_not_parked_and_a_fault_says_so(bench):
    arm = Driven(bench(rate=30))
    arm.rig.arms.scene.model.joint("left_joint2").range[0] = 0.1
    arm.park()
    assert states(arm, 13) == ["parking", "stopped"]
    arm.rig.arms.inject("left", "trip")
    assert states(arm, 0.3) == ["faulted"]
