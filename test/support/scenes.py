"""Scenes that many tests share, each drawn once."""

from functools import cache

from instructmove_ros.tasks.sampling import make_spec

spec_for = cache(make_spec)
