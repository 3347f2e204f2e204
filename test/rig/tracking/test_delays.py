"""Pictures that are older than their stamps: measuring the delay, and allowing for it."""

from contextlib import closing, nullcontext
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from noisy_rig import NoisyRig

from instructmove_ros.config import Config, load_config, robot_of
from instructmove_ros.config.poses import Delays
from instructmove_ros.data.streams import sensor_messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig.calibration.delay_recording import (
    DelayRecording,
    delay_summary,
    stored_delays,
)
from instructmove_ros.rig.calibration.joint_history import JointHistory
from instructmove_ros.rig.tracking.delay_alignment import DelayAligner
from instructmove_ros.rig.tracking.delays import DelayMeter
from instructmove_ros.rig.tracking.synchronizer import Synchronizer
from instructmove_ros.rig.tracking.tracker import Tracker
from instructmove_ros.rig.watching.reports import HAND
from instructmove_ros.rig.watching.table_watch import TableWatch
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.embodiment import CONTROL_PERIOD_NS
from instructmove_ros.robot.snapshot import NANOSECONDS, CameraImage, Snapshot
from sim_bridge.emulated import render_thread
from sim_bridge.world import FIRST_STAMP
from support.processes import eventually
from support.scenes import spec_for

DELAYS = {"overhead": 0.185, "left_wrist": 0.0, "right_wrist": 0.075}
SWING = np.array([0.3, 0.35, -0.3, 0.2, 0.2, 0, 0] * 2)


def state_at(robot, stamp):
    """Both arms rest for 0.2 s, and then swing out and back every 1.6 s."""
    seconds = max((stamp - FIRST_STAMP) / NANOSECONDS - 0.2, 0)
    return robot.home + SWING * np.sin(np.pi * seconds / 1.6) ** 2


@pytest.fixture(scope="module")
def swing():
    spec = spec_for("pick_category", 3)
    robot, objects = load_robot(spec.robot), {item.id: item.pose for item in spec.objects}
    truth = []
    for stamp in FIRST_STAMP + CONTROL_PERIOD_NS * np.arange(56):
        state, later = state_at(robot, stamp), state_at(robot, stamp + 1000)
        truth.append(Snapshot(int(stamp), state, (later - state) * 1e6, objects))
    rig = NoisyRig(spec, (320, 240), DELAYS, drops=False)
    return rig, list(rig.render(truth))


def measured(delays):
    return {name: meter.delay for name, meter in delays.meters.items()}


def test_delays_are_found_in_the_first_movement_and_no_camera_is_blamed(swing):
    rig, frames = swing
    aligner = DelayAligner(rig.robot)
    tracker = Tracker(rig.robot, rig.spec.objects, aligner=aligner)
    tracker.start()
    seen = [tracker.update(frame) for frame in frames[:15]]
    assert measured(aligner.delays) == pytest.approx(DELAYS, abs=0.015)
    seen += map(tracker.update, frames[15:])
    assert not [text for each in seen for text in each.warnings if "calibrate" in text]
    assert (np.diff([each.stamp for each in seen]) > 0).all()
    assert (frames[-1].stamp - seen[-1].stamp) / NANOSECONDS == pytest.approx(0.185, abs=0.01)
    for each in seen:
        assert each.state == pytest.approx(state_at(rig.robot, each.stamp), abs=0.003)


def test_known_delays_place_every_picture_and_bring_them_to_one_moment(swing):
    rig, frames = swing
    cameras = {n: replace(camera, delay=DELAYS[n]) for n, camera in rig.robot.cameras.items()}
    robot = replace(rig.robot, cameras=cameras)
    aligner = DelayAligner(robot)
    for moment, exposures in [aligner.align(robot, frame) for frame in frames][5:]:
        for name, exposure in exposures.items():
            (source,) = (each for each in frames if each.images[name] is moment.images[name])
            true = state_at(robot, source.stamp - DELAYS[name] * NANOSECONDS)
            assert exposure.states[0] == pytest.approx(true, abs=0.01)
            assert abs(exposure.time - moment.stamp / NANOSECONDS) < 0.034


def test_too_long_a_delay_is_named_and_its_camera_is_left_out(swing):
    rig, frames = swing
    tracker = Tracker(rig.robot, rig.spec.objects)
    tracker.start()
    warnings = set()
    for index, frame in enumerate(frames):
        late = {"overhead": frames[max(index - 4, 0)].images["overhead"]}
        seen = tracker.update(replace(frame, images=frame.images | late))
        warnings.update(seen.warnings)
    assert "the overhead camera's pictures seem 450 ms older" in seen.warnings[0]
    assert "overhead" not in seen.images
    assert not [text for text in warnings if "calibrate" in text]


def test_the_watcher_takes_no_late_arm_for_a_hand(swing):
    rig, frames = swing
    watch = TableWatch(rig.robot, calibrated=True)
    assert not any(map(watch.check, frames))
    assert measured(watch.delays) == pytest.approx(DELAYS, abs=0.015)


def test_the_watcher_stops_the_robot_for_pictures_that_are_too_late(swing):
    rig, frames = swing
    watch = TableWatch(rig.robot, calibrated=True)
    late = (
        replace(frame, images={"overhead": frames[max(index - 4, 0)].images["overhead"]})
        for index, frame in enumerate(frames)
    )
    hazard = "the overhead camera's pictures are too late, so a hand would not be seen"
    assert hazard in map(watch.check, late)


