"""One bundle adjustment of every camera, the board, and the bases that cameras can tell of.

The base of the first arm with a camera stays where it is believed to be. If no arm has a camera,
the board stays where the user is told to lay it. The joint angles are taken as measured.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from instructmove_ros.config.poses import base_key
from instructmove_ros.geometry import Array, invert, to_local, to_parent, transform
from instructmove_ros.rig.calibration import board
from instructmove_ros.rig.calibration.detection import BoardView
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.embodiment import Robot

BOARD = "board"

_SOFT_BEYOND = 1.0  # Pixels. A larger error pulls little harder than one of this size.
_INLIER_FACTOR = 5  # Times the median error, within which an error counts in full.
_LENS_SPREAD = {"focal": 0.3, "k1": 0.1, "k2": 0.05, "cx": 0.02, "cy": 0.02}
"""How far a webcam may be from a guess: its focal length and centre as shares of the former."""
_FROM_ONE_VIEW = 2  # Of those terms, how many a fixed camera's single view can tell.
_CORNER_NOISE = 0.1  # Pixels, against which that spread is weighed.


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
    lenses: dict[str, Intrinsics]
    """Each camera's, as it gave it or as it was fitted."""


def rig_frames(robot: Robot) -> dict[str, Array]:
    """The frames of the bases and the camera mounts, named by their keys in `Poses`."""
    bases = {base_key(name): arm.chain.base for name, arm in robot.arms.items()}
    return bases | {name: camera.mount.matrix for name, camera in robot.cameras.items()}


def bundle_adjust(
    robot: Robot,
    views: Sequence[BoardView],
    square: float,
    guessed: Collection[str] = (),
    *,
    fit_square: bool = False,
) -> BundleFit:
    """Minimises the corners' reprojection errors, and fits the lenses of the `guessed` cameras.

    `fit_square` also frees the board's scale, if an arm's motion shows it.
    """
    problem = _Problem(robot, views, square, guessed)
    fit_square = fit_square and BOARD in problem.free
    minimise = partial(
        least_squares, problem.residuals, loss="soft_l1", x_scale="jac", ftol=1e-6, max_nfev=60
    )
    unknowns = 6 * len(problem.free) + len(problem.lens_terms) + (1 if fit_square else 0)
    rough = minimise(np.zeros(unknowns), f_scale=_SOFT_BEYOND)
    # An arm with play in its joints makes errors of several pixels that are not outliers.
    soft_beyond = max(_SOFT_BEYOND, _INLIER_FACTOR * float(np.median(np.abs(rough.fun))))
    solved = minimise(rough.x, f_scale=soft_beyond)
    starts = np.cumsum([2 * len(view.ids) for view in views])
    residuals = np.split(solved.fun, starts)[:-1]  # The last are the lenses' priors.
    moving = [robot.cameras[view.camera].arm is not None for view in views]
    # SciPy has weighted the Jacobian for the robust loss; these residuals give it its gradient.
    weighted = solved.fun * (1 + (solved.fun / soft_beyond) ** 2) ** 0.25
    std_error = _jackknife(np.split(solved.jac, starts), np.split(weighted, starts), moving)
    frames, lenses, fitted_square = problem.unpack(solved.x)
    return BundleFit(
        frames=frames,
        square=fitted_square,
        errors=[np.linalg.norm(rows.reshape(-1, 2), axis=1) for rows in residuals],
        std_errors={name: std_error[6 * n : 6 * n + 6] for n, name in enumerate(problem.free)},
        square_error=square * std_error[-1] if fit_square else 0.0,
        lenses=lenses,
    )


