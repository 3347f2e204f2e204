"""`simulation.sensors: modelled`, and what a policy is given beside what is recorded."""

import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from instructmove_ros import interface
from instructmove_ros.backends import Backend
from instructmove_ros.config import Config, load_config, robot_of
from instructmove_ros.config.comparing import changed_keys
from instructmove_ros.config.poses import Lenses
from instructmove_ros.data import messages
from instructmove_ros.data.export.mcap_source import McapSource
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.run_settings import RunSettings
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.run import Run
from instructmove_ros.evaluation.trained_pictures import trained_pictures
from instructmove_ros.policies.framing import view_warnings
from instructmove_ros.robot.embodiment import CONTROL_PERIOD_NS
from sim_bridge.backend import SimBackend
from sim_bridge.gym.env import InstructMoveEnv
from sim_bridge.renderer import Renderer
from sim_bridge.world import World
from support.batches import run_batch
from support.paths import ROOT

SIZE = (64, 48)
LATE = {"overhead": 0.1, "left_wrist": 0.05}
RUN = Run(tasks="pick_category", seed=900_000, episodes=1, resolution=SIZE)
SPEC = RUN.spec_of("pick_category", RUN.seed)
CAMERAS = tuple(robot_of(RUN.config).cameras)
SEEN = []


def rig(folder, sensors="modelled", delays=LATE, backend="sim", **keys):
    look = {"simulation": {"quality": "fast", "sensors": sensors}, "poses": {"delays": delays}}
    (folder / "rig.yaml").write_text(json.dumps(look | keys))
    return load_config(folder / "rig.yaml", backend)


@pytest.fixture(scope="module")
def steps():
    """Seven snapshots, in which both arms turn at an even pace."""
    first = World(robot_of(RUN.config), RUN.config.limits, SPEC.objects, SPEC.state).snapshot()
    turn = 0.125 * np.isin(np.arange(14), (0, 7))
    return [
        replace(first, stamp=first.stamp + n * CONTROL_PERIOD_NS, state=first.state + n * turn)
        for n in range(7)
    ]


def last_images(config, steps, earlier=(), cameras=CAMERAS, spec=SPEC):
    with closing(Renderer.of(spec, SIZE, config)) as renderer:
        for step in steps[:-1]:
            renderer.draw(step, earlier)
        return renderer.draw(steps[-1], cameras).images


def same(first, second):
    return np.array_equal(first.color, second.color) and np.array_equal(first.depth, second.depth)


def test_a_picture_depends_on_its_scene_and_time_alone(tmp_path, steps):
    config = rig(tmp_path)
    alone = last_images(config, steps, cameras=["left_wrist"])["left_wrist"]
    assert same(alone, last_images(config, steps, earlier=CAMERAS)["left_wrist"])
    # A live simulation's clock goes on from the scene before.
    later = [replace(step, stamp=step.stamp + 77 * CONTROL_PERIOD_NS) for step in steps]
    assert same(alone, last_images(config, later)["left_wrist"])
    other = SPEC.model_copy(update={"seed": SPEC.seed + 1})
    assert not same(alone, last_images(config, steps, spec=other)["left_wrist"])
    still = [replace(steps[0], stamp=step.stamp) for step in steps[:2]]
    first, second = (last_images(config, still[:n])["overhead"] for n in (1, 2))
    assert (first.color != second.color).any()
    assert (first.depth != second.depth).any()


def test_each_camera_is_as_late_as_the_rig_says(tmp_path, steps):
    late, prompt = last_images(rig(tmp_path), steps), rig(tmp_path, delays={})
    pace = (steps[1].state - steps[0].state) * 1e9 / CONTROL_PERIOD_NS
    for camera in CAMERAS:
        for delay in (0, 0.05, 0.1):
            then = replace(steps[-1], state=steps[-1].state - delay * pace)
            shown = last_images(prompt, [steps[0], then], cameras=[camera])[camera]
            assert same(late[camera], shown) == (delay == LATE.get(camera, 0))


def test_depth_has_holes_and_small_errors_and_a_webcam_has_none(tmp_path, steps):
    cameras = {"left_wrist": "webcam"}
    ideal, modelled = (
        last_images(rig(tmp_path, sensors, cameras=cameras), steps[:1])
        for sensors in ("ideal", "modelled")
    )
    true, measured = ideal["overhead"].depth.astype(int), modelled["overhead"].depth
    assert 0.005 < np.mean(measured == 0) < 0.4
    assert 0 < np.median(np.abs(measured - true)[measured > 0]) < 10
    assert not ideal["left_wrist"].has_depth
    assert not modelled["left_wrist"].has_depth
    assert (ideal["left_wrist"].color != modelled["left_wrist"].color).any()


