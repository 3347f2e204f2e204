"""The arguments of the `teleop` launch."""

from collections.abc import Mapping

from instructmove_ros import user_options
from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.evaluation.collection_config import LEADERS, CollectionConfig
from instructmove_ros.evaluation.stored_settings import resumed_collection
from instructmove_ros.nodes.bringup.arguments import (
    OUT,
    SCENE_ARGUMENTS,
    is_guided,
    parse_path,
    parse_run,
)
from instructmove_ros.tasks.robofollow.cells import TRAIN, round_size
from instructmove_ros.tasks.user_instructions import read_instructions
from instructmove_ros.user_options import TRACKING, Option

LEADER = Option(
    "leader", "", f"One of {', '.join(LEADERS)}. By default, piper on real, else keyboard."
)
TELEOP_ARGUMENTS = (
    *SCENE_ARGUMENTS,
    TRACKING,
    LEADER,
    Option("guided", "", "Whether the scripted leader waits for an operator, as always on real."),
    user_options.WORDING,
    Option("instructions", "", "A file of your own instructions, to use instead of the task's."),
    Option("episodes", "200", "How many to keep, in all."),
    Option("time_limit", "120", "Seconds after which a take ends by itself."),
    OUT,
)


def parse_collection(values: Mapping[str, str]) -> CollectionConfig:
    run, file = parse_run(values), parse_path(values, "instructions")
    usual = "piper" if run.backend.moves_real_arms else "keyboard"
    leader = choose("leader", values["leader"] or usual, LEADERS)
    tracked_expert, guided = leader == "scripted" and run.tracking != "truth", is_guided(values)
    if leader == "scripted" and file:
        raise InstructMoveError("the scripted leader needs a task; leave out instructions:=")
    if leader == "scripted":
        run.require_expert(run.tasks, "choose another leader:=")
    if leader == "scripted" and guided and not tracked_expert:
        raise InstructMoveError("the scripted leader is guided by the tracker; set tracking:=rgbd")
    if leader == "piper":
        run.config.arms.require_leaders()
    moves_piper_leaders = leader in ("piper", "scripted") and not tracked_expert
    if run.config.arms.wiring == "shared_bus" and not moves_piper_leaders:
        raise InstructMoveError(
            "arms that share a bus follow only their own leaders; set leader:=piper"
        )
    if len(run.tasks) > 1 and not file and (cell := next(filter(round_size, run.tasks), None)):
        # The seeds are dealt out among the tasks, and a cell's labels follow the seed.
        raise InstructMoveError(
            f"among other tasks, {cell} would get only some of its instructions; "
            f"collect one cell at a time, or {TRAIN}"
        )
    if run.backend.simulates_objects or not file:
        run.require_room(run.tasks)
    collection = CollectionConfig(
        **run.model_dump(include=set(CollectionConfig.model_fields)),
        leader=leader,
        guided=guided,
        shared_bus=run.config.arms.wiring == "shared_bus",
        instructions=read_instructions(file) if file else (),
        current_workspace=run.workspace,
    )
    out = parse_path(values, "out")
    return resumed_collection(collection, out) if out else collection
