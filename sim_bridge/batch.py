"""Runs trials or demonstrations in MuJoCo, without ROS."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from instructmove_ros.config import Config, robot_of
from instructmove_ros.data.recording.video import VideoWriter
from instructmove_ros.data.recording.writer import EpisodeWriter
from instructmove_ros.data.result import Result
from instructmove_ros.data.streams import command_messages, sensor_messages
from instructmove_ros.errors import PolicyError
from instructmove_ros.evaluation import batch_outputs
from instructmove_ros.evaluation.batch import TrialOutput
from instructmove_ros.evaluation.run import Assignment, Run
from instructmove_ros.evaluation.trial import Trial
from instructmove_ros.evaluation.void_trials import note_void
from instructmove_ros.policies.agent import Agent
from instructmove_ros.policies.batching import run_in_threads
from instructmove_ros.policies.remote.replicas import ServerGroup
from instructmove_ros.policies.scripted.agents import SCRIPTS, ScriptedAgent
from instructmove_ros.robot.embodiment import CONTROL_RATE, Robot
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.tasks.judge.verdict import Verdict
from instructmove_ros.tasks.spec import LANGUAGES, Spec
from instructmove_ros.utils.parallel.consistency import all_versions
from instructmove_ros.utils.parallel.staging import make_unique_dir
from sim_bridge.agents import Episode, Player, players
from sim_bridge.demonstrations import demonstrate
from sim_bridge.devices import device
from sim_bridge.renderer import Renderer
from sim_bridge.rollout import RolloutStep, play
from sim_bridge.world import FIRST_STAMP


def run_trials(
    scratch: Path,
    servers: Mapping[str, ServerGroup],
    assignments: Sequence[Assignment],
    *,
    batched: bool = False,
) -> list[TrialOutput]:
    """Plays trials of one policy side by side. If `batched`, one model call answers them all."""
    run, stop = assignments[0].run, threading.Event()
    own = players(run, servers.get(run.policy), len(assignments), stop, batched=batched)
    jobs = zip(assignments, own, strict=True)
    return run_in_threads([partial(_run_one, scratch, *job, stop) for job in jobs], stop)


def play_baseline(spec: Spec, config: Config) -> Verdict:
    """The blind policy's verdict on a spec."""
    return _baseline(spec.model_dump_json(exclude={"take"}), robot_of(config), config.limits)


@lru_cache(maxsize=len(LANGUAGES))
def _baseline(text: str, robot: Robot, limits: Limits) -> Verdict:
    """Cached, since a plan's policies meet a scene one after another and share its baseline."""
    spec = Spec.from_json(text)
    trial = Trial(
        spec, ScriptedAgent(SCRIPTS["blind"], limits, robot=robot), FIRST_STAMP, robot=robot
    )
    for _ in play(trial, limits, None):
        pass
    return trial.verdict


def _run_one(
    scratch: Path, assignment: Assignment, player: Player, stop: threading.Event
) -> TrialOutput:
    assignment = replace(assignment)  # Or the run's list would keep every spec that was drawn.
    run, faults = assignment.run, list[str]()
    demonstration = run.mode == "demonstrations"
    draft = make_unique_dir(scratch) if run.record or demonstration else None
    path = batch_outputs.recording_in(draft or scratch, assignment.name)
    if demonstration:
        result = _demonstrate(path, assignment)
    else:
        spec = assignment.spec
        blind = play_baseline(spec, run.config) if assignment.needs_baseline else None
        label = partial(assignment.labelled, blind=blind)
        episode = partial(_play, path, run, spec, label, stop)
        result, faults = player(partial(_count_void, scratch.parent, spec, episode))
    return TrialOutput(result, draft, faults)


def _count_void(folder: Path, spec: Spec, episode: Episode, agent: Agent) -> Result:
    """Plays the episode, and counts it as void if a policy's error ends it."""
    try:
        return episode(agent)
    except PolicyError:
        note_void(folder, spec, agent.fingerprint)
        raise


def _play(
    path: Path,
    run: Run,
    spec: Spec,
    label: Callable[[Result], Result],
    stop: threading.Event,
    agent: Agent,
) -> Result:
    trial = Trial(spec, agent, FIRST_STAMP, robot=robot_of(run.config))
    draws = run.record or agent.cameras
    with closing(_renderer(run, spec)) if draws else nullcontext() as renderer:
        steps = _until(stop, play(trial, run.config.limits, renderer))
        if run.record and renderer:
            return _record(run, path, trial, steps, renderer, label)
        for _ in steps:
            pass
    return label(trial.result(run.policy, run.backend))


def _until(stop: threading.Event, steps: Iterable[RolloutStep]) -> Iterator[RolloutStep]:
    for step in steps:
        if stop.is_set():
            raise CancelledError
        yield step


def _demonstrate(path: Path, assignment: Assignment) -> Result:
    """Plays the expert without images, and renders and records only a success."""
    run, spec = assignment.run, assignment.spec
    varied = run.motion != "plain"
    trial, steps, attempt = demonstrate(
        spec, robot_of(run.config), run.config.limits, varied=varied
    )
    label = partial(Result.model_copy, update={"attempts": attempt + 1})
    if not trial.verdict.success:
        return label(trial.result(run.policy, run.backend))
    with closing(_renderer(run, spec)) as renderer:
        return _record(run, path, trial, steps, renderer, label)


def _record(
    run: Run,
    path: Path,
    trial: Trial,
    steps: Iterable[RolloutStep],
    renderer: Renderer,
    label: Callable[[Result], Result],
) -> Result:
    """Renders the steps into a recording and its video. `label` completes the stored result."""
    spec = trial.spec
    robot, rate = spec.variation.applied_to(trial.robot), run.config.cameras.rate
    opened = partial(EpisodeWriter, mode=run.mode, made_with=_made_with(run))
    with (
        closing(opened(path, spec, FIRST_STAMP, run.config)) as writer,
        closing(VideoWriter(path.with_name(batch_outputs.VIDEO), rate)) as video,
    ):
        for index, step in enumerate(steps):
            is_drawn = index % (CONTROL_RATE // rate) == 0
            snapshot = renderer.draw(step.snapshot, robot.cameras if is_drawn else ())
            for topic, data in sensor_messages(robot, spec.objects, snapshot, run.resolution):
                writer.write(topic, data)
            if is_drawn:
                video.add(writer.jpegs.items())
            if step.action is not None:
                for topic, data in command_messages(robot, snapshot.stamp, step.action):
                    writer.write(topic, data)
        result = label(trial.result(run.policy, run.backend)).recorded()
        stored = writer.finish(result.model_dump_json(), FIRST_STAMP + result.duration_ns)
        video.finish()
    return Result.model_validate_json(stored)


def _made_with(run: Run) -> dict[str, str]:
    """What another lab needs, besides its settings, to generate the same bytes."""
    if run.mode != "demonstrations":
        return {}
    return all_versions() | {"graphics": device(run.config.simulation.quality)}


def _renderer(run: Run, spec: Spec) -> Renderer:
    return Renderer.of(spec, run.resolution, run.config)
