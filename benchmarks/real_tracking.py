"""How well the tracker holds on real pictures of still scenes, from FOLDER.

Each scene is shown as the overhead camera's, with the arms far away. The camera's pose comes from
the table's plane, and each object's reference box from the depth inside its outline. The tracker
is told a place 2 cm and up to 15 degrees off, and a size up to 2 mm off. It gets one look before
the trial starts. An object has moved, is lost or is off if that is so at any instant of the trial.
The reference is good to about 5 mm for plain shapes, and less for bowls and thin objects. Whether
an object moved does not depend on it.

A scene is a JSON file, beside a 16-bit PNG of depth in millimetres and the colour image that it is
aligned with. That is a PNG or JPEG with `color` or `rgb` in place of `depth` in its name.

\b
  {"depth": "desk-depth.png",
   "sensor": "D455",
   "intrinsics": {"fx": 385.2, "fy": 385.0, "cx": 321.4, "cy": 243.9},
   "table": [[0, 60], [640, 60], [640, 480], [0, 480]],
   "objects": [{"name": "mug", "color": "red", "shape": "round",
                "outline": [[301, 190], [352, 190], [349, 262], [305, 262]]}]}

\b
depth    For a sequence, a pattern such as "desk-*-depth.png". Its frames play in turn. A single
         frame is shifted by up to 3 pixels instead, so it has no flicker.
table    The corners, in pixels, of a part of the table on which every object is labelled.
outline  The corners of what is seen of the object.
shape    `box` if its whole top is seen; `square` or `round` if it stands upright and is that shape
         from above; `bowl` for a round container, and `tray` for a rectangular one.

Check new labels with `--placements 0 --overlays DIR`, which does not run the tracker.
"""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import click
import cv2
import numpy as np
from real_frames import FOLDER
from real_overlays import overlay
from real_scenes import Box, RealScene

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Pose
from instructmove_ros.objects.asset import Cavity
from instructmove_ros.rig.tracking.tracker import Tracker
from instructmove_ros.robot.catalog import load_robot, with_bases
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.spec import SceneObject

_RATE = 15
_TOLERANCE = 0.02
_PLACE_ERROR, _YAW_ERROR, _SIZE_ERROR = 0.02, np.radians(15), 0.002
_WALL, _FLOOR = 0.004, 0.006  # A container's thicknesses, which a label does not give.


@dataclass(frozen=True)
class ObjectResult:
    """One object in one trial. Distances are the largest, in metres, or NaN if it was not found."""

    name: str
    lost: bool
    error: float
    movement: float


@dataclass(frozen=True)
class TrialResult:
    """One trial. `warnings` leaves out those of a missing object, which counts as lost."""

    objects: list[ObjectResult]
    warnings: set[str]
    seconds: list[float]
    last: Snapshot


def as_told(box: Box, rng: np.random.Generator) -> SceneObject:
    """The object as an operator would have measured it and put it down."""
    size = np.maximum(box.size + rng.uniform(-_SIZE_ERROR, _SIZE_ERROR, 3), _SIZE_ERROR)
    way, label, top = rng.uniform(0, 2 * np.pi), box.label, size[2] / 2
    place = box.pose.position[:2] + _PLACE_ERROR * np.array([np.cos(way), np.sin(way)])
    is_bowl, rim = label.shape == "bowl", size[:2] - 2 * _WALL
    cavity = Cavity(
        is_bowl, tuple(0.45 * size[:2] if is_bowl else rim), tuple(rim), _FLOOR - top, top
    )
    return SceneObject(
        id=label.name,
        asset=label.name,
        category=label.name,
        color=label.color,
        shape="cylinder" if label.shape in ("round", "bowl") else "cuboid",
        material="plastic",
        size=tuple(size),
        position=(*place, top),
        yaw=box.yaw + rng.uniform(-_YAW_ERROR, _YAW_ERROR),
        cavity=cavity if label.shape in ("bowl", "tray") else None,
    )


@cache
def _parked_robot() -> Robot:
    robot = load_robot("dual_piperx")
    return with_bases(robot, {arm: Pose.upright((-3, y, 0), 0) for y, arm in enumerate(robot.arms)})


def run_trial(scene: RealScene, seed: int, updates: int) -> TrialResult:
    robot, rng = _parked_robot(), np.random.default_rng(seed)
    camera = replace(robot.cameras["overhead"], mount=Pose.from_matrix(scene.camera))
    objects = [as_told(box, rng) for box in scene.boxes.values()]
    tracker = Tracker(replace(robot, cameras={camera.name: camera}), objects)
    tracked, seconds = [], []
    for index in range(1 + updates):
        stamp, images = (
            NANOSECONDS + index * NANOSECONDS // _RATE,
            {camera.name: scene.image(index)},
        )
        began = time.process_time()
        tracked.append(tracker.update(Snapshot(stamp, robot.home, 0 * robot.home, {}, images)))
        seconds.append(time.process_time() - began)
        if index == 0:
            tracker.start()
    missing = {f"the {item.color} {item.category} is missing" for item in objects}
    warnings = {warning for snapshot in tracked for warning in snapshot.warnings} - missing
    results = [object_result(box, tracked) for box in scene.boxes.values()]
    return TrialResult(results, warnings, seconds[1:], tracked[-1])