class Turning:
    """Keeps what it is shown, at every fourth step."""

    def act(self, observation):
        SEEN.append(observation)
        return np.tile(observation.state + 0.3 * np.eye(14)[0], (4, 1))


def test_every_job_shows_what_a_policy_is_given(tmp_path):
    config, SEEN[:] = rig(tmp_path), []
    scenes = {"randomize": ("cameras",), "time_limit": 1}
    trial = {"policy": f"{__name__}:Turning", "record": True, "config": config}
    run = Run.checked(dict(RUN) | scenes | trial, "")
    run_batch(run, tmp_path / "run")
    seen = next(each for each in SEEN if each.step == 8)
    (path,) = tmp_path.glob("run/episodes/*.mcap")
    episode = EpisodeReader(path)
    assert episode.config.simulation.sensors == "modelled"
    assert episode.config.poses.delays.entries == LATE

    def recorded(topic):
        return [data for _, data in episode.messages([topic])]

    for camera in CAMERAS:
        depth, pose = interface.depth(camera), interface.camera_pose(camera)
        assert np.array_equal(messages.read_image(depth, recorded(depth)[8]), seen.depths[camera])
        true = pytest.approx(
            messages.read_pose(messages.decode(pose, recorded(pose)[8]).pose).matrix, abs=1e-5
        )
        assert seen.poses[camera] == true
        assert McapSource(path).robot.camera_frame(camera, seen.state) == true
        assert robot_of(config).camera_frame(camera, seen.state) != true

    actions = [each.state + 0.3 * np.eye(14)[0] for each in SEEN[3:5] for _ in range(4)]
    with closing(InstructMoveEnv(resolution=SIZE, config=tmp_path / "rig.yaml", **scenes)) as env:
        env.reset(seed=run.seed)
        images = [env.step(action)[0]["images"] for action in actions][-1]
    with closing(SimBackend(robot_of(config), config, SIZE, episode.spec)) as live:
        for action in actions:
            live.observe([])
            live.world.limiter.command(action, live.world.seconds)
            live.step()
        published = live.observe(CAMERAS).images
    for camera in CAMERAS:
        assert np.array_equal(images[camera], seen.images[camera])
        assert np.array_equal(published[camera].color, seen.images[camera])


def test_reports_and_resumed_runs_tell_the_sensors_apart(tmp_path):
    def described(config):
        return RunSettings.from_settings({"config": config}, tmp_path).describe_rig()

    ideal, modelled = (
        rig(tmp_path, each).model_dump(mode="json") for each in ("ideal", "modelled")
    )
    assert "sensors" not in ideal["simulation"]
    assert "delays" not in ideal["poses"]
    assert described(ideal) == "simulation.quality fast"
    assert "modelled sensors, overhead 100 ms late, left_wrist 50 ms late" in described(modelled)
    assert changed_keys(ideal, modelled, Backend.SIM)[0] == "simulation.sensors"
    assert "simulation.sensors" not in changed_keys(ideal, modelled, Backend.EMULATED)


@pytest.mark.parametrize("delay", [-0.01, 0.3])
def test_a_delay_that_cannot_be_modelled_is_refused(tmp_path, delay):
    rig(tmp_path, "ideal", {"overhead": delay})
    with pytest.raises(InstructMoveError, match=r"poses\.delays\.overhead .* from 0 to 0\.25"):
        rig(tmp_path, "modelled", {"overhead": delay})


def test_the_stand_in_keeps_its_own_cameras_for_a_policy_that_was_trained_without_them():
    stand_in, size = load_config(ROOT / "config/stand_in.yaml", "sim"), (320, 240)
    usual, own = (
        {name: camera.intrinsics(size) for name, camera in robot_of(each).cameras.items()}
        for each in (Config(), stand_in)
    )
    manifest = Manifest(image_size=size, camera_sizes=(size,), lenses=Lenses.of(usual))
    pictures = trained_pictures(stand_in, {"policy": manifest})
    assert pictures.resolution == size
    assert pictures.in_config(stand_in, Backend.SIM, live=False) == stand_in
    assert all(own[name] != usual[name] for name in usual)
    assert not list(view_warnings(own, manifest))
