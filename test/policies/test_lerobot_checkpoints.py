"""Checkpoints from the real `lerobot-train`, a few steps old. `make test-lerobot` runs these.

lerobot's own dataset and policy are the oracle for what a checkpoint is shown and what it answers.
"""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from instructmove_ros.data.manifest import MANIFEST_PATH, Manifest
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.policies.lerobot.checkpoint import Checkpoint
from instructmove_ros.policies.loading import local_client
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.policies.policy import Observation
from instructmove_ros.robot.catalog import load_robot
from support.commands import command, instructmove, results_in
from support.export_sources import STEPS, number_in, record
from support.exports import run

os.environ["OMP_NUM_THREADS"] = "1"
pytest.importorskip("lerobot", reason="run: make test-lerobot")

ACT = "--policy.type=act --policy.dim_model=32 --policy.dim_feedforward=32 --policy.n_heads=2"
ACT += " --policy.chunk_size=10 --policy.n_action_steps=8 --policy.pretrained_backbone_weights=null"
DIFFUSION = "--policy.type=diffusion --policy.down_dims=[16,32] --policy.num_inference_steps=2"
DIFFUSION += " --policy.pretrained_backbone_weights=null"
SMOLVLA = "--policy.type=smolvla --policy.num_vlm_layers=2 --policy.num_steps=2"
SMOLVLA += " --policy.resize_imgs_with_padding=[64,64]"
ENV = "--env.type=instructmove --env.task=place_a2b --env.time_limit=1"
TRIAL = ("--task", "place_a2b", "--time-limit", 1, "--no-baseline")

of_act, of_others = (pytest.mark.xdist_group(name) for name in ("act", "others"))