def object_result(box: Box, tracked: Sequence[Snapshot]) -> ObjectResult:
    """The first of `tracked` is the look before the start."""
    name = box.label.name
    lost = any(name not in snapshot.objects for snapshot in tracked[1:])
    path = np.array([seen.objects[name].position for seen in tracked if name in seen.objects])
    if not len(path):
        return ObjectResult(name, lost, np.nan, np.nan)
    error = np.linalg.norm(path - box.pose.position, axis=1).max()
    movement = np.linalg.norm(path - path[:, None], axis=2).max()
    return ObjectResult(name, lost, float(error), float(movement))


def figures(trials: Sequence[TrialResult]) -> dict[str, tuple[int, int]]:
    """Each count, and what it is out of."""
    objects = [result for trial in trials for result in trial.objects]
    found = [result for result in objects if not np.isnan(result.error)]
    return {
        "Moved 2 cm": (sum(result.movement > _TOLERANCE for result in found), len(found)),
        "Lost": (sum(result.lost for result in objects), len(objects)),
        "Off by 2 cm": (sum(result.error > _TOLERANCE for result in found), len(found)),
        "Trials with a false warning": (sum(bool(trial.warnings) for trial in trials), len(trials)),
    }


def print_scene(scene: RealScene, trials: Sequence[TrialResult]) -> None:
    height, tilt = scene.camera[2, 3], np.degrees(np.arccos(-scene.camera[2, 2]))
    print(
        f"{scene.name}: {scene.sensor}, {len(scene.frames)} frame(s), "
        f"{height:.2f} m up, {tilt:.0f} degrees from vertical"
    )
    for index, (name, box) in enumerate(scene.boxes.items()):
        results = [trial.objects[index] for trial in trials]
        size = "x".join(f"{1000 * side:.0f}" for side in box.size)
        errors = " ".join(f"{1000 * r.error:3.0f}{'L' if r.lost else ' '}" for r in results)
        movements = " ".join(f"{1000 * r.movement:3.0f}" for r in results)
        print(f"  {name:14}{size:12}" + (f" off {errors} moved {movements}" if trials else ""))
    for warning, count in Counter(w for trial in trials for w in sorted(trial.warnings)).items():
        print(f"  in {count} of {len(trials)} trials: {warning}")


def print_summary(by_sensor: dict[str, list[TrialResult]]) -> None:
    trials = [trial for some in by_sensor.values() for trial in some]
    print("\n| Sensor | " + " | ".join(figures(trials)) + " |\n" + "|---" * 5 + "|")
    for title, some in (*sorted(by_sensor.items()), ("All", trials)):
        cells = [f"{n} of {total} ({n / max(total, 1):.1%})" for n, total in figures(some).values()]
        print(f"| {title} | {' | '.join(cells)} |")
    clean = sum(not t.warnings and not any(result.lost for result in t.objects) for t in trials)
    print(f"\nTrials with no warning and no object lost: {clean} of {len(trials)}")
    errors = [r.error for trial in trials for r in trial.objects if not np.isnan(r.error)]
    if errors:
        median, high = 1000 * np.quantile(errors, (0.5, 0.95))
        print(f"Position error: median {median:.1f} mm, 95th percentile {high:.1f} mm")
    seconds = np.concatenate([trial.seconds for trial in trials])
    print(
        f"CPU for an update, with one camera: mean {1000 * seconds.mean():.0f} ms "
        f"({1 / seconds.mean():.0f} Hz), 99th percentile {1000 * np.quantile(seconds, 0.99):.0f} ms"
    )


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.option("--only", default="*", help="A pattern for the scenes' names.")
@click.option("--placements", type=click.IntRange(0), default=5, help="Trials of each scene.")
@click.option("--updates", type=click.IntRange(1), default=15, help="In a trial, at 15 Hz.")
@click.option("--surroundings", is_flag=True, help="Keep the depth beyond the table's outline.")
@click.option(
    "--overlays",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder for a picture of each scene, at the end of its first trial.",
)
def main(
    *,
    folder: Path,
    only: str,
    placements: int,
    updates: int,
    surroundings: bool,
    overlays: Path | None,
) -> None:
    cv2.setNumThreads(1)
    paths = [path for path in sorted(folder.glob("*.json")) if path.match(f"{only}.json")]
    if not paths:
        raise click.ClickException(f"{folder} has no label file {only}.json; see --help")
    by_sensor: dict[str, list[TrialResult]] = {}
    print("Sizes and distances are in millimetres. L marks an object that was lost.")
    for path in paths:
        try:
            scene = RealScene(path, surroundings=surroundings)
        except InstructMoveError as error:
            raise click.ClickException(str(error)) from None
        trials = [run_trial(scene, seed, updates) for seed in range(placements)]
        by_sensor.setdefault(scene.sensor, []).extend(trials)
        print_scene(scene, trials)
        if overlays:
            overlays.mkdir(parents=True, exist_ok=True)
            picture = overlay(scene, trials[0].last if trials else None)
            cv2.imwrite(str(overlays / f"{scene.name}.png"), picture)
    if placements:
        print_summary(by_sensor)


if __name__ == "__main__":
    main()
