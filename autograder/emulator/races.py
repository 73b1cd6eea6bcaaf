"""Races within one launch, found from its addresses: between programs, and between their lanes.

The interpreter runs programs in turn, so a race never shows in the values. Every access gets a
tick of one clock, and each cell remembers the ticks that last touched it: a tick from before the
running program began is another program's.
"""

import bisect
from dataclasses import dataclass, field

import numpy as np


class LastAccesses:
    """For each cell of a buffer, the tick of its last store and last atomic, and first load."""

    def __init__(self, cells: int) -> None:
        self.stores, self.atomics, self.loads = (np.zeros(cells, np.int32) for _ in range(3))
        self.changed = False  # by any store or atomic


@dataclass(frozen=True)
class Access:
    verb: str
    line: int
    lanes: int = 1  # the tile's size


@dataclass
class Races:
    accesses: list[Access] = field(default_factory=lambda: [Access("", 0)])  # by tick
    starts: list[int] = field(default_factory=list)  # each program's first tick
    _synchronising: list[tuple[int, np.ndarray]] = field(default_factory=list)
    _horizons: dict[int, int] | None = None
    # The running program's stores since its last barrier, by tick.
    _unfenced: dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]] = field(default_factory=dict)

    @property
    def now(self) -> int:
        return len(self.accesses) - 1

    def begin_program(self) -> None:
        self.starts.append(len(self.accesses))
        self._horizons = None
        self.barrier()

    def tick(self, access: Access) -> None:
        self.accesses.append(access)

    def barrier(self) -> None:
        """The running program's threads wait for each other, and then see each other's stores."""
        self._unfenced.clear()

    def stored(self, cells: np.ndarray, lanes: np.ndarray, changed: np.ndarray) -> None:
        self._unfenced[self.now] = cells, lanes, changed

    def stored_by_another_lane(
        self, ticks: np.ndarray, cells: np.ndarray, lanes: np.ndarray
    ) -> tuple[int, int] | None:
        """The position of a cell that another lane changed since the last barrier, and the tick."""
        if not self._unfenced or not (recent := ticks >= next(iter(self._unfenced))).any():
            return None
        reading = self.accesses[-1].lanes
        for tick in self._unfenced.keys() & set(np.unique(ticks[recent]).tolist()):
            stored_cells, stored_lanes, changed = self._unfenced[tick]
            cell_of = np.full(max(reading, self.accesses[tick].lanes), -1)
            if reading > 1 or self.accesses[tick].lanes == 1:  # every thread reads a scalar
                cell_of[stored_lanes] = stored_cells
            foreign = (ticks == tick) & (cell_of[lanes] != cells)
            if foreign.any() and (foreign := foreign & np.isin(cells, changed)).any():
                return int(np.argmax(foreign)), tick
        return None

    def program_of(self, tick: int) -> int:
        return bisect.bisect_right(self.starts, tick) - 1

    def synchronise(self, addresses: np.ndarray) -> None:
        """Note an atomic that orders memory: a lock, or a counter of finished programs."""
        self._synchronising.append((self.now, addresses))
        self._horizons = None

    def conflict(self, ticks: np.ndarray) -> tuple[int, int] | None:
        """The position and tick of an access by another program that no atomic orders."""
        if not np.count_nonzero(ticks):
            return None
        foreign = (ticks > 0) & (ticks < self.starts[-1])
        if not np.count_nonzero(foreign):
            return None
        if self._horizons is None:
            self._horizons = self._find_horizons()
        for tick in np.unique(ticks[foreign]).tolist():
            if tick > self._horizons.get(self.program_of(tick), 0):
                return int(np.argmax(ticks == tick)), tick
        return None

    def _find_horizons(self) -> dict[int, int]:
        """For each program, the last tick that a chain of atomics puts before the present."""
        running = len(self.starts) - 1
        horizons, acquired = {running: len(self.accesses)}, set[int]()
        for tick, addresses in reversed(self._synchronising):
            program, touched = self.program_of(tick), addresses.tolist()
            if program in horizons or not acquired.isdisjoint(touched):
                horizons.setdefault(program, tick)
                acquired.update(touched)
        return horizons