def test_a_wrong_sign_does_not_stop_the_commissioning_that_is_to_find_it(swing):
    rig, frames = swing
    watch = TableWatch(rig.robot, calibrated=False, trusts_joints=False)
    hazards = {watch.check(replace(f, state=2 * rig.robot.home - f.state)) for f in frames[:24]}
    assert watch.delays.meters["overhead"].excessive
    assert hazards <= {None, HAND}


def test_calibration_keeps_a_delay_that_it_did_not_measure():
    meters = {
        "overhead": DelayMeter(),
        "left_wrist": SimpleNamespace(is_settled=True, estimate=0.03),
        "right_wrist": SimpleNamespace(is_settled=True, estimate=-0.002),
    }
    stored = stored_delays(Delays(overhead=0.2, left_wrist=0.1), meters)
    assert stored.entries == {"overhead": 0.2, "left_wrist": 0.03, "right_wrist": 0}


def test_calibration_finds_delays_from_colour_alone_and_stores_no_guess(swing):
    rig, frames = swing
    recording, histories = DelayRecording(), {name: JointHistory() for name in rig.robot.arms}
    # Like a driver's, the readings go no further than the picture that has just come.
    for frame in frames:
        for back, (name, arm) in product(range(6, -1, -1), rig.robot.arms.items()):
            stamp = frame.stamp - back * NANOSECONDS // 100
            histories[name].add(stamp, state_at(rig.robot, stamp)[arm.span])
        for name, camera in rig.robot.cameras.items():
            color = frame.images[name].color * (name != "right_wrist")
            recording.add(camera, CameraImage(color), frame.stamp, histories)
    meters = {name: recording.meter(rig.robot, name) for name in DELAYS}
    expected = {name: DELAYS[name] for name in ("overhead", "left_wrist")}
    assert stored_delays(Delays(), meters).entries == pytest.approx(expected, abs=0.01)
    assert "Delay of right_wrist: not measured" in list(delay_summary(meters))[2]


def test_the_synchronizer_passes_on_the_joint_readings_between_two_pictures(robot):
    feed, taken = Synchronizer(robot), []
    blank = CameraImage(np.zeros((16, 16, 3), np.uint8), np.zeros((16, 16), np.uint16))
    for step in range(20, 50):
        stamp = FIRST_STAMP + step * NANOSECONDS // 100
        images = {} if step % 10 else dict.fromkeys(robot.cameras, blank)
        snapshot = Snapshot(stamp, state_at(robot, stamp), 0 * robot.home, {}, images)
        for topic, data in sensor_messages(robot, (), snapshot, blank.size):
            if topic in feed.topics and (images or "joint" in topic.name):
                feed.add(topic, data)
        taken += filter(None, [feed.take()])
    stamps, states = zip(*taken[-1].earlier_states, strict=True)
    assert np.diff([taken[-2].stamp, *stamps, taken[-1].stamp]).max() < NANOSECONDS / 50
    assert np.array(states) == pytest.approx(
        np.array([state_at(robot, s) for s in stamps]), abs=1e-4
    )


def test_stored_delays_reach_the_cameras_of_a_rig_but_not_of_a_simulation(tmp_path):
    (path := tmp_path / "rig.yaml").write_text("poses: {delays: {overhead: 0.08}}")
    for backend, delay in (("emulated", 0.08), ("sim", 0)):
        robot = robot_of(load_config(path, backend=backend))
        delays = DelayAligner(robot).delays
        assert measured(delays) == dict.fromkeys(DELAYS, 0) | {"overhead": delay}
    for delays, problem in (({"overhead": 80}, "delays.overhead"), ({"overhed": 0.08}, "overhed")):
        with pytest.raises(InstructMoveError, match=problem):
            Config.checked({"poses": {"delays": delays}}, "")


@pytest.mark.parametrize(
    ("text", "backend", "refusal"),
    [
        ("poses: {delays: {overhead: 0.6}}", "real", "poses.delays.overhead is 0.6 s.*remove it"),
        ("poses: {delays: {overhead: 0.25, left_wrist: -0.07}}", "real", None),
        ("emulation: {poses: {delays: {overhead: 0.6}}}", "emulated", None),
        ("emulation: {poses: {delays: {overhead: -0.05}}}", "emulated", "give 0 or more"),
        ("emulation: {poses: {delays: {overhead: -0.05}}}", "real", None),
    ],
)
def test_a_delay_that_would_not_take_effect_is_refused(tmp_path, text, backend, refusal):
    (path := tmp_path / "rig.yaml").write_text(text)
    with pytest.raises(InstructMoveError, match=refusal) if refusal else nullcontext():
        load_config(path, backend)


def test_the_emulated_person_is_as_late_as_each_camera(robot, monkeypatch):
    drawn = {}

    def draw(snapshot, cameras, person):
        drawn[cameras[0]] = snapshot.stamp, person
        return SimpleNamespace(images=dict.fromkeys(cameras))

    renderer = SimpleNamespace(draw=draw, close=lambda: None)
    monkeypatch.setattr(render_thread, "Renderer", lambda *_: renderer)
    config = Config.checked({"emulation": {"poses": {"delays": DELAYS}}}, "")
    cameras, objects = SimpleNamespace(push=lambda *_: None), []
    expected = {name: round((2 - delay) * NANOSECONDS) for name, delay in DELAYS.items()}
    with closing(render_thread.RenderThread(robot, config, cameras, ())) as thread:
        for stamp in range(NANOSECONDS, 2 * NANOSECONDS + 1, NANOSECONDS // 200):
            thread.show(objects, Snapshot(stamp, robot.home, 0 * robot.home, {}), [stamp])
        eventually(lambda: drawn == {name: (at, [at]) for name, at in expected.items()}, 5)
