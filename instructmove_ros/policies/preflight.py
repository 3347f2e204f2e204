"""Looks for the silent mistakes of deployment in a policy's first answers, before any motion."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from instructmove_ros.data.manifest import Manifest
from instructmove_ros.errors import InstructMoveError, PolicyError
from instructmove_ros.geometry import Array
from instructmove_ros.policies.framing import view_warnings
from instructmove_ros.policies.policy import PolicyClient
from instructmove_ros.policies.replies import Chunk
from instructmove_ros.robot.action_spaces import DELTA_SPACES, action_names
from instructmove_ros.robot.embodiment import CONTROL_RATE, Robot
from instructmove_ros.robot.snapshot import Snapshot

_FIRST_STEP = 0.5
"""Radians from the present pose, beyond which a first action is a leap."""

_TOP_SPEED = 6.0  # Radians a second: twice what any limiter allows.
_RANGE_MARGIN = 0.15  # Radians, or that share of a gripper's travel.

NO_MANIFEST = (
    "the server sent no manifest, so the protocol's usual rate, gripper and image "
    "size are assumed; name the export that it was trained on as its manifest"
)


def resolve_manifest(name: str, client: PolicyClient, path: Path | None) -> Manifest:
    """The manifest at `path`, or else the client's. Raises if the policy contradicts it."""
    given = Manifest.read(path) if path else client.manifest
    own = client.manifest
    try:
        if own.states_action_space:
            given = given.with_action_space(own.action_space, f"policy {name} itself")
    except InstructMoveError as error:
        raise PolicyError(f"{path}: {error}") from None
    if not client.declares_manifest:
        return given
    if both := given.disagreement(own.with_action_space(given.action_space, name)):
        raise PolicyError(
            f"the manifest {path} has {both[0]}, and policy {name} itself says {both[1]}; "
            "name the export that trained it, or leave the manifest out"
        )
    return given.completed_by(client.manifest)


def hazards(first: Chunk, state: Array, robot: Robot, manifest: Manifest) -> Iterator[str]:
    """Reasons not to let the policy move a real arm. `first` is its first answer."""
    space = manifest.action_space
    advice = (
        "check that actions are absolute, and the joints' order and signs"
        if space == "joints"
        else f"check that actions are {space}, and their order, frame and scale"
    )
    for arm in robot.arms.values():
        now, asked = state[arm.span], first.targets[0, arm.span]
        leaps = np.abs(asked - now)[:-1]
        if leaps.max() > _FIRST_STEP:
            yield (
                f"its first action is {leaps.max():.2f} rad from where "
                f"{arm.joint_names[leaps.argmax()]} is; {advice}"
            )
        opening, wanted = now[-1] / arm.max_opening, asked[-1] / arm.max_opening
        # In between, it may be holding something, which takes a command to close.
        if (opening > 0.95 and wanted < 0.25) or (opening < 0.05 and wanted > 0.75):
            yield (
                f"{arm.joint_names[-1]} is {opening:.0%} open and its first action is "
                f"{wanted:.0%}; its gripper may be reversed, or not in {manifest.gripper}"
            )
    if space in DELTA_SPACES:
        yield from _runaway(first.rows, state, robot, manifest)
    yield from _outside_training(state, robot, manifest)


def prompt_warnings(chunks: Sequence[Array]) -> Iterator[str]:
    """Reasons to distrust a score. The chunks answer one prompt twice, and then another."""
    first, again, other = (chunk[: min(map(len, chunks))] for chunk in chunks)
    noise, change = np.abs(again - first).mean(), np.abs(other - first).mean()
    if change <= max(1.2 * noise, 1e-6):
        yield (
            "another prompt changed its first chunk no more than asking again did; check that it "
            "was trained and is served with each episode's prompt"
        )


def camera_warnings(
    snapshot: Snapshot, cameras: Sequence[str], robot: Robot, manifest: Manifest
) -> Iterator[str]:
    """More reasons to distrust a score. `cameras` are those that the policy is given."""
    if missing := [name for name in manifest.views if name not in robot.cameras]:
        yield (
            f"its data has images from {' and '.join(missing)}, which this rig lacks; "
            "give the config that the data was made with"
        )
    lenses = {name: snapshot.images[name].intrinsics_for(robot.cameras[name]) for name in cameras}
    yield from view_warnings(lenses, manifest)


def _runaway(rows: Array, state: Array, robot: Robot, manifest: Manifest) -> Iterator[str]:
    """Offsets, speeds and scaled steps all begin near the arm, and then add up to a leap."""
    speeds = np.abs(np.diff([state, *rows], axis=0)).max(axis=0) * min(manifest.rate, CONTROL_RATE)
    if speeds.max() > _TOP_SPEED:
        yield (
            f"its deltas would turn {action_names(robot, 'joints')[speeds.argmax()]} at "
            f"{speeds.max():.1f} rad/s; check that each is an unscaled step from the row before, "
            "and not a speed or an offset from the state"
        )


def _outside_training(state: Array, robot: Robot, manifest: Manifest) -> Iterator[str]:
    if manifest.state is None:
        return
    ends = np.array([manifest.state.low, manifest.state.high])
    low, high = np.sort(manifest.from_policy(ends), axis=0)
    for arm in robot.arms.values():
        scales = np.append(np.ones(len(arm.home) - 1), arm.max_opening)
        excess = np.maximum(low - state, state - high)[arm.span] / scales
        if excess.max() > _RANGE_MARGIN:
            joint = arm.span.start + excess.argmax()
            yield (
                f"{arm.joint_names[excess.argmax()]} is at {state[joint]:.2f}, and in training it "
                f"kept from {low[joint]:.2f} to {high[joint]:.2f}; start as its data did"
            )
