"""Carries out one step: looks, aims, moves, and after a miss tries another grasp."""

from collections.abc import Generator

import numpy as np

from examples.reference_policy.controller import CHUNK, Leg
from examples.reference_policy.hand_poses import Hand, deltas_between
from examples.reference_policy.height_map import Observation
from examples.reference_policy.networks import Networks
from examples.reference_policy.patches import grasp_patch, release_patch
from examples.reference_policy.steps import Skill, Step
from examples.reference_policy.table_view import LAST_LOOK, TableView

Chunks = Generator[list[Hand], None, bool]
"""Yields an arm's targets, one chunk for each observation, and returns whether it got there."""

_PATIENCE = 15  # Chunks in one leg.
# Metres.
_ARRIVED, _BLOCKED = 0.006, 0.025  # From a goal: if the hand still moves, and if it does not.
_STILL = 0.003  # In one chunk.
_EMPTY = 0.003  # Between the fingers.
_CLEAR = 0.12  # From a release, or a grasp that missed.
_BACK = 0.05  # From where the hand began.
_LAG = 0.12  # The most by which a hand that follows its targets is behind them.
_LEVER = 0.06  # By which a turn counts as a distance.


class Attempt:
    """One step in progress. Inside it, poses are as the left arm would have them."""

    def __init__(self, step: Step, first: Observation, view: TableView, networks: Networks) -> None:
        self.step, self._view, self._networks, self._now = step, view, networks, first
        self._start, self._is_pushing = self._hand, step.skill == Skill.PUSH
        self._target, self._before = self._start, self._start
        """The last target, and the hand at the last observation."""
        self._missed: list[Hand] = []
        self._chunks = self._run()
        self.is_over = False
        """Whether the hand has done its work and come back."""

    def act(self, observation: Observation) -> list[Hand]:
        """The arm's next targets."""
        self._before, self._now = self._hand, observation
        *_, self._target = chunk = next(self._chunks)
        return [target.seen_by(self.step.arm) for target in chunk]

    @property
    def _hand(self) -> Hand:
        return Hand.of(self._now, self.step.arm).seen_by(self.step.arm)

    def _run(self) -> Chunks:
        """Tries until the trial ends."""
        while True:
            self._grasp = self._aim(None)
            if (yield from self._reach()):
                yield from self._handle()
            self._missed.append(self._grasp)
            yield from self._back_off()

    def _reach(self) -> Chunks:
        for _ in range(_PATIENCE):
            if _distance(self._target, self._grasp, lever=0) > LAST_LOOK:
                self._grasp = self._aim(self._grasp)
            if (has_arrived := self._arrival(self._grasp)) is not None:
                return has_arrived
            yield self._follow(Leg(None, self._grasp, False, self._is_pushing), self._grasp.opening)
        return False

    def _handle(self) -> Chunks:
        """Does the step's work from the grasp. It returns only if the fingers are empty."""
        grasp, is_holding = self._grasp, not self._is_pushing
        opening = 0 if is_holding else grasp.opening
        if is_holding:
            yield [grasp._replace(opening=0)] * CHUNK
        origin = grasp
        if self.step.skill != Skill.HOLD:
            origin = self._networks.release.best(release_patch(self._view, self.step, grasp))
            leg = Leg(grasp, origin, is_holding, self._is_pushing, self._view.via_of(self.step))
            if not (yield from self._carry(leg, opening)):
                return False
            if is_holding:
                yield [Hand(self._hand.frame, origin.opening)] * CHUNK
                opening, is_holding = origin.opening, False
        while not is_holding or self._hand.opening > _EMPTY:
            if not is_holding and _distance(self._hand, origin, lever=0) > _CLEAR:
                opening = self._start.opening
            self.is_over = _distance(self._hand, self._start, lever=0) < _BACK
            yield self._follow(Leg(origin, None, is_holding, self._is_pushing), opening)
        return False

    def _carry(self, leg: Leg, opening: float) -> Chunks:
        """Returns False if the object is lost on the way."""
        for _ in range(2 * _PATIENCE):
            if self._hand.opening < _EMPTY:
                return False
            if leg.goal and self._arrival(leg.goal) is not None:
                break
            yield self._follow(leg, opening)
        return True

    def _back_off(self) -> Chunks:
        origin = Hand(self._hand.frame, self._grasp.opening)
        yield [origin] * CHUNK
        for _ in range(_PATIENCE // 3):
            if self._target.position[2] > self._grasp.position[2] + _CLEAR:
                break
            yield self._follow(Leg(origin, None), origin.opening)
        return True

    def _aim(self, last: Hand | None) -> Hand:
        self._view.look_again(self._now, self.step.source)
        return self._networks.grasp.best(grasp_patch(self._view, self.step), last, self._missed)

    def _follow(self, leg: Leg, opening: float) -> list[Hand]:
        """It goes on from the last target, since a real arm and its readings are late."""
        is_following = _distance(self._hand, self._target, lever=0) < _LAG
        start = self._target if is_following else self._hand
        frames = self._networks.controller.frames(start, leg, self._view.top)
        return [Hand(frame, opening) for frame in frames]

    def _arrival(self, goal: Hand) -> bool | None:
        """True at the goal, False if the hand is stuck short of it, and None on its way."""
        distance = _distance(self._hand, goal)
        if distance < _ARRIVED:
            return True
        is_still = _distance(self._hand, self._before) < _STILL
        if is_still and _distance(self._target, goal) < _ARRIVED:
            return distance < _BLOCKED
        return None


def _distance(first: Hand, second: Hand, lever: float = _LEVER) -> float:
    shift, turn = np.split(deltas_between(first.frame, second.frame), 2)
    return float(np.hypot(np.linalg.norm(shift), lever * np.linalg.norm(turn)))
