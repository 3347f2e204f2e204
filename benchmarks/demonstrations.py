"""What plain and varied demonstrations are like, played without pictures."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from typing import Any

import click
import numpy as np
from scipy.spatial.transform import Rotation

from instructmove_ros.evaluation.trial import TrialJudge
from instructmove_ros.geometry import Array
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.embodiment import CONTROL_RATE, Arm
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.tasks.families import TASKS
from instructmove_ros.tasks.judge.verdict import Verdict
from instructmove_ros.tasks.sampling import make_spec
from sim_bridge.demonstrations import Take, demonstrate
from sim_bridge.world import FIRST_STAMP, World

LIMITS = Limits()
PICKS = tuple(task for task in TASKS if task.startswith("pick"))
GROUPS = {
    "Picks": ("dual_piperx", PICKS),
    "`place_a2b`": ("dual_piperx", ("place_a2b",)),
    "`piperx`": ("piperx", tuple(TASKS)),
    "`franka`": ("franka", tuple(TASKS)),
    "RoboFollow": ("dual_piperx", ("robofollow/train",)),
}
IDLE = 1e-4  # Radians or metres. A row is idle if no target has changed by more.
COMPARED = 2  # One seed in this many is played twice.
SHUT = 0.003  # Metres between fingers that hold nothing.

Figures = dict[str, Any]


def play_back(take: Take) -> Verdict:
    """The verdict on the recorded actions, played open loop with no disturbances."""
    spec, robot = take.trial.spec, take.trial.robot
    judge = TrialJudge(spec, FIRST_STAMP, demonstration=True)
    world = World(robot, LIMITS, spec.objects, spec.state)
    for step in take.steps:
        judge.observe(world.snapshot())
        if step.action is not None:
            world.limiter.command(step.action, world.seconds)
            world.step()
    judge.stop_reason = "policy_finished"
    return judge.verdict


def rows_of(take: Take) -> tuple[Array, Array]:
    """States and actions."""
    steps = take.steps[:-1]
    return np.array([s.snapshot.state for s in steps]), np.array([s.action for s in steps])


def working_arm(take: Take) -> Arm:
    """The arm that moves most in the first second."""
    actions = rows_of(take)[1][:CONTROL_RATE]
    return max(take.trial.robot.arms.values(), key=lambda a: np.ptp(actions[:, a.span], 0).max())


def reach_of(take: Take) -> Array:
    """The working arm's targets until it is first told to close."""
    targets = rows_of(take)[1][:, working_arm(take).span]
    closing = np.diff(targets[:, -1]) < -0.9 * LIMITS.speeds(working_arm(take))[-1] / CONTROL_RATE
    return targets[: np.argmax(closing) + 1 if closing.any() else None]


