"""Runs in which an operator took over: who gave each action, and the corrections alone."""

import json
import re

import h5py
import numpy as np
import pytest
from pyarrow import parquet

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.robot.catalog import load_robot
from support.commands import command
from support.export_sources import lines_in, number_in, record
from support.exports import run
from support.paths import ROOT

ROBOT = load_robot("dual_piperx")
DEPLOYED = {"task": "own", "policy": "a:B", "success": None, "stop_reason": "kept"}
TWICE = {0: "policy", 30: "operator", 60: "none", 62: "policy", 90: "operator"}
SECONDS = np.arange(121) / 30


def moving(arm, seconds):
    return arm.home + np.eye(7)[0] * seconds / 10


def deploy(folder, handovers=TWICE, *, state=moving, leader=None, says_who=False, **fields):
    """A run of 120 steps. As in a real one, the command with a handover's stamp comes before it,
    unless `says_who`. An operator's commands bend the wrist by 0.01, so that they can be told."""
    extra = [(k / 30, interface.HANDOVER, messages.header(0, who)) for k, who in handovers.items()]
    for step, t in enumerate(SECONDS[:-1]):
        who = handovers[max(k for k in handovers if k < max(step + says_who, 1))]
        for name, arm in ROBOT.arms.items():
            target = state(arm, t) + np.eye(7)[5] * (who == "operator") / 100
            frame = interface.OPERATOR_FRAME if says_who and who == "operator" else ""
            if who != "none":
                sent = messages.joints(0, arm.joint_names, target, frame=frame)
                extra.append((t, interface.joint_command(name), sent))
            if leader:
                reading = messages.joints(0, arm.joint_names, leader(arm, t))
                extra.append((t, interface.leader_states(name), reading))
    streams = {"joints": SECONDS, "frames": SECONDS, "commands": (), "size": (32, 16)}
    return record(folder, state=state, extra=extra, **streams, **(DEPLOYED | fields))


def steps_of(out):
    """For each episode, the step at which each of its images was taken."""
    found = []
    for index in range(len(lines_in(out / "meta/sources.jsonl"))):
        with h5py.File(out / f"episode_{index}.hdf5") as file:
            images = file["observations/images/cam_high"][: file.attrs["length"]]
            found.append([number_in(pixels) for pixels in images])
    return found


def spans_of(out):
    return [(steps[0], steps[-1]) for steps in steps_of(out)]


def column(out, format, name):
    if format == "aloha-hdf5":
        with h5py.File(out / "episode_0.hdf5") as file:
            return file[name][()].squeeze()
    files = sorted(out.glob("data/*/*.parquet"))
    return np.array([row for file in files for row in parquet.read_table(file)[name].to_pylist()])


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    return deploy(tmp_path_factory.mktemp("deployment")).parents[1]


@pytest.mark.parametrize(
    ("format", "rate"), [("lerobot-v2.1", 30), ("lerobot-v3.0", 7), ("aloha-hdf5", 20)]
)
def test_a_whole_run_marks_just_the_operators_actions(deployment, tmp_path, format, rate):
    out = tmp_path / "out"
    said, _ = run(out, deployment, "--verdict", "unknown", "--rate", rate, format=format)
    assert "would learn the policy's mistakes" in said
    marked = column(out, format, "intervention")
    bent = column(out, format, "action")[:, 5] > ROBOT.home[5] + 0.005
    nobody = np.isin(np.floor(np.arange(len(bent)) * 30 / rate), (61, 62))  # The arms hold.
    assert marked.dtype == bool
    assert marked.tolist() == (bent & ~nobody).tolist()
    assert 0.4 < marked.mean() < 0.6
    assert lines_in(out / "meta/sources.jsonl")[0]["interventions"] == marked.sum()
    if format != "aloha-hdf5":
        feature = json.loads((out / "meta/info.json").read_text())["features"]["intervention"]
        assert feature == {"dtype": "bool", "shape": [1], "names": None}


