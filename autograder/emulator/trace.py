"""A record of what each program touched."""

from dataclasses import dataclass, field

import numpy as np
from triton.runtime.interpreter import TensorHandle

from autograder.emulator.regions import Region, Regions


@dataclass(frozen=True)
class TileAccess:
    """One load, store or atomic in one tensor, before it is checked. Masked lanes are included."""

    program: tuple[int, ...]
    file: str
    line: int
    verb: str  # reads, writes or updates
    region: Region
    width: int  # bytes in a cell
    cells: np.ndarray  # these may be out of bounds
    lanes: np.ndarray  # for each cell, its flat index in the tile
    active: np.ndarray  # for each cell, whether its mask is true
    values: TensorHandle  # the whole tile; a load fills it in after this is recorded


@dataclass
class Trace:
    """Set an emulator's `trace` to one of these, and it is told of every access."""

    accesses: list[TileAccess] = field(default_factory=list)

    def begin_launch(self, kernel: str, grid: tuple[int, ...], regions: Regions) -> None:
        """Before the first program."""

    def record(self, access: TileAccess) -> None:
        self.accesses.append(access)

    def end_launch(self) -> None:
        """After the last program, or after a fault."""
