"""How single times become one figure. Grades and `make bench` both go through here."""

import statistics
from collections.abc import Callable, Sequence

import torch

FEWEST_ROUNDS, MOST_ROUNDS = 7, 16
_MICROSECONDS_PER_SHAPE = 100_000
_ROOM_FOR_COPIES = 2 << 30


def count_rounds(microseconds: float) -> int:
    """How many rounds to take of a call that lasts about this long."""
    return max(FEWEST_ROUNDS, min(MOST_ROUNDS, int(_MICROSECONDS_PER_SHAPE / max(1, microseconds))))


def count_copies(size: int) -> int:
    """How many copies to make of inputs of `size` bytes, for the rounds to take in turn.

    Where a tensor lies in the GPU's memory moves a strided kernel's time by up to a quarter.
    Allocate all copies before timing: a later one could take the block that torch keeps for the
    function's result, and the timed call would then wait for a new one.
    """
    room = min(_ROOM_FOR_COPIES, torch.cuda.mem_get_info()[0] // 8)
    return max(1, min(MOST_ROUNDS, room // max(1, size)))


def sample(rounds: int, timers: Sequence[Callable[[int], float]]) -> list[float]:
    """Each timer's trimmed mean. A timer takes the round's number, and times one call.

    The timers alternate, so that a drifting clock affects them all alike. The order rotates after
    every two rounds: each fourth launch takes about 0.8 µs more, and all must get their share.
    """
    times: list[list[float]] = [[] for _ in timers]
    for number in range(rounds):
        for place in range(len(timers)):
            which = (number // 2 + place) % len(timers)
            times[which].append(timers[which](number))
    return [trimmed_mean(each) for each in times]


def trimmed_mean(times: Sequence[float]) -> float:
    """Times can fall into two groups, between which a median would jump."""
    cut = (len(times) + 3) // 5
    return statistics.fmean(sorted(times)[cut : len(times) - cut])
