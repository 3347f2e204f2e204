"""The MuJoCo model that is stepped. It holds nothing that is only for the eye."""

from collections.abc import Sequence
from functools import lru_cache

import mujoco
import numpy as np

from instructmove_ros.robot.embodiment import CONTROL_RATE, Arm, Robot
from instructmove_ros.tasks.spec import SceneObject
from sim_bridge.model import bodies

SUBSTEPS = 16  # Physics steps in one control period.

_SERVO_LAG = 0.04  # Seconds, the same for every joint so that lag does not bend a path.
_STIFFNESS_PER_EFFORT = 40.0  # Each joint gives its full torque at an error of 1/40 rad.
_ARMATURE_PER_EFFORT = 0.004  # Rotor inertia: large motors have more.
_FINGER_STIFFNESS = 3000.0
_FINGER_ARMATURE = 0.5
_GRIP = 20.0  # Newtons. Both hands let the user set it, and the Franka Hand can give far more.
_PAD_FRICTION = (1.0, 0.006, 0.0001)
_TABLE_FRICTION = 0.6


def build(robot: Robot, objects: Sequence[SceneObject]) -> mujoco.MjModel:
    spec = _without_objects(robot).copy()
    for index, item in enumerate(objects):
        _add_object(spec, f"object{index}", item)
    return spec.compile()


@lru_cache(maxsize=4)
def _without_objects(robot: Robot) -> mujoco.MjSpec:
    spec = bodies.new_spec()
    spec.compiler.usethread = False  # Starting threads costs more than these small meshes do.
    spec.memory = 8 << 20
    spec.option.timestep = 1 / (CONTROL_RATE * SUBSTEPS)
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    # With the default pyramidal cones, a held apple slips about 15 mm each second.
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10
    spec.option.enableflags |= int(mujoco.mjtEnableBit.mjENBL_SLEEP)
    # Left alone, MuJoCo answers a numerical failure by silently starting again.
    spec.option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_AUTORESET)
    spec.default.geom.solref = (0.006, 1)
    spec.default.geom.solimp = (0.95, 0.99, 0.001, 0.5, 2)

    _add_room(spec)
    _add_robot(spec, robot)
    return spec


def _add_room(spec: mujoco.MjSpec) -> None:
    friction = (_TABLE_FRICTION, 0.005, 0.0001)
    spec.worldbody.add_geom(
        name="table",
        type=mujoco.mjtGeom.mjGEOM_BOX,
        pos=bodies.TABLE_CENTER,
        size=bodies.TABLE_SIZE / 2,
        friction=friction,
    )
    floor = (0, 0, -bodies.TABLE_SIZE[2])
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, pos=floor, size=(5, 5, 1))


def _add_robot(spec: mujoco.MjSpec, robot: Robot) -> None:
    by_link = bodies.add_robot(spec, robot)
    fingers = {finger.name for arm in robot.arms.values() for finger in arm.fingers}
    for link in robot.links.values():
        # The firmware holds a pose stiffly against gravity.
        by_link[link.name].gravcomp = 1
        # An arm collides with all but itself. The limiter keeps its hand out of its own base.
        own = 2 << next(i for i, arm in enumerate(robot.arms) if link.name.startswith(arm))
        for shape in link.collisions:
            geom = bodies.add_shape(
                spec, by_link[link.name], shape, contype=own, conaffinity=0xFF ^ own
            )
            if link.name in fingers:
                geom.friction, geom.condim = _PAD_FRICTION, 4
    for arm in robot.arms.values():
        _add_servos(spec, robot, arm)


def _add_servos(spec: mujoco.MjSpec, robot: Robot, arm: Arm) -> None:
    """One actuator for each joint and each finger, in the order of `Robot.link_positions`."""
    links = {link.joint: link for link in robot.links.values()}
    for link in (*(links[name] for name in arm.joint_names[:-1]), *arm.fingers):
        finger = link in arm.fingers
        stiffness = _FINGER_STIFFNESS if finger else _STIFFNESS_PER_EFFORT * link.effort
        spec.joint(link.joint).armature = (
            _FINGER_ARMATURE if finger else _ARMATURE_PER_EFFORT * link.effort
        )
        servo = spec.add_actuator(target=link.joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        # Half the lag is damping. The other half smooths the steps between 30 Hz targets.
        servo.set_to_position(kp=stiffness, kv=stiffness * _SERVO_LAG / 2, timeconst=_SERVO_LAG / 2)
        effort = _GRIP if finger else link.effort
        servo.forcerange = (-effort, effort)
    first, second = arm.fingers
    spec.add_equality(
        type=mujoco.mjtEq.mjEQ_JOINT,
        name1=first.joint,
        name2=second.joint,
        data=np.eye(mujoco.mjNEQDATA)[1],
        solref=(0.005, 1),
    )


def _add_object(spec: mujoco.MjSpec, name: str, item: SceneObject) -> None:
    asset = item.load()
    body = spec.worldbody.add_body(name=name, **bodies.pose_args(item.pose))
    body.add_freejoint(align=False)
    mass = item.mass or asset.mass
    bodies.set_inertia(body, mass, asset.center_of_mass, asset.inertia * mass / asset.mass)
    for hull in asset.hulls:
        body.add_geom(
            type=mujoco.mjtGeom.mjGEOM_MESH,
            meshname=bodies.add_mesh(spec, hull),
            friction=(item.friction or asset.friction, 0.005, 0.0001),
        )
