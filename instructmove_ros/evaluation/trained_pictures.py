"""The simulated cameras that show a run's policies the views that they were trained on.

A lens that the configuration states is kept, as a rig's would be. Each policy is then given the
part of the picture that is its own view, and preflight says if there is none.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import astuple

import numpy as np

from instructmove_ros.backends import Backend
from instructmove_ros.config import Config, robot_of
from instructmove_ros.config.cameras import MAX_SIDE, MIN_SIDE
from instructmove_ros.config.poses import Lenses
from instructmove_ros.data.images import policy_size
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.pictures import Pictures
from instructmove_ros.policies.framing import camera_size
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.views import alike, covering, covers, describe, joint_view, same_aspect
from instructmove_ros.tasks.spec import Spec, episode_name
from instructmove_ros.tasks.workspace import scene_cameras, workspace_of
from instructmove_ros.tasks.workspace_checks import misfit

_Size = tuple[int, int]


def trained_pictures(
    config: Config, manifests: Mapping[str, Manifest], given: Pictures | None = None
) -> Pictures:
    """For the policies of one run, by name. The sizes are those of `given`, if a user set them."""
    cameras = robot_of(config).cameras
    trained = {
        camera: seen
        for camera in cameras
        if (seen := [each.views[camera][0] for each in manifests.values() if camera in each.views])
    }
    views = {camera: joint_view(each) for camera, each in trained.items()}
    stated = {camera for camera in views if _states_lens(config, camera)}
    if given is None:
        rig_size = config.cameras.resolution
        wanted = {name: camera_size(own, policy_size(rig_size)) for name, own in manifests.items()}
        size = _size(manifests, trained, wanted) if wanted else policy_size(rig_size)
        if not all(alike(cameras[name].intrinsics(size), *trained[name]) for name in stated):
            size = rig_size
        given = Pictures(resolution=size)
        if set(wanted.values()) - {size}:  # Each policy's images are then scaled as on a rig.
            given = Pictures(resolution=size, image_size=policy_size(rig_size))
        elif size == rig_size:
            given = Pictures(resolution=size, image_size=default_image_size(size))
    usual = {name: camera.intrinsics(given.resolution) for name, camera in cameras.items()}
    drawn = {name: covering(views[name], given.resolution) for name in views if name not in stated}
    _refuse_other_views(manifests, views, drawn, usual)
    own = {name: lens for name, lens in drawn.items() if not _same(lens, usual[name])}
    return given.model_copy(update={"lenses": Lenses.of(own)})


def require_in_view(config: Config, pictures: Pictures, specs: Iterable[Spec]) -> None:
    """Refuses scenes that a policy's lenses cut off, if they see less than the configuration's."""
    size, lenses = pictures.resolution, pictures.lenses.entries
    narrower = [
        f"whose {camera.name} camera sees {describe(lens.intrinsics)}"
        for camera in scene_cameras(robot_of(config))
        if (lens := lenses.get(camera.name))
        and not covers(lens.intrinsics, camera.intrinsics(size))
    ]
    if not narrower:
        return
    workspace = workspace_of(pictures.in_config(config, Backend.SIM, live=False), size)
    for spec in specs:
        if problem := misfit(spec, workspace):
            raise InstructMoveError(
                f"the policy was trained on a rig {narrower[0]}, and with that lens {problem} in "
                f"{episode_name(spec.task, spec.seed)}; give that rig's --config (in a launch, "
                "config:=), which lays the scenes out for it"
            )


def default_image_size(cameras: _Size) -> _Size | None:
    """A run's `image_size`, when its cameras have a size that was not chosen for the policy."""
    return None if policy_size(cameras) == cameras else policy_size(cameras)


def _states_lens(config: Config, camera: str) -> bool:
    return bool(config.cameras.sources[camera].lens or camera in config.poses.lenses.entries)


def _size(
    manifests: Mapping[str, Manifest],
    trained: Mapping[str, list[Intrinsics]],
    wanted: Mapping[str, _Size],
) -> _Size:
    """The largest size that a policy wants, or else one at which each view has all its pixels."""
    if same_aspect(wanted.values()) and all(alike(*views) for views in trained.values()):
        return max(wanted.values())
    sizes = {name: size for name, size in wanted.items() if manifests[name].camera_sizes}
    if not all(manifests[name].views and manifests[name].image_size for name in sizes):
        listed = (f"{name} at {width}x{height}" for name, (width, height) in wanted.items())
        raise InstructMoveError(
            f"the policies need other camera sizes ({'; '.join(listed)}), and a plan has one; "
            "set the resolution, or evaluate them without a plan"
        )
    needed = [(view.width, view.height) for view in map(joint_view, trained.values())]
    width, height = np.max([*needed, *wanted.values()], axis=0).clip(MIN_SIDE, MAX_SIDE).tolist()
    return width, height


def _refuse_other_views(
    manifests: Mapping[str, Manifest],
    views: Mapping[str, Intrinsics],
    drawn: Mapping[str, Intrinsics],
    usual: Mapping[str, Intrinsics],
) -> None:
    """Raises if one policy of a plan would be given another's view, for want of its own."""
    unknown = [name for name, each in manifests.items() if not each.views]
    for camera, lens in drawn.items():
        if unknown and not alike(lens, usual[camera]):
            raise InstructMoveError(
                f"the plan's {camera} camera must see {describe(views[camera])}, and nothing says "
                f"what {unknown[0]} was trained on; give it its manifest, state the cameras' model "
                "or lenses in the config, or evaluate the policies without a plan"
            )


def _same(lens: Intrinsics, other: Intrinsics) -> bool:
    pairs = zip(np.hstack(astuple(lens)), np.hstack(astuple(other)), strict=True)
    return all(math.isclose(*pair, abs_tol=1e-6) for pair in pairs)
