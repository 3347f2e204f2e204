"""Runs the tracker over frames, and compares it with the truth."""

import cv2
import numpy as np

from instructmove_ros.geometry import BOX_CORNERS, to_local, to_parent
from instructmove_ros.rig.tracking.tracker import Tracker

SIZE = (320, 240)


def silhouette(robot, camera, truth, item):
    """Of the object's true box, whatever is in front of it."""
    corners = to_parent(truth.objects[item.id].matrix, BOX_CORNERS * item.size)
    local = to_local(robot.camera_frame(camera, truth.state), corners)
    mask = np.zeros(SIZE[::-1], np.uint8)
    if local[:, 2].min() > 0.01:
        pixels = robot.cameras[camera].intrinsics(SIZE).project(local)
        cv2.fillConvexPoly(mask, cv2.convexHull(pixels.round().astype(np.int32)), 1)
    return mask.view(bool)


def tracked(robot, objects, frames, masks=None):
    tracker = Tracker(robot, objects, masks)
    tracker.start()
    return [tracker.update(frame) for frame in frames]


def errors(seen, truth, name):
    return np.array([
        np.linalg.norm(s.objects[name].position - t.objects[name].position)
        if name in s.objects
        else np.inf
        for s, t in zip(seen, truth, strict=True)
    ])  # fmt: skip
