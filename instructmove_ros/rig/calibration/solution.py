"""From views of the board to the rig's poses, or to the reason why they cannot be trusted."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from instructmove_ros.config.poses import PoseConfig, Poses, base_key
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array, Pose, rotation_about_z, transform
from instructmove_ros.rig.calibration import board
from instructmove_ros.rig.calibration.bundle_adjustment import (
    BOARD,
    BundleFit,
    bundle_adjust,
    rig_frames,
)
from instructmove_ros.rig.calibration.detection import BoardView
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.embodiment import Robot

_MIN_VIEWS = 8  # For each wrist camera.
_MIN_TILT = np.radians(0.3)
"""A sheet that lifts by 1 mm along one edge leans this much, so less says nothing of the table."""

_MAX_TILT = np.radians(5)
_MAX_RESIDUAL = np.radians(0.5)  # Seen from the camera; about 6 pixels at 1280x720.
_MAX_STD_ERROR = 0.01, np.radians(1.5)
_WITH_A_FITTED_LENS = 5
"""Times that error. A longer lens that stands farther off shows the table almost the same."""
_MAX_SCALE_ERROR = 0.01  # Printers that fit to the page shrink it by 3% or more.
_MAX_SLIP = 0.0015  # Radians seen from a fixed camera; about 1 mm of the table.
_OUTLIER = 5  # Times the median view's error.
_SIGNIFICANT = 3  # Standard errors.


@dataclass(frozen=True, eq=False)
class Calibration:
    """The calibrated poses, with their RMS residual, and the figures to show the user."""

    poses: Poses
    views: int
    dropped: int
    """Views that disagreed with the rest."""
    height: float
    """Of the table under the board, in the world as it was believed to be."""
    tilt: float
    """Of the board in that world, in radians."""
    levelled: bool
    """Whether the new world follows that tilt."""
    moves: dict[str, tuple[float, float]]
    """How far each pose is from the believed one: metres, and radians."""
    std_errors: dict[str, tuple[float, float]]
    """The standard error of each pose that was fitted: metres, and radians."""
    lenses: dict[str, Intrinsics]
    """At the size of the views."""
    board: Array
    """Its frame in the new world."""
    arms_with_cameras: list[str]
    other_arms: list[str]
    """Their bases are left where they were believed to be."""


def solve(
    robot: Robot,
    views: Sequence[BoardView],
    square: float = board.SQUARE,
    guessed: Collection[str] = (),
) -> Calibration:
    """Calibrates from the configured `robot`, or raises why not.

    `square` is in metres. `guessed` names the cameras that do not know their own lenses.
    """
    kept = _trusted(robot, views, square, guessed)
    fit = bundle_adjust(robot, kept, square, guessed)
    reference = base_key((robot.arms_with_cameras or list(robot.arms))[0])
    believed = rig_frames(robot)
    tilt = float(np.arccos(np.clip(fit.frames[BOARD][2, 2], -1, 1)))
    if tilt > _MAX_TILT:
        raise InstructMoveError(
            f"the board leans by {np.degrees(tilt):.1f} degrees; lay it flat on the table, or "
            f"correct poses.{reference} in the configuration"
        )
    doubt = np.linalg.norm(fit.std_errors.get(BOARD, np.zeros(6))[3:5])
    levelled = tilt > max(_MIN_TILT, _SIGNIFICANT * doubt)
    world = _onto_table(believed[reference], fit.frames[BOARD], levelled=levelled)
    on_wrists = [name for name, camera in robot.cameras.items() if camera.arm]
    found = {n: fit.frames[n] if n in on_wrists else world @ fit.frames[n] for n in believed}
    placements = {name: PoseConfig.of(Pose.from_matrix(frame)) for name, frame in found.items()}
    return Calibration(
        poses=Poses.checked(placements | {"residual": round(_rms(fit.errors), 3)}, "calibration"),
        views=len(kept),
        dropped=len(views) - len(kept),
        height=fit.frames[BOARD][2, 3] - board.THICKNESS,
        tilt=tilt,
        levelled=bool(levelled),
        moves={name: difference(believed[name], frame) for name, frame in found.items()},
        std_errors={name: _lengths(s) for name, s in fit.std_errors.items() if name != BOARD},
        lenses=fit.lenses,
        board=world @ fit.frames[BOARD],
        arms_with_cameras=robot.arms_with_cameras,
        other_arms=[arm for arm in robot.arms if arm not in robot.arms_with_cameras],
    )


def _trusted(
    robot: Robot, views: Sequence[BoardView], square: float, guessed: Collection[str]
) -> list[BoardView]:
    """The views that agree with each other. Raises if they are not good enough."""
    _check_views(robot, views)
    # With the scale free, a misprinted board is told apart from a poor fit.
    scaled = bundle_adjust(robot, views, square, guessed, fit_square=True)
    kept = _without_outliers(robot, views, scaled)
    if len(kept) < len(views):
        _check_views(robot, kept)
        scaled = bundle_adjust(robot, kept, square, guessed, fit_square=True)
    _check_residual(kept, scaled)
    _check_std_errors(scaled, guessed)
    _check_scale(scaled, square)
    return kept


def difference(a: Array, b: Array) -> tuple[float, float]:
    """The distance and the angle between two frames."""
    turn = Rotation.from_matrix(a[:3, :3].T @ b[:3, :3])
    return float(np.linalg.norm(a[:3, 3] - b[:3, 3])), float(turn.magnitude())


def _onto_table(base: Array, sheet: Array, *, levelled: bool) -> Array:
    """The change of world that puts the table at z = 0, and keeps the base's x, y and yaw."""
    turn = np.eye(4)
    if levelled:
        # The shortest turn from the sheet's normal to +z. SciPy 1.11 cannot align one vector.
        x, y, z = sheet[:3, 2]
        turn = transform(rotation=Rotation.from_quat((y, -x, 0, 1 + z)).as_matrix())
        before, after = (np.arctan2(frame[1, 0], frame[0, 0]) for frame in (base, turn @ base))
        turn = rotation_about_z(before - after) @ turn
    x, y, _ = (base - turn @ base)[:3, 3]
    return transform((x, y, board.THICKNESS - (turn @ sheet)[2, 3])) @ turn


