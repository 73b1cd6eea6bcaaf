"""A probe: run a launch's first programs unchecked, and measure its tiles and its traffic."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from triton.runtime.interpreter import TensorHandle

from autograder.emulator.findings import Launch, Traffic
from autograder.emulator.memory import Index, Memory, Touch
from autograder.emulator.regions import Region

SECTOR = 32  # bytes that the GPU moves at a time
_PROGRAMS = 2
_ACCESSES = 1500  # enough for those programs of any sensible kernel


class SeenEnough(BaseException):
    """Ends a program early. Not an Exception, which would be taken for the kernel's failure."""


@dataclass
class Meter:
    accesses_left: int
    longest_side: int = 0
    longest_run: int = 0
    _bytes: dict[tuple[str, int, str], list[int]] = field(
        default_factory=lambda: defaultdict(lambda: [0, 0])
    )

    def count(
        self,
        place: tuple[str, int],
        verb: str,
        shape: tuple[int, ...],
        addresses: np.ndarray,
        width: int,
    ) -> None:
        self.accesses_left -= 1
        if self.accesses_left < 0:
            raise SeenEnough
        if not len(addresses):
            return
        ordered = np.sort(addresses)
        distinct = ordered[np.r_[True, ordered[1:] != ordered[:-1]]]
        totals = self._bytes[(*place, verb)]
        totals[0] += len(distinct) * width
        totals[1] += (1 + int(np.count_nonzero(np.diff(distinct // SECTOR)))) * SECTOR
        if verb == "reads":
            gaps = np.flatnonzero(np.r_[True, np.diff(distinct) != width, True])
            self.longest_run = max(self.longest_run, int(np.diff(gaps).max()))
            self.longest_side = max(self.longest_side, *shape)

    def traffic(self, scale: float) -> tuple[Traffic, ...]:
        return tuple(
            Traffic(*key, useful * scale, moved * scale)
            for key, (useful, moved) in self._bytes.items()
        )


class Probe(Memory):
    probing = True
    whole_grid = False
    report: Callable[[Launch], None]
    _meter: Meter

    def run_launch(self, kernel: str, run: Callable[[], None]) -> None:
        self._meter = meter = Meter(_ACCESSES * (100 if self.whole_grid else 1))
        self.largest_tile, self.dot_flops, whole = 0, 0, True
        try:
            for index in itertools.islice(
                self.every_program(), None if self.whole_grid else _PROGRAMS
            ):
                self.begin_program(index)
                run()
        except SeenEnough:
            whole = False
        if self.programs:
            scale = math.prod(self.grid_dim) / len(self.programs)
            launch = Launch(
                kernel,
                math.prod(self.grid_dim),
                longest_side=meter.longest_side,
                longest_run=meter.longest_run,
                largest_tile=self.largest_tile,
                dot_flops=self.dot_flops * scale,
                traffic=meter.traffic(scale) if whole else (),
                cut_short=not whole,
            )
            self.report(launch)

    def accessing(
        self, place: tuple[str, int], verb: str, shape: Index, addresses: np.ndarray, width: int
    ) -> None:
        self._meter.count(place, verb, shape, addresses, width)

    def read(self, touch: Touch, tile: TensorHandle, is_volatile: bool) -> np.ndarray:
        return touch[0].cells(tile.data.itemsize)[touch[1]]

    def write(self, touch: Touch, bits: np.ndarray) -> None:
        region, cells, lanes = touch
        if not region.read_only:
            region.cells(bits.itemsize)[cells] = bits[lanes]

    def may_update(self, touch: Touch, tile: TensorHandle, reads: bool, ordered: bool) -> bool:
        return not touch[0].read_only

    def out_of_bounds(self, region: Region, cells: np.ndarray, count: int, verb: str) -> None:
        """Skipped: it may come of what the programs that did not run would have written."""
