"""Turns a demonstration into training examples. Every label comes from what its hands did."""

import zlib
from collections import defaultdict
from typing import Any

import numpy as np

from examples.reference_policy.controller import CHUNK, Leg, inputs_of, outputs_of
from examples.reference_policy.dataset import CAMERAS, Episode
from examples.reference_policy.encoder import Encoder
from examples.reference_policy.hand_poses import ARMS, Hand, moved
from examples.reference_policy.height_map import FIXED_CAMERA, Array
from examples.reference_policy.motions import Motion, departure, motion_of
from examples.reference_policy.patches import Patches, grasp_patch, release_patch
from examples.reference_policy.pose_scorer import truth_of
from examples.reference_policy.selector import Chosen, describe
from examples.reference_policy.steps import Skill, Step
from examples.reference_policy.table_view import LAST_LOOK, TableView

_SETTING_OUT = 4  # Rows before an arm is seen to have left.
# Metres.
_AT_REGION = 0.025
_OVER, _LOW, _BETWEEN = 0.02, 0.13, 0.05  # Off a via's centre, up, and from either end.
_JITTER = 0.015  # The selector's place on the bare table is about this far off.
_WAITING = 0.002  # From where a leg starts.
_NOISE = np.array([0.025, 0.025, 0.025, 0.1, 0.1, 0.4])  # Of a displaced hand, and radians.
_FULL_NOISE = 0.15  # From both ends of a leg.


class Examples(defaultdict[str, list[Array]]):
    """The rows of each network's inputs and labels, by a name such as `grasp.heights`."""

    def __init__(self) -> None:
        super().__init__(list)

    def add(self, network: str, **columns: Any) -> None:
        for name, value in columns.items():
            self[f"{network}.{name}"].append(np.asarray(value, np.float32))

    def add_pose(self, network: str, patch: Patches, pose: Hand) -> None:
        columns = {name: column[0] for name, column in patch._asdict().items()}
        self.add(network, **columns, truths=truth_of(pose, patch))


def examples_of(episode: Episode, encoder: Encoder) -> Examples:
    """It is empty if the episode handles something that was not proposed as a region."""
    examples, first = Examples(), next(episode.rows([0], CAMERAS))
    view, rng = TableView(first), np.random.default_rng(zlib.crc32(first.state.tobytes()))
    rows = {arm: row for arm in ARMS if (row := departure(episode.commands[arm])) is not None}
    arms = sorted(rows, key=rows.__getitem__)
    steps = [step for arm in arms if view.regions and (step := _step(episode, arm, view))]
    if not steps or len(steps) < len(arms):
        return examples
    examples.add("selector", **describe(first, view.regions, encoder), **Chosen.of(steps)._asdict())
    for step in steps:
        hands, commands = (
            [each.seen_by(step.arm) for each in of[step.arm]]
            for of in (episode.hands, episode.commands)
        )
        start, motion = max(rows[step.arm] - _SETTING_OUT, 0), motion_of(commands)
        looks = [
            row
            for row in range(start, motion.grasp_row, CHUNK)
            if np.linalg.norm(hands[row].position - motion.grasp.position) > LAST_LOOK
        ]
        # A miss may have moved the object, so that the early looks do not show what was grasped.
        for look in episode.rows([] if motion.has_missed else looks, [FIXED_CAMERA]):
            view.look_again(look, step.source)
            _add_poses(examples, view, step, motion, rng)
        for leg, span in _legs(motion, view.via_of(step), start, len(hands)):
            _add_leg(examples, leg, hands[span], commands[span], view.top, rng)
    return examples


