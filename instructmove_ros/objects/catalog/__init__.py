"""The categories, one module for each domain. Generators work in millimetres and grams."""

from instructmove_ros.objects.catalog import (
    bathroom,
    bedroom,
    desktop,
    food,
    kitchen,
    living_room,
    tools,
)

_DOMAINS = (bathroom, bedroom, desktop, food, kitchen, living_room, tools)
_ALL = [category for domain in _DOMAINS for category in domain.CATEGORIES]

CATALOG = {category.noun: category for category in sorted(_ALL, key=lambda entry: entry.noun)}
