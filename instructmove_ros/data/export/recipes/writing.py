"""Which files each format gets."""

import json
import os
import shlex
from collections.abc import Collection
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from instructmove_ros.data.export.recipes.entries import (
    CAMERAS,
    LANGUAGE_KEY,
    SAVE_EVERY,
    STEPS,
    groot_modality,
    groups,
    motus_entries,
)
from instructmove_ros.data.images import MOSAIC_SIZE
from instructmove_ros.data.manifest import MANIFEST_PATH, METADATA_KEY, MOSAIC_KEY, Manifest
from instructmove_ros.data.ranges import LEAST_DEVIATION, NARROWEST, RANGES
from instructmove_ros.robot.embodiment import load_robot
from instructmove_ros.tasks.families import TASKS
from instructmove_ros.tasks.robofollow.cells import is_robofollow
from instructmove_ros.tasks.seeds import EVALUATION_SEED

_FIRST_CELL = "robofollow/1/L0"


def write_recipes(
    folder: Path,
    manifest: Manifest,
    *,
    name: str,
    format: str,
    mosaic: bool,
    tasks: Collection[str],
) -> None:
    """`name` is what the folder will be called. Only the README holds it, in one quoted word.

    The scripts find the data from their own place, so an export may be moved or renamed.
    """
    robot = load_robot(manifest.robot)
    templates = {"README.md": f"{format}.md"}
    documents: dict[str, object] = {}
    scripts = [] if format == "aloha-hdf5" else ["widen_statistics.py"]
    if format == "lerobot-v2.1":
        scripts += ["openpi_recipe.py", "groot_config.py"]
        documents["meta/modality.json"] = groot_modality(robot)
        if mosaic:
            scripts += ["motus_setup.py", "motus_server.py"]
            documents["recipes/motus.json"] = motus_entries(manifest)
    templates |= {f"recipes/{script}": script for script in scripts}

    environment = _environment(manifest)
    seed = max([EVALUATION_SEED, *(span.high + 1 for span in manifest.seeds)])
    environment.globals.update(trials=_trials(tasks, seed), first_task=_tasks(tasks)[0], seed=seed)
    texts = {path: json.dumps(data, indent=2) + "\n" for path, data in documents.items()}
    for path, template in templates.items():
        texts[path] = environment.get_template(f"{template}.jinja").render(name=name, mosaic=mosaic)
    for path, text in texts.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")


def _tasks(exported: Collection[str]) -> list[str]:
    """Those that evaluate what the data teaches."""
    ours = [task for task in TASKS if task in exported]
    return ours or [_FIRST_CELL if any(map(is_robofollow, exported)) else "place_a2b"]


def _trials(exported: Collection[str], seed: int) -> str:
    """Options that evaluate those, from that seed on."""
    if (tasks := _tasks(exported)) == [_FIRST_CELL]:
        return f"--task robofollow --seed {seed} --rounds 10"
    return f"--task {','.join(tasks)} --seed {seed} --episodes 100"


def _environment(manifest: Manifest) -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(python=repr, shell=_shell_word)
    environment.globals.update(
        manifest=manifest,
        groups=groups(load_robot(manifest.robot)),
        cameras=CAMERAS,
        steps=STEPS,
        save_every=SAVE_EVERY,
        language_key=LANGUAGE_KEY,
        manifest_path=MANIFEST_PATH,
        metadata_key=METADATA_KEY,
        mosaic_key=MOSAIC_KEY,
        mosaic_size=MOSAIC_SIZE,
        narrowest=NARROWEST,
        least_deviation=LEAST_DEVIATION,
        ranges=RANGES,
    )
    return environment


def _shell_word(text: str) -> str:
    """On one line, since a line break in a name could end the README's code block."""
    if text.isprintable():
        return shlex.quote(text)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(text)) + "'"
