"""Poses of the arms, and what MuJoCo finds them to touch."""

import mujoco
import numpy as np

from instructmove_ros.geometry import transform
from instructmove_ros.utils.paths import share_path

FOLDED = np.tile(np.append(np.radians([0, -2.9, 2.5, 17, 0, 0]), 0.0005), 2)
"""Both arms as they are switched on: shut, and a little beyond their limits."""


def pointing_down(robot, name, position):
    arm = robot.arms[name]
    down = np.array([[0, -1.0, 0], [-1, 0, 0], [0, 0, -1]])
    state = robot.home
    state[arm.span][:-1] = arm.solve(transform([position], down), arm.home[:-1])[0]
    return state


def touching(robot, states):
    """The pairs of bodies that MuJoCo finds in contact: arm with arm, or arm with table."""
    spec = mujoco.MjSpec.from_file(str(share_path("urdf/dual_piperx.urdf")))
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[2, 2, 1])
    model = spec.compile()
    data = mujoco.MjData(model)
    pairs = set()
    for state in states:
        for name, position in robot.link_positions(state).items():
            data.joint(name).qpos = position
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        pairs |= {
            tuple(model.body(model.geom_bodyid[g]).name for g in c.geom) for c in data.contact
        }
    return {pair for pair in pairs if pair[0][:4] != pair[1][:4]}
