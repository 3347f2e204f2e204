"""Drawing only what has changed gives the bytes of a full redraw."""

from contextlib import closing
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from instructmove_ros.config import Config
from instructmove_ros.evaluation.trial import Trial
from instructmove_ros.policies.scripted.agents import SCRIPTS, ScriptedAgent
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.tasks.spec import Variation
from sim_bridge.classic import drawing
from sim_bridge.classic.passes import Passes
from sim_bridge.classic.regions import View
from sim_bridge.renderer import Capsule, Renderer
from sim_bridge.rollout import play
from sim_bridge.world import FIRST_STAMP
from support.scenes import spec_for

CAMERAS = tuple(load_robot("dual_piperx").cameras)
OFF_CENTRE = {"width": 640, "height": 480, "fx": 420, "fy": 390, "cx": 280, "cy": 270}


@cache
def episode(task, seed):
    spec = spec_for(task, seed, randomize="all")
    trial = Trial(spec, ScriptedAgent(SCRIPTS["expert"], Limits()), FIRST_STAMP)
    return spec, [step.snapshot for step in play(trial, Limits(), None)]


def pixels(spec, resolution, config, frames):
    """Every image of the frames, each of which is the arguments of one `draw`."""
    with closing(Renderer.of(spec, resolution, config)) as renderer:
        images = [image for frame in frames for image in renderer.draw(*frame).images.values()]
    return [array for image in images for array in (image.color, image.depth)]


def assert_same_as_full_redraws(monkeypatch, *arguments):
    partial = pixels(*arguments)
    monkeypatch.setattr(View, "update", lambda view, *_: [view.whole])
    monkeypatch.setattr(View, "shows", lambda *_: None)
    differing = [int((a != b).sum()) for a, b in zip(partial, pixels(*arguments), strict=True)]
    assert differing == [0] * len(partial)


@pytest.mark.parametrize(
    ("quality", "task", "resolution", "stride", "lenses"),
    [
        ("fast", "place_a2b", (161, 119), 2, {}),
        ("fast", "pick_category", (96, 96), 2, dict.fromkeys(CAMERAS, OFF_CENTRE)),
        ("smooth", "pick_category", (99, 75), 3, {}),
        ("shadowed", "pick_category", (64, 48), 50, {}),
    ],
)
def test_an_episode_is_drawn_as_full_redraws_draw_it(
    monkeypatch, quality, task, resolution, stride, lenses
):
    spec, snapshots = episode(task, 3)
    config, random = (
        Config(poses={"lenses": lenses}).with_quality(quality),
        np.random.default_rng(0),
    )
    # A camera may be left out for some steps, and time may run backwards.
    frames = [
        (snapshot, [name for name in CAMERAS if random.random() < 0.8])
        for snapshot in (*snapshots[::stride], snapshots[0])
    ]
    assert_same_as_full_redraws(monkeypatch, spec, resolution, config, frames)


def test_a_person_and_an_object_that_pass_the_lens_leave_no_trace(monkeypatch):
    spec, (still, *_) = episode("pick_category", 3)
    eye = spec.variation.applied_to(load_robot(spec.robot)).cameras["overhead"].mount.position
    name, pose = next(iter(still.objects.items()))
    hand = [Capsule(np.array([0.4, 0, 0.1]), np.array([0.8, 0, 0.1]), 0.04)]
    frames = [(still, CAMERAS), (still, CAMERAS, hand), (still, CAMERAS)]
    for share in (0.5, 0.9, 0.97, 1, 1.3, 0):
        moved = replace(pose, position=pose.position + share * (eye - pose.position))
        frames.append((replace(still, objects=still.objects | {name: moved}), CAMERAS))
    assert_same_as_full_redraws(monkeypatch, spec, (80, 60), Config(), frames)


def test_most_of_a_still_cameras_image_is_not_drawn_again(monkeypatch):
    spec, snapshots = episode("pick_category", 3)
    drawn, draw = [], Passes.draw

    def counted(passes, context, size, region, **options):
        drawn.append(region.area)
        return draw(passes, context, size, region, **options)

    monkeypatch.setattr(Passes, "draw", counted)
    frames = [(snapshot, CAMERAS) for snapshot in snapshots[::5]]
    pixels(spec, (96, 72), Config().with_quality("fast"), frames)
    assert sum(drawn) < 0.6 * 96 * 72 * len(CAMERAS) * len(frames)


def test_changing_an_image_does_not_change_the_next():
    spec, (still, *_) = episode("pick_category", 3)
    with closing(Renderer.of(spec, (32, 24), Config())) as renderer:
        first = renderer.draw(still, ["overhead"]).images["overhead"]
        color, depth = first.color.copy(), first.depth.copy()
        first.color[:], first.depth[:] = 0, 0
        second = renderer.draw(still, ["overhead"]).images["overhead"]
    assert np.array_equal(second.color, color)
    assert np.array_equal(second.depth, depth)


@pytest.mark.parametrize("table", [None, 0, 1, 4, 11])
def test_a_smooth_table_looks_the_same_unfiltered(monkeypatch, table):
    spec, (still, *_) = episode("pick_category", 3)
    spec = spec.model_copy(update={"variation": Variation(table=table)})
    arguments = spec, (320, 240), Config(), [(still, CAMERAS)]
    unfiltered = pixels(*arguments)
    monkeypatch.setattr(drawing, "UNFILTERED_TABLE", "no such geom")
    for plain, filtered in zip(unfiltered[::2], pixels(*arguments)[::2], strict=True):
        assert 0 < np.abs(plain.astype(int) - filtered).mean() < 1
