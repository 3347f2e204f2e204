"""What every planner must do. MuJoCo judges the motion that comes out of the limiter."""

import time
from dataclasses import replace
from functools import cache
from itertools import count, islice

import mujoco
import numpy as np
import pytest

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Pose, transform
from instructmove_ros.planning.execution.homing import Homing
from instructmove_ros.planning.obstacles import Box, Obstacles
from instructmove_ros.planning.planners import load_planner, require_planner
from instructmove_ros.planning.retiming import plan_motion
from instructmove_ros.planning.rrt import plan_path
from instructmove_ros.robot.embodiment import CONTROL_RATE
from instructmove_ros.robot.limiter import Limiter
from sim_bridge.model.bodies import add_robot, add_shape, new_spec, pose_args, state_map
from support.planner_cases import HOME, LIMITS, POSSIBLE, POST, ROBOT, ROD, WALL, Case, box, down

TIMEOUT = 120  # Seconds. Only a planner with no deadline of its own takes that long.


REACHING = np.array([2.0, -1.5, 0.5, 0, 0, 0.06])
IMPOSSIBLE = {
    "into a box": Case(HOME, down(0.37, 0.3, 0.1), [POST]),
    "into the table": Case(HOME, down(0.35, 0.3, -0.05)),
    "through a wall": Case(np.append(1.2, REACHING), np.append(-0.7, REACHING), WALL),
}


@pytest.fixture(params=["builtin", "moveit"])
def planner_for(request):
    try:
        require_planner(request.param)
    except InstructMoveError:
        pytest.skip("moveit_py is not installed")
    return lambda case: _planner(request.param, case.robot)


_planner = cache(load_planner)


def touched(case, configurations):
    """What the arm, or the thing that it holds, touches in MuJoCo."""
    robot, spec = case.robot, new_spec()
    bodies, cube = add_robot(spec, robot), mujoco.mjtGeom.mjGEOM_BOX
    mine, theirs = {"contype": 1, "conaffinity": 0}, {"contype": 0, "conaffinity": 1}
    for name, link in robot.links.items():
        for number, shape in enumerate(link.collisions):
            side = mine if name.startswith(case.arm_name) else theirs
            add_shape(spec, bodies[name], shape, name=f"{name}_{number}", **side)
    spec.worldbody.add_geom(name="table", type=cube, size=(2, 2, 0.5), pos=(0, 0, -0.5), **theirs)
    for number, each in enumerate(case.boxes):
        where = pose_args(Pose.from_matrix(each.frame))
        spec.worldbody.add_geom(
            name=f"box_{number}", type=cube, size=each.size / 2, **where, **theirs
        )
    if case.held:
        where = pose_args(
            Pose.from_matrix(transform((0, 0, case.arm.pad_offset)) @ case.held.frame)
        )
        bodies[case.arm.flange_link].add_geom(type=cube, size=case.held.size / 2, **where, **mine)
    model = spec.compile()
    data, (indices, matrix) = mujoco.MjData(model), state_map(model, robot)
    state, names = case.state, set()
    for configuration in configurations:
        state[case.arm.span] = configuration
        data.qpos[indices] = matrix @ state
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        names |= {
            model.geom(g).name for g in data.contact.geom.ravel() if model.geom_conaffinity[g]
        }
    return {name.split("_")[0] for name in names}


@pytest.mark.parametrize("case", POSSIBLE.values(), ids=POSSIBLE)
def test_the_arm_gets_there_within_its_limits_and_touches_nothing(planner_for, case):
    assert touched(case, np.linspace(case.start, case.goal, 50)) == {case.in_the_way} - {None}
    arm, rng = case.arm, np.random.default_rng(0)
    targets = plan_motion(
        case.obstacles, case.start, case.goal[None], LIMITS, rng, planner_for(case)
    )
    assert targets is not None

    path = np.vstack([case.start, case.start, targets, case.goal])
    assert (path >= np.minimum(arm.lower, case.start) - 1e-9).all()
    assert (path <= np.maximum(arm.upper, case.start) + 1e-9).all()
    assert (np.abs(np.diff(path, axis=0)) * CONTROL_RATE <= LIMITS.speeds(arm) + 1e-9).all()
    acceleration = np.abs(np.diff(path[:, :-1], 2, axis=0)).max() * CONTROL_RATE**2
    assert acceleration <= LIMITS.joint_acceleration
    # Fingers that opened on the way would drop what they hold.
    assert np.abs(np.diff(path[:, -1])).sum() == pytest.approx(abs(case.goal[-1] - case.start[-1]))

    limiter, outputs = Limiter(case.robot, LIMITS, 1 / CONTROL_RATE, case.state), []
    for step, target in enumerate([*targets, *[case.goal] * 5]):
        limiter.arms[arm.name].set_target(target, step / CONTROL_RATE)
        outputs.append(limiter.step(step / CONTROL_RATE)[arm.span])
        assert limiter.arms[arm.name].blocked_by is None
    assert outputs[-1] == pytest.approx(case.goal, abs=1e-6)
    assert touched(case, outputs) == set()


