"""A live run with a blocked policy, an arm that cannot go home, or a full disk."""

import shutil
from types import SimpleNamespace

import pytest

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.live import homing
from instructmove_ros.evaluation.live.rig_client import Watch
from instructmove_ros.evaluation.run import Run
from instructmove_ros.nodes.evaluator import Evaluator
from instructmove_ros.rig.health import OK, WARN, HealthBoard
from support.scenes import spec_for


def test_the_judge_misses_nothing_while_a_policy_blocks_for_five_seconds(robot):
    waiting = {}
    graph = SimpleNamespace(
        board=HealthBoard("/"),
        pause=lambda: (0.0, 0),
        receive=lambda topic, depth: waiting.pop(topic, [])[-depth:],
    )
    watch = Watch(graph, Run(tasks="pick_category", mode="real_time", backend="real"), robot, ())
    stamps, scene = range(5_000_000, 5_000_000_001, 5_000_000), spec_for("pick_category", 0).objects
    for name, arm in robot.arms.items():
        states = [messages.joints(stamp, arm.joint_names, arm.home) for stamp in stamps]
        waiting[interface.joint_states(name)] = states
    poses = {item.id: item.pose for item in scene}
    waiting[interface.OBJECTS] = [messages.objects(stamp, scene, poses) for stamp in stamps[::10]]
    watch.tick()
    assert len(watch.snapshots()) == 100


def test_a_run_that_ends_away_from_home_repeats_the_arms_reason(robot, monkeypatch):
    monkeypatch.setattr(homing, "_state", lambda _: robot.home + 0.5)
    board, reason = HealthBoard("/"), "the right arm finds no clear path; move it clear first"
    for node, level, summary in (("left_arm", OK, "running"), ("right_arm", WARN, reason)):
        board.update(messages.diagnostics(0, f"/{node}", level, summary, {"holding": False}), 0)
    watch = SimpleNamespace(
        graph=SimpleNamespace(board=board, go_home=lambda answered: answered(True, "moving")),
        run=SimpleNamespace(backend="real"),
        robot=robot,
        now=0,
        until=lambda *_: None,
    )
    with pytest.raises(InstructMoveError, match=f"did not get home; {reason}; see"):
        homing.make_ready(watch, SimpleNamespace(guided=False, show=print), cleared=True)


@pytest.mark.parametrize(("free", "starts"), [(1 << 30, False), (3 << 30, True)])
def test_no_recorded_trial_starts_on_a_disk_that_is_nearly_full(
    tmp_path, monkeypatch, free, starts
):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    node = SimpleNamespace(
        _run=Run(tasks="pick_category", mode="real_time", backend="real", record=True),
        _out=tmp_path,
        _commands=[],
        _home=SimpleNamespace(ready=True),
        _has_rival=lambda: False,
    )
    expected = None if starts else f"less than 2 GB is free in {tmp_path}; make room"
    assert Evaluator.obstacle(node) == expected
