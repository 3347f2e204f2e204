"""Runs trials or demonstrations in MuJoCo, without ROS."""

import gc
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from instructmove_ros.cluster.drafts import new_draft
from instructmove_ros.cluster.shards import Shard
from instructmove_ros.episodes.reader import Episode
from instructmove_ros.episodes.video import write_video
from instructmove_ros.episodes.writer import EpisodeWriter
from instructmove_ros.judge.verdict import Verdict
from instructmove_ros.policies.agent import Agent
from instructmove_ros.policies.executor import Executor
from instructmove_ros.policies.names import load_agent
from instructmove_ros.policies.remote import open_link
from instructmove_ros.policies.replicas import Client, Replicas, Servers
from instructmove_ros.policies.scripted import SCRIPTS, Scripted
from instructmove_ros.robot.embodiment import load_robot
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.streams import command_messages, sensor_messages
from instructmove_ros.tasks.spec import LANGUAGES, Spec
from instructmove_ros.trials import parcels
from instructmove_ros.trials.dispatch import Batch, Outcome
from instructmove_ros.trials.plan.design import MAX_POLICIES
from instructmove_ros.trials.result import Result
from instructmove_ros.trials.run import Assignment, Run
from instructmove_ros.trials.trial import Trial
from instructmove_ros.workers import Crew
from sim_bridge.episode import Step, play
from sim_bridge.renderer import Renderer
from sim_bridge.world import FIRST_STAMP, World

_DEMONSTRATION_ATTEMPTS = 8
_NONE = Replicas()

_loaded = ExitStack()


def run_batch(run: Run, out: Path, workers: int | Crew, replicas: Replicas = _NONE) -> None:
    Batch(run, _run_one, workers, replicas).complete(out)
    _release_policies()


def run_shard(
    run: Run, out: Path, shard: Shard, workers: int | Crew, replicas: Replicas, turns: Path | None
) -> str | None:
    """Gathers the shards if it is the last. Else it gives what to say."""
    batch = Batch(run, _run_one, workers, replicas, turns)
    words = batch.contribute(out, shard) or shard.gather(partial(batch.complete, out))
    _release_policies()
    return words


def check_policies(run: Run, replicated: Collection[str]) -> None:
    """Loads each and lets it go, so that a misnamed one is found before any work is done."""
    robot = load_robot(run.robot)
    for each in run.by_policy().values():
        if each.policy not in replicated:
            load_agent(each.policy, robot, run.config.limits, 0, each.options).close()


def play_baseline(spec: Spec, limits: Limits) -> Verdict:
    """What the blind policy does with a spec."""
    return _baseline(spec.model_dump_json(exclude={"take"}), limits)


@lru_cache(maxsize=len(LANGUAGES))
def _baseline(text: str, limits: Limits) -> Verdict:
    """A plan's policies meet a scene one after another, and share its baseline."""
    spec = Spec.from_json(text)
    trial = Trial(spec, Scripted(SCRIPTS["blind"], limits), FIRST_STAMP)
    for _ in play(trial, limits, None):
        pass
    return trial.verdict


def _run_one(drafts: Path, servers: Mapping[str, Servers], assignment: Assignment) -> Outcome:
    assignment = replace(assignment)  # Or the run's list would keep every spec that was drawn.
    run, faults = assignment.run, list[str]()
    demonstration = run.mode == "demonstrations"
    parcel = new_draft(drafts) if run.record or demonstration else None
    path = parcels.recording_in(parcel or drafts, assignment.name)
    if demonstration:
        result = _demonstrate(path, assignment)
    else:
        result, faults = _evaluate(path, assignment, servers.get(run.policy))
    if parcel and result.episode:
        write_video(Episode(path), parcel / parcels.VIDEO)
    return Outcome(result, parcel, faults)


def _evaluate(
    path: Path, assignment: Assignment, servers: Servers | None
) -> tuple[Result, list[str]]:
    run, spec = assignment.run, assignment.spec
    blind = play_baseline(spec, run.config.limits) if assignment.needs_baseline else None
    episode = partial(_play, path, run, spec, partial(assignment.labelled, blind=blind))
    # A policy is the same one under every language.
    run = run.model_copy(update={"language": "given"})
    return _client(run, servers).play(episode) if servers else (episode(_agent(run)), [])