@pytest.mark.parametrize("case", IMPOSSIBLE.values(), ids=IMPOSSIBLE)
def test_the_impossible_is_refused_in_words_and_the_arm_holds(planner_for, case):
    assert touched(case, [case.start]) == set()
    homing = Homing(case.robot, case.arm, case.goal[:-1], case.boxes, LIMITS, planner_for(case))
    limiter = Limiter(case.robot, LIMITS, 1 / CONTROL_RATE, case.state)
    deadline, now = time.monotonic() + TIMEOUT, 0.0
    while homing.advance(now, limiter.arms["left"], case.state):
        assert limiter.step(now) == pytest.approx(case.state)
        assert time.monotonic() < deadline
        now += 1 / CONTROL_RATE
        time.sleep(0.001)
    assert homing.failure == "the left arm finds no clear path; move it clear first"


def homing_states(case):
    homing = Homing(ROBOT, case.arm, case.goal[:-1], case.boxes, LIMITS, plan_path)
    limiter, state = Limiter(ROBOT, LIMITS, 1 / CONTROL_RATE, case.state), case.state
    for now in count(0, 1 / CONTROL_RATE):
        if not homing.advance(now, limiter.arms["left"], state):
            return
        state = limiter.step(now)
        yield state


def test_homing_takes_a_gripped_object_along_and_leaves_one_that_the_fingers_only_surround():
    case = POSSIBLE["with a held object"]
    tracked = [*case.boxes, Box(case.arm.grasp_frame(case.start) @ ROD.frame, ROD.size)]
    states = np.array(list(homing_states(replace(case, boxes=tracked))))
    assert states[-1, :6] == pytest.approx(case.goal[:6], abs=0.01)
    assert touched(case, states[:, :7]) == set()
    for opening in (0, 0.07):
        state = replace(case, start=np.append(case.start[:-1], opening)).state
        assert len(Obstacles.from_tracked(ROBOT, case.arm, state, tracked).frames) == 2


@pytest.mark.parametrize("opening", [0.06, 0.1], ids=["holding", "having let go"])
@pytest.mark.parametrize("place", [(0.3, 0.1), (0.25, 0.6), (0.38, 0.3)])
def test_homing_lifts_the_hand_out_of_a_bowl_whose_box_shows_no_walls(place, opening):
    case = Case(down(*place, 0.045, opening), HOME)
    hand, gripped = case.arm.grasp_frame(case.start), box((0, 0, 0.005), (0.06, 0.06, 0.07))
    can, middle = Box(hand @ gripped.frame, gripped.size), np.append(place, 0.035)
    tracked = [box(middle, (0.16, 0.16, 0.07)), can]
    states = np.array(list(homing_states(replace(case, boxes=tracked))))
    assert states[-1, :7] == pytest.approx(np.append(HOME[:6], opening), abs=0.01)

    sides = 0.08 * np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])
    walls = [box(middle + side, np.array([0.16, 0.16, 0.07]) - 1.98 * abs(side)) for side in sides]
    truth = {"boxes": walls, "held": gripped} if opening < 0.1 else {"boxes": [*walls, can]}
    assert touched(replace(case, **truth), states[:, :7]) == set()


def test_the_built_in_planner_homes_alike_every_time():
    case = POSSIBLE["around a box"]
    first, second = (np.array(list(homing_states(case))) for _ in range(2))
    assert first[-1, :6] == pytest.approx(case.goal[:6], abs=0.01)
    assert np.array_equal(first, second)


def test_the_built_in_planner_does_little_in_each_period(monkeypatch):
    checks, gaps = [], Obstacles.gaps
    monkeypatch.setattr(Obstacles, "gaps", lambda *given: checks.append(0) or gaps(*given))
    so_far = [len(checks) for _ in islice(homing_states(IMPOSSIBLE["through a wall"]), 10)]
    assert len(so_far) == 10
    assert np.diff([0, *so_far]).max() <= 12 < so_far[-1]
