"""The CPU time of whole expert episodes without images, against their own `mj_step` calls."""

import sys
import time
from collections import Counter
from typing import Any
from unittest.mock import patch

import click
import mujoco

from instructmove_ros.config import Config
from instructmove_ros.evaluation.trial import Trial
from instructmove_ros.policies.scripted.agents import SCRIPTS, ScriptedAgent
from instructmove_ros.tasks.families import TASKS
from instructmove_ros.tasks.sampling import make_spec
from sim_bridge.rollout import play
from sim_bridge.world import FIRST_STAMP

_MJ_STEP = mujoco.mj_step


def seconds_of(task: str, seed: int) -> Counter[str]:
    limits, spent = Config().limits, Counter[str]()

    def timed_step(*arguments: Any) -> None:
        began = time.process_time()
        _MJ_STEP(*arguments)
        spent["mj_step"] += time.process_time() - began

    began = time.process_time()
    spec = make_spec(task, seed)
    spent["scene"] = time.process_time() - began
    trial = Trial(spec, ScriptedAgent(SCRIPTS["expert"], limits), FIRST_STAMP)
    with patch.object(mujoco, "mj_step", timed_step):
        for _ in play(trial, limits, None):
            pass
    if not trial.verdict.success:
        sys.exit(f"the expert failed {spec.name}")
    spent["whole"] = time.process_time() - began
    return spent


@click.command(help=__doc__)
@click.option("--seeds", default=200, show_default=True, help="Of each task.")
def main(seeds: int) -> None:
    rows = {task: Counter[str]() for task in TASKS}
    # The tasks take turns, so that they share the cost of building each asset once.
    for seed in range(seeds):
        for task, row in rows.items():
            row += seconds_of(task, seed)
    print("task             whole    scene  mj_step  ratio")
    for task, row in (rows | {"all": sum(rows.values(), Counter())}).items():
        each = 1000 / seeds / (len(TASKS) if task == "all" else 1)
        times = "".join(f"{row[part] * each:6.0f} ms" for part in ("whole", "scene", "mj_step"))
        print(f"{task:14}{times}{row['whole'] / row['mj_step']:6.2f}")


if __name__ == "__main__":
    main()