def compared(take: Take, other: Take) -> Figures:
    """How far apart two takes of one scene grasp, and pass in the second half of their way."""
    ours, theirs = (working_arm(t).grasp_frame(reach_of(t)) for t in (take, other))
    apart = np.linalg.norm(ours[:, None, :3, 3] - theirs[:, :3, 3], axis=2)
    turn = Rotation.from_matrix(ours[-1, :3, :3].T @ theirs[-1, :3, :3]).magnitude()
    return {
        "grasp_mm": 1000 * apart[-1, -1],
        "grasp_degrees": np.degrees(turn),
        "approach_mm": 1000 * apart[len(ours) // 2 :].min(axis=1).max(),
        "other_mode": working_arm(take) is not working_arm(other) or turn > np.pi / 4,
    }


def described(take: Take) -> Figures:
    (states, actions), arm, spec = rows_of(take), working_arm(take), take.trial.spec
    changes = np.abs(np.diff(actions, axis=0, prepend=states[:1]))
    idle = [a for a in take.trial.robot.arms.values() if np.ptp(actions[:, a.span], 0).max() < 0.2]
    first, last = take.steps[0].snapshot.objects, take.steps[-1].snapshot.objects
    asked = {spec.goal.pick, spec.goal.place, *(s.source for s in spec.goal.steps)}
    moved = [np.linalg.norm(last[n].position - first[n].position) for n in first.keys() - asked]
    return {
        "rows": len(actions),
        "idle_rows": int((changes.max(axis=1) < IDLE).sum()),
        "peak_speed": changes[:, arm.span][:, :-1].max() * CONTROL_RATE,
        "idle_arm": actions[:, idle[0].span][:, :-1].std(axis=0).mean() if idle else np.nan,
        "missed": bool(states[:, arm.span][:, -1].min() < SHUT),
        "bumped": max(moved, default=0) > 0.01,
        "complete": take.trial.verdict.complete is not False,
        "playback": play_back(take).success,
    }


def measure(robot_name: str, scene: tuple[str, int]) -> dict[str, Figures]:
    spec, robot = make_spec(*scene, robot=robot_name), load_robot(robot_name)
    # The same objects and goal, with other random draws and the start of another seed.
    start = make_spec(spec.task, spec.seed + 1, robot=robot_name).start
    twin, found = spec.model_copy(update={"seed": spec.seed + 1, "start": start}), {}
    for motion in ("plain", "varied"):
        play = partial(demonstrate, robot=robot, limits=LIMITS, varied=motion == "varied")
        take = play(spec)
        found[motion] = {"kept": take.trial.verdict.success, "retried": take.attempt > 0}
        if take.trial.verdict.success:
            found[motion] |= described(take)
        if take.trial.verdict.success and spec.seed % COMPARED == 0:
            found[motion] |= compared(take, play(twin))
    return found


def share(values: Array) -> str:
    return f"{values.mean():.1%}"


def between(values: Array, digits: int = 0) -> str:
    return "{:.{digits}f} to {:.{digits}f}".format(*np.percentile(values, (5, 95)), digits=digits)


def summary(figures: Sequence[Figures]) -> dict[str, str]:
    def of(key: str, text: Callable[[Array], str] = np.asarray) -> Any:
        values = np.array([each[key] for each in figures if key in each], float)
        return text(values[~np.isnan(values)]) if (~np.isnan(values)).any() else "-"

    return {
        "Kept": of("kept", lambda kept: f"{kept.sum():.0f} of {len(kept)}"),
        "Tried again": of("retried", share),
        "Rows": f"{of('rows').mean():.0f}",
        "Idle rows": f"{of('idle_rows').sum() / of('rows').sum():.1%}",
        "Peak joint speed, rad/s": of("peak_speed", partial(between, digits=2)),
        "Between two grasps, mm": of("grasp_mm", between),
        "The same, degrees": of("grasp_degrees", between),
        "Between two approaches, mm": of("approach_mm", between),
        "Another arm, or over 45 degrees": of("other_mode", share),
        "Idle arm's standard deviation, mrad": of("idle_arm", lambda v: f"{1000 * v.mean():.1f}"),
        "With a recovered miss": of("missed", share),
        "Moved another object by 1 cm": of("bumped", share),
        "Complete by RoboFollow's own rule": of("complete", share),
        "Open-loop playback succeeds": of("playback", share),
    }


@click.command(help=__doc__)
@click.option("--episodes", default=200, help="For each column, shared among its tasks.")
@click.option("--first-seed", default=30_000)
@click.option("--workers", default=os.cpu_count())
def main(episodes: int, first_seed: int, workers: int) -> None:
    columns = {}
    with ProcessPoolExecutor(workers) as pool:
        for name, (robot, tasks) in GROUPS.items():
            seeds = range(first_seed, first_seed + episodes // len(tasks))
            found = list(pool.map(partial(measure, robot), product(tasks, seeds)))
            columns[name] = [summary([each[m] for each in found]) for m in ("plain", "varied")]
    print(f"| Plain; varied | {' | '.join(columns)} |\n" + "|---" * (1 + len(columns)) + "|")
    for row in columns["Picks"][0]:
        cells = (f"{plain[row]}; {varied[row]}" for plain, varied in columns.values())
        print(f"| {row} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
