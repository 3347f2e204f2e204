"""Judges an episode again, from its recording alone."""

import math
from collections.abc import Iterator
from itertools import takewhile

from instructmove_ros import interface
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.result import CUT_SHORT, STARTED_ANYWAY, Result
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig.depth_needs import NO_TABLE_CAMERA
from instructmove_ros.rig.tracking.masks import MaskLabeller
from instructmove_ros.rig.tracking.synchronizer import Synchronizer
from instructmove_ros.rig.tracking.tracker import Tracker
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.judge.occlusion import MAX_UNTRACKED_TIME
from instructmove_ros.tasks.judge.score import make_judge
from instructmove_ros.tasks.judge.verdict import UNJUDGED
from instructmove_ros.tasks.judge.world_state import world_state_of

_LAST_PICTURE = 0.1  # Seconds before the end, at most, if the cameras have no delay.


def rescore(
    episode: EpisodeReader, tracking: str = "truth", masks: MaskLabeller | None = None
) -> Result:
    """Judges the recorded poses (`truth`), or poses tracked anew from the images (`rgbd`).

    The stored verdict says who acted, and for how long. Its stages are not looked at.
    """
    spec, text = episode.spec, episode.text(interface.VERDICT)
    stored = Result.checked(text, f"{episode.path}: verdict") if text else None
    end = episode.start + stored.duration_ns if stored else math.inf
    snapshots = _tracked(episode, masks) if tracking == "rgbd" else episode.snapshots()
    demonstrated = stored is not None and stored.policy.startswith("teleop/")
    judge, last_stamp = spec.goal and make_judge(spec, spec.goal, whole=demonstrated), episode.start
    for snapshot in takewhile(lambda snapshot: snapshot.stamp <= end, snapshots):
        last_stamp = snapshot.stamp
        if judge:
            judge.update(world_state_of(episode.robot, snapshot, episode.start))
    stored = stored or Result.of(
        spec,
        UNJUDGED,
        policy="unknown",
        backend=episode.backend,
        duration_ns=last_stamp - episode.start,
        stop_reason="incomplete",
    )
    unseen = (end - last_stamp) / NANOSECONDS  # Late pictures of the end are not recorded.
    was_sure = stored.stop_reason == "decided" or (stored.success and unseen > _LAST_PICTURE)
    if judge and (
        stored.stop_reason in CUT_SHORT
        or unseen > MAX_UNTRACKED_TIME
        # It ended as soon as another source of poses was sure, and this one may have needed longer.
        or (was_sure and not judge.decided)
    ):
        judge.mark_tracking_lost()
    verdict = judge.verdict if judge else UNJUDGED
    source = {"tracking": "rgbd", "masks": masks and "sam2"} if tracking == "rgbd" else {}
    notes = [warning for warning in stored.warnings if warning.startswith(STARTED_ANYWAY)]
    warnings = {"warnings": (*notes, *verdict.warnings)}
    result = stored.model_copy(update=dict(verdict) | source | warnings)
    # The poses cannot show an action that was never played.
    return result.after_bad_action() if stored.failure == "bad_action" else result


def check_trackable(episode: EpisodeReader) -> None:
    """Refuses a recording that lacks the objects or the camera streams that tracking needs."""
    path, cameras = episode.path, episode.robot.with_depth_cameras.cameras.values()
    if not episode.spec.objects:
        raise InstructMoveError(
            f"{path} lists no objects, so there is nothing to track; record it with a task"
        )
    if episode.robot.table_camera is None:
        raise InstructMoveError(
            f"{path} cannot be tracked, since {NO_TABLE_CAMERA}; use --tracking truth"
        )
    # Objects are first located by a fixed camera.
    for name in (camera.name for camera in cameras if camera.arm is None):
        for kind, topic in (
            ("depth", interface.depth(name)),
            ("colour", interface.compressed_color(name)),
            ("intrinsics", interface.camera_info(name)),
        ):
            if episode.time_of(topic) is None:
                raise InstructMoveError(
                    f"{path} has no {kind} from the {name} camera, which tracking needs; "
                    "use --tracking truth"
                )


def _tracked(episode: EpisodeReader, masks: MaskLabeller | None) -> Iterator[Snapshot]:
    check_trackable(episode)
    # A simulation that moved its cameras knew where they were, as a calibrated rig does.
    robot = episode.spec.variation.applied_to(episode.robot).with_depth_cameras
    synchronizer = Synchronizer(robot, recorded=True)
    tracker = Tracker(robot, episode.spec.objects, masks)
    tracker.start()
    last = 0
    for topic, stamp, data in episode.stamped(synchronizer.topics):
        # Only once all of an instant's messages are in.
        if stamp != last and (snapshot := synchronizer.take()):
            yield tracker.update(snapshot)
        synchronizer.add(topic, data)
        last = stamp
    if snapshot := synchronizer.take():
        yield tracker.update(snapshot)
