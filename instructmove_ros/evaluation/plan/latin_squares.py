"""Counterbalanced orders, in which nothing is favoured by its place."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from instructmove_ros.tasks.seeds import shuffled

T = TypeVar("T")


def balanced_orders(items: Sequence[T], rng: np.random.Generator) -> Iterator[list[T]]:
    """Yields without end the rows of Williams's Latin squares, each square drawn afresh.

    In every `len(items)` orders, each item takes each place once. In twice as many, each also
    comes straight after each other one equally often.
    """
    count = len(items)
    zigzag = [(place + 1) // 2 if place % 2 else -place // 2 for place in range(count)]
    while True:
        drawn = shuffled(items, rng)
        square = [[drawn[(row + step) % count] for step in zigzag] for row in range(count)]
        yield from shuffled(square, rng)
        if count % 2:
            yield from shuffled([row[::-1] for row in square], rng)
