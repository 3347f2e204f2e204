"""From a camera's picture to a policy's: the view that it was trained on, at its size."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from instructmove_ros.data.depth import depth_sizes, fitted_depth
from instructmove_ros.data.images import choose_size, letterbox, letterbox_window
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.snapshot import CameraImage
from instructmove_ros.robot.views import (
    alike,
    covers,
    crop_to,
    describe,
    same_aspect,
    scaled,
    size_of,
)

_Size = tuple[int, int]


def camera_size(manifest: Manifest, usual: _Size) -> _Size:
    """The size of a policy's cameras. It is the `usual` one, unless its manifest needs another."""
    own = manifest.image_size
    if own and own[0] > usual[0] and same_aspect((own, usual)):
        usual = own
    # Of the sizes of its data, those count that have the shape of a view which is simulated.
    shapes = [size_of(first) for first, *_ in manifest.views.values()]
    fitting = {s for s in manifest.camera_sizes if any(same_aspect((s, x)) for x in shapes)}
    return choose_size(fitting or manifest.camera_sizes, usual)


def framed(
    image: CameraImage, lens: Intrinsics, camera: str, manifest: Manifest, usual: _Size | None
) -> tuple[CameraImage, Intrinsics]:
    """A camera's images as a policy gets them, and the lens of the depth among them.

    Given the `usual` size, a larger camera is made as small as the simulator's would be.
    If the policy's data had depth, depth has that size and range whatever the camera's.
    """
    color, depth, shape = image.color, image.depth, image.size
    if view := _covered(lens, tuple(manifest.views.get(camera, ()))):
        crop, shape = crop_to(lens, view), size_of(view)
        color, depth, lens = crop.of_image(color), crop.of_image(depth), crop.of_lens(lens)
    target = manifest.image_size
    size = usual and letterbox_window(shape, camera_size(manifest, usual))[1]
    if trained := depth_sizes(manifest).get(camera):
        depth = fitted_depth(depth, trained, manifest) if image.has_depth else depth
        lens = scaled(lens, trained)
    elif size and size[0] < color.shape[1]:
        depth = letterbox(depth, size) if image.has_depth else depth
        target, lens = target or size, scaled(lens, size)
    if target:  # By the view's own shape, since a crop's is rounded and would move the bars.
        color = letterbox(letterbox(color, letterbox_window(shape, target)[1]), target)
    return CameraImage(color, depth), lens


def view_warnings(lenses: Mapping[str, Intrinsics], manifest: Manifest) -> Iterator[str]:
    """How cameras with these lenses fail to show a policy what it was trained on."""
    views = manifest.views
    unmet = [
        f"{camera} sees {describe(lens)}, and it was trained on {describe(views[camera][0])}"
        for camera, lens in lenses.items()
        if camera in views and not any(covers(lens, view) for view in views[camera])
    ]
    if unmet:
        yield (
            f"no crop gives it the view of its data: {'; '.join(unmet)}; train it on data with "
            "these cameras' lenses, or set the resolution or the cameras that its data had"
        )
    if manifest.has_uncertain_views:
        yield (
            "its manifest has no lenses, so those of release 0.1's simulator are assumed; if its "
            "data is a rig's, name the export's folder as its manifest, or export again"
        )
    trained = () if views else manifest.camera_sizes
    for width, height in sorted(set(map(size_of, lenses.values()))):
        if trained and not any(same_aspect(((width, height), each)) for each in trained):
            sizes = ", ".join(f"{w}x{h}" for w, h in trained)
            yield f"the cameras are {width}x{height}, and it was trained on another view: {sizes}"


@lru_cache(maxsize=64)
def _covered(lens: Intrinsics, views: tuple[Intrinsics, ...]) -> Intrinsics | None:
    """The first view that can be cropped out of a lens's picture. None if it is to stay whole."""
    if any(alike(lens, view) for view in views):
        return None
    return next((view for view in views if covers(lens, view)), None)