def _step(episode: Episode, arm: str, view: TableView) -> Step | None:
    motion = motion_of(episode.commands[arm])
    start, end = motion.grasp.position[:2], (motion.release or motion.grasp).position[:2]
    source, away = view.region_at(end if motion.skill == Skill.PUSH else start)
    if away > _AT_REGION:
        return None
    if motion.skill == Skill.PUSH:
        return Step(motion.skill, arm, source, _ahead(view, source, end - start))
    if motion.skill == Skill.HOLD:
        return Step(motion.skill, arm, source)
    under = view.region_under(end)
    carry = episode.commands[arm][motion.grasp_row : motion.release_row + 1]
    via = _via(view, np.array([each.position for each in carry]))
    return Step(motion.skill, arm, source, under.center if under else end, via, motion.turn)


def _ahead(view: TableView, source: int, stroke: Array) -> Array:
    """The centre of the region that a push heads for."""
    centers = np.array([region.center for region in view.regions])
    offsets = centers - centers[source]
    distances = np.linalg.norm(offsets, axis=1)
    costs = np.linalg.norm(offsets - np.outer(distances, stroke / np.linalg.norm(stroke)), axis=1)
    costs[source] = np.inf
    return np.asarray(centers[np.argmin(costs + 0.2 * distances)])


def _via(view: TableView, carry: Array) -> int | None:
    """The region that a carry passes low over, if any."""
    path = np.linspace(carry[:-1], carry[1:], 5).reshape(-1, 3)
    low, ends = path[path[:, 2] < _LOW, :2], carry[[0, -1], :2]
    for index, region in enumerate(view.regions):
        is_between = np.linalg.norm(ends - region.center, axis=1).min() > _BETWEEN
        if is_between and (np.linalg.norm(low - region.center, axis=1) < _OVER).any():
            return index
    return None


def _add_poses(
    examples: Examples, view: TableView, step: Step, motion: Motion, rng: np.random.Generator
) -> None:
    examples.add_pose("grasp", grasp_patch(view, step), motion.grasp)
    if motion.release:
        step = step._replace(destination=step.destination + rng.uniform(-_JITTER, _JITTER, 2))
        examples.add_pose("release", release_patch(view, step, motion.grasp), motion.release)


def _legs(motion: Motion, via: Array | None, start: int, end: int) -> list[tuple[Leg, slice]]:
    """Each leg with its rows, but for a reach that missed."""
    grasp, release, is_push = motion.grasp, motion.release, motion.skill == Skill.PUSH
    legs = [
        (Leg(None, grasp, False, is_push), slice(start, motion.grasp_row + 1)),
        (
            Leg(grasp, release, not is_push, is_push, via),
            slice(motion.grasp_row, motion.release_row + 1),
        ),
        (Leg(release, None, False, is_push), slice(motion.release_row, end)),
    ]
    legs = legs if release else legs[:2]
    return legs[1:] if motion.has_missed else legs


def _add_leg(
    examples: Examples,
    leg: Leg,
    hands: list[Hand],
    commands: list[Hand],
    top: float,
    rng: np.random.Generator,
) -> None:
    """Adds each row twice: as it was, and with the hand displaced and on its way back."""
    frames = np.array([each.frame for each in [*commands, *[commands[-1]] * 2 * CHUNK]])
    hands = [*hands, *[commands[-1]] * (0 if leg.goal else CHUNK)]  # So that it learns to stay.
    for row, hand in enumerate(hands):
        if leg.start and np.linalg.norm(frames[row + 1, :3, 3] - leg.start.position) < _WAITING:
            continue
        ends = [np.linalg.norm(hand.position - each.position) for each in leg[:2] if each]
        noise = rng.normal(size=6) * _NOISE * min(min(ends) / _FULL_NOISE + 0.05, 1)
        rows_left = np.clip(len(commands) - row - CHUNK, CHUNK, 2 * CHUNK)
        fading = 1 - np.arange(1, CHUNK + 1) / rows_left
        for shift in (0 * noise, noise):
            displaced = hand._replace(frame=moved(hand.frame, shift))
            targets = [moved(frames[row + n], share * shift) for n, share in enumerate(fading)]
            outputs = outputs_of(displaced, np.array(targets))
            examples.add("controller", inputs=inputs_of(displaced, leg, top), outputs=outputs)
