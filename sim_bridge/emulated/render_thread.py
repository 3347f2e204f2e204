"""Draws the emulated scene for the software cameras, in a thread of its own."""

import threading
import time
from collections.abc import Sequence

import numpy as np

from instructmove_ros.config import Config
from instructmove_ros.config.simulation import SimulationConfig
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects.asset import VisualMesh
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.spec import SceneObject
from sim_bridge.emulated.cameras import SoftwareCameras
from sim_bridge.emulated.history import History
from sim_bridge.emulated.sensor import image_motion
from sim_bridge.model.cameras import without_distortion
from sim_bridge.renderer import Capsule, Renderer

_DELAYS = (0.0, 0.06)  # Seconds by which images are older than their stamps, unless configured.


class RenderThread:
    """Draws what it is shown, as late as each camera is. A slow draw skips frames."""

    def __init__(
        self, robot: Robot, config: Config, cameras: SoftwareCameras, fixtures: Sequence[VisualMesh]
    ) -> None:
        # The software cameras distort what they are given.
        self._robot, self._config, self._cameras = without_distortion(robot), config, cameras
        self.fixtures = fixtures
        self._view: tuple[Sequence[SceneObject], History, int] | None = None
        seeded = np.random.default_rng(0).uniform(*_DELAYS, len(robot.cameras)).tolist()
        self._delays = dict(zip(robot.cameras, seeded, strict=True))
        self._delays |= config.emulation.poses.delays.entries
        self.frames = 0
        self.shown: Sequence[SceneObject] | None = None
        """The objects in the latest frames."""
        self._error: InstructMoveError | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def show(
        self, objects: Sequence[SceneObject], snapshot: Snapshot, person: Sequence[Capsule] = ()
    ) -> None:
        """Takes a scene's objects, their latest snapshot, and the person at that moment."""
        history = self._view[1] if self._view and self._view[0] is objects else History()
        history.add(snapshot, person)
        self._view = objects, history, snapshot.stamp

    def check(self) -> None:
        """Raises if the thread has died."""
        if not self._thread.is_alive():
            raise self._error or InstructMoveError("the emulated cameras have failed")

    def close(self) -> None:
        self._closing.set()
        self._thread.join(5)

    def _run(self) -> None:
        resolution, period = self._config.cameras.resolution, 1 / self._config.cameras.rate
        settings = _settings(self._config)
        renderer, fixtures, last, due = None, self.fixtures, 0, time.monotonic()
        try:
            while not self._closing.wait(max(due - time.monotonic(), 0.001)):
                if self._view is None or self._view[2] == last:
                    continue
                objects, history, last = self._view
                due = max(due + period, time.monotonic())
                if renderer is None or objects is not self.shown or fixtures is not self.fixtures:
                    if renderer:
                        renderer.close()
                    fixtures = self.fixtures
                    renderer = Renderer(self._robot, objects, resolution, settings, fixtures)
                for name in self._robot.cameras:
                    then = history.before(last, self._delays[name])
                    person = history.person_before(last, self._delays[name])
                    image = renderer.draw(then, [name], person).images[name]
                    self._cameras.push(name, image, last, image_motion(self._robot, name, then))
                self.frames, self.shown = self.frames + 1, objects
        except InstructMoveError as error:
            self._error = error
        finally:
            if renderer:
                renderer.close()


def _settings(config: Config) -> SimulationConfig:
    usual = "fast" if config.simulation.quality == "smooth" else None
    return config.with_quality(config.emulation.quality or usual).simulation
