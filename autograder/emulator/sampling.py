"""Which programs of a large grid to run."""

import bisect
import itertools
import math
import random
from collections.abc import Callable

from autograder.emulator.memory import Index

_WHOLE_GRID = 4  # programs
_DRAWS = 48


def chosen(grid: Index) -> list[Index]:
    """The first program, the middle one, and the grid's other corners, ending with the last."""
    if math.prod(grid) <= _WHOLE_GRID:
        return list(itertools.product(*map(range, grid))) if all(grid) else []
    first, *corners, last = itertools.product(*((0, size - 1) for size in grid))
    middle = tuple(size // 2 for size in grid)
    between = [index for index in (middle, *corners) if index not in (first, last)]
    return [first, *dict.fromkeys(between), last]


def most_busy(grid: Index, needed: int, is_busy: Callable[[Index], bool]) -> int:
    """How many programs may be busy: all, unless fewer than `needed` are, in the first corner."""

    def extent(axis: int) -> int:
        def is_idle(place: int) -> bool:
            return not is_busy(tuple(place * (axis == each) for each in range(len(grid))))

        size = grid[axis]
        return bisect.bisect(range(size), False, key=is_idle) if is_idle(size - 1) else size

    box = [extent(axis) for axis in range(len(grid))]
    if math.prod(box) >= needed:
        return math.prod(grid)
    draw = random.Random(0).randrange
    others = [*chosen(grid), *(tuple(map(draw, grid)) for _ in range(_DRAWS))]
    outside = (index for index in others if any(i >= n for i, n in zip(index, box, strict=True)))
    return math.prod(grid if any(map(is_busy, outside)) else box)
