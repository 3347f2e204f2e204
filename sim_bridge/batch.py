"""Runs trials or demonstrations in this process or in several, without ROS."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, closing
from functools import cache
from itertools import islice
from pathlib import Path

from instructmove_ros.episodes.writer import EpisodeWriter
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.policies.agent import Agent
from instructmove_ros.policies.names import load_agent
from instructmove_ros.policies.scripted import SCRIPTS, Scripted
from instructmove_ros.robot.embodiment import load_robot
from instructmove_ros.streams import command_messages, sensor_messages
from instructmove_ros.tasks.spec import Spec
from instructmove_ros.trials.report import add_video
from instructmove_ros.trials.result import Result, episode_path
from instructmove_ros.trials.run import Key, Run
from instructmove_ros.trials.terminal import running
from instructmove_ros.trials.trial import Trial
from sim_bridge.episode import Step, play
from sim_bridge.renderer import Renderer
from sim_bridge.world import FIRST_STAMP

_DEMONSTRATION_ATTEMPTS = 4
_STALL_TIMEOUT = 3600  # Seconds without any trial finishing.


def run_batch(run: Run, path: Path, workers: int) -> None:
    with running(path, run) as (folder, keep):
        keys = folder.remaining()
        workers = min(workers, len(keys))
        results = (
            _in_workers(run, path, keys, workers)
            if workers > 1
            else (run_one(run, path, key) for key in keys)
        )
        with closing(results):
            for result in results:
                keep(result)


def run_one(run: Run, path: Path, key: Key) -> Result:
    spec = run.spec(key)
    result = (
        _demonstrate(run, path, spec)
        if run.mode == "demonstrations"
        else _evaluate(run, path, spec)
    )
    add_video(path, result)
    return result


def _evaluate(run: Run, path: Path, spec: Spec) -> Result:
    trial = Trial(spec, _agent(run), FIRST_STAMP)
    with ExitStack() as stack:
        draws = run.record or trial.agent.cameras
        renderer = stack.enter_context(closing(_renderer(run, spec))) if draws else None
        steps = play(trial, run.config.limits, renderer)
        if run.record and renderer:
            return _record(run, path, trial, steps, renderer)
        for _ in steps:
            pass
    return trial.result(run.policy, run.backend)


def _demonstrate(run: Run, path: Path, spec: Spec) -> Result:
    """Physics first, and only a success is drawn.

    A failure is tried again on the same scene and goal, so that hard goals are not left out.
    """
    limits = run.config.limits
    for attempt in range(_DEMONSTRATION_ATTEMPTS):
        trial = Trial(
            spec, Scripted(SCRIPTS["expert"], limits, attempt), FIRST_STAMP, demonstration=True
        )
        steps = list(play(trial, limits, None))
        result = trial.result(run.policy, run.backend)
        if result.success:
            with closing(_renderer(run, spec)) as renderer:
                return _record(run, path, trial, steps, renderer)
    return result


def _record(
    run: Run, path: Path, trial: Trial, steps: Iterable[Step], renderer: Renderer
) -> Result:
    spec, robot = trial.spec, load_robot(run.robot)
    with closing(
        EpisodeWriter(path / episode_path(spec.name), spec, FIRST_STAMP, run.config)
    ) as writer:
        for step in steps:
            snapshot = renderer.draw(step.snapshot, robot.cameras)
            for topic, data in sensor_messages(robot, spec.objects, snapshot, run.resolution):
                writer.write(topic, data)
            if step.action is not None:
                for topic, data in command_messages(robot, snapshot.stamp, step.action):
                    writer.write(topic, data)
        result = trial.result(run.policy, run.backend).recorded()
        return Result.model_validate_json(
            writer.finish(result.model_dump_json(), FIRST_STAMP + result.duration_ns)
        )


def _renderer(run: Run, spec: Spec) -> Renderer:
    return Renderer(load_robot(run.robot), spec.objects, run.resolution, run.config.simulation)


@cache
def _agent(run: Run) -> Agent:
    """Loaded once in each process, since a user's model may be large."""
    return load_agent(run.policy, load_robot(run.robot), run.config.limits)


def _in_workers(
    run: Run, path: Path, keys: list[Key], workers: int
) -> Generator[Result, None, None]:
    # Forking would copy this process's threads and OpenGL state.
    context = multiprocessing.get_context("spawn")
    queued = iter(keys)
    pending: set[Future[Result]] = set()
    with ProcessPoolExecutor(workers, context, initializer=_start_worker) as pool:
        try:
            while True:
                pending |= {
                    pool.submit(run_one, run, path, key)
                    for key in islice(queued, 2 * workers - len(pending))
                }
                if not pending:
                    return
                done, pending = wait(pending, _STALL_TIMEOUT, FIRST_COMPLETED)
                if not done:
                    raise InstructMoveError(
                        "no trial has finished for an hour; check that the policy answers"
                    )
                yield from (future.result() for future in done)
        except BrokenProcessPool:
            raise InstructMoveError(
                "a worker died, perhaps out of memory; run again with fewer --workers"
            ) from None
        finally:
            for process in multiprocessing.active_children():
                process.kill()


def _start_worker() -> None:
    """The parent alone answers Ctrl-C, and a worker never outlives it."""

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
