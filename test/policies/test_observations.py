"""What an observation says of time and of earlier frames, and the seeding of a sampling policy."""

import json
from contextlib import closing

import numpy as np
import pytest

from instructmove_ros.data.manifest import Manifest
from instructmove_ros.policies.executor import Executor
from instructmove_ros.policies.loading import load_agent
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.snapshot import CameraImage
from support.commands import instructmove, results_in
from support.executors import FIRST_JOINT, HOME, ROBOT, Function, at
from support.policy_servers import serving
from support.serving import served

POLICY = """
import json, random, zlib
import numpy as np

class Sampling:
    cameras = ()

    def act(self, observation):
        return observation.state + np.random.normal(0, 0.01, (10, 14)) + random.gauss(0, 0.01)

class Remembering:
    cameras, history = ["left_wrist"], [-7, -1]

    def __init__(self, rows):
        self.rows = int(rows)

    def act(self, observation):
        frames = [
            (o.step, o.time, zlib.crc32(o.images["left_wrist"].tobytes()), o.hands["left"][2, 3])
            for o in (*observation.history, observation)
        ]
        with open("seen.jsonl", "a") as file:
            print(json.dumps(frames), file=file)
        steps = observation.step + np.arange(self.rows)
        return [[0.02 * step, 1, -1, 1, 0, 0, 0.05] * 2 for step in steps]
"""
SHORT = ("--time-limit", 1, "--no-baseline", "--resolution", "32x24")


def drive(policy, periods):
    """Each image's value and each state's first joint tell its step."""
    policy.start("go")
    for period in range(periods):
        image = CameraImage(np.full((24, 32, 3), period, "u1"), np.zeros((24, 32), "u2"))
        images = dict.fromkeys(policy.cameras, image) if policy.wants_images else {}
        policy.act(at(100 + period, HOME + FIRST_JOINT * period / 1000, **images))


@pytest.mark.parametrize("execution", ["sync", "async"])
@pytest.mark.parametrize(("rate", "offsets"), [(30, (-2, -1)), (15, (-4, -2))])
def test_earlier_frames_are_at_the_policys_own_rate(execution, rate, offsets):
    client = Function(lambda seen: [seen.state] * 12, Manifest(rate=rate))
    client.cameras, client.history = ("overhead",), (-2, -1)
    with closing(
        Executor("test", client, ROBOT, Limits(), PolicyOptions(execution=execution))
    ) as one:
        drive(one, 60)
    assert len(client.seen) > 2
    for seen in client.seen:
        steps = [max(seen.step + offset, 0) for offset in (*offsets, 0)]
        frames = (*seen.history, seen)
        assert [frame.images["overhead"][0, 0, 0] for frame in frames] == steps
        assert [frame.time for frame in frames] == pytest.approx(np.divide(steps, 30))


def test_a_groot_server_gets_the_frames_that_it_asks_for():
    seen, changes = [], {"video": {"delta_indices": [-15, 0]}, "state": {"delta_indices": [-1, 0]}}
    with (
        serving("groot", lambda state, _: [state] * 16, seen=seen, changes=changes) as url,
        closing(load_agent(url, ROBOT, Limits())) as policy,
    ):
        drive(policy, 33)
    asked = [each["data"]["observation"] for each in seen if each["endpoint"] == "get_action"]
    images = [each["video"]["cam_high"][0, :, 0, 0, 0].tolist() for each in asked]
    assert images == [[0, 0], [1, 16], [17, 32]]
    joints = asked[-1]["state"]["left_arm"][0, :, 0]
    assert joints - HOME[0] == pytest.approx([0.031, 0.032], abs=1e-6)


def test_a_class_is_shown_the_same_past_in_a_batch_in_a_launch_and_through_a_server(tmp_path):
    def seen_in(*command):
        instructmove(*command, cwd=tmp_path)
        lines = (tmp_path / "seen.jsonl").read_text().splitlines()
        (tmp_path / "seen.jsonl").unlink()
        return [json.loads(line) for line in lines]

    (tmp_path / "mine.py").write_text(POLICY)
    policy, trial = "mine:Remembering", (*SHORT, "--episodes", 1, "--preflight", "off")
    local = ("evaluate", *trial, "--policy", policy, "--policy-arg")
    present = [frames[-1] for frames in seen_in(*local, "rows=1", "--out", "each")]
    assert len({image for _, _, image, _ in present}) > 20
    assert len({height for *_, height in present}) > 20
    expected = [[present[max(step + i, 0)] for i in (-7, -1, 0)] for step in (0, 10, 20)]
    assert seen_in(*local, "rows=10", "--out", "chunks") == expected
    with served(tmp_path, "--policy-arg", "rows=10", policy=policy) as (_, url):
        assert seen_in("evaluate", *trial, "--policy", url, "--out", "served") == expected
    pytest.importorskip("rclpy")
    arguments = ("episodes:=1", "time_limit:=1", "preflight:=off", "resolution:=32x24", "out:=live")
    named = (f"policy:={policy}", "policy_args:=rows=10", "name:=ours", "namespace:=past")
    live = seen_in("launch", "evaluate", *arguments, *named, "record:=false", "baseline:=false")
    assert [[frame[:3] for frame in each] for each in live] == [
        [frame[:3] for frame in each] for each in expected
    ]
    assert results_in(tmp_path / "live")[0]["policy"] == "ours"


def test_a_sampling_policy_repeats_each_trial_whatever_was_played_before(tmp_path):
    def motions(out, *options):
        command = ("evaluate", "--policy", "mine:Sampling", *SHORT, "--out", out, *options)
        instructmove(*command, cwd=tmp_path)
        return [result["timing"]["smoothness"] for result in results_in(tmp_path / out)]

    (tmp_path / "mine.py").write_text(POLICY)
    first, second = motions("both", "--episodes", 2)
    assert first != second
    assert motions("last", "--episodes", 1, "--seed", 100_001, "--preflight", "off") == [second]