def _without_outliers(robot: Robot, views: Sequence[BoardView], fit: BundleFit) -> list[BoardView]:
    errors = [_rms([corners]) for corners in fit.errors]
    limit = _OUTLIER * float(np.median(errors))
    return [
        view
        for view, error in zip(views, errors, strict=True)
        if error <= max(limit, _MAX_RESIDUAL * view.intrinsics.fx / 2)
        or robot.cameras[view.camera].arm is None
    ]


def _check_views(robot: Robot, views: Sequence[BoardView]) -> None:
    for name, camera in robot.cameras.items():
        own = [view for view in views if view.camera == name]
        if len(own) < (needed := _MIN_VIEWS if camera.arm else 1):
            raise InstructMoveError(
                f"{name} has {len(own)} good views of the board and needs {needed}; check where "
                f"the board lies, the light, and that poses.{name} is roughly right"
            )
        if camera.arm is None and _shift(own[0], own[-1]) > _MAX_SLIP:
            raise InstructMoveError(
                f"the board or the {name} camera moved meanwhile; fix both in place, and try again"
            )


def _shift(first: BoardView, last: BoardView) -> float:
    _, here, there = np.intersect1d(first.ids, last.ids, return_indices=True)
    distances = np.linalg.norm(first.pixels[here] - last.pixels[there], axis=1)
    return float(np.median(distances)) / first.intrinsics.fx if len(distances) else np.inf


def _check_residual(views: Sequence[BoardView], fit: BundleFit) -> None:
    worst = []
    for name, intrinsics in {view.camera: view.intrinsics for view in views}.items():
        own = [e for e, view in zip(fit.errors, views, strict=True) if view.camera == name]
        residual = _rms(own)
        worst.append((residual / intrinsics.fx, residual, name))
    angle, residual, name = max(worst)
    if not angle <= _MAX_RESIDUAL:
        raise InstructMoveError(
            f"the fit is poor: {name} is off by {residual:.1f} pixels RMS, and "
            f"{residual * _MAX_RESIDUAL / angle:.1f} are allowed; tape the board flat, tighten the "
            "mounts, and check that each camera has the right serial number"
        )


def _check_std_errors(fit: BundleFit, guessed: Collection[str]) -> None:
    for name, std_error in fit.std_errors.items():
        distance, angle = _lengths(std_error)
        farthest = _MAX_STD_ERROR[0] * (_WITH_A_FITTED_LENS if name in guessed else 1)
        if not (distance <= farthest and angle <= _MAX_STD_ERROR[1]):
            raise InstructMoveError(
                f"the views fix {name} only to {distance * 1000:.1f} mm and "
                f"{np.degrees(angle):.1f} degrees; tape the board flat where every view shows it, "
                "tighten the mounts, and check the joints' zeros"
            )


def _check_scale(fit: BundleFit, square: float) -> None:
    if abs(fit.square - square) > max(_MAX_SCALE_ERROR * square, _SIGNIFICANT * fit.square_error):
        raise InstructMoveError(
            f"the board's squares seem to be {fit.square * 1000:.1f} mm, not {square * 1000:g}; "
            "measure them, and give their size as --square"
        )


def _rms(errors: Sequence[Array]) -> float:
    return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))


def _lengths(std_error: Array) -> tuple[float, float]:
    return float(np.linalg.norm(std_error[:3])), float(np.linalg.norm(std_error[3:]))
