"""The task families, a module each. Every module here is found by itself."""

import importlib
import pkgutil

from instructmove_ros.tasks.casting import Family

TASKS = {
    value.name: value
    for module in pkgutil.iter_modules(__path__, f"{__name__}.")
    for value in vars(importlib.import_module(module.name)).values()
    if isinstance(value, Family)
}
