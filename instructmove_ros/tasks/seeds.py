"""Random streams. Each purpose has its own, so that no draw can shift or reveal another."""

import zlib
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")


def random_stream(*labels: str | int) -> np.random.Generator:
    """A random stream that depends on these labels and on nothing else."""
    numbers = [zlib.crc32(x.encode()) if isinstance(x, str) else x for x in labels]
    return np.random.default_rng(numbers)


def choose_one(options: Sequence[T], rng: np.random.Generator) -> T:
    return options[int(rng.integers(len(options)))]


def shuffled(options: Sequence[T], rng: np.random.Generator) -> list[T]:
    return [options[index] for index in rng.permutation(len(options))]
