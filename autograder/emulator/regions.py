"""The tensors that a launch can reach, and the pointers into them.

A pointer carries the number of its tensor in its top bits. So an access is checked against the
tensor that it was derived from, even where it would land inside another.
"""

import ctypes
import functools
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import torch

from autograder.emulator import devices
from autograder.emulator.races import LastAccesses

_TAG = 52
UNTAGGED = (1 << _TAG) - 1


@dataclass(eq=False)
class Region:
    """The storage of one tensor. A cell is an element's index from the start of the storage."""

    name: str
    address: int
    size: int  # bytes
    read_only: bool = False
    tensors: dict[str, torch.Tensor] = field(default_factory=dict)  # the arguments that view it
    _cells: dict[int, np.ndarray] = field(default_factory=dict)
    _histories: dict[int, LastAccesses] = field(default_factory=dict)

    @functools.cached_property
    def bytes(self) -> np.ndarray:
        return np.ctypeslib.as_array((ctypes.c_uint8 * self.size).from_address(self.address))

    def cells(self, width: int) -> np.ndarray:
        if width not in self._cells:
            self._cells[width] = self.bytes[: self.size // width * width].view(f"u{width}")
        return self._cells[width]

    def history(self, width: int) -> LastAccesses:
        if width not in self._histories:
            self._histories[width] = LastAccesses(self.size // width)
        return self._histories[width]

    def expanded(self) -> torch.Tensor | None:
        """An argument in which several elements are one cell."""
        for tensor in self.tensors.values():
            axes = zip(tensor.shape, tensor.stride(), strict=True)
            if any(size > 1 and not stride for size, stride in axes):
                return tensor
        return None


class Regions:
    def __init__(self) -> None:
        self._tagged: list[Region] = []

    def __iter__(self) -> Iterator[Region]:
        return iter(self._tagged)

    def pointer_to(self, tensor: torch.Tensor, name: str, *, read_only: bool) -> int:
        storage = tensor.untyped_storage()
        start = storage.data_ptr()
        region = next((known for known in self._tagged if known.address == start), None)
        if region is None:
            self._tagged.append(region := Region(name, start, storage.nbytes(), read_only))
        region.tensors.setdefault(name, tensor)
        tag = self._tagged.index(region) + 1
        return (tag << _TAG) + start + int(tensor.storage_offset()) * tensor.element_size()

    def split(
        self, addresses: np.ndarray, lanes: np.ndarray, width: int
    ) -> Iterator[tuple[Region, np.ndarray, np.ndarray]]:
        """Each region that `addresses` point into, with its cells and their lanes."""
        if not len(lanes):
            return
        tag = addresses.item(0) >> _TAG
        if 0 < tag <= len(self._tagged) and not np.count_nonzero(addresses >> _TAG != tag):
            region = self._tagged[tag - 1]
            yield region, (addresses - ((tag << _TAG) + region.address)) // width, lanes
            return
        while len(lanes):
            region, base = self._find(int(addresses[0]))
            offsets = addresses - base
            if base > UNTAGGED:
                mine = addresses >> _TAG == base >> _TAG
            else:
                mine = (offsets >= 0) & (offsets < region.size) if region.size else lanes >= 0
            yield region, offsets[mine] // width, lanes[mine]
            addresses, lanes = addresses[~mine], lanes[~mine]

    def describe(self, address: int, width: int) -> str:
        """A pointer as `x[12]`."""
        region, base = self._find(address)
        return f"{region.name}[{(address - base) // width}]"

    def _find(self, address: int) -> tuple[Region, int]:
        """The region of an address, and the address of its first cell."""
        if 0 < (tag := address >> _TAG) <= len(self._tagged):
            return self._tagged[tag - 1], (tag << _TAG) + self._tagged[tag - 1].address
        for region in self._tagged:  # a pointer that was loaded from a table has no tag
            if 0 <= address - region.address < region.size:
                return region, region.address
        for storage in list(devices.addressed):
            if 0 <= address - storage.data_ptr() < storage.nbytes():
                name = f"tensor{len(self._tagged)}"
                self._tagged.append(Region(name, storage.data_ptr(), storage.nbytes()))
                return self._tagged[-1], storage.data_ptr()
        return Region("memory", 0, 0), 0
