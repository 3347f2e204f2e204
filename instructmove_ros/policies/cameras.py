"""Which cameras a policy takes, and whether a rig has them."""

from collections.abc import Iterable

from instructmove_ros.data.manifest import Manifest
from instructmove_ros.errors import InstructMoveError, PolicyError, choose
from instructmove_ros.policies.policy import PolicyClient
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.embodiment import Robot


def cameras_for(
    name: str, client: PolicyClient, robot: Robot, manifest: Manifest
) -> tuple[str, ...]:
    """The cameras that a policy asks for, or else only those that its training data had."""
    if not manifest.lenses.entries or client.declares_cameras:
        return client.cameras
    try:
        trained = require_cameras(manifest.cameras, robot, manifest)
    except InstructMoveError as error:
        raise PolicyError(f"policy {name}: {error}") from None
    if cameras := tuple(camera for camera in client.cameras if camera in trained):
        return cameras
    raise PolicyError(
        f"policy {name} was trained on {' and '.join(trained)}, and its server has no key for "
        "that; give one with --layout"
    )


def require_cameras(wanted: Iterable[str], robot: Robot, manifest: Manifest) -> tuple[str, ...]:
    """The wanted cameras, as the robot spells them. Refuses those that this rig lacks."""
    names = list(wanted)
    if manifest.robot != robot.name and not set(names) <= robot.cameras.keys():
        raise InstructMoveError(f"it is for {manifest.robot}, not {robot.name}; choose that robot")
    elsewhere = {*manifest.cameras, *load_robot(robot.name).cameras} - robot.cameras.keys()
    if lacking := [name for name in names if name in elsewhere]:
        raise InstructMoveError(
            f"it takes {' and '.join(lacking)}, and this rig has only {', '.join(robot.cameras)}; "
            "name the configuration of a rig that has them, or train it without"
        )
    return tuple(choose("camera", name, robot.cameras) for name in names)
