"""What a trace recorded, as plain data. A worker may have sent it, so each record checks itself."""

import base64
import math
import zlib
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch

from autograder.emulator.findings import Finding
from autograder.emulator.poison import POISON

# Each holds for one launch, and again for the sum of those that are kept before the last.
MOST_LANES = 10_000_000
MOST_CELLS = 5_000_000
MOST_LAUNCHES = 32
LEAST_LANES = 64  # that an access counts as, which bounds the number of accesses

_INTEGERS = {2: torch.int16, 4: torch.int32, 8: torch.int64}


@dataclass(frozen=True)
class View:
    """A tensor. Its element at `index` is `pointer[offset + index · strides]`."""

    name: str
    pointer: str
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0
    drawn: bool = True  # false past MOST_CELLS
    before: str = ""  # packed `numbers`
    after: str = ""  # if the launch changed them

    def __post_init__(self) -> None:
        sizes = (*self.shape, *self.strides, self.offset)
        if len(self.shape) != len(self.strides) or len(self.shape) > 64 or min(sizes) < 0:
            raise ValueError("this is no tensor's layout")


@dataclass(frozen=True)
class Site:
    """A load, store or atomic in the source, with the view and the tile shape that it had."""

    file: str
    line: int
    verb: Literal["reads", "writes", "updates"]
    view: int
    tile: tuple[int, ...]


@dataclass(frozen=True)
class TracedLaunch:
    number: int  # from 1
    kernel: str
    grid: tuple[int, int, int]
    views: tuple[View, ...]
    sites: tuple[Site, ...]
    access_count: int
    lane_count: int
    accesses: str  # packed int32: the program and the site of each, in order
    cells: str  # packed int32: each lane's cell, less that of the lane before
    active: str  # packed bytes: each lane's mask
    masks: bool  # whether any lane is masked
    loops: bool  # whether any program comes to a site twice
    cut_short: bool  # at MOST_LANES
    fault: Finding | None

    def __post_init__(self) -> None:
        cells = sum(math.prod(view.shape) for view in self.views if view.drawn)
        counts = (self.lane_count, self.access_count * LEAST_LANES, cells * 4)
        if not all(0 <= count <= 2 * MOST_LANES for count in counts) or min(self.grid) < 0:
            raise ValueError("the launch is past the limits")
        for site in self.sites:
            if not 0 <= site.view < len(self.views) or min(site.tile, default=1) < 1:
                raise ValueError("a site has no view or no tile")


@dataclass(frozen=True)
class Recording:
    launches: tuple[TracedLaunch, ...] = ()
    total: int = 0  # launches, with those that were not kept

    def __post_init__(self) -> None:
        if len(self.launches) > MOST_LAUNCHES + 1:
            raise ValueError("there are too many launches")


def numbers(tensor: torch.Tensor) -> np.ndarray:
    """A copy in row-major order, as floats. What nothing has initialised is still poison."""
    tensor, size = tensor.detach(), tensor.element_size()
    narrow = size < 4 or tensor.dtype == torch.float32
    values = tensor.to(torch.float32 if narrow else torch.float64).numpy().flatten()
    if size in _INTEGERS:
        unset = (tensor.view(_INTEGERS[size]) == POISON[size]).numpy().ravel()
        values.view(f"u{values.itemsize}")[unset] = POISON[values.itemsize]
    return values


def pack(array: np.ndarray) -> str:
    """The type of an element, then the deflated bytes in base64: `f4:eJw...`."""
    deflated = zlib.compress(array.tobytes(), 1 if array.dtype.kind == "f" else 6)
    return f"{array.dtype.str[1:]}:{base64.b64encode(deflated).decode()}"
