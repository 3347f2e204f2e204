"""What the review page is sent: lists, images, timelines and audits, and what is kept from it."""

import json
import shutil
import struct
from itertools import product

import cv2
import numpy as np
import pytest

from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.results_folder import read_results
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.review.edits import Editor
from instructmove_ros.evaluation.review.review import Review
from instructmove_ros.geometry import to_parent
from instructmove_ros.utils.locks import lock_folder
from support import reviewing
from support.commands import contents, instructmove
from support.console import ask
from support.paths import SAMPLES
from support.reviewing import POLICIES, audit_of, served

FIRST, SECOND = "place_a2b-000000", "place_a2b-000001"


def unpacked(data):
    end = 4 + struct.unpack(">I", data[:4])[0]
    header = json.loads(data[4:end])
    for frame in header["frames"]:
        frame["jpeg"], end = data[end : end + frame["size"]], end + frame["size"]
    assert end == len(data)
    return header


def whole_timeline(review, name, run="."):
    while not (timeline := review.timeline(run, name))["done"]:
        pass
    return timeline


def test_images_boxes_stages_and_traces_are_the_recordings(demonstration):
    review, episode = Review(demonstration[0]), EpisodeReader(demonstration[1])
    frames = unpacked(review.frames(".", FIRST, 0))["frames"]
    for camera in episode.robot.cameras:
        times = [frame["time"] for frame in frames if frame["camera"] == camera]
        assert times == pytest.approx(np.arange(15) / 15, abs=1e-3)
    first = next(frame for frame in frames if frame["camera"] == "overhead")
    assert cv2.imdecode(np.frombuffer(first["jpeg"], np.uint8), 1).shape == (120, 160, 3)
    lens = episode.robot.cameras["overhead"].intrinsics((160, 120))
    to_camera = np.linalg.inv(episode.robot.camera_frame("overhead", episode.spec.state))
    for item in episode.spec.objects:
        corners = np.array(list(product((-0.5, 0.5), repeat=3))) * item.size
        pixels = lens.project(to_parent(to_camera @ item.pose.matrix, corners)) + 0.5
        assert np.array(first["boxes"][item.id]) == pytest.approx(pixels, abs=0.5)

    timeline = whole_timeline(review, FIRST)
    lanes = timeline["stages"].values()
    assert [(lane[0][1], lane[-1][1]) for lane in lanes] == [(False, True)] * 4
    met = [lane[-1][0] for lane in lanes]
    assert 0 < met[0] < met[1] < met[2] <= met[3] < timeline["reached"]
    states = {round((s.stamp - episode.start) / 1e9, 3): s.state for s in episode.snapshots()}
    for name, arm in episode.robot.arms.items():
        assert len(timeline["traces"][name]) > 10 * timeline["reached"]
        for time, *values in timeline["traces"][name]:
            assert values == pytest.approx(states[time][arm.span], abs=6e-4)


def test_folders_of_the_first_format_open_and_are_left_as_they_are(tmp_path):
    lab = shutil.copytree(SAMPLES, tmp_path / "lab")
    before, review = contents(lab), Review(lab)
    listed = review.episodes()
    assert listed["errors"] == []
    outcomes = {(row["run"], row["outcome"]) for row in listed["rows"]}
    assert outcomes >= {
        ("collection", "discarded"),
        ("collection", "failure"),
        ("deployment", "unjudged"),
        ("trials", "failure"),
    }
    for run, name in ((row["run"], row["name"]) for row in listed["rows"]):
        if review.episode(run, name)["recorded"]:
            assert unpacked(review.frames(run, name, 0))["frames"]
            assert whole_timeline(review, name, run)["traces"]["left"]
    assert review.episodes(listed["version"]) == {"version": listed["version"]}
    assert contents(lab) == before


