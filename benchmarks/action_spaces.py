"""Exports the expert in each action space, and counts how often playing that back succeeds."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import click
import h5py
import numpy as np

from instructmove_ros.data.manifest import Manifest
from instructmove_ros.geometry import Array
from instructmove_ros.policies.policy import Observation
from instructmove_ros.robot.action_spaces import ACTION_SPACES
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.tasks.families import TASKS

ROBOTS = ("dual_piperx", "franka")
CHUNK = 50  # Rows, as pi0 gives.


class Episode(NamedTuple):
    """What `Playback` keeps of an exported episode."""

    instruction: str
    first_image: Array
    actions: Array


class Playback:
    """A policy that plays the exported episode which begins with the same words and view."""

    def __init__(self, data: str) -> None:
        self.manifest = Manifest.read(Path(data))
        ((self._camera, key),) = self.manifest.camera_keys.items()
        self.cameras = [self._camera]
        self._episodes = []
        for path in sorted(Path(data).glob("*.hdf5")):
            with h5py.File(path) as file:
                image = file[f"observations/images/{key}"][0].astype(float)
                actions = file["action"][: file.attrs["length"]]
                self._episodes.append(Episode(file.attrs["instruction"], image, actions))
        self._row, self._actions = 0, np.empty(0)

    def reset(self) -> None:
        self._row = 0

    def act(self, observation: Observation) -> Array:
        def distance(episode: Episode) -> tuple[bool, float]:
            unlike = np.square(episode.first_image - observation.images[self._camera]).mean()
            return episode.instruction != observation.instruction, unlike

        if not self._row:
            self._actions = min(self._episodes, key=distance).actions
        rows, self._row = self._row + np.arange(CHUNK), self._row + CHUNK
        return self._actions[np.minimum(rows, len(self._actions) - 1)]  # As lerobot pads a chunk.


def instructmove(*arguments: object) -> None:
    command = [sys.executable, "-m", "instructmove_ros.cli.main", *map(str, arguments)]
    # The policy's module is looked for in the current folder.
    options = {"cwd": Path(__file__).parent, "capture_output": True, "text": True}
    if (done := subprocess.run(command, check=False, timeout=7200, **options)).returncode:
        sys.exit(f"{' '.join(command[3:])} failed:\n{done.stderr[-2000:]}")


def scene_options(folder: Path, robot: str) -> list[object]:
    """The options for a rig with one small camera, since playback needs no more."""
    _, *others = load_robot(robot).cameras
    (config := folder / f"{robot}.yaml").write_text(
        json.dumps({"robot": robot, "cameras": dict.fromkeys(others, "none")})
    )
    return ["--config", config, "--resolution", "32x24", "--quality", "fast"]


def round_trip(
    demos: Path,
    space: str,
    scenes: Sequence[object],
    exporting: Sequence[object] = (),
    run: Callable[..., object] = instructmove,
) -> list[dict]:
    """The results of playing back an export of `demos`, on the `scenes` that it was made with."""
    name = "".join(map(str, [demos.name, "-", space, *exporting]))
    data, out = demos.with_name(f"{name}-data"), demos.with_name(name)
    if not data.exists():
        options = "--format", "aloha-hdf5", "--action-space", space, *exporting
        run("export", demos, *options, "--out", data)
    policy = "--policy", "action_spaces:Playback", "--policy-arg", f"data={data}"
    run("evaluate", *scenes, *policy, "--training-scenes", "--no-baseline", "--out", out)
    return [json.loads(line) for line in (out / "results.jsonl").read_text().splitlines()]


@click.command(help=__doc__)
@click.option("--episodes", default=25, help="Of each task.")
@click.option("--seed", default=1000)
@click.option("--robot", "robots", multiple=True, default=ROBOTS)
@click.option("--space", "spaces", multiple=True, default=ACTION_SPACES)
@click.option("--rate", default=30)
@click.option("--gripper", default="metres")
@click.option("--workers", default=os.cpu_count())
@click.option("--out", type=Path, help="Keeps the runs, and resumes them.")
def main(robots: tuple[str, ...], spaces: tuple[str, ...], out: Path | None, **given: int) -> None:
    def options(*names: str) -> list[object]:
        return [word for name in names for word in (f"--{name}", given[name])]

    print(f"| Robot | {' | '.join(f'`{space}`' for space in spaces)} |")
    print("|---" * (1 + len(spaces)) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(out or scratch).resolve()).mkdir(parents=True, exist_ok=True)
        for robot in robots:
            scenes = [*scene_options(folder, robot), "--task", ",".join(TASKS)]
            scenes += options("episodes", "seed", "workers")
            instructmove("generate", *scenes, "--out", folder / robot)
            cells = []
            for space in spaces:
                results = round_trip(folder / robot, space, scenes, options("rate", "gripper"))
                cells.append(f"{sum(result['success'] for result in results)} of {len(results)}")
            print(f"| `{robot}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
