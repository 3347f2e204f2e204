"""Refuses the launch arguments that would do nothing beside the others."""

from collections.abc import Iterator, Mapping

from instructmove_ros.config.simulable import require_simulable
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.stored_settings import has_begun
from instructmove_ros.nodes.bringup.arguments import (
    backend_of,
    parse_bool,
    parse_config,
    parse_path,
    parse_run,
)
from instructmove_ros.policies.unused_options import refuse_unused
from instructmove_ros.robot.embodiment import CONTROL_RATE

_OF_OBJECTS = ("task", "split", "objects")
_OF_SCENES = (*_OF_OBJECTS, "seed")


def refuse_ineffective(values: Mapping[str, str], defaults: Mapping[str, str]) -> None:
    """`values` are those of every argument of one launch, and `defaults` are that launch's."""
    for names, cause in _ineffective(values):
        for name in names:
            if values[name] != defaults[name]:
                raise InstructMoveError(f"{cause}; leave out {name}:=")
    if not backend_of(values).has_drivers:
        require_simulable(parse_config(values))
    # A run that has begun must be given what it began with.
    out = parse_path(values, "out")
    if "policy" in values and not (out and has_begun(out)):
        run = parse_run(values if values.get("plan") else {**values, "episodes": "1", "rounds": ""})
        refuse_unused((each.policy, each.options) for each in run.by_policy().values())


def _ineffective(values: Mapping[str, str]) -> Iterator[tuple[tuple[str, ...], str]]:
    """The arguments that must keep their defaults here, and why."""

    def is_on(name: str) -> bool:
        return bool(values.get(name)) and parse_bool(values, name)

    backend = backend_of(values)
    if not backend.has_drivers and values["camera_rate"].strip() != str(CONTROL_RATE):
        yield ("camera_rate",), f"the simulation draws at every step, which is {CONTROL_RATE} Hz"
    if not backend.simulates_time and is_on("lockstep"):
        yield ("lockstep",), "only the simulation's time can wait for a command"
    if is_on("board"):
        if not backend.emulates_devices:
            yield ("board",), "only the emulated rig lays out the board"
        yield _OF_SCENES, "the board takes the place of the scene"
    # Only trials and takes ask an operator to lay out a scene.
    if not backend.simulates_objects and "guided" not in values:
        yield _OF_SCENES, "this launch lays out no scene on the real rig"
    if not backend.simulates_objects and values.get("instructions"):
        yield _OF_OBJECTS, "your own instructions come with no scene on the real rig"
    if values.get("instructions"):
        yield ("wording",), "your own instructions are used as they are written"
    if is_on("dry_run"):
        yield ("out",), "a dry run records nothing"
    if "dry_run" in values and not is_on("record"):
        yield ("out",), "a deployment with record:=false writes nothing"
    is_led = "instructions" in values and values["leader"].strip().lower() != "scripted"
    if is_led and not is_on("guided"):
        yield ("guided",), "only the scripted leader can do without an operator"
