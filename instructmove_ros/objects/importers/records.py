"""Combines a shape and its metadata into the record that a library stores."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects.asset import Cavity, VisualMesh
from instructmove_ros.objects.catalog import CATALOG
from instructmove_ros.objects.importers import decimation
from instructmove_ros.objects.importers.cavity import SHALLOW, find_cavity
from instructmove_ros.objects.importers.metadata import AssetMetadata
from instructmove_ros.objects.importers.normalize import NormalizedShape
from instructmove_ros.objects.importers.sources import AssetSource
from instructmove_ros.objects.labels import UNKNOWN, Noun, friction_of
from instructmove_ros.objects.mass_properties import estimate_mass, is_valid_mass, mass_properties
from instructmove_ros.objects.paint import COLORS
from instructmove_ros.objects.store import AssetRecord, Finish

_WIDEST_GRIP = 0.088
_DISH_DEPTH = 0.03


def build_record(
    shape: NormalizedShape,
    source: AssetSource,
    metadata: AssetMetadata,
    nouns: Mapping[str, Noun],
    **provenance: Any,
) -> tuple[AssetRecord, tuple[VisualMesh, ...]]:
    """An asset's record and visual meshes.

    `metadata` must have a category and a split. `nouns` are those of the library's other assets.
    """
    color, material = metadata.color or UNKNOWN, metadata.material or UNKNOWN
    noun = _noun(shape, source, metadata, nouns)
    cavity = find_cavity(shape.hulls) if noun.preposition else None
    if cavity and noun.preposition == "in" and _depth(cavity) < SHALLOW:
        cavity = None
    stated = metadata.mass if metadata.mass and is_valid_mass(metadata.mass, shape.volume) else None
    mass = stated or estimate_mass(shape.volume, material)
    center, inertia = mass_properties(shape.hulls, [1] * len(shape.hulls), mass)
    surfaces = decimation.visual_meshes(shape.mesh, COLORS.get(color, COLORS["gray"]))
    record = dict(
        noun=noun,
        split=metadata.split,
        color=color,
        shape=metadata.shape or UNKNOWN,
        material=material,
        captions=source.captions,
        unseen_captions=source.unseen_captions,
        size=shape.size.tolist(),
        mass=mass,
        mass_estimated=stated is None,
        center_of_mass=center.tolist(),
        inertia=inertia.tolist(),
        friction=source.friction or friction_of(material),
        cavity=cavity,
        hulls=len(shape.hulls),
        finishes=[Finish(rgb=surface.rgb, gloss=surface.gloss) for surface in surfaces],
        flaw="has no room on top" if noun.preposition and not cavity else None,
        **provenance,
    )
    return AssetRecord.checked(record, "its record"), surfaces


def _noun(
    shape: NormalizedShape, source: AssetSource, metadata: AssetMetadata, nouns: Mapping[str, Noun]
) -> Noun:
    """The asset's noun. Others of its category decide first whether it is a container."""
    name = str(metadata.category)
    typed = None if metadata.container == "no" else metadata.container
    if name in nouns:
        if metadata.container and typed != nouns[name].preposition:
            raise InstructMoveError(
                f"every other {name} in the library has --container "
                f"{nouns[name].preposition or 'no'}; give the same, or another category"
            )
        return nouns[name]
    if name in CATALOG:
        noun = CATALOG[name].noun
    else:
        noun = Noun(name, source.domain or "imported", _preposition(shape, source))
    return replace(noun, preposition=typed) if metadata.container else noun


def _preposition(shape: NormalizedShape, source: AssetSource) -> str | None:
    """The preposition that the tags imply. A cup that the gripper can span is no container."""
    small = "is_graspable" in source.tags and shape.size[1] < _WIDEST_GRIP
    if "is_container" not in source.tags or small or not (cavity := find_cavity(shape.hulls)):
        return None
    return "in" if _depth(cavity) > _DISH_DEPTH else "on"


def _depth(cavity: Cavity) -> float:
    return cavity.rim_z - cavity.floor_z
