"""The configuration's `simulation` and `emulation` sections."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field

from instructmove_ros.config.arms import EMULATED_INTERFACE, ArmsConfig
from instructmove_ros.config.cameras import CamerasConfig, Resolution
from instructmove_ros.config.entries import Word, given_keys
from instructmove_ros.config.poses import Poses
from instructmove_ros.utils.schema import StrictModel

Quality = Annotated[Literal["fast", "smooth", "shadowed", "photo"], Word]


class SimulationConfig(StrictModel):
    """The `simulation` section: how MuJoCo draws."""

    quality: Quality = "smooth"
    sensors: Annotated[Literal["ideal", "modelled"], Word] = Field(
        default="ideal", exclude_if=lambda value: value == "ideal"
    )
    """`modelled` pictures have a real camera's errors, and are as late as `poses.delays` says."""
    vendor_meshes: Path | None = None
    planner: Annotated[Literal["builtin"], Word] | None = Field(
        default=None, exclude_if=lambda value: not value
    )
    """In place of the rig's, for jobs without ROS."""
    camera_rate: Annotated[int, Field(ge=30, le=30)] | None = Field(
        default=None, exclude_if=lambda value: not value
    )


class EmulationConfig(StrictModel):
    """The `emulation` section, whose rates suit two cores."""

    arm_rate: Annotated[int, Field(ge=30, le=200)] = 50
    feedback_timeout: Annotated[float, Field(ge=0.02, le=2)] = 2.0
    image_timeout: Annotated[float, Field(ge=0, le=2)] = 2.0
    """Seconds for which the watcher awaits an image, if that is longer than on a real rig."""
    camera_rate: Annotated[int, Field(ge=5, le=30)] = 15
    resolution: Resolution = (320, 240)
    quality: Quality | None = None
    """None is the simulation's, with `fast` for `smooth`, since these cameras keep real time."""
    firmware: Annotated[str, Field(pattern=r"^\d\.\d-\d{1,2}$")] = "1.8-6"
    poses: Poses = Poses()
    """The truth, which the rig's own `poses` may have wrong."""

    def slowed(self, arms: ArmsConfig, cameras: CamerasConfig) -> Self:
        """With the rig's own rates and view wherever this section sets none, as far as it can."""
        (width, height), tallest = cameras.resolution, self.resolution[1]
        while height > tallest:
            width, height = width // 2, height // 2
        own = {
            "arm_rate": min(self.arm_rate, arms.rate),
            "camera_rate": min(self.camera_rate, cameras.rate),
            "resolution": (max(width // 8 * 8, 16), height),  # The SDK aligns 8 pixels at a time.
        }
        return self.model_copy(update=own | given_keys(self))

    def image_allowance(self, arms: ArmsConfig) -> float:
        """`image_timeout` if these arms are emulated. A real rig gets no allowance."""
        return self.image_timeout if arms.interface == EMULATED_INTERFACE else 0
