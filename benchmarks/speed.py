"""Steps of the Gymnasium environment per CPU second with three cameras, beside its peers'."""

import json
import subprocess
import time
from pathlib import Path
from statistics import median

import click
import gymnasium
import numpy as np
from measuring import require_real

from instructmove_ros.config import Config
from instructmove_ros.evaluation.trial import Trial
from instructmove_ros.policies.scripted.agents import SCRIPTS, ScriptedAgent
from instructmove_ros.tasks.families import TASKS
from instructmove_ros.tasks.sampling import make_spec
from sim_bridge.rollout import play
from sim_bridge.world import FIRST_STAMP

_STEPS = {"gym_aloha": 100, "robosuite": 30}
_COMPARISONS = {(224, 224): ("gym_aloha", "robosuite"), (640, 480): ("gym_aloha",)}


def our_rate(resolution: tuple[int, int], seed: int) -> float:
    """Over the expert's actions in each task: limiter, physics, judge and RGB-D drawing."""
    limits, steps, seconds = Config().limits, 0, 0.0
    for task in TASKS:
        trial = Trial(make_spec(task, seed), ScriptedAgent(SCRIPTS["expert"], limits), FIRST_STAMP)
        actions = [step.action for step in play(trial, limits, None)][:-1]
        with gymnasium.make("sim_bridge:InstructMove-v0", task=task, resolution=resolution) as env:
            first, _ = env.reset(seed=seed)
            began = time.process_time()
            for action in actions:
                last = env.step(action)[0]
            seconds, steps = seconds + time.process_time() - began, steps + len(actions)
        require_real([(first["images"][name], seen) for name, seen in last["images"].items()])
    return steps / seconds


def peer_rate(python: Path, peer: str, resolution: tuple[int, int]) -> float:
    script = Path(__file__).with_name(f"peer_{peer}.py")
    command = [python, script, *map(str, (*resolution, _STEPS[peer]))]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=900).stdout
    return json.loads(output.splitlines()[-1])


@click.command(help=__doc__)
@click.option("--gym-aloha", required=True, type=Path, help="A Python that has gym-aloha.")
@click.option("--robosuite", required=True, type=Path, help="A Python that has robosuite.")
@click.option("--rounds", default=5, show_default=True)
def main(rounds: int, **pythons: Path) -> None:
    for resolution, peers in _COMPARISONS.items():
        # In alternation, so that a machine whose speed drifts treats all alike.
        ours, *others = np.transpose(
            [
                [our_rate(resolution, seed), *(peer_rate(pythons[p], p, resolution) for p in peers)]
                for seed in range(rounds)
            ]
        )
        for peer, theirs in zip(peers, others, strict=True):
            ratios = ours / theirs
            print(
                f"{resolution[0]}x{resolution[1]}: {median(ours):.0f} steps per CPU second, "
                f"{peer} {median(theirs):.1f}; ratio {median(ratios):.2f} "
                f"(from {ratios.min():.2f} to {ratios.max():.2f})",
                flush=True,
            )


if __name__ == "__main__":
    main()
