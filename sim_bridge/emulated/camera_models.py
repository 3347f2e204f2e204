"""The RealSense models that can be emulated."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CameraModel:
    """The properties of one RealSense model that its emulation needs."""

    name: str
    product_id: str
    depth_unit: float  # Metres.
    baseline: float  # Millimetres.
    nearest: float  # The least range in millimetres at a width of 848; it shrinks with the width.
    color_offset: float  # Millimetres from the left imager to the colour lens, towards the right.
    distorts: bool = True  # The narrow lenses report no distortion.
    wide_imagers: bool = False  # Whether both see well past the sides of the colour image.

    @property
    def color_sensor(self) -> bool:
        """Whether colour has a sensor of its own, and is not the left imager's."""
        return self.color_offset != 0


D455 = CameraModel("Intel RealSense D455", "0B5C", 0.001, 95, 340, 59)
D405 = CameraModel("Intel RealSense D405", "0B5B", 0.0001, 18, 70, 0)
MODELS = {
    "d405": D405,
    "d415": CameraModel("Intel RealSense D415", "0AD3", 0.001, 55, 310, -15, distorts=False),
    "d435": CameraModel(
        "Intel RealSense D435", "0B07", 0.001, 50, 195, -15, distorts=False, wide_imagers=True
    ),
    "d455": D455,
}
