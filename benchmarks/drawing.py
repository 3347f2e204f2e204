"""Sets of three RGB-D pictures per second, for each quality and number of worker processes."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import cycle
from threading import Barrier
from typing import NamedTuple

import click
import numpy as np
import psutil
from measuring import require_real

from instructmove_ros.config import Config
from instructmove_ros.evaluation.trial import Trial
from instructmove_ros.policies.scripted.agents import SCRIPTS, ScriptedAgent
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.sampling import make_spec
from instructmove_ros.tasks.spec import Spec
from sim_bridge.devices import device
from sim_bridge.renderer import Renderer
from sim_bridge.rollout import play
from sim_bridge.world import FIRST_STAMP

QUALITIES = ("fast", "smooth", "shadowed", "photo")


class Job(NamedTuple):
    """What each worker draws, and for how long."""

    quality: str
    resolution: tuple[int, int]
    seconds: float
    spec: Spec
    snapshots: list[Snapshot]


def cpu_seconds() -> float:
    """This process's and its drawing process's."""
    return time.process_time() + sum(sum(c.cpu_times()[:2]) for c in psutil.Process().children())


def work(job: Job, ready: Barrier) -> tuple[float, float, float, str]:
    """Sets per second and per CPU second, the CPU seconds up to the first set, and the device."""
    cameras, config = load_robot(job.spec.robot).cameras, Config().with_quality(job.quality)
    opened = cpu_seconds()
    with closing(Renderer.of(job.spec, job.resolution, config)) as renderer:
        first = renderer.draw(job.snapshots[0], cameras).images
        start_up = cpu_seconds() - opened
        middle = renderer.draw(job.snapshots[len(job.snapshots) // 2], cameras).images
        require_real([(first[name].color, middle[name].color) for name in cameras])
        ready.wait(1800)
        snapshots, sets, began, used = cycle(job.snapshots), 0, time.monotonic(), cpu_seconds()
        while (elapsed := time.monotonic() - began) < job.seconds:
            renderer.draw(next(snapshots), cameras)
            sets += 1
        return sets / elapsed, sets / (cpu_seconds() - used), start_up, device(job.quality)


@click.command(help=__doc__)
@click.option("--quality", "qualities", multiple=True, default=QUALITIES, show_default=True)
@click.option("--workers", "counts", multiple=True, default=(1, 4, 16), show_default=True)
@click.option("--resolution", nargs=2, default=(320, 240), show_default=True)
@click.option("--seconds", default=10.0, show_default=True)
def main(
    qualities: tuple[str, ...], counts: tuple[int, ...], resolution: tuple[int, int], seconds: float
) -> None:
    spec, limits = make_spec("place_a2b", 0), Config().limits
    trial = Trial(spec, ScriptedAgent(SCRIPTS["expert"], limits), FIRST_STAMP)
    snapshots = [step.snapshot for step in play(trial, limits, None)]
    spawn = multiprocessing.get_context("spawn")
    for quality in qualities:
        job = Job(quality, resolution, seconds, spec, snapshots)
        for count in counts:
            with spawn.Manager() as manager, ProcessPoolExecutor(count, spawn) as pool:
                rows = list(pool.map(work, [job] * count, [manager.Barrier(count)] * count))
            rates, per_cpu, start_ups, devices = zip(*rows, strict=True)
            print(
                f"{quality}, workers {count}: {sum(rates):.2f} sets per second, "
                f"{np.mean(per_cpu):.2f} per CPU second, the first in {np.mean(start_ups):.1f} "
                f"CPU seconds, on {', '.join(sorted(set(devices)))}",
                flush=True,
            )


if __name__ == "__main__":
    main()
