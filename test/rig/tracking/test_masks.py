"""Masks tell apart objects that look alike."""

import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from instructmove_ros.config.simulation import SimulationConfig
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Pose
from instructmove_ros.objects.inventory.twins import Twin, build
from instructmove_ros.rig.tracking.masks import MaskLabeller
from instructmove_ros.rig.tracking.sam import Sam2
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.spec import SceneObject
from sim_bridge.renderer import Renderer
from support.tracking import SIZE, errors, silhouette, tracked


def look_alikes(robot, *scenes):
    """Two like blocks at each scene's places, among others that stay. Gives true masks too."""
    block = build(
        "block",
        Twin(category="block", color="red", shape="cuboid", length=0.04, width=0.04, height=0.04),
    )
    others = [(0.55, y) for y in (-0.2, -0.1, 0.1, 0.2)]
    objects = [
        SceneObject.of(block, *place, 0).model_copy(update={"id": str(index)})
        for index, place in enumerate([*scenes[0], *others])
    ]
    truth = [
        Snapshot(
            (tick + 1) * NANOSECONDS // 10,
            robot.home,
            robot.home * 0,
            {str(i): Pose.upright((*xy, 0.02), 0) for i, xy in enumerate([*places, *others])},
        )
        for tick, places in enumerate(scenes)
    ]
    with closing(Renderer(robot, objects, SIZE, SimulationConfig(quality="fast"))) as renderer:
        frames = [replace(renderer.draw(true, ["overhead"]), objects={}) for true in truth]
    instants = {id(f.images["overhead"].color): t for f, t in zip(frames, truth, strict=True)}

    def segment(color, boxes):
        masks = {o.id: silhouette(robot, "overhead", instants[id(color)], o) for o in objects}
        for name, box in boxes.items():
            pixels = np.argwhere(masks[name])[:, ::-1]
            assert box == pytest.approx(np.array([pixels.min(0), pixels.max(0)]), abs=3)
        return masks

    return objects, truth, frames, MaskLabeller(segment, 30)


@pytest.mark.parametrize(
    "after",
    [[(0.42, 0.1), (0.42, -0.1)], [(0.3, 0.02), (0.3, 0.061)]],
    ids=["both turn up elsewhere", "one pushes the other from its place"],
)
def test_masks_tell_look_alikes_apart(robot, after):
    objects, truth, frames, masks = look_alikes(robot, [(0.3, -0.035), (0.3, 0.02)], *[after] * 8)

    def worst(seen):
        return max(errors(seen, truth, name)[-1] for name in "01")

    assert worst(tracked(robot, objects, frames, masks)) < 0.01
    assert worst(tracked(robot, objects, frames)) > 0.02


def test_sam_follows_the_block_that_it_was_shown(robot):
    pytest.importorskip("transformers")
    scenes = [(0.3, -0.05), (0.3, 0.05)], [(0.33, -0.06), (0.3, 0.05)]
    objects, truth, frames, _ = look_alikes(robot, *scenes)
    segment = Sam2()
    for true, frame in zip(truth, frames, strict=True):
        expected = silhouette(robot, "overhead", true, objects[0])
        pixels = np.argwhere(expected)[:, ::-1]
        boxes = {"0": np.array([pixels.min(0), pixels.max(0)])} if true is truth[0] else {}
        mask = segment(frame.images["overhead"].color, boxes)["0"]
        assert (mask & expected).sum() > 0.7 * (mask | expected).sum()


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InstructMoveError, match=r"pip install '.\[sam\]'"):
        Sam2()
