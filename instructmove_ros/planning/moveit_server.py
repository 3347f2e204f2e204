"""The process that runs MoveIt. It reads requests and writes responses, one JSON line each.

It stands apart since moveit_py keeps the GIL while it plans, takes over SIGINT and SIGTERM, and
leaves a thread spinning at exit. A node that drives an arm can afford none of these.
"""

import json
import os
import sys
import traceback
from itertools import product
from tempfile import NamedTemporaryFile
from typing import Any

from geometry_msgs.msg import Pose
from moveit.core.planning_scene import PlanningScene
from moveit.core.robot_state import RobotState
from moveit.planning import MoveItPy, PlanRequestParameters
from moveit_msgs.msg import AttachedCollisionObject, CollisionObject
from shape_msgs.msg import SolidPrimitive


def _start(parameters: dict[str, Any]) -> MoveItPy:
    # `config_dict` would leave its file behind.
    with NamedTemporaryFile("w", suffix=".yaml", encoding="utf-8") as file:
        json.dump({"/**": {"ros__parameters": parameters}}, file, ensure_ascii=False)
        file.flush()
        return MoveItPy(launch_params_filepaths=[file.name], provide_planning_service=False)


def _plan(moveit: MoveItPy, request: dict[str, Any]) -> dict[str, Any]:
    model, group = moveit.get_robot_model(), request["group"]
    start, goal = _state(model, request["start"]), _state(model, request["goal"])
    scene = _scene(model, start, request)
    component = moveit.get_planning_component(group)
    # The scene's own state, since the start state decides what is attached.
    component.set_start_state(robot_state=scene.current_state)
    component.set_goal_state(robot_state=goal)
    response = component.plan(
        single_plan_parameters=PlanRequestParameters(moveit, ""), planning_scene=scene
    )
    if not response:
        return {"path": None, "code": response.error_code.val}
    trajectory = response.trajectory
    states = (trajectory[index] for index in range(len(trajectory)))
    return {"path": [state.get_joint_group_positions(group).tolist() for state in states]}


def _state(model: Any, positions: dict[str, float]) -> RobotState:
    state = RobotState(model)
    state.set_to_default_values()
    state.joint_positions = positions
    state.update()
    return state


def _scene(model: Any, start: RobotState, request: dict[str, Any]) -> PlanningScene:
    # The constructor's default world is one object that all scenes share, so empty it.
    scene = PlanningScene(model)
    scene.remove_all_collision_objects()
    scene.current_state = start
    for solid in request["solids"]:
        message = _collision_object(solid, request["frame"])
        if solid["link"]:
            attached = AttachedCollisionObject(link_name=solid["link"], object=message)
            if not scene.process_attached_collision_object(attached):
                raise RuntimeError(f"{message.id} cannot be attached")
        else:
            scene.apply_collision_object(message)
    names = [solid["name"] for solid in request["solids"]]
    matrix = scene.allowed_collision_matrix
    for first, second in product(names + request["ignored"], names + request["links"]):
        matrix.set_entry(first, second, True)
    for first, second in request["checked"]:
        matrix.set_entry(first, second, False)
    return scene


def _collision_object(solid: dict[str, Any], frame: str) -> CollisionObject:
    message = CollisionObject(id=solid["name"], operation=CollisionObject.ADD)
    message.header.frame_id = frame
    for position, quaternion, size in solid["shapes"]:
        kind = SolidPrimitive.BOX if len(size) == 3 else SolidPrimitive.SPHERE
        pose = Pose()
        p, q = pose.position, pose.orientation
        (p.x, p.y, p.z), (q.x, q.y, q.z, q.w) = position, quaternion
        message.primitives.append(SolidPrimitive(type=kind, dimensions=size))
        message.primitive_poses.append(pose)
    return message


def main() -> None:
    """Read the node's parameters from the first line, then plan until the input ends."""
    responses = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # OMPL prints.
    try:
        moveit = _start(json.loads(sys.stdin.readline()))
        print("{}", file=responses, flush=True)
        for line in sys.stdin:
            print(json.dumps(_plan(moveit, json.loads(line))), file=responses, flush=True)
    except Exception:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)  # Past MoveIt's destructors, which race with its spinning thread.


if __name__ == "__main__":
    main()
