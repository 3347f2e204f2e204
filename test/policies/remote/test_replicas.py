"""Several workers and shards sharing several servers of one policy."""

import subprocess
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.policies.remote.replicas import ReplicaOptions, ServerGroup
from instructmove_ros.utils.locks import try_lock
from support.commands import COMMAND, instructmove, results_in
from support.policy_servers import LANGUAGE, free_port, hold, serving

QUICK = ["--time-limit", 1, "--resolution", "16x16", "--no-baseline", "--preflight", "off"]


def slow(state, instruction):
    time.sleep(0.2)  # Long enough for another worker to come in between.
    return [state] * 10


def prompt_or_bar(request):
    if request["endpoint"] != "get_action":
        return "|"
    return request["data"]["observation"]["language"][LANGUAGE][0][0] + ";"


@pytest.mark.long
def test_a_server_with_state_plays_one_episode_at_a_time_among_shards_and_workers(tmp_path):
    logs = [[], []]
    with ExitStack() as stack:
        servers = (serving("groot", slow, seen=log, video=["cam_high"]) for log in logs)
        first, second = map(stack.enter_context, servers)
        command = ["evaluate", "--policy", first, "--replicas", second, "--episodes", 6, *QUICK]
        command = [*COMMAND, *map(str, command), "--out", tmp_path]
        shards = [
            stack.enter_context(subprocess.Popen([*command, "--shard", shard, "--workers", n]))
            for shard, n in (("1/2", "2"), ("2/2", "1"))
        ]
        assert [shard.wait(300) for shard in shards] == [0, 0]
    results = results_in(tmp_path)
    assert [(r["seed"], r["policy"]) for r in results] == [(100_000 + n, first) for n in range(6)]
    received = []
    for log in logs:
        words = "".join(map(prompt_or_bar, log))
        received += [episode for episode in words.split("|") if episode]
    assert sorted(received) == sorted(
        f"{r['instruction']};" * r["timing"]["chunks"] for r in results
    )


def test_a_protocols_shards_take_turns_at_a_server_whichever_run_each_has_reached(tmp_path):
    def watched(state, instruction):
        held.extend(path for path in tmp_path.rglob("*servers/*") if path.is_file() and busy(path))
        return [state] * 30

    def busy(path):
        return not (lock := try_lock(path)) or lock.close()

    held = []
    (tmp_path / "p.yaml").write_text(
        "robots: {dual_piperx: pick_category}\ntraining: {splits: seen, seed: 0, episodes: 1}\n"
        "evaluation: {splits: [seen, unseen_instance], seed: 1, episodes: 1, time_limit: 1}\n"
    )
    with serving("groot", watched, video=["cam_high"]) as url:
        command = ["protocol", "--file", "p.yaml", "--no-training", "--policy", url, *QUICK[2:]]
        instructmove(*command, "--shard", "1/1", "--out", "run", cwd=tmp_path)
    assert len(list(tmp_path.rglob("results.jsonl"))) == 2
    assert len(held) >= 2
    assert len(set(held)) == 1


def test_an_episode_whose_server_fails_is_played_again_on_another(tmp_path):
    def failing(state, instruction):
        if len(seen) > 1:
            raise MemoryError("out of memory")
        return [state] * 10

    seen, down = [], f"127.0.0.1:{free_port()}"
    blind = partial(serving, "openpi", metadata={"instructmove_cameras": ["overhead"]})
    with blind(failing, seen=seen) as first, blind(hold) as second:
        command = ["evaluate", "--episodes", 2, *QUICK, "--timeout", 3, "--policy"]
        replicas = ["--replicas", f"{second}, {down}"]
        said = instructmove(*command, first, *replicas, "--out", tmp_path / "a").stderr
        assert len(seen) == 2
        instructmove(*command, second, "--out", tmp_path / "b")
    assert f"without a replica (openpi://{down}: the server is down" in said
    assert f"without a replica ({first}: the server reported an error" in said
    shared, alone = (results_in(tmp_path / name) for name in "ab")
    assert [result.pop("earlier_voids", 0) for result in shared] == [1, 0]
    for result in (*shared, *alone):
        del result["timing"]["latency"]
    assert shared == [result | {"policy": first} for result in alone]


def test_a_replica_of_another_policy_is_refused_before_any_trial(tmp_path):
    seen = []
    with (
        serving("openpi", hold, seen=seen, metadata={"step": 1000}) as first,
        serving("openpi", hold, seen=seen, metadata={"step": 2000}) as second,
    ):
        command = ["evaluate", "--policy", first, "--replicas", second, "--out", tmp_path]
        (line,) = instructmove(*command, status=2).stderr.splitlines()
    assert f"{second} is not the same policy as {first}: its metadata differs in step" in line
    assert not seen
    assert not any(tmp_path.iterdir())


def test_a_server_that_changes_between_shards_is_refused(tmp_path):
    port = free_port()
    for shard, changes, status in (("1/2", None, 0), ("2/2", {"action": {"extra": 1}}, 2)):
        with serving("groot", hold, port=port, changes=changes, video=["cam_high"]) as url:
            command = ["evaluate", "--policy", url, "--episodes", 2, *QUICK, "--out", tmp_path]
            said = instructmove(*command, "--shard", shard, status=status).stderr
    assert "its metadata differs in action" in said
    assert len(list(tmp_path.glob("shards/parcels/*"))) == 1


def test_lists_of_replicas_go_to_their_policies():
    policies = ["groot://a:5555", "openpi://b:8000", "openpi://c:8000", "expert"]
    replicas = ReplicaOptions.parse(policies, ["GROOT://a, d:1,d:1", "e openpi://b"], None)
    servers = replicas.servers(policies, Path())
    assert {name: (each.urls[1:], each.capacity) for name, each in servers.items()} == {
        "groot://a:5555": (("groot://d:1",), 2),
        "openpi://b:8000": (("openpi://e:8000",), None),
    }


@pytest.mark.parametrize("host", ["localhost", "127.0.1.1", "[::1]", "0.0.0.0"])
def test_a_server_on_each_machine_sets_no_limit_on_a_cluster(host):
    (servers,) = ReplicaOptions().servers([f"groot://{host}:5555"], Path()).values()
    assert (servers.limit, servers.capacity) == (1, None)


@pytest.mark.parametrize(
    ("policies", "text", "message"),
    [
        ("expert", "a:1", "for policy servers"),
        ("groot://a:1", "openpi://b:1", "use one protocol"),
        ("groot://a:1", "b:port", "a port from 1"),
        ("groot://a:1 groot://b:1", "c:1", "begin it with the URL"),
        ("groot://a:1 groot://b:1", "groot://a:1,b:1", "to two policies"),
    ],
)
def test_a_list_that_fits_no_policy_is_refused(policies, text, message):
    with pytest.raises(InstructMoveError, match=message):
        ReplicaOptions.parse(policies.split(), [text], None)


def test_replicas_are_compared_by_every_number_and_not_by_the_order_of_keys(tmp_path):
    def verify(url, statistics):
        group.verify(url, SimpleNamespace(metadata={"statistics": statistics}))

    group, mean = ServerGroup(("openpi://a:1", "openpi://b:1"), None, tmp_path), np.ones(14)
    verify("openpi://a:1", {"mean": mean, "rate": 30})
    verify("openpi://b:1", {"rate": 30, "mean": mean})
    with pytest.raises(InstructMoveError, match="its metadata differs in statistics"):
        verify("openpi://b:1", {"mean": mean + 1e-12, "rate": 30})
