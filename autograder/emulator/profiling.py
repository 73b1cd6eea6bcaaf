"""Profile a launch of any size, by two of its programs and three steps of each loop.

Nothing is written, and every load gives zeros, so the tensors can be untouched pages.
"""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from triton.runtime.interpreter import TensorHandle

from autograder.emulator import assembly
from autograder.emulator.cards import WARP_SIZE
from autograder.emulator.memory import Memory, Touch
from autograder.emulator.metering import SECTOR, SeenEnough
from autograder.emulator.profile import Access, Product, Profile
from autograder.emulator.regions import Region

_CACHE_LINE = 128
_MOST_ACCESSES = 600  # in one program
_MOST_PER_THREAD = 1024  # elements of a tile. Compiling more takes minutes.

Profiles = dict[tuple[Any, ...], Profile]  # each key starts with the kernel


def with_code(profiles: Profiles) -> tuple[Profile, ...]:
    """After the call, since the compiler cannot run inside a launch."""
    return tuple(
        dataclasses.replace(profile, code=assembly.compile_whole(kernel))
        if profile.largest_tile <= _MOST_PER_THREAD * WARP_SIZE * profile.warps
        else profile
        for (kernel, *_), profile in profiles.items()
    )


class Profiler(Memory):
    probing = True
    profiles: Profiles
    kernel: Any  # the compiled one that is being launched

    def run_launch(self, kernel: str, run: Callable[[], None]) -> None:
        key = (self.kernel, self.grid_dim, tuple(region.size for region in self.regions))
        if known := self.profiles.get(key):
            self.profiles[key] = dataclasses.replace(known, repeats=known.repeats + 1)
        elif math.prod(self.grid_dim):
            self.profiles[key] = self._profile(kernel, run)

    def _profile(self, kernel: str, run: Callable[[], None]) -> Profile:
        self._totals: dict[tuple[Any, ...], np.ndarray] = defaultdict(lambda: np.zeros(5))
        self._flops: dict[tuple[str, int, int, int, int, int], float] = defaultdict(float)
        self._waits, self.largest_tile, finished = 0.0, 0, True
        for index in (chosen := {(0, 0, 0), tuple(size // 3 for size in self.grid_dim)}):
            self._weight, self._left = 1 / len(chosen), _MOST_ACCESSES
            self._in_flight: set[tuple[str, int]] = set()
            self.begin_program(index)
            try:
                run()
            except SeenEnough:
                finished = False
        options, scale = self.kernel.metadata, 1.0 if finished else self._unseen()
        return Profile(
            kernel,
            math.prod(self.grid_dim),
            options.num_warps,
            options.num_stages,
            self.largest_tile,
            tuple(Access(*key, *(scale * totals).tolist()) for key, totals in self._totals.items()),
            tuple(Product(*key, scale * flops) for key, flops in self._flops.items()),
            scale * self._waits,
        )

    def _unseen(self) -> float:
        """A `while` loop that was too long to follow is taken to cover its largest tensor."""
        size, seen = max((key[-1], totals[2]) for key, totals in self._totals.items())
        return max(1.0, float(size / (seen * math.prod(self.grid_dim))))

    def steps(self, steps: range) -> Iterator[int]:
        """The middle step stands for all but the first and the last."""
        count, outside = len(steps), self._weight
        sampled = {0: 1, count // 2: count - 2, count - 1: 1} if count > 3 else None
        for number, times in (sampled or dict.fromkeys(range(count), 1)).items():
            self._weight = outside * times
            self._in_flight.clear()
            yield steps[number]
        self._weight = outside

    def create_dot(self, a: Any, b: Any, d: Any, precision: Any, imprecise: Any) -> TensorHandle:
        (file, line), (rows, columns), depth = (
            self.journal.place(),
            d.data.shape[-2:],
            a.data.shape[-1],
        )
        key = file, line, rows, columns, depth, a.dtype.scalar.primitive_bitwidth
        self._flops[key] += self._weight * 2 * d.data.size * depth
        return self._measured(d)

    def read(self, touch: Touch, tile: TensorHandle, is_volatile: bool) -> np.ndarray:
        place = self._count(touch, "reads", tile.data.size, tile.data.itemsize)
        if place in self._in_flight and not self._unrolled():  # the next step of a `while` loop
            self._in_flight.clear()
        self._waits += self._weight * (not self._in_flight)
        self._in_flight.add(place)
        return np.zeros(len(touch[1]), np.uint8)

    def write(self, touch: Touch, bits: np.ndarray) -> None:
        self._count(touch, "writes", len(bits), bits.itemsize)
        self._in_flight.clear()  # the compiler moves no load ahead of a store

    def may_update(self, touch: Touch, tile: TensorHandle, reads: bool, ordered: bool) -> bool:
        self._count(touch, "updates", tile.data.size, tile.data.itemsize)
        return False

    def out_of_bounds(self, region: Region, cells: np.ndarray, count: int, verb: str) -> None:
        """Skipped: it may come of the steps and the programs that did not run."""

    def _unrolled(self) -> bool:
        return "scf.while" not in self.kernel.asm["ttir"]

    def _count(self, touch: Touch, verb: str, lanes: int, width: int) -> tuple[str, int]:
        self._left -= 1
        if self._left < 0:
            raise SeenEnough
        region, place = touch[0], self.journal.place()
        starts = np.unique(touch[1]) * width
        sectors = 1 + np.count_nonzero(np.diff(starts // SECTOR))
        runs = 1 + np.count_nonzero(
            (np.diff(starts) != width) | (np.diff(starts // _CACHE_LINE) > 0)
        )
        totals = np.array([1, lanes * width, len(starts) * width, sectors * SECTOR, runs])
        self._totals[(*place, verb, region.name, region.size)] += self._weight * totals
        return place
