"""The FollowJointTrajectory action on a live graph. The moves are small, so that a slow machine
cannot make the arm lag too far."""

from importlib.util import find_spec

import pytest
from rclpy.action import ActionClient

from support.live import launched
from support.trajectories import trajectory

pytestmark = pytest.mark.real_time

SUCCEEDED, CANCELED, ABORTED = 4, 5, 6  # Of action_msgs/GoalStatus.


@pytest.fixture(params=["sim", "emulated"])
def rig(request, client):
    with launched("robot", f"backend:={request.param}", f"namespace:={client.namespace}"):
        client.taking_commands(request.param)
        if request.param == "emulated":
            client.unfold()
        yield client


@pytest.mark.skipif(not find_spec("control_msgs"), reason="control_msgs is not installed")
def test_the_action_reports_progress_and_every_kind_of_ending(rig):
    from control_msgs.action import FollowJointTrajectory
    from control_msgs.msg import JointTolerance

    action, codes = FollowJointTrajectory, FollowJointTrajectory.Result
    server, start, feedback = (
        ActionClient(rig.node, action, "left/follow_joint_trajectory"),
        rig.joint(0),
        [],
    )
    rig.until(server.server_is_ready)

    def send(message, **options):
        feedback.clear()
        goal = action.Goal(trajectory=message, **options)
        return rig.until(server.send_goal_async(goal, feedback.append).result)

    def under_way():
        handle = send(trajectory([1], [100], [start]))
        rig.until(lambda: any(f.goal_id == handle.goal_id for f in feedback))
        return handle

    def ending(handle):
        answer = rig.until(handle.get_result_async().result)
        return answer.status, answer.result.error_code

    first, there = under_way(), trajectory(["left_finger_joint2", 1], [1], [[0.04, start + 0.1]])
    assert ending(send(there)) == (SUCCEEDED, codes.SUCCESSFUL)
    last = feedback[-1].feedback
    assert last.joint_names == there.joint_names
    assert list(last.actual.positions) == pytest.approx([0.04, start + 0.1], abs=0.02)
    assert last.error.positions[1] == last.desired.positions[1] - last.actual.positions[1]
    assert ending(first) == (ABORTED, codes.INVALID_GOAL)

    exact = [JointTolerance(name="left_joint1", position=1e-15)]
    for code, message, options in (
        (codes.INVALID_JOINTS, trajectory(["elbow"], [1], [0]), {}),
        (codes.INVALID_GOAL, trajectory([1], [0], [2]), {}),
        (codes.OLD_HEADER_TIMESTAMP, trajectory([1], [1], [start], stamp=1), {}),
        (codes.PATH_TOLERANCE_VIOLATED, trajectory([1], [1], [start]), {"path_tolerance": exact}),
    ):
        assert ending(send(message, **options)) == (ABORTED, code)

    handle = under_way()
    assert rig.until(handle.cancel_goal_async().result).goals_canceling
    assert ending(handle) == (CANCELED, codes.SUCCESSFUL)
    handle = under_way()
    assert rig.call("stop").success
    assert ending(handle) == (ABORTED, codes.INVALID_GOAL)
    server.destroy()