class _Problem:
    """The least-squares problem, in a small motion of each free frame and the board's scale."""

    def __init__(
        self, robot: Robot, views: Sequence[BoardView], square: float, guessed: Collection[str]
    ) -> None:
        self._robot, self._views, self._square = robot, views, square
        self._corners = board.corners(1.0)
        self._flanges = [self._flange_in_base(view) for view in views]
        self._lenses = {view.camera: view.intrinsics for view in views}
        self._start = rig_frames(robot)
        arms = robot.arms_with_cameras
        self._guess_board_and_fixed_cameras(arms[0] if arms else None)
        self.free = [*map(base_key, arms[1:]), *robot.cameras, *([BOARD] if arms else [])]
        self.lens_terms = [
            (name, term)
            for name in guessed
            for term in list(_LENS_SPREAD)[: None if robot.cameras[name].arm else _FROM_ONE_VIEW]
        ]

    def unpack(self, unknowns: Array) -> tuple[dict[str, Array], dict[str, Intrinsics], float]:
        steps, terms, growth = self._split(unknowns)
        motions = transform(steps[:, :3], Rotation.from_rotvec(steps[:, 3:]).as_matrix())
        moved = {name: self._start[name] @ m for name, m in zip(self.free, motions, strict=True)}
        changes: dict[str, dict[str, float]] = {}
        for (name, term), value in zip(self.lens_terms, terms.tolist(), strict=True):
            changes.setdefault(name, {})[term] = value * _LENS_SPREAD[term]
        lenses = {name: _changed(self._lenses[name], **own) for name, own in changes.items()}
        return self._start | moved, self._lenses | lenses, self._square * (1 + growth.sum())

    def residuals(self, unknowns: Array) -> Array:
        frames, lenses, square = self.unpack(unknowns)
        points = to_parent(frames[BOARD], self._corners * square)
        cameras = np.array([self._camera(frames, n) for n in range(len(self._views))])
        seen = to_local(cameras, points)
        pixels = np.empty((*seen.shape[:2], 2))
        for name, lens in lenses.items():
            own = [n for n, view in enumerate(self._views) if view.camera == name]
            view = replace(self._views[own[0]], intrinsics=lens)
            pixels[own] = view.project(seen[own].reshape(-1, 3)).reshape(len(own), -1, 2)
        errors = [row[v.ids] - v.pixels for row, v in zip(pixels, self._views, strict=True)]
        return np.append(np.vstack(errors), _CORNER_NOISE * self._split(unknowns)[1])

    def _split(self, unknowns: Array) -> tuple[Array, Array, Array]:
        steps, terms, growth = np.split(
            unknowns, np.cumsum([6 * len(self.free), len(self.lens_terms)])
        )
        return steps.reshape(-1, 6), terms, growth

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

    def _guess_board_and_fixed_cameras(self, first: str | None) -> None:
        """Starts them from the images, so that neither need be near its configured pose."""
        arms = [self._robot.cameras[view.camera].arm for view in self._views]
        own = [(n, view) for n, view in enumerate(self._views) if first and arms[n] == first]
        guesses = np.array(
            [self._camera(self._start, n) @ view.board_frame(self._square) for n, view in own]
            or [board.PLACE.matrix]
        )
        self._start[BOARD] = transform(
            np.median(guesses[:, :3, 3], axis=0),
            Rotation.from_matrix(guesses[:, :3, :3]).mean().as_matrix(),
        )
        for view, arm in zip(self._views, arms, strict=True):
            if arm is None:
                in_camera = view.board_frame(self._square)
                self._start[view.camera] = self._start[BOARD] @ invert(in_camera)


def _changed(
    lens: Intrinsics, focal: float, k1: float, k2: float = 0, cx: float = 0, cy: float = 0
) -> Intrinsics:
    scale = float(np.exp(focal))
    centre = lens.cx + cx * lens.fx, lens.cy + cy * lens.fy
    return Intrinsics(
        lens.width, lens.height, lens.fx * scale, lens.fy * scale, *centre, (k1, k2, 0, 0, 0)
    )


def _jackknife(jacobians: list[Array], residuals: list[Array], moving: list[bool]) -> Array:
    """Standard errors, from how far the fit shifts as each view from an arm is left out.

    An arm's error moves all the corners of a view together, so they are not independent samples.
    The usual estimate is added for the noise in the images, which the fixed cameras show.
    """
    normal = sum(rows.T @ rows for rows in jacobians) + 1e-6 * np.eye(jacobians[0].shape[1])
    fixed = [errors for errors, on_arm in zip(residuals, moving, strict=False) if not on_arm]
    variance = np.mean(np.concatenate(fixed or residuals) ** 2) * np.diag(np.linalg.inv(normal))
    for rows, errors, on_arm in zip(jacobians, residuals, moving, strict=False):
        if on_arm:
            variance += np.linalg.solve(normal - rows.T @ rows, rows.T @ errors) ** 2
    return np.sqrt(variance)
