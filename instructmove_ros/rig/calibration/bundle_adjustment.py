"""One bundle adjustment of every camera, the board, and the bases other than the first.

The first arm's base stays where it is believed to be, and the joint angles are taken as measured.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from instructmove_ros.geometry import Array, invert, to_local, to_parent, transform
from instructmove_ros.rig.calibration import board
from instructmove_ros.rig.calibration.detection import BoardView
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.embodiment import Robot

BOARD = "board"

_SOFT_BEYOND = 1.0  # Pixels. A larger error pulls little harder than one of this size.
_INLIER_FACTOR = 5  # Times the median error, within which an error counts in full.


@dataclass(frozen=True, eq=False)
class BundleFit:
    """The result of a bundle adjustment. `square` is the side of the board's squares, in metres."""

    frames: dict[str, Array]
    """The board, and the keys of `Poses` in the frames that those are stated in."""
    square: float
    errors: list[Array]
    """For each view, how far each corner is from where the fit puts it, in pixels."""
    std_errors: dict[str, Array]
    """For each frame that was fitted, standard errors along its axes and then about them."""
    square_error: float


def rig_frames(robot: Robot) -> dict[str, Array]:
    """The frames of the bases and the camera mounts, named by their keys in `Poses`."""
    bases = {f"{name}_base": arm.chain.base for name, arm in robot.arms.items()}
    return bases | {name: camera.mount.matrix for name, camera in robot.cameras.items()}


def bundle_adjust(
    robot: Robot, views: Sequence[BoardView], square: float, *, fit_square: bool = False
) -> BundleFit:
    """Minimises the corners' reprojection errors. `fit_square` also frees the board's scale."""
    problem = _Problem(robot, views, square)
    minimise = partial(
        least_squares, problem.residuals, loss="soft_l1", x_scale="jac", ftol=1e-6, max_nfev=60
    )
    unknowns = 6 * len(problem.free) + (1 if fit_square else 0)
    rough = minimise(np.zeros(unknowns), f_scale=_SOFT_BEYOND)
    # An arm with play in its joints makes errors of several pixels that are not outliers.
    soft_beyond = max(_SOFT_BEYOND, _INLIER_FACTOR * float(np.median(np.abs(rough.fun))))
    solved = minimise(rough.x, f_scale=soft_beyond)
    starts = np.cumsum([2 * len(view.ids) for view in views])[:-1]
    residuals = np.split(solved.fun, starts)
    moving = [robot.cameras[view.camera].arm is not None for view in views]
    # SciPy has weighted the Jacobian for the robust loss; these residuals give it its gradient.
    weighted = solved.fun * (1 + (solved.fun / soft_beyond) ** 2) ** 0.25
    std_error = _jackknife(np.split(solved.jac, starts), np.split(weighted, starts), moving)
    frames, fitted_square = problem.unpack(solved.x)
    return BundleFit(
        frames=frames,
        square=fitted_square,
        errors=[np.linalg.norm(rows.reshape(-1, 2), axis=1) for rows in residuals],
        std_errors={name: std_error[6 * n : 6 * n + 6] for n, name in enumerate(problem.free)},
        square_error=square * std_error[-1] if fit_square else 0.0,
    )


class _Problem:
    """The least-squares problem, in a small motion of each free frame and the board's scale."""

    def __init__(self, robot: Robot, views: Sequence[BoardView], square: float) -> None:
        self._robot, self._views, self._square = robot, views, square
        self._corners = board.corners(1.0)
        self._flanges = [self._flange_in_base(view) for view in views]
        self._by_intrinsics: dict[Intrinsics, list[int]] = {}
        for index, view in enumerate(views):
            self._by_intrinsics.setdefault(view.intrinsics, []).append(index)
        self._start = rig_frames(robot)
        self._guess_board_and_fixed_cameras()
        self.free = list(self._start)[1:]

    def unpack(self, unknowns: Array) -> tuple[dict[str, Array], float]:
        steps, growth = np.split(unknowns, [6 * len(self.free)])
        steps = steps.reshape(-1, 6)
        motions = transform(steps[:, :3], Rotation.from_rotvec(steps[:, 3:]).as_matrix())
        moved = {name: self._start[name] @ m for name, m in zip(self.free, motions, strict=True)}
        return self._start | moved, self._square * (1 + growth.sum())

    def residuals(self, unknowns: Array) -> Array:
        frames, square = self.unpack(unknowns)
        points = to_parent(frames[BOARD], self._corners * square)
        cameras = np.array([self._camera(frames, n) for n in range(len(self._views))])
        seen = to_local(cameras, points)
        pixels = np.empty((*seen.shape[:2], 2))
        for alike in self._by_intrinsics.values():
            projected = self._views[alike[0]].project(seen[alike].reshape(-1, 3))
            pixels[alike] = projected.reshape(len(alike), -1, 2)
        errors = [row[v.ids] - v.pixels for row, v in zip(pixels, self._views, strict=True)]
        return np.vstack(errors).ravel()

    def _camera(self, frames: dict[str, Array], index: int) -> Array:
        camera = self._robot.cameras[self._views[index].camera]
        if camera.arm is None:
            return frames[camera.name]
        return frames[f"{camera.arm}_base"] @ self._flanges[index] @ frames[camera.name]

    def _flange_in_base(self, view: BoardView) -> Array:
        name = self._robot.cameras[view.camera].arm
        if name is None:
            return np.eye(4)
        arm = self._robot.arms[name]
        return invert(arm.chain.base) @ arm.chain.flange(view.state[arm.span][:-1])

    def _guess_board_and_fixed_cameras(self) -> None:
        """Starts them from the images, so that neither need be near its configured pose."""
        arms = [self._robot.cameras[view.camera].arm for view in self._views]
        first = next(iter(self._robot.arms))
        own = [(n, view) for n, view in enumerate(self._views) if arms[n] == first]
        guesses = np.array(
            [self._camera(self._start, n) @ view.board_frame(self._square) for n, view in own]
        )
        self._start[BOARD] = transform(
            np.median(guesses[:, :3, 3], axis=0),
            Rotation.from_matrix(guesses[:, :3, :3]).mean().as_matrix(),
        )
        for view, arm in zip(self._views, arms, strict=True):
            if arm is None:
                in_camera = view.board_frame(self._square)
                self._start[view.camera] = self._start[BOARD] @ invert(in_camera)


def _jackknife(jacobians: list[Array], residuals: list[Array], moving: list[bool]) -> Array:
    """Standard errors, from how far the fit shifts as each view from an arm is left out.

    An arm's error moves all the corners of a view together, so they are not independent samples.
    The usual estimate is added for the noise in the images, which the fixed cameras show.
    """
    normal = sum(rows.T @ rows for rows in jacobians) + 1e-6 * np.eye(jacobians[0].shape[1])
    fixed = [errors for errors, on_arm in zip(residuals, moving, strict=True) if not on_arm]
    variance = np.mean(np.concatenate(fixed) ** 2) * np.diag(np.linalg.inv(normal))
    for rows, errors, on_arm in zip(jacobians, residuals, moving, strict=True):
        if on_arm:
            variance += np.linalg.solve(normal - rows.T @ rows, rows.T @ errors) ** 2
    return np.sqrt(variance)