def lerobot(command, words, cwd):
    program = Path(sys.executable).with_name(f"lerobot-{command}")
    done = subprocess.run(
        [program, *words.split()], cwd=cwd, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    assert "Exception in thread" not in done.stderr


def train(lab, name, options):
    data = "--dataset.repo_id=local/test --dataset.root=data --dataset.video_backend=pyav"
    usual = "--policy.push_to_hub=false --trackio.enable=false --num_workers=0 --batch_size=2"
    lerobot("train", f"{data} {usual} --steps=2 --output_dir={name} {options}", lab)
    return lab / name


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Its export differs from our own conventions in rate, gripper and image size."""
    lab = tmp_path_factory.mktemp("lab")
    scene = ("--task", "place_a2b", "--episodes", 1, "--resolution", "64x48")
    instructmove("generate", *scene, "--out", lab / "demos")
    unusual = ("--rate", 15, "--gripper", "closed_fraction", "--size", "64x64")
    instructmove(
        "export", lab / "demos", "--format", "lerobot-v3.0", *unusual, "--out", lab / "data"
    )
    return lab


@pytest.fixture(scope="module")
def act(lab):
    evaluating = "--env_eval_freq=2 --eval.n_episodes=1 --eval.batch_size=1"
    return train(lab, "act", f"{ACT} --save_freq=1 {ENV} {evaluating}")


def connected(folder, **arguments):
    client = local_client(
        f"lerobot:{folder}", load_robot("dual_piperx"), PolicyOptions(policy_args=arguments)
    )
    client.connect(600)
    return client


def assert_answers_as_lerobot_does(lab, folder, **arguments):
    import torch
    from lerobot.configs import PreTrainedConfig
    from lerobot.datasets import LeRobotDataset
    from lerobot.policies import get_policy_class, make_pre_post_processors

    path = folder / "checkpoints/last/pretrained_model"
    overrides = [f"--{key}={value}" for key, value in arguments.items()]
    config = PreTrainedConfig.from_pretrained(path, cli_overrides=overrides)
    policy = get_policy_class(config.type).from_pretrained(path, config=config)
    before, after = make_pre_post_processors(config, pretrained_path=str(path))
    data = LeRobotDataset("local/test", lab / "data", video_backend="pyav")
    client, count = connected(folder, **arguments), config.n_action_steps

    def observation(index, *history):
        frame = data[index]
        pixels = {
            c: frame[f"observation.images.{client.manifest.camera_keys[c]}"] for c in client.cameras
        }
        images = {c: (255 * p).round().byte().permute(1, 2, 0).numpy() for c, p in pixels.items()}
        state = frame["observation.state"].numpy()
        return Observation(images, {}, state, frame["task"], time=index / 15, history=history)

    theirs = []
    for index in range(2 * count):  # Its second chunk is the first to have earlier frames.
        inputs = {k: v for k, v in data[index].items() if k.startswith(("observation", "task"))}
        torch.manual_seed(0)
        theirs.append(after(policy.select_action(before(inputs)))[0].numpy())
    client.reset(600)
    ours = []
    while (at := len(ours)) < len(theirs):
        earlier = (observation(max(at + offset, 0)) for offset in client.history)
        ours += [*np.atleast_2d(client.infer(observation(at, *earlier), 600).actions)]
    np.testing.assert_allclose(ours, theirs, atol=1e-4)
    return client


@of_act
def test_act_answers_as_in_lerobot_with_and_without_temporal_ensembling(lab, act):
    client = assert_answers_as_lerobot_does(lab, act)
    assert client.takes_batches
    assert client.manifest == Manifest.read(lab / "data")
    ensembling = {"temporal_ensemble_coeff": "0.01", "n_action_steps": "1"}
    assert not assert_answers_as_lerobot_does(lab, act, **ensembling).takes_batches


@of_act
def test_a_training_folder_is_scored_checkpoint_by_checkpoint_and_a_changed_one_refused(lab, act):
    copy = shutil.copytree(act, lab / "copy", ignore=shutil.ignore_patterns("training_state"))
    command = ("evaluate", *TRIAL, "--episodes", 2, "--policy", f"lerobot:{copy}", "--batch", 2)
    instructmove(*command, "--out", lab / "run")
    (curve,) = json.loads((lab / "run/summary.json").read_text())["curves"]
    assert [(p["step"], p["success"]["trials"]) for p in curve["points"]] == [(1, 2), (2, 2)]
    assert json.loads((lab / "run/copy-1-given/seen/run.json").read_text())["resolution"] == [
        64,
        48,
    ]
    first, second = sorted(copy.glob("checkpoints/0*/pretrained_model/model.safetensors"))
    shutil.copy(second, first)
    assert "has changed" in instructmove(*command, "--out", lab / "run", status=2).stderr


@of_act
def test_lerobot_evaluates_on_our_tasks_during_training_and_afterwards(lab, act):
    assert len(list(act.glob("eval/*/*/*.mp4"))) == 1
    options = "--eval.n_episodes=2 --eval.batch_size=2 --eval.use_async_envs=true --output_dir=eval"
    lerobot("eval", f"--policy.path={act}/checkpoints/last/pretrained_model {ENV} {options}", lab)
    assert json.loads((lab / "eval/eval_info.json").read_text())["overall"]["n_episodes"] == 2


@of_act
def test_a_checkpoint_whose_export_has_gone_or_changed_is_not_guessed_at(lab, act, tmp_path):
    model = shutil.copytree(act / "checkpoints/last/pretrained_model", tmp_path / "model")
    checkpoint, true = Checkpoint.find(str(model)), Manifest.read(lab / "data")
    with pytest.raises(InstructMoveError, match=r"is not where train_config\.json says"):
        checkpoint.manifest(None)
    other = true.state.model_copy(update={"high": tuple(np.add(true.state.high, 0.1))})
    (tmp_path / "other.json").write_text(true.model_copy(update={"state": other}).model_dump_json())
    with pytest.raises(InstructMoveError, match=r"other\.json is not the export that trained"):
        checkpoint.manifest(tmp_path / "other.json")
    shutil.copy(lab / "data" / MANIFEST_PATH, model)
    assert checkpoint.manifest(None) == true


@of_act
def test_a_hub_id_is_read_from_the_hubs_cache(lab, act, tmp_path, monkeypatch):
    repository, commit = tmp_path / "models--lab--act", "0" * 40
    model = shutil.copytree(
        act / "checkpoints/last/pretrained_model", repository / "snapshots" / commit
    )
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    shutil.copy(lab / "data" / MANIFEST_PATH, model)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert connected("lab/act").fingerprint == connected(act).fingerprint
    with pytest.raises(InstructMoveError, match="the Hub did not give it"):
        connected("lab/other")


@of_act
def test_the_deploy_launch_runs_a_checkpoint(lab, act):
    run = ("instruction:=wave", "episodes:=1", "time_limit:=2", f"out:={lab / 'deployed'}")
    instructmove("launch", "deploy", f"policy:=lerobot:{act}", "name:=mine", *run)
    (result,) = results_in(lab / "deployed")
    assert (result["policy"], result["stop_reason"]) == ("mine", "time_limit")
    assert result["fingerprint"]["weights"] == connected(act).fingerprint.weights
    last = list(EpisodeReader(lab / "deployed" / result["episode"]).snapshots())[-1]
    assert np.abs(last.state - load_robot("dual_piperx").home).max() > 0.1


@of_others
def test_lerobot_reads_hand_deltas_and_takes_no_mark_for_an_input(lab):
    from lerobot.datasets import LeRobotDataset
    from lerobot.rollout.configs import DAggerStrategyConfig
    from lerobot.utils.feature_utils import dataset_to_policy_features

    options = "--format", "lerobot-v3.0", "--action-space", "hand_deltas", "--cameras", "overhead"
    command("export", lab / "demos", *options, "--out", lab / "deltas")
    data = LeRobotDataset("local/test", lab / "deltas", video_backend="pyav")
    assert DAggerStrategyConfig().extra_dataset_features().items() <= data.features.items()
    fed = {"observation.state", "observation.hands", "observation.images.cam_high"}
    assert dataset_to_policy_features(data.features).keys() == fed | {"action"}
    assert data[0]["intervention"].item() is False
    hands, actions = (
        np.array(data.hf_dataset[key][:])[:, [0, 1, 2, 7, 8, 9]]  # Both hands' positions.
        for key in ("observation.hands", "action")
    )
    farthest = np.linalg.norm(hands - hands[0], axis=1).argmax()
    assert np.abs(hands[farthest] - hands[0]).max() > 0.1
    assert actions[:farthest].sum(0) == pytest.approx(hands[farthest] - hands[0], abs=0.04)


@of_others
def test_diffusion_gets_its_earlier_frames_here_and_through_a_server(lab):
    from support.serving import served

    folder = train(lab, "diffusion", f"{DIFFUSION} --policy.n_action_steps=4")
    with closing(assert_answers_as_lerobot_does(lab, folder)) as client:
        assert client.history == (-1,)
    with served(lab, policy="lerobot:diffusion") as (_, url):
        instructmove("evaluate", *TRIAL, "--episodes", 1, "--policy", url, "--out", lab / "served")
    (result,) = results_in(lab / "served")
    assert result["fingerprint"]["weights"] == client.fingerprint.weights
    assert result["timing"]["chunks"] == 4


@of_others
def test_smolvla_plays_a_trial_and_the_command_ends_cleanly(lab):
    folder = train(lab, "smolvla", f"{SMOLVLA} --policy.n_action_steps=4")
    assert_answers_as_lerobot_does(lab, folder)
    options = ("--policy", f"lerobot:{folder}/checkpoints/last", "--out", lab / "smol")
    instructmove("evaluate", *TRIAL, "--episodes", 1, *options, env=os.environ)
    assert results_in(lab / "smol")[0]["timing"]["chunks"] == 4


@of_others
def test_lerobot_reads_prunes_and_merges_a_weighted_export(tmp_path):
    from lerobot.datasets import LeRobotDataset
    from lerobot.datasets.dataset_tools import delete_episodes, merge_datasets
    from lerobot.utils.feature_utils import dataset_to_policy_features

    def loaded(name):
        return LeRobotDataset(f"local/{name}", tmp_path / name, video_backend="pyav")

    def shown(data):
        images = (row["observation.images.cam_high"] for row in data)
        return [int(number_in(255 * image.permute(1, 2, 0).numpy())) for image in images]

    record(tmp_path / "sim")
    for seed, rows in ((1, 4), (2, 6)):
        take = {"policy": "teleop/piper", "backend": "real", "stop_reason": "kept"}
        record(tmp_path / "real", seed, joints=STEPS[: rows + 1], frames=STEPS[: rows + 1], **take)
    mixture = tmp_path / "sim", tmp_path / "real", "--weight", tmp_path / "real", 3
    run(tmp_path / "data", *mixture, "--cameras", "overhead", format="lerobot-v3.0")
    data, real = loaded("data"), [*range(4), *range(6)]
    assert [row["backend"] for row in data] == ["sim"] * 12 + ["real"] * 30
    assert shown(data) == [*range(12), *real * 3]
    inputs = {"observation.state", "observation.hands", "observation.images.cam_high"}
    assert dataset_to_policy_features(data.meta.features).keys() == {*inputs, "action"}
    mean = np.mean([row["action"].numpy() for row in data], axis=0)
    np.testing.assert_allclose(data.meta.stats["action"]["mean"], mean, atol=1e-5)
    delete_episodes(data, [0, 3], output_dir=tmp_path / "pruned", repo_id="local/pruned")
    assert shown(loaded("pruned")) == [*real, *range(6), *real]
    merge_datasets([data, data], "local/merged", output_dir=tmp_path / "merged")
    assert shown(loaded("merged")) == shown(data) * 2
