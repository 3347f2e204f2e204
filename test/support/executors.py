"""A function in place of a policy client, and snapshots to give its executor."""

import numpy as np

from instructmove_ros.data.policy_fingerprint import Fingerprint
from instructmove_ros.policies.policy import Reply
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.embodiment import CONTROL_PERIOD_NS
from instructmove_ros.robot.snapshot import Snapshot

ROBOT = load_robot("dual_piperx")
HOME, JOINTS = ROBOT.home, np.delete(np.arange(14), [6, 13])
FIRST_JOINT = np.eye(14)[0]


class Function:
    cameras = history = ()
    declares_cameras, declares_manifest, fingerprint = True, False, Fingerprint()

    def __init__(self, answer, manifest):
        self.answer, self.manifest, self.seen = answer, manifest, []

    def infer(self, observation, timeout):
        self.seen.append(observation)
        return Reply(self.answer(observation))

    def connect(self, timeout=None, seed=0):
        pass

    reset = close = connect


def at(period, state=HOME, **images):
    return Snapshot(period * CONTROL_PERIOD_NS, state, 0 * state, {}, images)
