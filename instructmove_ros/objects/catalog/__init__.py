"""The built-in categories, in a package for each domain. `food/fruit.py` is a good first read.

Generators work in millimetres and grams. Every module here is imported automatically.
"""

import importlib
import pkgutil
from functools import cache

from instructmove_ros.objects.labels import Labels
from instructmove_ros.objects.model import Category

_FOUND = [
    value
    for module in pkgutil.walk_packages(__path__, f"{__name__}.")
    for value in vars(importlib.import_module(module.name)).values()
    if isinstance(value, Category)
]

CATALOG = {category.noun.name: category for category in sorted(_FOUND, key=lambda c: c.noun.name)}


@cache
def instances() -> dict[str, Labels]:
    """Every built-in asset, by name."""
    return {labels.name: labels for entry in CATALOG.values() for labels in entry.instances()}
