"""Assets against MuJoCo."""

import random

import mujoco
import numpy as np
import pytest

from instructmove_ros.objects import library
from instructmove_ros.objects.catalog import CATALOG


def settle(asset):
    """The furthest that an asset moves (metres) and turns (degrees) in a second on a table."""
    spec = mujoco.MjSpec()
    spec.default.geom.solref = (0.005, 1)
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=(1, 1, 0.02), pos=(0, 0, -0.02))
    body = spec.worldbody.add_body(pos=(0, 0, asset.size[2] / 2), explicitinertial=True)
    body.mass, body.ipos = asset.mass, asset.center_of_mass
    body.fullinertia = asset.inertia[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)]
    body.add_freejoint()
    for index, hull in enumerate(asset.hulls):
        spec.add_mesh(name=str(index), uservert=hull.ravel())
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=str(index))
    model = spec.compile()
    data = mujoco.MjData(model)
    moved = turned = 0.0
    for _ in range(20):
        mujoco.mj_step(model, data, 25)
        moved = max(moved, np.linalg.norm(data.qpos[:3] - model.qpos0[:3]))
        turned = max(turned, np.degrees(2 * np.arcsin(np.linalg.norm(data.qpos[4:]))))
    return moved, turned


@pytest.mark.parametrize("noun", CATALOG)
def test_an_asset_rests_as_posed(noun):
    names = [labels.name for labels in CATALOG[noun].instances()]
    moved, turned = settle(library.load(random.Random(noun).choice(names)))
    assert moved < 0.001
    assert turned < 2
