"""Every load, store and atomic of an interpreted launch, checked before it happens.

A pointer carries the number of its tensor in its top bits. So an access is checked against the
tensor that it was derived from, even where it would land inside another.
"""

import ctypes
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from triton._C.libtriton import ir
from triton.runtime.interpreter import TensorHandle

from autograder.emulator.arithmetic import Arithmetic, numpy_dtype
from autograder.emulator.poison import POISON
from autograder.emulator.races import Access, LastAccesses, Races
from autograder.emulator.traffic import Meter

_TAG = 52


@dataclass
class Region:
    """The storage of one tensor argument."""

    name: str
    base: int  # with its tag
    size: int
    read_only: bool
    _histories: dict[int, LastAccesses] = field(default_factory=dict)

    @functools.cached_property
    def bytes(self) -> np.ndarray:
        address = self.base & ((1 << _TAG) - 1)
        return np.ctypeslib.as_array((ctypes.c_uint8 * self.size).from_address(address))

    def cells(self, width: int) -> np.ndarray:
        return self.bytes[: self.size // width * width].view(f"u{width}")

    def history(self, width: int) -> LastAccesses:
        if width not in self._histories:
            self._histories[width] = LastAccesses(self.size // width)
        return self._histories[width]


class Memory(Arithmetic):
    regions: list[Region]
    races: Races
    meter: Meter
    programs: list[tuple[int, ...]]

    def begin_launch(self, probed_accesses: int) -> None:
        self.regions, self.races, self.programs = [], Races(), []
        self.meter, self.largest_tile, self.dot_flops = Meter(probed_accesses), 0, 0

    def begin_program(self, index: tuple[int, ...]) -> None:
        self.set_grid_idx(*index)
        self.programs.append(index)
        self.races.begin_program()

    def pointer_to(self, tensor: torch.Tensor, name: str, *, read_only: bool) -> int:
        storage = tensor.untyped_storage()
        start, low = storage.data_ptr(), (1 << _TAG) - 1
        region = next((known for known in self.regions if known.base & low == start), None)
        if region is None:
            base = ((len(self.regions) + 1) << _TAG) + start
            self.regions.append(region := Region(name, base, storage.nbytes(), read_only))
        return region.base + int(tensor.storage_offset()) * tensor.element_size()

    def create_masked_load(self, ptrs: Any, mask: Any, other: Any, *hints: Any) -> TensorHandle:
        is_volatile = hints[-1]  # the cache hints before it differ between versions of Triton
        dtype = numpy_dtype(ptrs.get_element_ty())
        width, shape = dtype.itemsize, ptrs.data.shape
        result = np.zeros(shape, dtype)
        if not np.all(mask.data):  # from a descriptor in Triton 3.6, a bare array
            if other is None:
                self.journal.clue("no_other", "This masked load has no `other=`.")
            else:
                result[...] = other.data
            self.journal.clue("padding", "Lanes that this load masks off still hold a value.")
        bits = result.reshape(-1).view(f"u{width}")
        for region, cells, lanes, tick in self._resolve(ptrs, mask, "reads"):
            values = region.cells(width)[cells]
            if not region.read_only and not self.probing:
                values = self._checked_read(region, cells, values, dtype)
                history = region.history(width)
                if is_volatile:  # polling a flag
                    self.races.synchronise(tick, cells * width + region.base)
                else:
                    self._forbid_race(region, cells, history.stores, history.atomics)
                    earlier = history.loads[cells]
                    history.loads[cells] = np.where(earlier, earlier, tick)
            bits[lanes] = values
        return TensorHandle(result, ptrs.get_element_ty())

    def create_masked_store(self, ptrs: Any, value: Any, mask: Any, *hints: Any) -> None:
        dtype = numpy_dtype(ptrs.get_element_ty())
        width = dtype.itemsize
        data = np.broadcast_to(value.data, ptrs.data.shape).astype(dtype, order="C")
        bits = data.reshape(-1).view(f"u{width}")
        for region, cells, lanes, tick in self._resolve(ptrs, mask, "writes"):
            memory, new = region.cells(width), bits[lanes]
            if self.probing:
                memory[cells] = new
                continue
            history = region.history(width)
            changed = cells[memory[cells] != new]  # storing an equal value is harmless
            self._forbid_changing_input(region, changed)
            self._forbid_race(region, changed, history.stores, history.atomics, history.loads)
            memory[cells] = new
            history.stores[cells], history.loads[changed] = tick, 0
            if len(lost := cells[memory[cells] != new]):
                message = f"stores different values to {region.name}[{lost[0]}] from several lanes"
                raise self.journal.stop("collision", f"Program {self._program(-1)} {message}.")

    def create_atomic_rmw(
        self, op: Any, ptr: Any, val: Any, mask: Any, sem: Any, scope: Any
    ) -> Any:
        run = super().create_atomic_rmw
        reads = op != ir.ATOMIC_OP.XCHG
        return self._atomic(ptr, mask, sem, reads, lambda p, m: run(op, p, val, m, sem, scope))

    def create_atomic_cas(self, ptr: Any, cmp: Any, val: Any, sem: Any, scope: Any) -> Any:
        run = super().create_atomic_cas
        mask = TensorHandle(np.ones(ptr.data.shape, bool), ptr.dtype)
        return self._atomic(ptr, mask, sem, True, lambda p, m: run(p, cmp, val, sem, scope))

    def _atomic(self, ptr: Any, mask: Any, sem: Any, reads: bool, run: Callable[..., Any]) -> Any:
        width = numpy_dtype(ptr.get_element_ty()).itemsize
        active = np.zeros(ptr.data.shape, bool)
        for region, cells, lanes, tick in self._resolve(ptr, mask, "updates"):
            active.reshape(-1)[lanes] = True
            if self.probing:
                continue
            self._forbid_changing_input(region, cells)
            if reads and width > 1 and (region.cells(width)[cells] == POISON[width]).any():
                message = f"This atomic updates {region.name}, which nothing has initialised."
                raise self.journal.stop("uninitialised", message)
            history = region.history(width)
            self._forbid_race(region, cells, history.stores, history.loads)
            history.atomics[cells] = tick
            if sem != ir.MEM_SEMANTIC.RELAXED:
                self.races.synchronise(tick, cells * width + region.base)
        real = TensorHandle(ptr.data & np.uint64((1 << _TAG) - 1), ptr.dtype)
        return run(real, TensorHandle(active, mask.dtype))

    def _resolve(
        self, ptrs: Any, mask: Any, verb: str
    ) -> Iterator[tuple[Region, np.ndarray, np.ndarray, int]]:
        """For each tensor touched: the cells, the lanes that touch them, and the access's tick."""
        width = numpy_dtype(ptrs.get_element_ty()).itemsize
        lanes = np.flatnonzero(np.broadcast_to(mask.data, ptrs.data.shape))
        addresses = ptrs.data.reshape(-1)[lanes].view(np.int64)
        place = self.journal.place()
        tick = self.races.tick(Access(verb, place[1]))
        if self.probing:
            self.meter.count(place, verb, ptrs.data.shape, addresses, width)
        if not len(lanes):
            return
        tags = addresses >> _TAG
        mixed = tags.min() != tags.max()
        for tag in np.unique(tags).tolist() if mixed else [int(tags[0])]:
            mine = tags == tag if mixed else slice(None)
            region, base = self._region(tag, int(addresses[mine][0]))
            cells, count = (addresses[mine] - base) // width, region.size // width
            if cells.min() >= 0 and cells.max() < count:
                yield region, cells, lanes[mine], tick
            elif not self.probing:
                raise self._out_of_bounds(region, cells, count, verb)

    def _region(self, tag: int, address: int) -> tuple[Region, int]:
        if 0 < tag <= len(self.regions):
            return self.regions[tag - 1], self.regions[tag - 1].base
        for region in self.regions:  # a pointer that was loaded from memory has no tag
            if 0 <= address - (base := region.base & ((1 << _TAG) - 1)) < region.size:
                return region, base
        return Region("memory", 0, 0, read_only=False), 0

    def _out_of_bounds(self, region: Region, cells: np.ndarray, count: int, verb: str) -> Exception:
        before = cells.min() < 0
        bad = cells[cells < 0] if before else cells[cells >= count]
        span = " to ".join(f"{region.name}[{i}]" for i in sorted({bad.min(), bad.max()}))
        side = "before the start" if before else "past the end"
        message = f"Program {self._program(-1)} {verb} {span}, {side} of its {count:,} elements."
        return self.journal.stop("out_of_bounds", message)

    def _checked_read(
        self, region: Region, cells: np.ndarray, values: np.ndarray, dtype: np.dtype
    ) -> np.ndarray:
        """Reading poison is a fault only if it matters. A max would skip a NaN, so vary it."""
        if dtype.itemsize == 1 or not (unset := values == POISON[dtype.itemsize]).any():
            return values
        self.journal.clue("uninitialised", f"This reads {region.name} before anything wrote it.")
        if dtype.kind == "f":
            garbage = np.array([np.finfo(dtype).max, np.nan, np.finfo(dtype).min], dtype)
            values = np.where(unset, garbage.view(values.dtype)[cells % 3], values)
        return values

    def _forbid_changing_input(self, region: Region, cells: np.ndarray) -> None:
        if region.read_only and len(cells):
            raise self.journal.stop("changed_input", f"This writes into the input {region.name}.")

    def _forbid_race(self, region: Region, cells: np.ndarray, *records: np.ndarray) -> None:
        for record in records:
            if found := self.races.conflict(record[cells]):
                position, tick = found
                mine, theirs = self.races.accesses[-1], self.races.accesses[tick]
                message = (
                    f"Program {self._program(-1)} {mine.verb} {region.name}[{cells[position]}], "
                    f"which program {self._program(self.races.program_of(tick))} {theirs.verb} "
                    f"on line {theirs.line}. On a GPU they run in any order, or at once."
                )
                raise self.journal.stop("race", message)

    def _program(self, number: int) -> str:
        axes = max((axis + 1 for axis in range(3) if self.grid_dim[axis] > 1), default=1)
        index = self.programs[number][:axes]
        return str(index[0] if axes == 1 else index)
