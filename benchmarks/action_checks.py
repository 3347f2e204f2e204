"""What following a hand's poses costs, and how often a random policy is taken for another space."""

import time
from collections.abc import Callable

import click
import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.policies.space_check import SuspectCounter, guess_other_space
from instructmove_ros.robot.action_spaces import ACTION_SPACES, ActionSpace, to_actions, to_targets
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.embodiment import CONTROL_RATE, Robot

ROWS = 1000


def milliseconds_per_row(actions: Array, robot: Robot) -> float:
    began = time.process_time()
    to_targets(actions, robot.home, robot, "hand_poses")
    return 1000 * (time.process_time() - began) / len(actions)


def mistakes(draw: Callable[[], Array], space: ActionSpace, count: int) -> tuple[int, int]:
    """How many of one PiperX's random actions are discarded, and how many would stop a run."""
    robot, suspects, discarded, stops = load_robot("piperx"), SuspectCounter(), 0, 0
    for _ in range(count):
        action = np.append(draw(), 0.05)
        if guess := guess_other_space(action, space, robot, robot.home):
            discarded += 1
            stops += guess.certain or suspects.add(action)
        else:
            suspects.clear()
    return discarded, stops


@click.command(help=__doc__)
@click.option("--actions", default=10_000, help="Random actions of each kind in each space.")
def main(actions: int) -> None:
    rng = np.random.default_rng(0)
    for robot in map(load_robot, ("piperx", "franka")):
        phases = np.arange(ROWS)[:, None] / CONTROL_RATE * rng.uniform(0.5, 2, len(robot.home))
        targets = np.clip(robot.home + 0.5 * np.sin(phases), robot.lower, robot.upper)
        smooth = milliseconds_per_row(to_actions(targets, robot.home, robot, "hand_poses"), robot)
        wild = milliseconds_per_row(rng.uniform(-1, 1, (ROWS // 5, 7)), robot)
        click.echo(f"{robot.name}: {smooth:.2f} ms per smooth row, {wild:.1f} per random one")
    draws = {"uniform": lambda: rng.uniform(-1, 1, 6), "normal": lambda: rng.normal(0, 1, 6)}
    for space in ACTION_SPACES:
        for name, draw in draws.items():
            discarded, stops = mistakes(draw, space, actions)
            click.echo(f"{space}, {name}: {discarded / actions:.1%} discarded, {stops} stops")


if __name__ == "__main__":
    main()
