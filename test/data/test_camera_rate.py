"""`generate --camera-rate`: the recording, its video, its export, its card, and resuming it."""

import json
import shutil

import av
import h5py
import numpy as np
import pytest

from instructmove_ros import interface
from instructmove_ros.config import Config
from instructmove_ros.data import messages
from instructmove_ros.data.export.card.arguments import run_arguments
from instructmove_ros.data.export.card.inputs import Inputs
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.recording.video import write_video
from instructmove_ros.errors import InstructMoveError
from support.commands import command, results_in
from support.export_sources import record
from support.exports import run

pytestmark = pytest.mark.slow
COLOR = interface.compressed_color("overhead")
# The rig's own rate must lose to the option, also when the card's commands are run.
RIG = "{cameras: {left_wrist: none, right_wrist: none}, simulation: {camera_rate: 30}}"


def generate(folder, *options):
    (rig := folder.with_name("rig.yaml")).write_text(RIG)
    usual = "--episodes", 1, "--resolution", "32x24", "--quality", "fast", "--config", rig
    return command("generate", *usual, *options, "--out", folder)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    generate(folder := tmp_path_factory.mktemp("camera_rate") / "demos", "--camera-rate", 10)
    return folder


@pytest.fixture(scope="module")
def episode(folder):
    return EpisodeReader(folder / results_in(folder)[0]["episode"])


def stamps(episode, topic):
    return [stamp for _, stamp, _ in episode.stamped([topic])]


def seconds_of(video):
    with av.open(video) as container:
        return container.duration / av.time_base


def test_pictures_are_of_every_third_step_and_the_recording_is_whole(folder, episode):
    steps = stamps(episode, interface.joint_states("left"))
    assert np.diff(steps) / 1e9 == pytest.approx(1 / 30)
    assert stamps(episode, COLOR) == stamps(episode, interface.depth("overhead")) == steps[::3]
    (result,) = results_in(folder)
    assert result["success"]
    assert result["problems"] == []
    assert seconds_of(next(folder.glob("videos/*.mp4"))) == pytest.approx(
        result["duration"], abs=0.11
    )


def test_an_export_at_that_rate_shows_each_row_the_picture_of_its_own_state(
    folder, episode, tmp_path
):
    said, _ = run(tmp_path / "data", folder, "--rate", 10, "--keep-idle")
    assert "Warning" not in said
    left, joints = episode.robot.arms["left"], interface.joint_states("left")
    pictures = [messages.read_image(*each) for each in episode.messages([COLOR])]
    states = [
        messages.read_joints(*each, left.joint_names)[0] for each in episode.messages([joints])
    ]
    with h5py.File(tmp_path / "data/episode_0.hdf5") as file:
        rows = len(file["action"])
        assert rows >= len(pictures) - 1  # No action answers the very last step.
        assert np.array_equal(file["observations/images/cam_high"], pictures[:rows])
        assert file["observations/qpos"][:, left.span] == pytest.approx(
            np.array(states[::3][:rows])
        )


def test_the_card_gives_the_option_and_a_rig_that_evaluate_accepts(folder):
    inputs = Inputs()
    arguments = run_arguments(folder, json.loads((folder / "run.json").read_text()), inputs)
    assert arguments["camera_rate"] == "10"
    assert "rate: 10" not in inputs.files[arguments["config"]]


def test_a_folder_keeps_its_rate_and_refuses_another(folder, tmp_path):
    shutil.copytree(folder, copy := tmp_path / "demos")
    generate(copy)
    assert json.loads((copy / "run.json").read_text())["config"]["cameras"]["rate"] == 10
    with pytest.raises(InstructMoveError, match=r"cameras\.rate"):
        generate(copy, "--camera-rate", 30)


def slow_recording(folder, seed, rate, mode):
    config = Config.checked({"cameras": {"rate": rate}}, "")
    frames, joints = np.arange(rate) / rate, np.arange(30) / 30
    return record(folder, seed, config=config, frames=frames, joints=joints, facts={"mode": mode})


@pytest.mark.parametrize("rate", [5, 15, 25, 30])
def test_a_video_lasts_as_long_as_its_recording(tmp_path, rate):
    write_video(EpisodeReader(slow_recording(tmp_path, 0, rate, "live")), tmp_path / "video.mp4")
    assert seconds_of(tmp_path / "video.mp4") == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize(("rate", "is_stale"), [(30, True), (15, True), (10, False), (5, False)])
def test_a_mixture_warns_of_generated_pictures_that_its_rows_would_repeat(tmp_path, rate, is_stale):
    sources = {"slow": (10, "demonstrations"), "usual": (30, "demonstrations"), "rig": (15, "live")}
    for seed, (name, how) in enumerate(sources.items()):
        slow_recording(tmp_path / name, seed, *how)
    options = "--rate", rate, "--include", "trials"
    said, seeds = run(tmp_path / "data", *(tmp_path / name for name in sources), *options)
    assert seeds == [0, 1, 2]
    assert said.count("Warning") == is_stale
    assert ("slow was generated with 10 pictures a second" in said) == is_stale
