"""Measures the cameras' streams, and how old a wrist camera's pictures truly are."""

import numpy as np

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.streams import image_topics
from instructmove_ros.rig.calibration.delay_recording import DelayRecording
from instructmove_ros.rig.commissioning.logbook import judged
from instructmove_ros.rig.commissioning.session import Session, outwards
from instructmove_ros.robot.embodiment import CONTROL_RATE, Arm
from instructmove_ros.robot.snapshot import NANOSECONDS

_WATCH = 3.0  # Seconds.
_LEAST_SHARE, _MAX_AGE, _MAX_DELAY = 0.9, 0.2, 0.05
_SWAY, _PERIOD, _CYCLES = 0.25, 1.5, 2  # Radians and seconds: 0.5 rad/s at most.


def check_streams(session: Session) -> None:
    topics = [t for camera in session.robot.cameras.values() for t in image_topics(camera)[:-1]]
    ages: dict[interface.Topic, dict[int, float]] = {topic: {} for topic in topics}
    for topic in topics:
        session.rig.arrivals(topic)
    end = session.tick() + _WATCH
    while session.tick() < end:
        for topic in topics:
            for data in session.rig.arrivals(topic):
                stamp = messages.stamp_of(topic, data)
                ages[topic][stamp] = (session.monitor.status.stamp - stamp) / NANOSECONDS
    for name in session.robot.cameras:
        color, depth = ages[interface.color(name)], ages.get(interface.depth(name))
        stamps = sorted(color)[1:-1]  # The partner of one at either end may have been missed.
        if len(stamps) < 2:
            session.log.note("stream", name, "problem", f"{len(color)} pictures in {_WATCH:g} s")
            continue
        rate = (len(stamps) - 1) * NANOSECONDS / (stamps[-1] - stamps[0])
        paired = 1.0 if depth is None else float(np.mean([each in depth for each in stamps]))
        age = np.median(list(color.values()))
        passed = min(rate / session.config.cameras.rate, paired) >= _LEAST_SHARE and age < _MAX_AGE
        pairing = "colour alone" if depth is None else f"{paired:.0%} paired with depth"
        text = f"{rate:.1f} Hz, {pairing}, {age * 1000:.0f} ms old on arrival"
        session.log.note("stream", name, judged(passed, "warning"), text, age)


def check_delay(session: Session, arm: Arm) -> None:
    """Sways the arm from home, and finds the time at which the joints were as a picture shows."""
    if (camera := session.camera_on(arm)) is None:
        return
    text = f"The {arm.name} arm will sway 14 degrees about its base, twice, to time its camera."
    if not session.may_move("sway", arm.name, text, optional=True):
        session.log.note("delay", arm.name, "not checked", "the motion was skipped")
        return
    recording = DelayRecording()
    phases = np.arange(0, _CYCLES + 0.3, 1 / _PERIOD / CONTROL_RATE).clip(max=_CYCLES)
    for turn in _SWAY * outwards(arm) * np.sin(np.pi * phases) ** 2:
        session.send(arm, arm.home + np.eye(len(arm.home))[0] * turn)
        session.rig.record(recording, [camera])
    meter = recording.meter(session.robot, camera.name)
    if not (meter.is_settled or meter.excessive):
        session.log.note("delay", arm.name, "not checked", "too few pictures showed the motion")
        return
    delay = meter.excessive or meter.estimate
    text = f"the pictures show the arm as it was {abs(delay) * 1000:.0f} ms"
    text += f" {'before' if delay >= 0 else 'after'} their stamps"
    session.log.note("delay", arm.name, judged(abs(delay) <= _MAX_DELAY), text, delay)
