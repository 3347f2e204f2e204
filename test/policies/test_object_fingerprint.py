"""What tells one policy object from another."""

import socket
from types import ModuleType

import numpy as np
import pytest

from instructmove_ros.policies.object_fingerprint import ObjectState

CELL = """
import functools, logging, threading, numpy as np

model, loss = {"layers": [np.ones(2), np.zeros(2)]}, 0.5

def helper():
    return model["layers"][0] + settings.gain

class Slotted:
    __slots__ = ["bias"]

class Policy:
    scale = 1.0

    def __init__(self, captured):
        self.held, self.lock, self.log = Slotted(), threading.Lock(), logging.getLogger()
        self.held.bias, self.rng, self.itself = 0.0, np.random.default_rng(), self
        self.call = functools.partial(lambda x: captured @ x)

    def act(self, observation):
        return helper(), observation.loss, np.load("weights.npy")

captured = np.eye(2)
policy = Policy(captured)
"""


@pytest.fixture
def run_cell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("weights.npy", [1])
    settings = ModuleType("lab_settings")
    settings.gain = 1
    scope = {"__name__": "__main__", "settings": settings}

    def run(code):
        exec(code, scope)
        return ObjectState(scope["policy"]).fingerprint

    return run


@pytest.mark.parametrize(
    "change",
    [
        "model['layers'][1][0] = 1e-30",
        "model['layers'].reverse()",
        "captured[0, 0] = 2",
        "policy.held.bias = 0.1",
        "Policy.scale = 2.0",
        "settings.gain = 2",
        "def helper(): return model['layers'][0] - settings.gain",
        "np.save('weights.npy', [2])",
    ],
)
def test_whatever_its_actions_depend_on_is_in_it(run_cell, change):
    assert run_cell(CELL) != run_cell(change)


def test_the_same_cell_gives_the_same_policy_whatever_else_changes(run_cell):
    assert run_cell(CELL) == run_cell("\n\n" + CELL) == run_cell("loss = 0.1; policy.rng.random()")


def test_what_cannot_be_looked_into_makes_it_new_each_time():
    with socket.socket() as connection:
        for held in (connection, iter([1])):
            first, second = ObjectState([held]), ObjectState([held])
            assert type(held).__name__ in first.hidden
            assert first.fingerprint != second.fingerprint
