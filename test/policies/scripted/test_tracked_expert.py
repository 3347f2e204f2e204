"""The expert on sightings that are wrong in one known way, against the simulator's own poses."""

from dataclasses import replace

import numpy as np
import pytest

from instructmove_ros.geometry import Pose, rotation_about_z, transform
from instructmove_ros.objects.library import load
from instructmove_ros.policies.loading import load_agent
from instructmove_ros.policies.scripted.agents import make_expert
from instructmove_ros.policies.scripted.expert import NoPlanError
from instructmove_ros.policies.scripted.tracked_expert import TrackedExpert
from instructmove_ros.rig.tracking.scene_monitor import HAND_WARNING
from instructmove_ros.rig.tracking.tracker import Tracker
from instructmove_ros.robot.catalog import with_bases
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.tasks.spec import Goal, SceneObject, Spec
from sim_bridge.world import World

MUG, BLOCK, BOWL = "mug_000", "toy_block_000", "bowl_000"
PLACES = {MUG: (0.33, 0.17, 1.0), BLOCK: (0.3, 0.33, 0.0), BOWL: (0.42, 0.0, 0.0)}


def spec_of(robot, pick):
    return Spec(
        task="pick_category",
        seed=0,
        split="seen",
        robot=robot.name,
        instruction="",
        objects=[SceneObject.of(load(name), *place) for name, place in PLACES.items()],
        goal=Goal(pick=pick),
        candidates=[Goal(pick=pick)],
        start=robot.home.tolist(),
        time_limit=20,
    )


class Table:
    def __init__(self, robot):
        spec = spec_of(robot, MUG)
        self.world, self.report = World(robot, Limits(), spec.objects, robot.home), dict
        self.expert = make_expert(TrackedExpert, spec, self.sense(), robot, Limits())

    @property
    def truth(self):
        return self.world.snapshot().objects

    def sense(self):
        now = self.world.snapshot()
        return replace(now, objects={}, tracked=replace(now, objects=self.report(now.objects)))

    def play(self, actions, each=lambda: None):
        """Gives what the actions' generator returns."""
        self.expert.update(self.sense())
        while True:
            try:
                self.world.limiter.command(next(actions), self.world.seconds)
            except StopIteration as stop:
                return stop.value
            self.world.step()
            each()
            self.expert.update(self.sense())


def changed(name, change):
    return lambda poses: poses | {name: Pose.from_matrix(change(poses[name].matrix))}


@pytest.fixture
def table(robot):
    return Table(robot)


def test_the_trackers_own_words_for_a_blind_camera_hold_the_arms(table, robot):
    now = table.world.snapshot()
    blind = Tracker(robot, spec_of(robot, MUG).objects).update(now)
    table.sense = lambda: replace(table.world.snapshot(), tracked=replace(blind, stamp=2**62))
    with pytest.raises(NoPlanError, match="sees nothing new"):
        table.play(table.expert.move(robot.arms["left"], robot.home[:7] + np.eye(7)[0] * 0.3))
    assert table.world.snapshot().state == pytest.approx(robot.home, abs=0.002)


def test_a_mug_is_lifted_whichever_side_its_handle_is_on(table):
    table.report = changed(MUG, lambda frame: frame @ rotation_about_z(np.pi))
    before, openings = table.truth[MUG].position, []
    table.play(table.expert.pick(MUG), lambda: openings.append(table.expert.action[6]))
    assert np.count_nonzero(np.diff(np.equal(openings, 0))) == 1
    assert table.truth[MUG].position[2] > before[2] + 0.08


def test_empty_fingers_outweigh_a_tracker_that_has_the_object_in_the_hand(table, robot):
    arm, rest = robot.arms["left"], table.truth[BLOCK]

    def report(poses):
        state = table.world.snapshot().state[arm.span]
        if state[-1] < 0.002:
            return poses | {BLOCK: Pose.from_matrix(arm.grasp_frame(state))}
        return poses | {BLOCK: Pose.from_matrix(transform((-0.09, 0, 0)) @ rest.matrix)}

    table.report = report
    with pytest.raises(NoPlanError, match="slipping"):
        table.play(table.expert.pick(BLOCK))


def test_an_object_that_is_never_still_is_not_reached_for(table, robot):
    rng = np.random.default_rng(0)
    table.report = changed(MUG, lambda frame: transform(rng.normal(0, 0.01, 3)) @ frame)
    with pytest.raises(NoPlanError, match="no steady view"):
        table.play(table.expert.pick(MUG))
    assert table.world.snapshot().state == pytest.approx(robot.home, abs=0.002)


def test_what_is_hidden_is_remembered_and_what_is_held_is_felt(table):
    def report(poses):
        return poses if table.world.seconds < 0.5 else {}

    table.report, before = report, table.truth
    grasp = table.play(table.expert.pick(BLOCK, BOWL))
    table.play(table.expert.place(grasp, BLOCK, BOWL))
    assert table.truth[BLOCK].position[:2] == pytest.approx(before[BOWL].position[:2], abs=0.02)
    assert table.truth[MUG].position == pytest.approx(before[MUG].position, abs=0.001)


def test_it_stops_when_the_object_leaves_the_fingers_on_the_way(table, robot):
    grasp = table.play(table.expert.pick(BLOCK, BOWL))
    laid_out = Table(robot).world.simulation
    laid_out.copy_arms_from(table.world.simulation)
    table.world.simulation = laid_out
    with pytest.raises(NoPlanError, match="slipped"):
        table.play(table.expert.place(grasp, BLOCK, BOWL))


def test_the_expert_as_a_policy_reaches_from_the_calibrated_bases(robot):
    base = transform((0.03, 0.03, 0)) @ robot.arms["left"].chain.base
    moved, spec = with_bases(robot, {"left": Pose.from_matrix(base)}), spec_of(robot, BLOCK)
    world, agent = (
        World(moved, Limits(), spec.objects, spec.state),
        load_agent("expert", moved, Limits()),
    )
    agent.begin(spec)
    now = world.snapshot()
    while (action := agent.act(replace(now, objects={}, tracked=now))) is not None:
        world.limiter.command(action, world.seconds)
        world.step()
        now = world.snapshot()
    assert now.objects[BLOCK].position[2] > 0.08


def test_after_an_outage_the_cameras_get_time_to_find_a_hand(table, robot):
    first = table.sense().tracked

    def sense():
        now = table.world.snapshot()
        if table.world.seconds < 1.5:
            return replace(now, tracked=first)
        warnings = (HAND_WARNING,) if table.world.seconds >= 1.75 else ()
        return replace(now, tracked=replace(now, warnings=warnings))

    table.sense = sense
    table.play(table.expert.wait(1.2))
    with pytest.raises(NoPlanError, match=HAND_WARNING):
        table.play(table.expert.follow(robot.arms["left"], robot.home[:6] + np.eye(2, 6, -1) * 0.3))
    assert table.expert.action == pytest.approx(robot.home, abs=1e-3)
