"""Kills, freezes and misconfigures a local Ray cluster, and compares its files with one process's.

It also measures the command's own time and memory as the episodes multiply.
"""

import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import click

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "test"))

from instructmove_ros.data.results_folder import read_results  # noqa: E402
from support.processes import eventually  # noqa: E402
from support.ray_cluster import ADDRESS, Cluster, cluster, is_recording, signal_all  # noqa: E402

COMMAND = [sys.executable, "-P", "-m", "instructmove_ros.cli.main"]
RAY = ["--ray", ADDRESS]
QUICK = ["--time-limit", "1", "--no-baseline"]
POLICY = """
import time

class Still:
    cameras = ()

    def act(self, observation):
        time.sleep(0.2)
        return [observation.state] * 10
"""
SILENT_SERVER = """
import signal, socket
with socket.create_server(("127.0.0.2", 8000)):
    print("listening")
    signal.pause()
"""
_TIMEOUT = 900


def finish(process: Any, status: int = 0) -> str:
    output = process.communicate(timeout=_TIMEOUT)[0]
    assert process.returncode == status, output
    return output.strip()


def assert_same(first: str, second: str) -> None:
    """Every file, hidden ones too, byte for byte."""
    subprocess.run(["diff", "--recursive", first, second], check=True)
    print(f"  {first} equals {second}", flush=True)


def finished(run: str) -> int:
    return len(read_results(Path(run))) if Path(run, "results.jsonl").exists() else 0


def failures(nodes: Cluster) -> None:
    """A worker, a node and the command are killed, and a node comes back from the dead."""
    generate = [*COMMAND, "generate", "--episodes", 8, "--resolution", "32x32", "--out"]
    killed, frozen = nodes.add_node(), nodes.add_node()
    driver = nodes.start(*generate, "ray", *RAY)
    eventually(lambda: is_recording(killed), _TIMEOUT)
    for process in killed.children(recursive=True):
        if process.name().startswith("ray::Agent"):
            process.kill()
    eventually(lambda: finished("ray") and is_recording(frozen), _TIMEOUT)
    signal_all(frozen, signal.SIGSTOP)
    eventually(lambda: finished("ray") >= 3, _TIMEOUT)
    driver.kill()
    driver = nodes.start(*generate, "ray", *RAY)
    eventually(lambda: finished("ray") >= 5 and is_recording(killed), _TIMEOUT)
    signal_all(killed)
    signal_all(frozen, signal.SIGCONT)
    nodes.add_node()
    finish(driver)
    finish(nodes.start(*generate, "local"))
    assert_same("ray", "local")

    export = [*COMMAND, "export", "ray", "--format", "lerobot-v2.1", "--out"]
    driver = nodes.start(*export, "a/data", *RAY)
    eventually(lambda: any(Path("a").glob(".*/shards/parcels/*")), _TIMEOUT)
    driver.kill()
    resumed = finish(nodes.start(*export, "a/data", *RAY))
    assert sum(line.endswith(".mcap") for line in resumed.splitlines()) < 8, "converted anew"
    finish(nodes.start(*export, "b/data"))
    assert_same("a", "b")


def replicas(nodes: Cluster) -> None:
    """Two workers share two servers, of which one is killed."""
    Path("mine.py").write_text(POLICY)
    nodes.add_node()
    nodes.add_node()
    servers = [nodes.start(*COMMAND, "serve", "mine:Still", "--port", p) for p in (8000, 8001)]
    for server in servers:
        assert "Serving" in server.stdout.readline()
    options = ["--policy", "openpi://127.0.0.1", "--replicas", "127.0.0.1:8001", "--per-server", 1]
    options += ["--episodes", 10, "--timeout", 5, *QUICK, *RAY]
    driver = nodes.start(*COMMAND, "evaluate", *options, "--out", "run")
    eventually(lambda: finished("run") >= 2, _TIMEOUT)
    servers[0].kill()
    print(*(f"  {line}" for line in finish(driver).splitlines() if "replica" in line), sep="\n")
    found = [(result.seed, result.policy) for result in read_results(Path("run")).values()]
    assert found == [(seed, "openpi://127.0.0.1:8000") for seed in range(100_000, 100_010)]


def gpus(nodes: Cluster) -> None:
    """A policy class is given the one GPU that a node claims to have."""
    Path("mine.py").write_text(f"import os\nassert os.environ['CUDA_VISIBLE_DEVICES']\n{POLICY}")
    nodes.add_node()
    nodes.add_node(cpus=2, gpus=1)
    options = ["--policy", "mine:Still", "--episodes", 4, "--gpus", 0.5, *QUICK, *RAY]
    finish(nodes.start(*COMMAND, "evaluate", *options, "--out", "run"))
    assert finished("run") == 4


