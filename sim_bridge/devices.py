"""The devices on which the two renderers draw, for `instructmove doctor --drawing`."""

import re
from collections.abc import Iterator
from pathlib import Path

from instructmove_ros.config import Config
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig.drivers.check_result import CheckResult
from sim_bridge import opengl
from sim_bridge.photo import process

NVIDIA_DRIVER = Path("/dev/nvidiactl")
_SOFTWARE = re.compile("llvmpipe|softpipe|swiftshader", re.IGNORECASE)
_UNUSED = (
    "the NVIDIA GPU is not used; install its driver's graphics libraries (libnvidia-gl), "
    "or in a container set NVIDIA_DRIVER_CAPABILITIES=all"
)


def device(quality: str) -> str:
    """The name of the device that draws this quality."""
    return process.device() if quality == "photo" else opengl.device()


def check_drawing(config: Config) -> Iterator[CheckResult]:
    """A renderer that cannot draw is a problem only if the configured quality needs it."""
    for subject, quality in (("fast, smooth, shadowed", "smooth"), ("photo", "photo")):
        try:
            name = device(quality)
        except InstructMoveError as error:
            is_needed = config.simulation.quality in subject.split(", ")
            yield CheckResult("problem" if is_needed else "warning", subject, str(error))
            continue
        if not _SOFTWARE.search(name):
            yield CheckResult("ok", subject, f"drawn on {name}")
        elif NVIDIA_DRIVER.exists():
            yield CheckResult("warning", subject, f"drawn on the CPU, by {name}, and {_UNUSED}")
        else:
            yield CheckResult("ok", subject, f"drawn on the CPU, by {name}")
