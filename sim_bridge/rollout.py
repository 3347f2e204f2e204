"""Plays one trial in this process, without ROS."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from instructmove_ros.evaluation.trial import Trial
from instructmove_ros.geometry import Array
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.snapshot import Snapshot
from sim_bridge.renderer import Renderer
from sim_bridge.world import UnstableError, World


@dataclass(frozen=True, eq=False)
class RolloutStep:
    """One control period: what the agent saw, and its joint targets (None on the last step)."""

    snapshot: Snapshot
    action: Array | None


def play(
    trial: Trial,
    limits: Limits,
    renderer: Renderer | None,
    disturb: Callable[[Array], Array] | None = None,
) -> Iterator[RolloutStep]:
    """Yields each step until the trial ends. Only the images that the agent looks at are drawn.

    `disturb` changes each action on its way to the limiter. The steps keep the agent's own.
    """
    spec, agent = trial.spec, trial.agent
    world = World(trial.robot, limits, spec.objects, spec.state)
    while True:
        snapshot = world.snapshot()
        trial.observe(snapshot)
        if renderer:
            snapshot = renderer.draw(snapshot, agent.cameras if agent.wants_images else ())
        action = trial.act(snapshot)
        yield RolloutStep(snapshot, action)
        if action is None:
            return
        world.limiter.command(disturb(action) if disturb else action, world.seconds)
        try:
            world.step()
        except UnstableError:
            return
