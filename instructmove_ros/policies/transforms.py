"""From our snapshots to a policy's observations."""

from collections.abc import Sequence

import numpy as np

from instructmove_ros.data.manifest import Manifest
from instructmove_ros.geometry import Array, Pose
from instructmove_ros.policies.framing import framed
from instructmove_ros.policies.history import PastObservation
from instructmove_ros.policies.policy import Observation, seed_of
from instructmove_ros.robot import rotations
from instructmove_ros.robot.action_spaces import action_spans, hand_poses
from instructmove_ros.robot.embodiment import CONTROL_RATE, Robot


def to_observation(
    frames: Sequence[PastObservation],
    instruction: str,
    seed: int,
    cameras: Sequence[str],
    robot: Robot,
    manifest: Manifest,
    size: tuple[int, int] | None = None,
) -> Observation:
    """The observation of the last frame, with the others as its history. `seed` is the trial's.

    `size` is the run's `image_size`. It owns its arrays, so a policy may change them.
    """
    *earlier, (step, snapshot) = frames
    images, lenses, state = {}, {}, snapshot.state
    for camera in cameras:
        image = snapshot.images[camera]
        lens = image.intrinsics_for(robot.cameras[camera])
        images[camera], lenses[camera] = framed(image, lens, camera, manifest, size)
    return Observation(
        images={camera: image.color.copy() for camera, image in images.items()},
        depths={camera: image.depth.copy() for camera, image in images.items() if image.has_depth},
        state=manifest.to_policy(state),
        instruction=instruction,
        intrinsics={camera: lens.matrix for camera, lens in lenses.items()},
        poses={camera: robot.camera_frame(camera, state).copy() for camera in cameras},
        hands={name: arm.grasp_frame(state[arm.span]) for name, arm in robot.arms.items()},
        step=step,
        time=step / CONTROL_RATE,
        seed=seed_of(seed, step),
        history=tuple(
            to_observation([f], instruction, seed, cameras, robot, manifest, size) for f in earlier
        ),
    )


def hand_row(observation: Observation, robot: Robot) -> Array:
    """An observation's hands and openings, as an export's `observation.hands` has them."""
    (row,) = hand_poses(observation.state[None], robot)
    for name, span in action_spans(robot, "hand_poses").items():
        if name in observation.hands:  # They allow for the rig's own bases, which `robot` may not.
            pose, nominal = Pose.from_matrix(observation.hands[name]), row[span][3:6]
            sign = np.copysign(1, pose.quaternion @ rotations.from_vectors(nominal))
            row[span][:6] = *pose.position, *rotations.to_vectors(sign * pose.quaternion)
    return row
