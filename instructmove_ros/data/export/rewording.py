"""`export --wording`: new instructions for recordings, from the meanings in their specs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from instructmove_ros.data.export.selection import Omissions, Recording
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects.catalog import CATALOG
from instructmove_ros.objects.inventory.twins import from_recipe
from instructmove_ros.objects.own_categories import is_module
from instructmove_ros.objects.store import read_record
from instructmove_ros.tasks.spec import SceneObject, Spec
from instructmove_ros.tasks.wording.model import Wording
from instructmove_ros.tasks.wording.sentences import SeededWording

_SHALLOW = 0.025  # Metres. Plates and trays are under 0.02 deep, and bowls over 0.04.
_NO_MEANING = "with no meaning to reword (typed, RoboFollow's or another program's)"
_CORRECTED = "whose instruction was corrected, and so cannot be reworded"


def reworded(
    recordings: Sequence[Recording], wording: Wording, omitted: Omissions
) -> list[Recording]:
    """Each with the sentence that its seed has in this wording. No other sentence is kept."""
    kept = []
    for recording in recordings:
        label = recording.label
        spec = EpisodeReader(recording.path).spec if "wording" in label.drawn else None
        if spec is None or not _has_meaning(spec):
            omitted.counts[_NO_MEANING] += 1
        elif label.instruction != spec.instruction:
            omitted.counts[_CORRECTED] += 1
        else:
            text, template = _sentence(spec, wording, recording)
            drawn = {**label.drawn, "wording": str(wording), "template": template}
            kept.append(replace(recording, label=replace(label, instruction=text, drawn=drawn)))
    return kept


def _has_meaning(spec: Spec) -> bool:
    """A generic sentence has none, but the goal of a pick or a place says which it is."""
    is_plain = spec.goal and not (spec.goal.steps or spec.goal.stages)
    return bool(spec.meaning or (spec.language == "generic" and is_plain))


def _sentence(spec: Spec, wording: Wording, recording: Recording) -> tuple[str, str | None]:
    words, place = (
        SeededWording(wording, spec.task, spec.split, spec.seed),
        spec.goal and spec.goal.place,
    )
    try:
        if spec.meaning is None:
            return words.generic("place" if place else "pick"), None
        preposition = preposition_of(spec.by_id()[place]) if place else ""
        return words.sentence(spec.meaning, preposition, [item.category for item in spec.objects])
    except InstructMoveError as error:
        raise InstructMoveError(f"cannot reword {recording.path}: {error}") from None


def preposition_of(container: SceneObject) -> str:
    """Whether things go in or on it. Its library may be gone, and a lab's code is never run."""
    if twin := from_recipe(container.library):
        return twin.container or "on"
    if container.library is None and container.category in CATALOG:
        return CATALOG[container.category].noun.preposition or "on"
    if container.library and not is_module(container.library):
        with suppress(InstructMoveError, OSError):
            return read_record(Path(container.library), container.asset).noun.preposition or "on"
    cavity = container.cavity
    return "in" if cavity and cavity.rim_z - cavity.floor_z > _SHALLOW else "on"
