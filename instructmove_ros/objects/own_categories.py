"""Object categories in a lab's own module. They never join the built-in catalog."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from instructmove_ros.errors import InstructMoveError, unknown
from instructmove_ros.objects.asset import Asset
from instructmove_ros.objects.catalog import CATALOG
from instructmove_ros.objects.inventory.inventory import is_inventory
from instructmove_ros.objects.labels import VOCABULARIES, Labels, Noun
from instructmove_ros.objects.model import INSTANCES, Category, Model, assemble, build
from instructmove_ros.utils import user_modules
from instructmove_ros.utils.source_files import locate, search_working_directory
from instructmove_ros.utils.user_modules import (
    MODULE,
    NAME,
    cpu_limit,
    location_of_function,
    user_code,
)

_SCHEME = "module:"  # Then its name, where a spec has an imported asset's folder.
_SOURCE = re.compile(f"{MODULE}(:{NAME})?")
_NOUN = re.compile("[a-z][a-z0-9]*( [a-z0-9]+){0,3}")
_LONGEST_SIDE = 5, 600  # Millimetres.

_opened: dict[str, dict[str, tuple[Category, Labels]]] = {}
"""By module, and then by asset. A spec can name no module but these, which the user has named."""


def names_module(text: str, folder: Path = Path()) -> bool:
    """Whether a typed library is a module, and not a path from this folder. Nothing is imported."""
    path = folder / text
    is_library = os.path.isdir(path / "assets")  # noqa: PTH112  (Path's raises on too long a name.)
    if not _SOURCE.fullmatch(text) or is_inventory(path) or is_library:
        return False
    search_working_directory()
    top, *inner = re.split("[.:]", text)
    with suppress(ImportError, ValueError):
        file, folders = locate(top)
        # Any folder passes for a package, but one that has no code is no module of categories.
        return bool(file or ":" in text or (folders and inner))
    return False


def is_module(source: str) -> bool:
    """Whether a source, as `source_name` gives it, is a module or one category of it."""
    return bool(_SOURCE.fullmatch(source))


def module_of(folder: str | None) -> str | None:
    """The module that `Labels.folder` names, if it names one."""
    return folder.removeprefix(_SCHEME) if folder and folder.startswith(_SCHEME) else None


def categories_in(module: str) -> dict[str, Category]:
    """The categories that a module declares or imports, by their names in it, less our own."""
    names = vars(user_modules.import_module(module, f"objects {module}"))
    found = {name: value for name, value in names.items() if isinstance(value, Category)}
    own = {name: each for name, each in found.items() if CATALOG.get(each.noun.name) is not each}
    built = {id(category) for category, _ in _opened.get(module, {}).values()}
    if built and built != set(map(id, own.values())):
        raise InstructMoveError(
            f"the categories of {module} have changed since objects were made; restart Python"
        )
    return own


def code_of(source: str) -> str:
    """The digest of a source's code, as it was when imported."""
    module = source.partition(":")[0]
    categories_in(module)
    return _code(module)


@cache
def _code(module: str) -> str:
    first = next(iter(categories_in(module).values()), None)
    return user_modules.code_digest(module, first.generate if first else None)


def entries(source: str) -> list[tuple[Labels, Noun]]:
    """Imports a source, so that its assets can be built from now on, and gives their labels."""
    module, _, wanted = source.partition(":")
    held = categories_in(module)
    if not held or (wanted and wanted not in held):
        where = user_modules.location_of_name(
            user_modules.import_module(module, ""), wanted or "def"
        )
        lack = f"{module} has no category {wanted}".strip()
        raise InstructMoveError(f"{lack}; put @category(...) above its function{where}")
    by_noun: dict[str, Category] = {}
    for name, category in held.items():
        with user_code(f"category {module}:{name}", module, _where(category)):
            _check_labels(category)
            if by_noun.setdefault(category.noun.name, category) is not category:
                raise InstructMoveError("an earlier category has its noun; give it another")
    folder, code = _SCHEME + module, code_of(module)
    _opened[module] = assets = {
        labels.name: (category, replace(labels, folder=folder, fingerprint=code))
        for _, category in sorted(by_noun.items())
        for labels in category.instances()
    }
    chosen = [pair for pair in assets.values() if not wanted or pair[0] is held[wanted]]
    for _, labels in chosen[::INSTANCES]:
        build_asset(labels.name, module)  # So that most mistakes show before a run begins.
    return [(labels, category.noun) for category, labels in chosen]


def build_asset(name: str, module: str) -> Asset:
    """Generates an asset of a module that is open. It never imports one: a spec may name any."""
    if module not in _opened:
        raise InstructMoveError(
            f"{name[:120]} is made by the module {module[:120]}, which nothing but a command or a "
            "launch may import; if you have it and trust it, name it in --objects, or objects:="
        )
    if name not in _opened[module]:
        raise InstructMoveError(f"{module} no longer makes {name[:120]}; restore its category")
    category, labels = _opened[module][name]
    with user_code(f"{name} of {module} cannot be made", module, _where(category)), cpu_limit():
        model = _checked_model(category.model_of(labels), category)
        again, asset = assemble(model, labels), build(category, labels)
        is_alike = np.array_equal(np.vstack(asset.hulls), np.vstack(again.hulls))
        if not is_alike or asset.mass != again.mass:
            where = user_modules.location_of_randomness(module) or _where(category)()
            raise user_modules.UserCodeError(
                f"{name} of {module} comes out differently each time; "
                f"draw its numbers from its argument alone, as in d(low, high){where}"
            )
    return asset


def _where(category: Category) -> partial[str]:
    return partial(location_of_function, category.generate)


def _check_labels(category: Category) -> None:
    if not _NOUN.fullmatch(category.noun.name):
        raise InstructMoveError("write its noun as up to four words of a-z and 0-9")
    if category.noun.preposition not in (None, "in", "on"):
        raise unknown("preposition", category.noun.preposition, ("in", "on"))
    if not (category.shapes and category.colors and all(category.colors.values())):
        raise InstructMoveError("give it a shape, a material, and a colour for each material")
    colors = [color for names in category.colors.values() for color in names]
    used = {"shape": category.shapes, "material": category.colors, "color": colors}
    for kind, words in used.items():
        if others := [word for word in words if word not in VOCABULARIES[kind]]:
            raise unknown(kind, others[0], VOCABULARIES[kind])


def _checked_model(model: object, category: Category) -> Model:
    if not (isinstance(model, Model) and model.looks and len(model.solids)):
        raise InstructMoveError("it returns no looks and solids; return a Model that has both")
    longest = np.ptp(np.vstack([mesh.points for mesh in model.looks.values()]), axis=0).max()
    if not _LONGEST_SIDE[0] <= longest <= _LONGEST_SIDE[1]:
        raise InstructMoveError(f"it is {longest:.3g} long; model it in millimetres, from 5 to 600")
    if not 0 < model.grams <= 50_000:
        raise InstructMoveError(f"it weighs {model.grams:g}; give its mass in grams")
    if bool(model.cavity) != bool(category.noun.preposition):
        raise InstructMoveError("a container has a preposition and a cavity; give both or neither")
    return model