def test_by_default_each_correction_is_an_episode_and_no_action_is_the_policys(
    deployment, tmp_path
):
    record(tmp_path / "demos", 5, size=(32, 16))
    said, seeds = run(out := tmp_path / "out", deployment, tmp_path / "demos")
    assert (seeds, "mistakes" in said) == ([0, 0, 5], False)
    assert steps_of(out)[:2] == [list(range(31, 61)), list(range(91, 120))]
    for index, is_correction in enumerate((True, True, False)):
        with h5py.File(out / f"episode_{index}.hdf5") as file:
            assert (file["intervention"][()] == is_correction).all()
            assert (file["action"][:, 5] > ROBOT.home[5] + 0.005).all() == is_correction
    only = "--corrections-only", "--verdict", "all"
    deploy(tmp_path / "alone", {0: "policy"}, seed=1)
    said, seeds = run(tmp_path / "only", deployment, tmp_path / "demos", tmp_path / "alone", *only)
    assert (seeds, "1 with no takeover" in said) == ([0, 0], True)
    assert "--corrections-only" in (tmp_path / "only/README.md").read_text()


def test_the_manuals_example_weights_the_corrections(deployment, tmp_path, monkeypatch):
    section = (ROOT / "docs/extending.md").read_text().partition("\n## Corrections\n")[2]
    record(tmp_path / "runs/demos", 5, size=(32, 16))
    (tmp_path / "runs/deployed").symlink_to(deployment)
    monkeypatch.chdir(tmp_path)
    command(*re.search(r"^instructmove (.*)", section, re.MULTILINE)[1].split())
    marked = column(tmp_path / "data/round2", "lerobot-v3.0", "intervention")
    assert marked.tolist() == [False] * 12 + [True] * 3 * (30 + 29)


def test_a_command_that_names_the_operator_is_theirs_from_the_handovers_stamp(tmp_path):
    deploy(tmp_path / "run", {0: "policy", 90: "operator"}, says_who=True)
    run(tmp_path / "out", tmp_path / "run")
    assert spans_of(tmp_path / "out") == [(90, 119)]


def test_a_run_marked_a_success_does_not_vouch_for_its_policy(tmp_path):
    for seed, outcome in enumerate(("success", "failure")):
        override = {"outcome": outcome, "reason": "seen"}
        deploy(tmp_path / "run", seed=seed, override=override)
    assert run(tmp_path / "out", tmp_path / "run")[1] == [0, 0]
    assert spans_of(tmp_path / "out") == [(31, 60), (91, 119)]


def test_the_approach_to_the_leader_and_a_takeover_that_a_stop_ended_are_no_corrections(tmp_path):
    def leader(arm, t):
        """The left arm comes within 0.05 rad of it at step 44."""
        return moving(arm, t) + np.eye(7)[1] * (arm.name == "left") * max(1.5 - t, 0)

    deploy(tmp_path / "run", leader=leader, stop_reason="stopped")
    said, _ = run(tmp_path / "out", tmp_path / "run")
    assert spans_of(tmp_path / "out") == [(44, 60)]
    assert "1 takeovers without a correction" in said


def test_a_correction_keeps_its_last_hold_only_if_it_ends_the_run(tmp_path):
    def reach(arm, t):
        return moving(arm, 10 * np.clip(t - 1.5, 0, 0.5))

    deploy(tmp_path / "run", {0: "policy", 20: "operator"}, state=reach)
    deploy(tmp_path / "run", {0: "policy", 20: "operator", 110: "none"}, state=reach, seed=1)
    deploy(tmp_path / "run", {0: "policy", 70: "operator"}, state=reach, seed=2)
    assert run(tmp_path / "out", tmp_path / "run")[1] == [0, 1]
    assert spans_of(tmp_path / "out") == [(37, 86), (37, 68)]


def test_shards_keep_a_runs_corrections_apart(deployment, tmp_path):
    run(tmp_path / "out", deployment, "--shard", "1/1")
    assert spans_of(tmp_path / "out") == [(31, 60), (91, 119)]
