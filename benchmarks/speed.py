"""Control steps per CPU second with three cameras, beside gym-aloha; and a worker's memory."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import click
import numpy as np

from instructmove_ros.config import Config, parse_resolution
from instructmove_ros.policies.names import load_agent
from instructmove_ros.robot.embodiment import load_robot
from instructmove_ros.tasks.families import TASKS
from instructmove_ros.tasks.scenes import make_spec
from instructmove_ros.trials.trial import Trial
from sim_bridge.episode import play
from sim_bridge.renderer import Renderer
from sim_bridge.world import FIRST_STAMP


def our_rate(resolution: tuple[int, int], seed: int) -> float:
    """Over one expert trial of each task: limiter, physics, judge, planning and RGB-D drawing."""
    robot, config = load_robot(), Config()
    steps, seconds = 0, 0.0
    for task in TASKS:
        spec = make_spec(task, seed)
        trial = Trial(spec, load_agent("expert", robot, config.limits), FIRST_STAMP)
        with closing(Renderer(robot, spec.objects, resolution, config.simulation)) as renderer:
            episode = play(trial, config.limits, None)
            first = renderer.draw(next(episode).snapshot, robot.cameras)
            began = time.process_time()
            for step in episode:
                last = renderer.draw(step.snapshot, robot.cameras)
                steps += 1
            seconds += time.process_time() - began
        for camera, picture in last.pictures.items():
            color = picture.color.astype(float)
            is_noise = np.abs(np.diff(color, axis=1)).mean() > 10
            if color.std() < 5 or is_noise or not picture.depth.all():
                sys.exit(f"{camera} did not give a real picture")
        if np.array_equal(first.pictures["overhead"].color, last.pictures["overhead"].color):
            sys.exit("the pictures did not change")
    return steps / seconds


def peer_rate(python: Path, resolution: tuple[int, int]) -> float:
    command = [python, Path(__file__).with_name("peer_gym_aloha.py"), *map(str, resolution), "60"]
    return json.loads(
        subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=600).stdout
    )


def worker_megabytes(episodes: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "instructmove_ros.cli.main", "generate", "--out", folder]
        command += ["--task", ",".join(TASKS), "--episodes", str(episodes)]
        subprocess.run(command, capture_output=True, check=True, timeout=3600)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024


@click.command(help=__doc__)
@click.option("--peer", required=True, type=Path, help="A Python that has gym-aloha installed.")
@click.option("--rounds", default=5)
@click.option("--episodes", default=25, help="Of each task, for the memory figure.")
def main(peer: Path, rounds: int, episodes: int) -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    peak = worker_megabytes(episodes)
    print(f"peak memory of a worker over {episodes * len(TASKS)} demonstrations: {peak:.0f} MB")
    for name in ("224x224", "640x480"):
        size = parse_resolution(name)
        # In alternation, so that a machine whose speed drifts treats both alike.
        ours, theirs = zip(
            *((our_rate(size, seed), peer_rate(peer, size)) for seed in range(rounds)), strict=True
        )
        ratios = np.divide(ours, theirs)
        print(
            f"{name}: {median(ours):.0f} steps per CPU second, gym-aloha {median(theirs):.0f}; "
            f"ratio {median(ratios):.1f} (from {ratios.min():.1f} to {ratios.max():.1f})"
        )


if __name__ == "__main__":
    main()
