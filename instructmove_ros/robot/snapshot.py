"""The world at one instant, as any backend reports it."""

from dataclasses import dataclass, field

from instructmove_ros.geometry import Array, Pose
from instructmove_ros.robot.cameras import Camera, Intrinsics

NANOSECONDS = 1_000_000_000


@dataclass(frozen=True, eq=False)
class CameraImage:
    """A camera's colour image and the depth image aligned with it."""

    color: Array
    """Height x width x 3 bytes, RGB."""
    depth: Array
    """Height x width, 16-bit millimetres along the optical axis; 0 where there is no reading.
    Unlike `color`, it is free of the lens's distortion."""
    intrinsics: Intrinsics | None = None
    """None means the camera's nominal intrinsics."""

    @property
    def size(self) -> tuple[int, int]:
        return self.color.shape[1], self.color.shape[0]

    def intrinsics_for(self, camera: Camera) -> Intrinsics:
        return self.intrinsics or camera.intrinsics(self.size)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The arms, objects and images at `stamp`, which is in nanoseconds."""

    stamp: int
    state: Array
    """The measured configurations of the arms."""
    velocity: Array
    objects: dict[str, Pose]
    """By id. An object that tracking has lost is left out."""
    images: dict[str, CameraImage] = field(default_factory=dict)
    """By camera, for the cameras that someone asked for."""
    warnings: tuple[str, ...] = ()
    """What tracking has found wrong with the scene or a camera, in words for the operator."""
    tracked: "Snapshot | None" = None
    """For a policy under tracking, in place of `objects`: the tracker's last, earlier snapshot."""
