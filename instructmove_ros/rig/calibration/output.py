"""What a calibration prints and writes."""

import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np
import yaml

from instructmove_ros.config.poses import Poses, base_key
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig.calibration.solution import Calibration
from instructmove_ros.robot.scenery import Scenery, SceneryFolder, digest_of
from instructmove_ros.utils.files import open_atomic

_HEADING = "# From `instructmove calibrate`"


def summary(result: Calibration) -> str:
    def amount(pair: tuple[float, float] | None) -> str:
        return f"{pair[0] * 1000:6.1f} mm {np.degrees(pair[1]):5.2f} deg" if pair else ""

    dropped = f"; {result.dropped} more disagreed and were left out" if result.dropped else ""
    tilt = "the world is levelled to it" if result.levelled else "too little to tell, so ignored"
    lines = [
        f"Residual: {result.poses.residual:.2f} pixels RMS over {result.views} views{dropped}",
        f"Table height: {result.height * 1000:+.1f} mm from where it was believed to be",
        f"Table tilt: {np.degrees(result.tilt):.2f} degrees ({tilt})",
        f"{'':12}{'Moved by':>19}  {'Standard error':>19}",
    ]
    for name, move in result.moves.items():
        lines.append(f"{name:12}{amount(move)}  {amount(result.std_errors.get(name))}".rstrip())
    return "\n".join(lines + list(_assumptions(result)))


def _assumptions(result: Calibration) -> Iterator[str]:
    if not result.arms_with_cameras:
        yield "No arm carries a camera, so these poses are only as right as the board's place was."
        return
    for arm in result.other_arms:
        yield (
            f"The {arm} arm carries no camera, so its base is not measured. If it is not where the "
            f"benchmark has it, set {base_key(arm)} with a ruler."
        )


def save_scenery(poses_file: Path, scenery: Scenery) -> SceneryFolder:
    """Writes a folder beside the poses. Its name has its digest, so it replaces no other."""
    files = scenery.files()
    digest = digest_of(files)
    folder = poses_file.resolve().with_name(f"{poses_file.stem}-scenery-{digest[:8]}")
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        with open_atomic(folder / name) as file:
            file.write(content)
    return SceneryFolder(folder=folder, digest=digest)


def poses_yaml(poses: Poses, backend: str, beside: Path | None = None) -> bytes:
    """The poses' file. A scenery in the folder `beside` gets a relative path, to move with it."""
    heading = f"{_HEADING} on the {backend} rig. Name it as `poses: FILE`.\n"
    data = poses.model_dump(mode="json")
    if beside and poses.scenery and poses.scenery.folder.parent == beside.resolve():
        data["scenery"]["folder"] = poses.scenery.folder.name
    return (heading + yaml.safe_dump(data, sort_keys=False, default_flow_style=None)).encode()


def check_writable(path: Path) -> None:
    """Raises unless `path` can be written, and is new, empty or an earlier calibration."""
    if path.exists() and not path.is_file():
        raise InstructMoveError(f"{path} is not a file; give a file's name")
    if path.exists() and not _is_a_calibration(path):
        raise InstructMoveError(f"{path} is not from calibrate; move it, or choose another --out")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InstructMoveError(f"cannot write in {path.parent}; choose a folder that you can")


def _is_a_calibration(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_HEADING)) in (b"", _HEADING.encode())


def save(path: Path, content: bytes) -> str:
    """Write the file whole, keeping any earlier one beside it. Returns what to tell the user."""
    check_writable(path)
    note = f"Wrote {path}"
    if path.exists() and (earlier := path.read_bytes()) != content:
        names = (path.with_name(f"{path.stem}.{number}{path.suffix}") for number in count(1))
        kept = next(name for name in names if not os.path.lexists(name))
        kept.write_bytes(earlier)
        note += f"; the earlier file is now {kept}"
    with open_atomic(path) as file:
        file.write(content)
    return note
