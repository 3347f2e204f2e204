"""What a collection tells its operator to do."""

from instructmove_ros.data.recording.recovery import find_unfinished
from instructmove_ros.evaluation.collection_config import PAGE_LEADERS, CollectionConfig
from instructmove_ros.planning.execution.arrival import is_folded
from instructmove_ros.rig.monitor import RigMonitor
from instructmove_ros.rig.scene_setup import HANDS_CLEAR, low_arms
from instructmove_ros.tasks.spec import episode_name
from teleop.collection_folder import CollectionFolder


def raise_arms(config: CollectionConfig, monitor: RigMonitor) -> str:
    """What the next simulated scene waits for."""
    low = low_arms(monitor.robot, monitor.state) if monitor.backend.simulates_objects else []
    if not low or config.leader == "scripted":
        return "waiting to set the next scene"
    which = "both grippers" if len(low) > 1 else f"the {low[0].name} gripper"
    hint = f"raise {which} to {HANDS_CLEAR * 100:.0f} cm for the next scene"
    return f"press Home, or {hint}" if config.leader in PAGE_LEADERS else hint


def start_hint(config: CollectionConfig, monitor: RigMonitor) -> str:
    """How to start a take. Keys begin where the arms are, so folded ones must first go home."""
    if config.leader == "scripted" and not config.expert_drives:
        return "the expert starts the take by itself"
    folded = any(is_folded(arm, monitor.state[arm.span]) for arm in monitor.robot.arms.values())
    first = "press Home, and then " if folded and config.leader in PAGE_LEADERS else ""
    return f"{first}press Start when the scene is ready"


def take_hint(config: CollectionConfig) -> str:
    if config.leader == "scripted":
        return "the expert is demonstrating, and ends the take by itself"
    return "do as the instruction says, and then press Keep"


def resume_notice(config: CollectionConfig, folder: CollectionFolder, next_seed: int) -> str:
    """What a resumed collection has kept, and whether it repeats a take that was cut off."""
    scene = episode_name(config.task_of(next_seed), next_seed, 1)
    is_repeat = any(path.name.startswith(scene) for path in find_unfinished(folder.path))
    if not (folder.results or is_repeat):
        return ""
    notice = f"resumed with {len(folder.results)} of {config.episodes} takes kept"
    repeats = is_repeat and len(folder.results) < config.episodes
    return notice + ("; the last take was cut off, and will be repeated" if repeats else "")