def test_damage_is_named_and_spares_the_rest(demonstration, tmp_path):
    good, bad = (reviewing.collection(tmp_path / name, demonstration[1]) for name in "ab")
    (bad / "results.jsonl").write_text("{}\n")
    file = good / f"episodes/{FIRST}.mcap"
    data = file.read_bytes()
    file.write_bytes(data[: len(data) // 2] + b"x" * 64 + data[len(data) // 2 + 64 :])
    (good / "discarded").mkdir()
    (good / "discarded/torn.mcap.discarded").write_bytes(data[:999])
    review = Review(tmp_path)
    listed = review.episodes()
    assert (len(listed["rows"]), len(listed["errors"])) == (4, 1)
    assert "results.jsonl, line 1" in listed["errors"][0]
    assert "damaged" in review.episode("a", "torn")["why"]
    assert unpacked(review.frames("a", FIRST, 0))["frames"]
    for _ in range(2):
        with pytest.raises(InstructMoveError, match="damaged"):
            whole_timeline(review, FIRST, "a")
    for run, name in (("..", FIRST), ("a", "../b/episodes/" + FIRST)):
        with pytest.raises(InstructMoveError, match="no longer in the folder"):
            review.frames(run, name, 0)


def test_a_plan_names_no_policy_until_its_last_run_has_ended(demonstration, tmp_path):
    def names_a_policy():
        asked = review.episode, review.recording, review.timeline, lambda *a: review.frames(*a, 0)
        sent = str([review.episodes(), *(answer("sim", SECOND) for answer in asked)])
        return any(policy in sent for policy in POLICIES)

    share, review = reviewing.plan_share(tmp_path, demonstration[1], left=0), Review(tmp_path)
    with lock_folder(share, ""):
        assert not names_a_policy()
        Editor(share).edit(FIRST, "failure", "it bent")
    assert names_a_policy()
    Editor(share).edit(FIRST, "void", "a cable")
    assert not names_a_policy()
    voided = read_results(share)[FIRST]
    assert (voided.earlier_overrides[0].blind, voided.override.blind) == (True, False)


def test_an_audit_draws_once_from_all_folders_and_compares_with_the_judges_own(
    demonstration, tmp_path
):
    folders = [reviewing.trials(tmp_path / name, demonstration[1], 2) for name in POLICIES]
    Editor(folders[0]).edit(SECOND, "success", "the judge is wrong")
    (folders[1] / f"episodes/{FIRST}.mcap").write_text("torn")
    review = Review(tmp_path)
    drawn, sent = review.audit(), []
    assert Review(tmp_path).audit() == drawn
    while alias := drawn.get("alias"):
        try:
            header = unpacked(review.audit_frames(alias, 0))
            assert header["end"] is None
            assert not any(frame["boxes"] for frame in header["frames"])
        except InstructMoveError as error:
            sent.append(str(error))
        assert drawn.keys() <= {"alias", "instruction", "cameras", "limit", "audited", "population"}
        sent.append(drawn := review.audit_verdict(alias, "success"))
        with pytest.raises(InstructMoveError, match="has moved on"):
            review.audit_verdict(alias, "failure")
    assert "the recording is missing or damaged" in sent
    assert not any(word in str(sent) for word in (*POLICIES, "place_a2b", "success", "failure"))
    assert [audit_of(folder)[SECOND]["judge"] for folder in folders] == ["failure"] * 2
    listed = review.episodes()
    assert listed["agreement"] == {"rate": "2/4", "percent": "50% (15-85%)"}
    assert sum("audit disagrees" in row["tags"] for row in listed["rows"]) == 2


def test_the_routes_are_behind_the_operator_pages_guard(tmp_path):
    edit = "edits/correct?run=.&name=x&seen=y"
    with served(tmp_path) as url:
        assert "default-src 'none'" in ask(url, "GET", "").getheader("Content-Security-Policy")
        assert ask(url, "GET", "episodes", prefix=f"/{'0' * 32}/review/").status == 403
        assert ask(url, "POST", edit, {"Origin": "http://example.com"}).status == 403
        assert ask(url, "GET", "episodes", {"Host": "example.com"}).status == 403
        assert ask(url, "POST", edit, body=b"x" * 2001).status == 413
        assert ask(url, "POST", "audit/next", body=b"x" * 257).status == 413
        assert ask(url, "GET", edit).status == 405
        for path in ("routes.py", "..%2Faudit.py", "frames/-1"):
            assert ask(url, "GET", path).status == 404
    with served(tmp_path, audit_only=True) as url:
        assert b"audit.js" in ask(url, "GET", "").body
        for path in ("episodes", "episode", "recording", "timeline", "frames/0"):
            assert ask(url, "GET", path).status == 404


def test_the_command_refuses_a_folder_without_results(tmp_path):
    assert "no results.jsonl at or under" in instructmove("review", tmp_path, status=2).stderr
