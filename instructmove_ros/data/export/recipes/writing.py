"""Writes an export's README, and the scripts and settings that each trainer needs."""

import hashlib
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from instructmove_ros.data.camera_keys import MOSAIC_KEY, aloha_slots
from instructmove_ros.data.export.recipes.quoting import shell_word
from instructmove_ros.data.images import MOSAIC_SIZE
from instructmove_ros.data.manifest import MANIFEST_PATH, METADATA_KEY, Manifest, joint_groups
from instructmove_ros.data.ranges import (
    DEVIATIONS,
    NARROWEST,
    RANGES,
    delta_mask,
    narrowest_action,
    widened,
)
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.tasks.families import TASKS
from instructmove_ros.tasks.robofollow.cells import is_robofollow
from instructmove_ros.tasks.spec import is_own_family
from instructmove_ros.user_options import EVALUATION_SEED

STEPS = 5000  # The InstructMove paper's fine-tuning budget.
SAVE_EVERY = 1000  # Steps. The last checkpoint is not always the best.
LANGUAGE_KEY = "annotation.human.task_description"
_MOTUS_NARROWEST = 0.01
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
    """Writes the format's recipes. Only the README holds `name`, the folder's final name.

    The scripts find the data from their own place, so an export may be moved or renamed.
    """
    templates = {"README.md": f"{format}.md"}
    documents: dict[str, object] = {}
    scripts = [] if format == "aloha-hdf5" else ["widen_statistics.py"]
    if format == "lerobot-v2.1":
        scripts += ["openpi_recipe.py", "groot_config.py"]
        documents["meta/modality.json"] = _groot_modality(manifest)
        if mosaic:
            scripts += ["motus_setup.py", "motus_server.py"]
            documents["recipes/motus.json"] = _motus_entries(manifest)
    templates |= {f"recipes/{script}": script for script in scripts}

    environment = template_environment(manifest)
    seed = max([EVALUATION_SEED, *(span.high + 1 for span in manifest.seeds)])
    environment.globals.update(color_inputs=_color_inputs(manifest, mosaic=mosaic))
    environment.globals.update(trials=_trials(tasks, seed), first_task=_tasks(tasks)[0], seed=seed)
    texts = {path: json.dumps(data, indent=2) + "\n" for path, data in documents.items()}
    for path, template in templates.items():
        texts[path] = environment.get_template(f"{template}.jinja").render(name=name, mosaic=mosaic)
    for path, text in texts.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")


def _color_inputs(manifest: Manifest, *, mosaic: bool) -> str:
    """lerobot's `input_features` without depth, which it would else take for more colour."""
    if not manifest.max_depth or not manifest.image_size:
        return ""
    sizes = dict.fromkeys(_cameras(manifest), manifest.image_size)
    state = {"type": "STATE", "shape": [len(load_robot(manifest.robot).home)]}
    images = {
        f"observation.images.{key}": {"type": "VISUAL", "shape": [3, height, width]}
        for key, (width, height) in (sizes | ({MOSAIC_KEY: MOSAIC_SIZE} if mosaic else {})).items()
    }
    return json.dumps({"observation.state": state} | images)


def _tasks(exported: Collection[str]) -> list[str]:
    """The tasks that evaluate what the data teaches."""
    ours = [task for task in TASKS if task in exported]
    ours += sorted(filter(is_own_family, exported))
    return ours or [_FIRST_CELL if any(map(is_robofollow, exported)) else "place_a2b"]


def _trials(exported: Collection[str], seed: int) -> str:
    """The options of `evaluate` for those tasks, from that seed on."""
    if (tasks := _tasks(exported)) == [_FIRST_CELL]:
        return f"--task robofollow --seed {seed} --rounds 10"
    return f"--task {','.join(tasks)} --seed {seed} --episodes 100"


def template_environment(manifest: Manifest) -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(python=repr, shell=shell_word)
    environment.globals.update(
        manifest=manifest,
        states=joint_groups(load_robot(manifest.robot)),
        groups=joint_groups(load_robot(manifest.robot), manifest.action_space),
        # Only absolute joints may have the state taken from them, or be scaled along with it.
        like_state=manifest.action_space == "joints",
        deltas=delta_mask(manifest).tolist(),
        cameras=_cameras(manifest),
        slots=aloha_slots(_cameras(manifest)),
        steps=STEPS,
        save_every=SAVE_EVERY,
        language_key=LANGUAGE_KEY,
        manifest_path=MANIFEST_PATH,
        metadata_key=METADATA_KEY,
        mosaic_key=MOSAIC_KEY,
        mosaic_size=MOSAIC_SIZE,
        narrowest=NARROWEST,
        narrowest_action=np.round(narrowest_action(manifest), 12).tolist(),
        deviations=DEVIATIONS,
        ranges=RANGES,
    )
    return environment


def _cameras(manifest: Manifest) -> tuple[str, ...]:
    return tuple(sorted(manifest.camera_keys.values()))


def _groot_modality(manifest: Manifest) -> dict[str, Any]:
    """The content of GR00T's `meta/modality.json`."""
    robot, cameras = load_robot(manifest.robot), _cameras(manifest)
    state, action = (
        {group.name: {"start": group.start, "end": group.end} for group in groups}
        for groups in (joint_groups(robot), joint_groups(robot, manifest.action_space))
    )
    return {
        "state": state,
        "action": action,
        "video": {camera: {"original_key": f"observation.images.{camera}"} for camera in cameras},
        "annotation": {LANGUAGE_KEY.removeprefix("annotation."): {"original_key": LANGUAGE_KEY}},
    }


def _motus_entries(manifest: Manifest) -> dict[str, Any]:
    """Changes to Motus's training config, and the entry for its file of statistics."""
    statistics = _motus_range(manifest)
    size = len(statistics["min"])
    # Named by its content, so that no other export can replace it under a trained checkpoint.
    key = "instructmove_" + hashlib.sha256(json.dumps(statistics).encode()).hexdigest()[:12]
    common = {
        "action_dim": size,
        "state_dim": size,
        "video_width": MOSAIC_SIZE[0],
        "video_height": MOSAIC_SIZE[1],
        # 48 actions, one for each frame.
        "num_video_frames": 8,
        "video_action_freq_ratio": 6,
        "global_downsample_rate": 1,
    }
    dataset = {
        "type": "lerobot",
        "task_mode": "single",
        "max_episodes": None,
        "params": {"embodiment_type": key},
    }
    return {
        "format": 1,
        "config": {"common": common, "dataset": dataset, "training": {"max_steps": STEPS}},
        "statistics": {key: statistics},
        "manifest": manifest.model_dump_json(),
    }


def _motus_range(manifest: Manifest) -> dict[str, list[float]]:
    """One range that covers both states and actions, since Motus scales them alike."""
    rows: Any = [
        row for span in (manifest.state, manifest.action) if span for row in (span.low, span.high)
    ]
    if not rows:
        arms = load_robot(manifest.robot).arms.values()
        rows = manifest.to_policy(np.hstack([(arm.lower, arm.upper) for arm in arms]))
    low, high = widened(np.min(rows, axis=0), np.max(rows, axis=0), _MOTUS_NARROWEST)
    return {"min": low.tolist(), "max": high.tolist()}
