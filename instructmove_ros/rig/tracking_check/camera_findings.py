"""Judges each camera's stream and its depth of the table, and says what to do about each fault."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict

import numpy as np

from instructmove_ros.rig.tracking_check import limits
from instructmove_ros.rig.tracking_check.depth_quality import DepthSamples, TableDepth
from instructmove_ros.rig.tracking_check.finding import Fault, Finding, finding, millimetres
from instructmove_ros.rig.tracking_check.tracking_log import TrackingLog
from instructmove_ros.robot.cameras import Camera
from instructmove_ros.robot.snapshot import NANOSECONDS

RECONNECT = "check its cable, close any other program that uses it, and run `instructmove doctor`"

_CLOTH = "cover the table with a matt, patterned cloth"


def camera_findings(
    seen: TrackingLog, views: Mapping[str, DepthSamples], rate: float
) -> Iterator[Finding]:
    """`rate` is what the cameras are set to."""
    boxes = [(seen.place(item), item.size) for item in seen.objects]
    for name, camera in seen.robot.cameras.items():
        yield _judge_stream(seen, camera, rate, sent_depth=name in views)
        if name in views:
            yield _judge_table(camera, views[name].on_table(boxes))


def _judge_stream(seen: TrackingLog, camera: Camera, wanted: float, *, sent_depth: bool) -> Finding:
    subject, first, last = f"{camera.name} camera", seen.during[0].stamp, seen.during[-1].stamp
    stamps = sorted({stamp for stamp in seen.stamps[camera.name] if first < stamp <= last})
    if not stamps:
        fault = Fault("problem", "no trial can start without it", RECONNECT)
        return finding(subject, "sends no images", [fault], {"rate": 0, "dropped": 1})
    seconds = (last - first) / NANOSECONDS
    # One frame more or fewer depends on where the watch began.
    rate, dropped = len(stamps) / seconds, max(1 - (len(stamps) + 1) / (wanted * seconds), 0)
    gap = float(np.diff([first, *stamps, last]).max() / NANOSECONDS)
    facts, faults = f"{rate:.1f} of {wanted:g} Hz, {dropped:.0%} of frames dropped", []
    remedy = "give it a USB 3 port of its own, close other programs, or lower cameras.resolution"
    if gap > limits.GAP:
        cause = f"it paused for {gap:.1f} s, and the judge allows {limits.GAP:g}"
        faults.append(Fault("problem", cause, remedy))
    elif dropped > limits.DROPPED:
        faults.append(Fault("warning", f"that is over {limits.DROPPED:.0%}", remedy))
    if not camera.has_depth:
        facts += "; it has no depth, so the tracker leaves it out"
    elif not sent_depth:
        faults.append(Fault("problem", "none of its depth reached the tracker in time", RECONNECT))
    return finding(subject, facts, faults, {"rate": rate, "dropped": dropped, "gap": gap})


def _judge_table(camera: Camera, table: TableDepth | None) -> Finding:
    subject = f"{camera.name} depth"
    if table is None and camera.arm:
        return finding(subject, "not measured: it sees too little table from here", [], {})
    if table is None:
        remedy = f"clear its view, {_CLOTH} if it is glossy, and run `instructmove calibrate`"
        fault = Fault("problem", "nothing can be tracked without the table", remedy)
        return finding(subject, "shows too little of the table", [fault], {})
    facts = (
        f"the table, {table.distance:.2f} m away, has noise of {millimetres(table.noise)}, warp of "
        f"{millimetres(table.warp)} and {table.holes:.0%} holes, and is up to "
        f"{millimetres(table.offset)} off its calibration"
    )
    return finding(subject, facts, list(_table_faults(camera, table)), asdict(table))


def _table_faults(camera: Camera, table: TableDepth) -> Iterator[Fault]:
    if table.noise > limits.NOISE:
        nearer = "" if camera.arm else "mount the camera nearer and calibrate again, "
        remedy = f"{nearer}{_CLOTH}, or try the High Accuracy preset in realsense-viewer"
        yield Fault("warning", f"noise should be under {millimetres(limits.NOISE)}", remedy)
    if table.warp > limits.WARP:
        remedy = "smooth any cloth, or run the camera's on-chip calibration in realsense-viewer"
        yield Fault("warning", f"warp should be under {millimetres(limits.WARP)}", remedy)
    # A wrist camera's own fingers are too near to give depth.
    if table.holes > limits.TABLE_HOLES and not camera.arm:
        remedy = f"move the lamp or shut out the sun, and {_CLOTH}" if table.glare > 0.2 else _CLOTH
        cause = "glare leaves holes" if table.glare > 0.2 else "it is too dark or glossy for depth"
        yield Fault("warning", cause, remedy)
    if table.offset > limits.OFFSET:
        cause = f"the judge needs heights within {millimetres(limits.OFFSET)}"
        remedy = "tighten the camera's mount, and run `instructmove calibrate`"
        yield Fault("warning" if camera.arm else "problem", cause, remedy)
