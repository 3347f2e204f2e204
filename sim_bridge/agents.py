"""Loads the agents that play a worker's trials, runs their preflight, and caches them."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache, partial
from threading import Event
from typing import cast

from instructmove_ros.config import robot_of
from instructmove_ros.data.result import Result
from instructmove_ros.evaluation.run import Run
from instructmove_ros.policies.agent import Agent
from instructmove_ros.policies.cache import loaded_agent, release_agents
from instructmove_ros.policies.executor import Executor
from instructmove_ros.policies.loading import is_local
from instructmove_ros.policies.remote import remote_client
from instructmove_ros.policies.remote.replicas import ReplicaClient, ServerGroup
from sim_bridge.renderer import Renderer
from sim_bridge.world import World

Episode = Callable[[Agent], Result]
Player = Callable[[Episode], tuple[Result, list[str]]]
"""Plays an episode with its agent. Also returns the errors of servers that failed on the way."""


def players(
    run: Run, servers: ServerGroup | None, trials: int, stop: Event, *, batched: bool
) -> Sequence[Player]:
    """A player for each of `trials` trials of the run's policy, which may run side by side."""
    run = run.model_copy(update={"language": "given"})  # It is one policy under every language.
    if servers:
        return [_client(run, servers, slot).play for slot in range(trials)]
    if batched and is_local(run.policy):
        agents = cast(Executor, _agent(run, 0)).for_batch(trials, stop)
        return [partial(_play_and_close, agent) for agent in agents]
    return [partial(_play, run, slot) for slot in range(trials)]


def release_players() -> None:
    """Frees the cached agents, or one process would end a study with all of its models."""
    _agent.cache_clear()
    _client.cache_clear()
    release_agents()


def _play(run: Run, slot: int, episode: Episode) -> tuple[Result, list[str]]:
    return episode(_agent(run, slot)), []


def _play_and_close(agent: Agent, episode: Episode) -> tuple[Result, list[str]]:
    with closing(agent):
        return episode(agent), []


@cache
def _agent(run: Run, slot: int) -> Agent:
    robot, limits = robot_of(run.config), run.config.limits
    return _checked(run, loaded_agent(run.policy, robot, limits, run.options, run.image_size, slot))


@cache
def _client(run: Run, servers: ServerGroup, slot: int) -> ReplicaClient:
    robot, limits = robot_of(run.config), run.config.limits
    executor = partial(Executor, image_size=run.image_size)
    return ReplicaClient(
        servers,
        partial(remote_client, robot=robot, layout=run.options.layout),
        lambda client: _checked(run, executor(run.policy, client, robot, limits, run.options)),
    )


def _checked(run: Run, agent: Agent) -> Agent:
    robot, limits = robot_of(run.config), run.config.limits
    if isinstance(agent, Executor):
        run.check_manifest(agent.manifest)
    if isinstance(agent, Executor) and run.options.preflight != "off":
        # Every worker checks on the same scene, so that all give the same warnings.
        spec = run.spec_of(run.tasks[0], run.seed)
        snapshot = World(robot, limits, spec.objects, spec.state).snapshot()
        if agent.cameras:
            with closing(Renderer.of(spec, run.resolution, run.config)) as renderer:
                snapshot = renderer.draw(snapshot, agent.cameras)
        agent.shift_cameras(spec.variation)
        agent.check(snapshot, *run.preflight_prompts())
    return agent
