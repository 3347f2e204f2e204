"""InstructMove's transfer study, with the reference policy and a stand-in for the real rig.

The stand-in is a simulated world with other objects, lenses and drawing, and with a camera's errors
and delays. The policy is trained on that world's demonstrations, on as many ordinary simulated
ones, and on both with ten times as many simulated. Each is then scored in the stand-in.

Run it in .venv/lerobot. The same command resumes it. Sizes are for each of the four tasks.
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import click

from instructmove_ros.evaluation.report.findings import Summary
from instructmove_ros.evaluation.summary import Rate, TaskSummary, percent
from instructmove_ros.tasks.families import TASKS
from instructmove_ros.tasks.judge.world_state import PICK_STAGES
from instructmove_ros.user_options import EVALUATION_SEED

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from examples.reference_policy.dataset import EXPORT_OPTIONS

ROOT = Path(__file__).resolve().parents[1]
CLI, EXAMPLE = "instructmove_ros.cli.main", "examples.reference_policy"
ALL_TASKS = "--task", ",".join(sorted(TASKS))  # In the Makefile's order, to share its folder.
COUNT, PATH = click.IntRange(1), click.Path(path_type=Path, resolve_path=True)


@dataclass(frozen=True)
class Study:
    """The study's steps. Each leaves alone what it has finished, in a path that names its size."""

    out: Path
    stand_in: tuple[object, ...]
    """The options that make a world the stand-in."""
    workers: int

    def generate(self, folder: Path, episodes: int, *world: object) -> Path:
        sizes = "--episodes", episodes, "--camera-rate", 10
        self._run(CLI, "generate", *ALL_TASKS, *world, *sizes, "--out", folder)
        return folder

    def prepare(self, demonstrations: Path, episodes: int, folder: Path) -> Path:
        """The examples of each task's first demonstrations."""
        export, examples = folder / f"data-{episodes}", examples_in(folder, episodes)
        if not (examples.exists() or export.exists()):
            cap = "--cap", demonstrations, episodes * len(TASKS)
            options = *ALL_TASKS, *cap, *EXPORT_OPTIONS.split()
            self._run(CLI, "export", demonstrations, *options, "--out", export)
        if not examples.exists():
            self._run(f"{EXAMPLE}.prepare", export, examples)
        return examples

    def train(self, name: str, examples: Sequence[Path]) -> Path:
        weights = self.out / "weights" / name
        if not weights.exists():
            unfinished = weights.with_name(f"{name}.partial")
            self._run(f"{EXAMPLE}.train", *examples, "--out", unfinished)
            unfinished.rename(weights)
        return weights

    def score(self, weights: Path, trials: int, seed: int) -> Sequence[TaskSummary]:
        folder = self.out / "trials" / weights.name
        policy = "--policy", f"{EXAMPLE}.policy:Policy", "--policy-arg", f"weights={weights}"
        scenes = *ALL_TASKS, *self.stand_in, "--seed", seed, "--episodes", trials
        options = "--name", weights.name, "--no-baseline", "--out", folder
        self._run(CLI, "evaluate", *policy, *scenes, *options)
        return Summary.from_file(folder / "summary.json").tasks

    def _run(self, module: str, *arguments: object) -> None:
        """Its output goes to stderr, so that stdout has the table alone."""
        words = ["-m", module, *map(str, arguments), "--workers", str(self.workers)]
        click.echo(f"python {' '.join(words)}", err=True)
        done = subprocess.run([sys.executable, *words], cwd=ROOT, stdout=sys.stderr, check=False)
        if done.returncode:
            sys.exit("That step failed. Once its cause is mended, the same command goes on.")


def examples_in(folder: Path, episodes: int) -> Path:
    return folder / f"examples-{episodes}.safetensors"


def rates(tasks: Sequence[TaskSummary], rule: str) -> list[Rate]:
    """Reach, lift and success over all tasks. A success has met its task's last stage."""
    stages = [getattr(task, rule) for task in tasks]
    last = Rate.sum([[*each.values()][-1] for each in stages])
    return [*(Rate.sum([each[stage] for each in stages]) for stage in PICK_STAGES), last]


def chances(tasks: Sequence[TaskSummary]) -> list[float]:
    each = [[*(task.stage_chance[stage] for stage in PICK_STAGES), task.chance] for task in tasks]
    return [fmean(column, [task.episodes for task in tasks]) for column in zip(*each, strict=True)]


def table(scores: dict[str, Sequence[TaskSummary]]) -> str:
    rows = [["Demonstrations", "Rule", "Reach", "Lift", "Success"], ["---"] * 5]
    for label, tasks in scores.items():
        for rule in ("strict", "paper"):
            rows.append([label, f"`{rule}`", *(f"{r}, {r.percent}" for r in rates(tasks, rule))])
    same_scenes = next(iter(scores.values()))
    rows.append(["Chance", "`strict`", *map(percent, chances(same_scenes))])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--out", default="runs/transfer", type=PATH)
@click.option(
    "--reference",
    default="runs/reference_policy",
    type=PATH,
    help="The folder of `make reference-policy`. What it lacks is made.",
)
@click.option("--few", default=50, type=COUNT, help="Demonstrations of each world alone.")
@click.option("--many", default=500, type=COUNT, help="Simulated demonstrations in the mixture.")
@click.option("--repeats", default=1, type=COUNT, help="Of the stand-in's, in the mixture.")
@click.option("--trials", default=25, type=COUNT)
@click.option("--seed", default=EVALUATION_SEED, help="Of the first trial.")
@click.option("--config", default=ROOT / "config/stand_in.yaml", type=PATH, help="The stand-in.")
@click.option("--objects", default=ROOT / "config/inventory.csv", type=PATH, help="Its objects.")
@click.option("--workers", default=os.cpu_count(), type=COUNT)
def main(
    out: Path,
    reference: Path,
    few: int,
    many: int,
    repeats: int,
    trials: int,
    seed: int,
    config: Path,
    objects: Path,
    workers: int,
) -> None:
    if few > many:
        raise click.UsageError("--few are some of the --many, and cannot be more")
    study = Study(out, ("--config", config, "--objects", objects), workers)
    # It runs even when finished, so that a folder that began with another stand-in is refused.
    recorded = study.generate(out / "stand_in/demonstrations", few, *study.stand_in)
    stand_in = study.prepare(recorded, few, out / "stand_in")
    recorded = reference / "demonstrations"
    if not (recorded.exists() and examples_in(reference, many).exists()):
        study.generate(recorded, many)
    simulated, more = study.prepare(recorded, few, out), study.prepare(recorded, many, reference)

    small, large = few * len(TASKS), many * len(TASKS)
    again, suffix = (f", {repeats} times each", f"x{repeats}") if repeats > 1 else ("", "")
    sets = {
        f"{small:,} stand-in": (f"stand_in_{small}", [stand_in]),
        f"{small:,} simulated": (f"simulated_{small}", [simulated]),
        f"{large:,} simulated and {small:,} stand-in{again}": (
            f"mixed_{large}_{small}{suffix}",
            [more, *[stand_in] * repeats],  # The last gives the manifest.
        ),
    }
    weights = {label: study.train(*each) for label, each in sets.items()}
    print(table({label: study.score(each, trials, seed) for label, each in weights.items()}))


if __name__ == "__main__":
    main()
