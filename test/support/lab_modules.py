"""A lab's own modules, written into a folder outside the package."""

import re
import sys
from itertools import count
from textwrap import dedent

from instructmove_ros.objects.library import load
from instructmove_ros.tasks.spec import Description, Goal, Meaning
from support.paths import ROOT

HEAD = """\
import random
from instructmove_ros.tasks.casting import Cast, family
from instructmove_ros.tasks.spec import Description, Goal, Meaning
from support.lab_modules import ask, height
"""
"""Four lines, with which a family's module begins."""

_numbers = count()


def manual_example(heading):
    """The first Python example under this heading of the page on extending."""
    section = (ROOT / "docs/extending.md").read_text().partition(f"\n## {heading}\n")[2]
    return re.search(r"```python\n(.*?)```", section, re.DOTALL)[1]


def write_module(folder, text):
    """Writes a module under a name that this process has not met, and gives that name."""
    name = f"lab_module_{next(_numbers)}"
    (folder / f"{name}.py").write_text(dedent(text))
    return name


def write_family(folder, body):
    """A family that runs `body`, from line 8 on, without end. Gives the task's name."""
    lines = "".join(f"        {line}\n" for line in dedent(body).strip().splitlines())
    text = f'{HEAD}@family(needs="things")\ndef task(pool):\n    while True:\n{lines}'
    return f"{write_module(folder, text)}:task"


def work_in(folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return folder


def ask(thing, container=None):
    place = container and Description(category=container.category)
    meaning = Meaning(pick=Description(category=thing.category), place=place)
    return meaning, Goal(pick=thing.name, place=container and container.name)


def height(thing):
    return load(thing.name, thing.folder).size[2]
