"""The objects that scenes are drawn from: built-in ones, imported ones and a lab's own."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from operator import attrgetter
from pathlib import Path

from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.objects import own_categories, robofollow, store
from instructmove_ros.objects.asset import Asset
from instructmove_ros.objects.catalog import CATALOG, instances
from instructmove_ros.objects.inventory import twins
from instructmove_ros.objects.inventory.inventory import Inventory, is_inventory, read_inventory
from instructmove_ros.objects.inventory.matching import ANY_SPLIT, crosses_splits
from instructmove_ros.objects.labels import SPLITS, Labels, Noun
from instructmove_ros.objects.model import INSTANCES, build

BUILT_IN = "built-in"

ByCategory = Mapping[str, tuple[Labels, ...]]

# Thai and Lao, Burmese, Khmer, Japanese and Chinese.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


class Library:
    """The labels of all the assets that a run may use, by split and category."""

    def __init__(self, entries: Iterable[tuple[Labels, Noun]]) -> None:
        entries = list(entries)
        # A category that any entry holds out is held out whole, so that it cannot leak.
        held_out = {labels.category for labels, _ in entries if labels.split == "unseen_category"}
        self.nouns: dict[str, Noun] = {}
        for _, noun in sorted(entries, key=lambda entry: entry[1].name):
            if bool(self.nouns.setdefault(noun.name, noun).preposition) != bool(noun.preposition):
                raise InstructMoveError(
                    f"only some objects of the category {noun.name!r} are containers; "
                    "give the others a category of their own"
                )
        self.assets = tuple(
            replace(labels, split="unseen_category") if labels.category in held_out else labels
            for labels, _ in entries
        )
        self._groups: dict[tuple[str, bool], dict[str, tuple[Labels, ...]]] = {}
        for labels in sorted(self.assets, key=lambda labels: labels.category):
            key = labels.split, bool(self.nouns[labels.category].preposition)
            group = self._groups.setdefault(key, {})
            group[labels.category] = (*group.get(labels.category, ()), labels)
        self._possible_names: dict[str, frozenset[str]] = {}

    @cached_property
    def digest(self) -> str:
        """A hash that changes if an asset is added, removed, relabelled or imported anew.

        Plans and runs store it, so a field that `Labels` gains must not change it.
        """
        fields = attrgetter(
            *("name", "category", "split", "color", "shape", "material"),
            *("captions", "unseen_captions", "fingerprint"),
        )
        facts = list(map(fields, self.assets))
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]

    def by_category(self, split: str, *, containers: bool) -> ByCategory:
        """A split's containers, or its things to pick up, in the order of their nouns."""
        return self._groups.get((choose("split", split, SPLITS), containers), {})

    def possible_names(self, category: str) -> frozenset[str]:
        """The category, and the others whose names a person might use for it.

        Those are the ones that it resembles, and those named inside its own names: a spray bottle
        answers to "bottle".
        """
        if category not in self._possible_names:
            own = self.nouns[choose("category", category, self.nouns)]
            text = " | ".join(own.names)
            named = (
                other.name
                for other in self.nouns.values()
                if any(name in text and _has_word(text, name) for name in other.names)
            )
            self._possible_names[category] = frozenset((*named, *own.resembles))
        return self._possible_names[category]

    def confusable(self, first: str, second: str) -> bool:
        """Whether a person might call either category by the other's name."""
        return first in self.possible_names(second) or second in self.possible_names(first)


def _has_word(text: str, word: str) -> bool:
    """Whether the text has the word whole. In a script without spaces, any part may be a word."""
    return bool(_UNSPACED.search(word) or re.search(rf"\b{re.escape(word)}\b", text))


def source_name(text: str) -> str:
    """A library as a run records it: `BUILT_IN`, a module of categories, or an absolute path."""
    if re.fullmatch("built.?in", text.strip(), re.IGNORECASE):
        return BUILT_IN
    if text.strip().endswith(".py"):
        raise InstructMoveError(f"{text[:200]} is a file; name its module, as in package.module")
    if own_categories.names_module(text.strip()):
        return text.strip()
    return str(Path(text.strip()).expanduser().resolve())


@cache
def open_library(sources: tuple[str, ...] = (BUILT_IN,)) -> Library:
    """Opens sources that the user has named, and never stored ones: it imports a module."""
    entries: dict[tuple[str, int], tuple[Labels, Noun]] = {}
    for labels, noun in (entry for source in dict.fromkeys(sources) for entry in _entries(source)):
        # Two modules may hold one category, which one of them has imported.
        entries.setdefault((labels.name, id(noun)), (labels, noun))
    library = Library(entries.values())
    if not any(source.endswith(ANY_SPLIT) for source in sources):
        _refuse_crossed_twins(library)
    return library


def inventory_of(source: str) -> Inventory | None:
    """The inventory that a source names. None for the built-in library or an imported one."""
    path = Path(source.removesuffix(ANY_SPLIT))
    if source == BUILT_IN or own_categories.is_module(source) or not is_inventory(path):
        return None
    return read_inventory(path, any_split=source.endswith(ANY_SPLIT))


def sources_for_digest(sources: tuple[str, ...], digest: str) -> tuple[str, ...]:
    """The sources that give a resumed run's digest, with `ANY_SPLIT` added if it needs that."""
    loose = tuple(s + ANY_SPLIT if s != BUILT_IN and is_inventory(Path(s)) else s for s in sources)
    for choice in (sources, loose):
        with suppress(InstructMoveError):  # The next to open them reports it.
            if open_library(choice).digest == digest:
                return choice
    return sources


@lru_cache(maxsize=2048)
def load(name: str, folder: str | None = None) -> Asset:
    """Generate a category's asset, read an imported one, or make a twin from its recipe."""
    if twin := twins.from_recipe(folder):
        return twins.build(name, twin)
    if module := own_categories.module_of(folder):
        return own_categories.build_asset(name, module)
    if folder is not None:
        return store.read_asset(Path(folder), name)
    if name in robofollow.LABELS:
        return robofollow.build_asset(name)
    if name not in instances():
        raise InstructMoveError(
            f"unknown object {name!r}; use a category and a number from 000 to "
            f"{INSTANCES - 1:03}, such as {next(iter(instances()))}"
        )
    labels = instances()[name]
    return build(CATALOG[labels.category], labels)


def forget_libraries() -> None:
    """Has objects read again, for a process that outlives an edit of their files.

    So that this is enough, cache what is made from a library by the `Library`, not by its sources.
    """
    for cached in (read_inventory, open_library, load):
        cached.cache_clear()


def _entries(source: str) -> list[tuple[Labels, Noun]]:
    if source == BUILT_IN:
        return [(labels, CATALOG[labels.category].noun) for labels in instances().values()]
    if own_categories.is_module(source):
        return own_categories.entries(source)
    inventory = inventory_of(source)
    return inventory.entries if inventory else store.read_index(Path(source))


def _refuse_crossed_twins(library: Library) -> None:
    """Refuse a twin whose asset is in another split, as combining sources can bring about."""
    withheld = {one.name for one in library.assets if one.folder is None and one.split != "seen"}
    for labels in library.assets:
        if twin := twins.from_recipe(labels.folder):
            like, held_out = twin.like, labels.split != "seen"
            crosses = not held_out if like in withheld else crosses_splits(like, held_out=held_out)
            if crosses:
                raise InstructMoveError(
                    f"together, these objects put {labels.name} and its twin {like} in "
                    f"different splits; give it the twin {twins.PLAIN}"
                )