def mistakes(nodes: Cluster) -> None:
    """Each must end in an error, which is printed."""

    def refused(*options: object, **keys: Any) -> None:
        output = finish(nodes.start(*COMMAND, *options, **keys), 2)
        assert "Traceback" not in output, output
        print(f"  {output}", flush=True)

    private = Path("private").absolute()
    private.mkdir()
    (private / "mine.py").write_text(POLICY)
    shutil.copy(ROOT / "config/inventory.csv", private)
    evaluate = ["evaluate", "--episodes", 1, *QUICK, *RAY, "--out", Path("run").absolute()]
    refused(*evaluate, "--patience", 30)
    refused(*evaluate, "--ray", "127.0.0.2:8000")
    nodes.start(sys.executable, "-uc", SILENT_SERVER).stdout.readline()
    refused(*evaluate, "--ray", "127.0.0.2:8000", "--patience", 10)
    hiding = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', private]
    node = nodes.add_node(prefix=hiding)
    refused(*evaluate, "--out", private / "run")
    refused(*evaluate, "--objects", private / "inventory.csv")
    refused(*evaluate, "--policy", "mine:Still", cwd=private)
    demonstration = ["generate", "--episodes", 1, "--resolution", "16x16", "--out", private / "a"]
    finish(nodes.start(*COMMAND, *demonstration))
    refused("export", private / "a", "--format", "aloha-hdf5", "--out", "data", *RAY)
    for name in ("instructmove_ros", "sim_bridge", "config", "urdf"):
        shutil.copytree(ROOT / name, Path("other", name))
    shutil.copy(ROOT / "package.xml", "other")
    signal_all(node)
    nodes.add_node(env={"PYTHONPATH": str(Path("other").absolute())})
    for edit in ("# An edit.", "raise ModuleNotFoundError('No module named instructmove_ros')"):
        with Path("other/instructmove_ros/__init__.py").open("a") as file:
            file.write(f"{edit}\n")
        refused(*evaluate)
    assert not any(Path("run").iterdir())


def head(nodes: Cluster) -> None:
    """The head is killed. The command must end, and then resume without it."""
    nodes.add_node()
    evaluate = [*COMMAND, "evaluate", "--episodes", 12, "--no-baseline", "--out"]
    driver = nodes.start(*evaluate, "ray", *RAY)
    eventually(lambda: finished("ray"), _TIMEOUT)
    signal_all(nodes.nodes[0])
    output = driver.communicate(timeout=_TIMEOUT)[0]
    print(f"  status {driver.returncode} after {finished('ray')}: {output.splitlines()[-1][:200]}")
    for out in ("ray", "local"):
        finish(nodes.start(*evaluate, out))
    assert_same("ray", "local")


def growth(nodes: Cluster) -> None:
    """Workers answer at once with copies of one result, so only the command's work is left."""
    nodes.add_node(cpus=2)
    for how in ("ray", "shard"):
        for episodes in (500, 5000):
            output = finish(nodes.start(sys.executable, __file__, "--drive", how, episodes))
            print(f"  {how}, {episodes} episodes: {output.splitlines()[-1]}", flush=True)


def drive(how: str, episodes: int) -> None:
    from instructmove_ros.evaluation.batch import Batch, TrialOutput
    from instructmove_ros.evaluation.run import Run
    from instructmove_ros.policies.remote.replicas import ReplicaOptions
    from instructmove_ros.utils.parallel.ray_pool import connect_to_ray
    from instructmove_ros.utils.parallel.shards import Shard
    from sim_bridge.batch import run_trials

    def copy(result: Any, scratch: Path, servers: Any, group: Any) -> list[TrialOutput]:
        return [TrialOutput(result.model_copy(update={"seed": group[0].seed}, deep=True), None, [])]

    Batch(Run(tasks=["pick_category"], episodes=1), run_trials, 1, ReplicaOptions()).complete(
        Path("one")
    )
    (result,) = read_results(Path("one")).values()
    run, out = Run(tasks=["pick_category"], episodes=episodes), Path(f"{how}-{episodes}")
    with connect_to_ray(ADDRESS, None, 0, _TIMEOUT) if how == "ray" else nullcontext(1) as workers:
        began = sum(os.times()[:2])
        batch = Batch(run, partial(copy, result), workers, ReplicaOptions())
        for number in (1, 2) if how == "shard" else ():
            batch.run_shard(out, Shard(number, 2))
        batch.complete(out)
        seconds = sum(os.times()[:2]) - began
    assert finished(str(out)) == episodes
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{seconds:.1f} s of CPU, {peak:.0f} MB at most")


TRIALS: dict[str, Callable[[Cluster], None]] = {
    each.__name__: each for each in (failures, replicas, gpus, mistakes, head, growth)
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(TRIALS)))
@click.option("--drive", "driven", type=(str, int), hidden=True)
def main(names: tuple[str, ...], driven: tuple[str, int] | None) -> None:
    if driven:
        drive(*driven)
        return
    for name in names or TRIALS:
        print(f"{name}: {TRIALS[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder, cluster() as nodes:
            os.chdir(folder)
            nodes.add_node(cpus=0)
            TRIALS[name](nodes)


if __name__ == "__main__":
    main()
