"""Runs trials or demonstrations in this process or in several, without ROS."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from functools import lru_cache, partial
from pathlib import Path

from instructmove_ros.episodes.writer import EpisodeWriter
from instructmove_ros.judge.verdict import Verdict
from instructmove_ros.policies.agent import Agent
from instructmove_ros.policies.executor import Executor
from instructmove_ros.policies.names import load_agent
from instructmove_ros.policies.scripted import SCRIPTS, Scripted
from instructmove_ros.robot.embodiment import load_robot
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.streams import command_messages, sensor_messages
from instructmove_ros.tasks.spec import LANGUAGES, Spec
from instructmove_ros.trials.plan.design import MAX_POLICIES
from instructmove_ros.trials.report import add_video
from instructmove_ros.trials.result import Result, episode_path
from instructmove_ros.trials.run import Assignment, Run
from instructmove_ros.trials.terminal import running
from instructmove_ros.trials.trial import Trial
from instructmove_ros.workers import spread
from sim_bridge.episode import Step, play
from sim_bridge.renderer import Renderer
from sim_bridge.world import FIRST_STAMP, World

_DEMONSTRATION_ATTEMPTS = 8


def run_batch(run: Run, out: Path, workers: int) -> None:
    with (
        running(out, run) as (folder, keep),
        closing(spread(partial(_run_one, folder.path), folder.remaining(), workers)) as results,
    ):
        for result in results:
            keep(result)


def check_policies(run: Run) -> None:
    """Loads each and lets it go, so that a misnamed one is found before any work is done."""
    for each in run.by_policy().values():
        load_agent(each.policy, load_robot(run.robot), run.config.limits, 0, each.options).close()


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


def _run_one(path: Path, assignment: Assignment) -> Result:
    perform = _demonstrate if assignment.run.mode == "demonstrations" else _evaluate
    result = perform(path, assignment)
    add_video(path, result)
    return result


def _evaluate(path: Path, assignment: Assignment) -> Result:
    run, spec = assignment.run, assignment.spec
    blind = play_baseline(spec, run.config.limits) if assignment.needs_baseline else None
    label = partial(assignment.labelled, blind=blind)
    # A policy is the same one under every language.
    trial = Trial(spec, _agent(run.model_copy(update={"language": "given"})), FIRST_STAMP)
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
    agent = load_agent(run.policy, robot, limits, options=run.options)
    if isinstance(agent, Executor) and run.options.preflight != "off":
        # Every worker checks on the same scene, so that all give the same warnings.
        spec = run.spec_of(run.tasks[0], run.seed)
        snapshot = World(robot, limits, spec.objects, spec.state).snapshot()
        if agent.cameras:
            with closing(_renderer(run, spec)) as renderer:
                snapshot = renderer.draw(snapshot, agent.cameras)
        agent.check(snapshot, *run.preflight_prompts())
    return agent
