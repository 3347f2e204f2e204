"""The task families, one to a module, found automatically. Read category.py first."""

import importlib
import pkgutil

from instructmove_ros.tasks.casting import Family

TASKS = {
    value.name: value
    for module in pkgutil.iter_modules(__path__, f"{__name__}.")
    for value in vars(importlib.import_module(module.name)).values()
    if isinstance(value, Family)
}