def _play(
    path: Path, run: Run, spec: Spec, label: Callable[[Result], Result], agent: Agent
) -> Result:
    trial = Trial(spec, agent, FIRST_STAMP)
    with ExitStack() as stack:
        draws = run.record or trial.agent.cameras
        renderer = stack.enter_context(closing(_renderer(run, spec))) if draws else None
        steps = play(trial, run.config.limits, renderer)
        if run.record and renderer:
            return _record(run, path, trial, steps, renderer, label)
        for _ in steps:
            pass
    return label(trial.result(run.policy, run.backend))


def _demonstrate(path: Path, assignment: Assignment) -> Result:
    """Physics first, and only a success is drawn.

    A failure is tried again on the same scene and goal, so that hard goals are not left out.
    """
    run, spec = assignment.run, assignment.spec
    limits = run.config.limits
    for attempt in range(_DEMONSTRATION_ATTEMPTS):
        trial = Trial(
            spec, Scripted(SCRIPTS["expert"], limits, attempt), FIRST_STAMP, demonstration=True
        )
        steps = list(play(trial, limits, None))
        label = partial(Result.model_copy, update={"attempts": attempt + 1})
        if trial.verdict.success:
            with closing(_renderer(run, spec)) as renderer:
                return _record(run, path, trial, steps, renderer, label)
    return label(trial.result(run.policy, run.backend))


def _record(
    run: Run,
    path: Path,
    trial: Trial,
    steps: Iterable[Step],
    renderer: Renderer,
    label: Callable[[Result], Result],
) -> Result:
    """`label` completes the result before it is stored."""
    spec = trial.spec
    robot = spec.variation.applied_to(load_robot(spec.robot))
    with closing(EpisodeWriter(path, spec, FIRST_STAMP, run.config)) as writer:
        for step in steps:
            snapshot = renderer.draw(step.snapshot, robot.cameras)
            for topic, data in sensor_messages(robot, spec.objects, snapshot, run.resolution):
                writer.write(topic, data)
            if step.action is not None:
                for topic, data in command_messages(robot, snapshot.stamp, step.action):
                    writer.write(topic, data)
        result = label(trial.result(run.policy, run.backend)).recorded()
        return Result.model_validate_json(
            writer.finish(result.model_dump_json(), FIRST_STAMP + result.duration_ns)
        )


def _renderer(run: Run, spec: Spec) -> Renderer:
    return Renderer.of(spec, run.resolution, run.config.simulation)


@lru_cache(maxsize=MAX_POLICIES)
def _agent(run: Run) -> Agent:
    """Loaded once in each process, since a user's model may be large."""
    robot, limits = load_robot(run.robot), run.config.limits
    gc.collect()  # An earlier run's model may still fill the GPU.
    agent = load_agent(run.policy, robot, limits, options=run.options)
    return _preflown(run, _loaded.enter_context(closing(agent)))


def _release_policies() -> None:
    """Or one process would end a protocol with a copy of the model for each of its runs."""
    _agent.cache_clear()
    _loaded.close()


@lru_cache(maxsize=MAX_POLICIES)
def _client(run: Run, servers: Servers) -> Client:
    robot, limits = load_robot(run.robot), run.config.limits
    return Client(
        servers,
        partial(open_link, robot=robot, layout=run.options.layout),
        lambda link: _preflown(run, Executor(run.policy, link, robot, limits, run.options)),
    )


def _preflown(run: Run, agent: Agent) -> Agent:
    robot, limits = load_robot(run.robot), run.config.limits
    if isinstance(agent, Executor) and run.options.preflight != "off":
        # Every worker checks on the same scene, so that all give the same warnings.
        spec = run.spec_of(run.tasks[0], run.seed)
        snapshot = World(robot, limits, spec.objects, spec.state).snapshot()
        if agent.cameras:
            with closing(_renderer(run, spec)) as renderer:
                snapshot = renderer.draw(snapshot, agent.cameras)
        agent.check(snapshot, *run.preflight_prompts())
    return agent
