"""The check's report: its findings and its picture, and the folder that holds them."""

import json
from pathlib import Path

import cv2

from instructmove_ros.rig.tracking_check.camera_findings import camera_findings
from instructmove_ros.rig.tracking_check.depth_quality import DepthSamples
from instructmove_ros.rig.tracking_check.finding import Finding
from instructmove_ros.rig.tracking_check.picture import draw
from instructmove_ros.rig.tracking_check.tracker_findings import (
    object_findings,
    rate_finding,
    warning_findings,
)
from instructmove_ros.rig.tracking_check.tracking_log import TrackingLog
from instructmove_ros.utils.files import open_atomic, write_atomic

FINDINGS, PICTURE = "findings.jsonl", "tracking.png"


class TrackingReport:
    """A tracking log's findings and picture. `rate` is what the cameras are set to."""

    def __init__(self, seen: TrackingLog, rate: float) -> None:
        self._seen = seen
        self._views = {
            name: view
            for name in seen.robot.with_depth_cameras.cameras
            if (view := DepthSamples.of(seen.robot, name, seen.samples))
        }
        self._objects = list(object_findings(seen, self._views))
        cameras = camera_findings(seen, self._views, rate)
        self.findings = [*cameras, rate_finding(seen), *self._objects, *warning_findings(seen)]

    def save(self, folder: Path) -> None:
        """Writes the findings, and the picture if any camera sent depth."""
        if self._views:
            picture = draw(self._seen, self._views, self._objects)
            with open_atomic(folder / PICTURE) as file:
                file.write(cv2.imencode(".png", picture[..., ::-1])[1].tobytes())
        write_atomic(folder / FINDINGS, (each.as_json() + "\n" for each in self.findings))


def read_findings(folder: Path) -> list[Finding]:
    rows = map(json.loads, (folder / FINDINGS).read_text().splitlines())
    return [Finding(row["level"], row["subject"], row["text"], row["figures"]) for row in rows]
