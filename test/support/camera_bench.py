"""Software cameras before a still scene."""

import time
from collections import defaultdict

import numpy as np

from instructmove_ros import clock
from instructmove_ros.config import Config
from instructmove_ros.config.camera_source import CameraSource
from instructmove_ros.config.cameras import CamerasConfig
from instructmove_ros.rig.drivers.camera_driver import StreamMode
from instructmove_ros.rig.drivers.realsense import RealSense
from instructmove_ros.rig.drivers.realsense_devices import list_cameras
from instructmove_ros.robot.snapshot import CameraImage
from sim_bridge.emulated.cameras import SoftwareCameras
from support.processes import eventually

MODE = StreamMode(160, 120, 30)
SERIALS = {"overhead": "455", "left_wrist": "4051", "right_wrist": "4052"}
SOURCES = {name: CameraSource(serial=serial) for name, serial in SERIALS.items()}
CONFIG = Config(cameras=CamerasConfig(resolution=MODE[:2], rate=MODE.rate, **SOURCES))
ORANGE = (200, 100, 20)


def plane(millimetres, mode=MODE):
    shape = mode.height, mode.width
    return CameraImage(np.full((*shape, 3), ORANGE, np.uint8), np.full(shape, millimetres, "u2"))


class Bench:
    """Software cameras that face `scene`, and whatever drivers a test opens on them."""

    def __init__(self, robot, mode=MODE, cameras=CONFIG.cameras, ideal=True):
        cameras = cameras.model_copy(update={"resolution": mode[:2]})
        self.cameras = SoftwareCameras(robot, Config(cameras=cameras), ideal=ideal)
        self._mode = mode
        self.scene = plane(300, mode)
        self.drivers, self.captures, self.exposures = {}, defaultdict(list), []

    def open(self, *names, mode=None, timeout=0.4, depth=True):
        for name in names:
            deliver = self.captures[name].append
            self.drivers[name] = RealSense(
                self.cameras.context,
                SERIALS[name],
                mode or self._mode,
                deliver,
                timeout,
                depth=depth,
            )

    def expose(self):
        self.exposures.append(clock.now() - 10_000_000)
        for name in SERIALS:
            self.cameras.push(name, self.scene, self.exposures[-1])
        time.sleep(1 / MODE.rate)

    def until(self, condition):
        return eventually(condition, 60, self.expose)

    def more(self, name, count=1):
        start = len(self.captures[name])
        self.until(lambda: len(self.captures[name]) >= start + count)
        return self.captures[name][start:]

    def says(self, name, level, words=""):
        def health():
            found = self.drivers[name].health()
            return found.level == level and words in found.summary and found

        return self.until(health)

    def device(self, name):
        return next(
            d for i, d in list_cameras(self.cameras.context, []) if i.serial == SERIALS[name]
        )

    def close(self):
        for driver in self.drivers.values():
            driver.close()
        self.cameras.close()
