"""What a probed launch moves: tile sizes, and the 32-byte sectors that each line touches."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from autograder.emulator.findings import Traffic

SECTOR = 32


class SeenEnough(BaseException):
    pass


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
