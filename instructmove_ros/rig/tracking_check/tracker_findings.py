"""Judges the tracker's objects, warnings and rate, and says what to do about each fault."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

import numpy as np

from instructmove_ros.rig.console.placement import name_of
from instructmove_ros.rig.tracking_check import limits
from instructmove_ros.rig.tracking_check.depth_quality import DepthSamples, ObjectDepth
from instructmove_ros.rig.tracking_check.finding import Fault, Finding, finding, millimetres
from instructmove_ros.rig.tracking_check.tracking_log import (
    Motion,
    TrackingLog,
    scene_warnings,
    voids,
)
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.spec import SceneObject

_MARKER = "give it a marker (`instructmove objects markers`)"
_CLUTTER = "clear away cables, clamps and whatever else shows as raised in the picture"
_REMEDIES = {
    "a hand": f"keep people away from the table, and {_CLUTTER}",
    "not in the scene": f"{_CLUTTER}; if nothing is there, cover the table with a matt cloth",
    "no usable images": "see that camera's line",
    "covered": "clear its view and clean its lens; cover a glossy table with a matt cloth",
    "has moved": "tighten its mount, and run `instructmove calibrate`",
    "by themselves": "steady the table and the camera's stand, and touch neither",
}


def object_findings(seen: TrackingLog, views: Mapping[str, DepthSamples]) -> Iterator[Finding]:
    """A finding for each object, by the fixed camera that leaves the fewest holes in it."""
    fixed = [view for name, view in views.items() if seen.robot.cameras[name].arm is None]
    for item in seen.objects:
        depths = filter(None, (view.on_object(seen.place(item), item.size) for view in fixed))
        depth = min(depths, key=lambda each: each.holes, default=None)
        yield _judge_object(item, seen.motion(item), depth, found=bool(seen.poses(item)))


def warning_findings(seen: TrackingLog) -> Iterator[Finding]:
    """A finding for each warning. All are false, since the scene was still and complete."""
    answers = [*seen.before, *seen.during]
    texts = dict.fromkeys(text for answer in answers for text in scene_warnings(answer))
    for text in texts:
        before, during = (_share(text, each) for each in (seen.before, seen.during))
        effect = "it holds up a trial's countdown" if before else "a trial's result would carry it"
        losing = [voids(each) for each in seen.during if text in each.warnings]
        if is_fatal := bool(losing) and losing[-1]:
            effect = "no object was tracked meanwhile, so a trial would not be judged"
        usual = "do as it says" if "; " in text else _CLUTTER
        remedy = next((r for words, r in _REMEDIES.items() if words in text), usual)
        yield finding(
            "false warning",
            f'"{text}" for {during:.0%} of the time, and {before:.0%} before the start',
            [Fault("problem" if is_fatal else "warning", effect, remedy)],
            {"share": during, "share_before_start": before},
        )
    if not texts:
        yield finding("false warnings", "none", [], {})


def rate_finding(seen: TrackingLog) -> Finding:
    steps = np.diff([each.stamp for each in seen.during]) / NANOSECONDS
    rate, gap, faults = float(1 / steps.mean()), float(steps.max()), []
    remedy = "mend any camera that drops frames, close other programs, or lower cameras.resolution"
    if gap > limits.GAP:
        faults.append(Fault("problem", f"the judge allows {limits.GAP:g} s", remedy))
    elif rate < limits.RATE:
        faults.append(Fault("warning", f"the judge needs {limits.RATE:.1f} Hz", remedy))
    text = f"{rate:.1f} Hz for {steps.sum():.0f} s, with pauses of up to {gap:.2f} s"
    return finding("tracker", text, faults, {"rate": rate, "gap": gap})


def _share(text: str, answers: Sequence[Snapshot]) -> float:
    return sum(text in each.warnings for each in answers) / len(answers)


def _judge_object(
    item: SceneObject, motion: Motion | None, depth: ObjectDepth | None, *, found: bool
) -> Finding:
    figures = {"found": found} | ({"holes": depth.holes} if depth else {})
    holes = [f"{depth.holes:.0%} holes"] if depth else []
    if not found:
        facts = ["not found", *(f"{each} at its place" for each in holes)]
        faults = [Fault("problem", *_why_missing(item, depth))]
    elif motion is None:
        facts = ["found", *holes]
        faults = [Fault("warning", "a warning kept it from being followed", "mend that first")]
    else:
        figures |= asdict(motion)
        facts = [
            f"found, kept {motion.kept:.0%} of the time",
            f"jitter {millimetres(motion.jitter)}",
            f"largest move {millimetres(motion.largest_move)}",
            *holes,
        ]
        faults = list(_motion_faults(item, motion, depth))
    if found and depth and depth.holes > limits.HOLES and not item.marker:
        cause = f"over {limits.HOLES:.0%} holes may lose it once it moves"
        is_hopeless, remedy = depth.holes > limits.NO_DEPTH, _for_holes(item, depth)
        faults.append(Fault("problem" if is_hopeless else "warning", cause, remedy))
    return finding(name_of(item), ", ".join(facts), faults, figures)


def _motion_faults(item: SceneObject, motion: Motion, depth: ObjectDepth | None) -> Iterator[Fault]:
    remedy = f"check its size in the inventory, keep other things 3 cm from it, or {_MARKER}"
    if item.marker:
        remedy = "flatten its marker and shade it from glare, or print a larger one"
    elif depth and depth.holes > limits.HOLES:
        remedy = _for_holes(item, depth)
    if motion.gap > limits.GAP:
        cause = f"it was lost for {motion.gap:.1f} s, and the judge allows {limits.GAP:g}"
        yield Fault("problem", cause, remedy)
    elif motion.kept_before_start < 1:
        cause = (
            f"it was missing for {1 - motion.kept_before_start:.0%} of the time before the start"
        )
        yield Fault("warning", f"{cause}, which holds up a trial's countdown", remedy)
    if motion.largest_move > limits.MOVE:
        cause = f"the judge takes {millimetres(limits.MOVE)} for a real move"
        yield Fault("problem", cause, remedy)
    elif motion.jitter > limits.JITTER:
        cause = f"above {millimetres(limits.JITTER)} of jitter, it may never count as at rest"
        yield Fault("warning", cause, remedy)


def _why_missing(item: SceneObject, depth: ObjectDepth | None) -> tuple[str, str]:
    if depth is None:
        return "no fixed camera shows its place", "aim one at it, and run `instructmove calibrate`"
    if item.marker:
        remedy = "turn it upwards, shade it from glare, and check its id and side in the inventory"
        return "its marker was not read", remedy
    if depth.holes > limits.HOLES:
        return "it gives too little depth", _for_holes(item, depth)
    if depth.raised < 0.25:
        remedy = f"put it in its box in the picture; if it is there, and clear or thin, {_MARKER}"
        return "depth shows only the table there", remedy
    remedy = "check its size and colour in the inventory, and that no arm or object hides it"
    return "what stands there is unlike it", remedy


def _for_holes(item: SceneObject, depth: ObjectDepth) -> str:
    if item.color == "transparent" or item.material == "glass":
        return f"depth passes through glass, so {_MARKER}"
    if depth.dark > 0.5:
        return f"it is dark and returns little infrared, so use a lighter one, or {_MARKER}"
    if depth.glare > 0.05 or item.material == "metal":
        return f"it is shiny, so dull it with matt tape or spray, move the lamp, or {_MARKER}"
    return (
        "dull it if it is shiny, raise cameras.resolution if it is small, keep the camera 0.4 m "
        f"from it, or {_MARKER}"
    )
