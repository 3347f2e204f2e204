"""Turns options into runs and plays them, for the commands and for the Python API alike."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import click

from instructmove_ros import user_options
from instructmove_ros.api import keywords
from instructmove_ros.cli import options
from instructmove_ros.config import load_config
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.plan.design import MAY_CHANGE, Plan
from instructmove_ros.evaluation.protocol import BenchmarkProtocol
from instructmove_ros.evaluation.stored_settings import first_seed, stored_camera_rate
from instructmove_ros.evaluation.study import Study, parse_conditions, refuse_run_folder
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.utils.paths import share_path
from sim_bridge.ineffective import refuse_ineffective
from sim_bridge.runner import Runner

_DEMONSTRATIONS: dict[str, Any] = {"mode": "demonstrations", "record": True}
_BESIDE_A_PLAN = {"record", "baseline", "resolution", "quality", "config", *MAY_CHANGE}


def generate(out: Path, given: Mapping[str, Any]) -> None:
    """Records demonstrations. `given` has those of `keywords.Generating` that the user set."""
    settings = options.with_defaults(keywords.Generating, given)
    runner = Runner.from_settings(settings, given)
    settings["camera_rate"] = settings["camera_rate"] or stored_camera_rate(out)
    runs = {out: options.parse_run(**settings | _DEMONSTRATIONS)}
    refuse_ineffective(runs, settings["quality"])
    runner.run(runs)


def evaluate(
    policies: Sequence[str], out: Path, given: Mapping[str, Any], step: int | None = None
) -> list[Path]:
    """Plays trials, and returns their run folders. `step` makes the policies checkpoints."""
    settings = options.with_defaults(keywords.Evaluating, given)
    plan, runner = settings.pop("plan"), Runner.from_settings(settings, given)
    if plan:
        decided = [name for name in given if name in settings and name not in _BESIDE_A_PLAN]
        _refuse_beside_a_plan(["policy"] if policies else decided)
    study = _parse_study(policies or [user_options.POLICY.default], settings, step)
    splits = parse_conditions("split", settings.pop("split"))
    is_single, seed = study.is_single and len(splits) == 1, settings.pop("seed")
    runs = {}
    for (name, own), split in product(study.settings.items(), splits):
        folder = out if is_single else out / name / split
        first = first_seed(folder) if seed is None else seed
        planned = Plan.read(plan, first) if plan else None
        robot = {"robot": planned.robot} if planned else {}
        run = options.parse_run(**settings | own | robot, split=split, seed=first)
        runs[folder] = run.under(planned) if planned else run
    if not is_single:
        refuse_run_folder(out)
    refuse_ineffective(runs, settings["quality"])
    runner.run(runs, report_in=None if is_single else out)
    return [run.folder_in(folder) for folder, run in runs.items()]


def protocol(
    file: Path | None,
    out: Path,
    settings: dict[str, Any],
    named: Collection[str],
    *,
    training: bool,
) -> None:
    """Plays the paper's protocol. `named` are those of the command's settings that were typed."""
    runner = Runner.from_settings(settings, named)
    plan = BenchmarkProtocol.read(file or share_path("config/instructmove.yaml"))
    study = _parse_study(settings.pop("policies"), settings)
    of_trials = ("record", "baseline", *PolicyOptions.model_fields)
    trials = {key: settings.pop(key, None) for key in of_trials}
    demonstrations = _DEMONSTRATIONS | {"motion": settings.pop("motion")}
    parts = [("training", plan.training, demonstrations)] if training else []
    parts += [(name, plan.evaluation, trials | own) for name, own in study.settings.items()]
    robots = _robots(plan.robots, settings.pop("robot"), settings["config"])
    runs = {}
    for (folder, part, purpose), each in product(parts, robots):
        for run in part.runs():
            given = {"task": plan.tasks_of(each), "robot": each} | settings | run | purpose
            runs[out / each / folder / run["split"]] = options.parse_run(**given)
    refuse_ineffective(runs, settings["quality"])
    runner.run(runs, report_in=out if len(study.settings) > 1 else None)


def _refuse_beside_a_plan(names: Sequence[str]) -> None:
    if names:
        flag = names[0].replace("policy_args", "policy_arg").replace("_", "-")
        raise InstructMoveError(f"--{flag} cannot go with --plan; set it in the plan")


def _robots(listed: Iterable[str], named: str | None, path: Path | None) -> list[str]:
    """The robots to run. A configuration that describes a rig stands for that robot alone."""
    config = load_config(path, "sim", robot=named)
    if named:
        return [config.robot]
    try:
        return [load_config(path, "sim", robot=each).robot for each in listed]
    except InstructMoveError:
        click.echo(f"{path} describes {config.robot}, so only that robot is run.")
        return [config.robot]


def _parse_study(
    policies: Sequence[str], settings: dict[str, Any], step: int | None = None
) -> Study:
    names, arguments, languages = map(settings.pop, ("name", "policy_args", "language"))
    return Study.parse(policies, names, arguments, languages, step)
