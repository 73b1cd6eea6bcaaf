"""Every load, store and atomic of an interpreted launch, checked before it happens.

On a small tile, `np.count_nonzero` takes a fraction of the time of `any`, `all`, `min` or `max`.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import triton.language as tl
from triton._C.libtriton import ir
from triton.runtime.interpreter import TensorHandle

from autograder.emulator import floats
from autograder.emulator.arithmetic import Arithmetic, numpy_dtype
from autograder.emulator.findings import Finding
from autograder.emulator.poison import POISON
from autograder.emulator.races import Access, Races
from autograder.emulator.regions import UNTAGGED, Region, Regions
from autograder.emulator.trace import TileAccess, Trace

Index = tuple[int, ...]  # of a program, along the grid's three axes
Touch = tuple[Region, np.ndarray, np.ndarray]  # the cells touched, and the lane that touches each


def _for_each(ptrs: Any, tile: Any) -> np.ndarray:
    """The tile's value for each pointer. A descriptor's mask in Triton 3.6 is a bare array."""
    data, shape = np.asarray(tile.data), ptrs.data.shape
    return data if data.shape == shape else np.broadcast_to(data, shape)


class Memory(Arithmetic):
    trace: Trace | None = None
    regions: Regions
    races: Races
    programs: list[Index]
    _unset_read: Finding | None = None  # of the running program

    def begin_launch(self, grid: Index) -> None:
        self.set_grid_dim(*grid)
        self.regions, self.races, self.programs = Regions(), Races(), []

    def run_launch(self, kernel: str, run: Callable[[], None]) -> None:
        """Call `run` as each program. Axis 0 varies fastest, as on a GPU."""
        for index in self.every_program():
            self.begin_program(index)
            run()

    def every_program(self) -> Iterator[Index]:
        columns, rows, layers = self.grid_dim
        return ((x, y, z) for z in range(layers) for y in range(rows) for x in range(columns))

    def steps(self, steps: range) -> Iterable[int]:
        """The steps of a kernel's loop that are run."""
        return steps

    def begin_program(self, index: Index) -> None:
        self.set_grid_idx(*index)
        self.programs.append(index)
        self.races.begin_program()
        self._unset_read = None

    def create_barrier(self) -> None:
        self.races.barrier()

    def create_masked_load(self, ptrs: Any, mask: Any, other: Any, *hints: Any) -> TensorHandle:
        is_volatile = hints[-1]  # the cache hints before it differ between versions of Triton
        dtype = numpy_dtype(ptrs.get_element_ty())
        result = np.zeros(ptrs.data.shape, dtype)
        if np.count_nonzero(active := np.asarray(mask.data)) < active.size:
            if other is None:
                self.journal.clue("no_other", "This masked load has no `other=`.")
            else:
                result[...] = other.data
            self.journal.clue("padding", "Lanes that this load masks off still hold a value.")
        tile = TensorHandle(result, ptrs.get_element_ty())
        bits = floats.bits(result.reshape(-1))
        for region, cells, lanes in self.resolve(ptrs, mask, "reads", tile):
            bits[lanes] = self.read((region, cells, lanes), tile, is_volatile)
        return tile

    def create_masked_store(self, ptrs: Any, value: Any, mask: Any, *hints: Any) -> None:
        dtype = numpy_dtype(ptrs.get_element_ty())
        data = _for_each(ptrs, value).astype(dtype, order="C")
        tile = TensorHandle(data, ptrs.get_element_ty())
        bits = floats.bits(data.reshape(-1))
        for region, cells, lanes in self.resolve(ptrs, mask, "writes", tile):
            self._forbid_garbage(tile, lanes)
            self.write((region, cells, lanes), bits)

    def create_atomic_rmw(
        self, op: Any, ptr: Any, val: Any, mask: Any, sem: Any, scope: Any
    ) -> Any:
        run = super().create_atomic_rmw
        real, active = self._atomic(ptr, val, mask, sem, reads=op != ir.ATOMIC_OP.XCHG)
        return run(op, real, val, active, sem, scope)

    def create_atomic_cas(self, ptr: Any, cmp: Any, val: Any, sem: Any, scope: Any) -> Any:
        mask = TensorHandle(np.ones(ptr.data.shape, bool), tl.int1)
        real, active = self._atomic(ptr, val, mask, sem, reads=True)
        if not active.data.all():  # a probe left lanes out, and this atomic takes no mask
            return cmp
        return super().create_atomic_cas(real, cmp, val, sem, scope)

    def _atomic(self, ptr: Any, val: Any, mask: Any, sem: Any, *, reads: bool) -> tuple[Any, Any]:
        """The real pointers, and a mask of the lanes that go ahead."""
        active = np.zeros(ptr.data.shape, bool)
        ordered = sem != ir.MEM_SEMANTIC.RELAXED
        for touch in self.resolve(ptr, mask, "updates", val):
            active.reshape(-1)[touch[2]] = self.may_update(touch, val, reads, ordered)
        if ordered or active.size == 1:  # one thread does a scalar's, and the others wait for it
            self.races.barrier()
        real = TensorHandle(ptr.data & np.uint64(UNTAGGED), ptr.dtype)
        return real, TensorHandle(active, tl.int1)

    def resolve(self, ptrs: Any, mask: Any, verb: str, values: TensorHandle) -> Iterator[Touch]:
        """What the active lanes touch in each tensor, if that is within its bounds."""
        width = numpy_dtype(ptrs.get_element_ty()).itemsize
        active = _for_each(ptrs, mask).ravel()
        lanes = active.nonzero()[0]
        addresses = ptrs.data.reshape(-1).view(np.int64)
        touched, place = addresses[lanes], self.journal.place()
        self.races.tick(Access(verb, place[1], len(addresses)))
        self.accessing(place, verb, ptrs.data.shape, touched, width)
        if self.trace:
            active = active.astype(bool)
            for region, cells, part in self.regions.split(addresses, np.arange(len(active)), width):
                where = (self.programs[-1], *place, verb, region, width)
                self.trace.record(TileAccess(*where, cells, part, active[part], values))
        for region, cells, part in self.regions.split(touched, lanes, width):
            count = region.size // width
            if np.count_nonzero(cells.view(np.uint64) >= count):  # a negative one is huge too
                self.out_of_bounds(region, cells, count, verb)
            else:
                yield region, cells, part

    def accessing(
        self, place: tuple[str, int], verb: str, shape: Index, addresses: np.ndarray, width: int
    ) -> None:
        """For a probe to count."""

    def read(self, touch: Touch, tile: TensorHandle, is_volatile: bool) -> np.ndarray:
        (region, cells, _), width = touch, tile.data.itemsize
        values = region.cells(width)[cells]
        if region.read_only:
            return values
        history, tick = region.history(width), self.races.now
        if is_volatile:  # polling a flag
            self.races.synchronise(cells * width + region.address)
        else:
            if history.changed:
                self._forbid_race(region, cells, history.stores, history.atomics)
                self._forbid_reading_back(touch, history.stores[cells])
            earlier = history.loads[cells]
            history.loads[cells] = np.where(earlier, earlier, tick)
        return self._checked_read(region, cells, values, tile)

    def write(self, touch: Touch, bits: np.ndarray) -> None:
        region, cells, lanes = touch
        memory, history, new = (
            region.cells(bits.itemsize),
            region.history(bits.itemsize),
            bits[lanes],
        )
        changed = cells[memory[cells] != new]  # storing an equal value is harmless
        self._forbid_changing_input(region, changed)
        self._forbid_race(region, changed, history.stores, history.atomics, history.loads)
        memory[cells] = new
        history.stores[cells], history.loads[changed], history.changed = self.races.now, 0, True
        self.races.stored(cells, lanes, changed)
        if len(lost := cells[memory[cells] != new]):
            message = f"stores different values to {region.name}[{lost[0]}] from several lanes"
            raise self.journal.stop("collision", f"Program {self.program()} {message}.")

    def may_update(self, touch: Touch, tile: TensorHandle, reads: bool, ordered: bool) -> bool:
        (region, cells, lanes), width = touch, tile.data.itemsize
        self._forbid_changing_input(region, cells)
        self._forbid_garbage(tile, lanes)
        if reads and width > 1 and np.count_nonzero(region.cells(width)[cells] == POISON[width]):
            message = f"This atomic updates {region.name}, which nothing has initialised."
            raise self.journal.stop("uninitialised", message)
        history = region.history(width)
        self._forbid_race(region, cells, history.stores, history.loads)
        if reads:
            self._forbid_reading_back(touch, history.stores[cells])
        history.atomics[cells], history.changed = self.races.now, True
        if ordered:
            self.races.synchronise(cells * width + region.address)
        return True

    def out_of_bounds(self, region: Region, cells: np.ndarray, count: int, verb: str) -> None:
        before = cells.min() < 0
        bad = cells[cells < 0] if before else cells[cells >= count]
        span = " to ".join(f"{region.name}[{i}]" for i in sorted({bad.min(), bad.max()}))
        side = "before the start" if before else "past the end"
        message = f"Program {self.program()} {verb} {span}, {side} of its {count:,} elements."
        if not region.address:
            message = f"Program {self.program()} {verb} an address that is in no tensor."
        elif not before and (tensor := region.expanded()) is not None:
            message += (
                f" {region.name} is expanded, as the gradient of a sum is: its shape is "
                f"{tuple(tensor.shape)}, but its strides are {tensor.stride()}. "
                "Use those, or call .contiguous() on it."
            )
        raise self.journal.stop("out_of_bounds", message)

    def program(self, number: int = -1) -> str:
        """As a message names it: by default, the running one."""
        axes = max((axis + 1 for axis in range(3) if self.grid_dim[axis] > 1), default=1)
        index = self.programs[number][:axes]
        return str(index[0] if axes == 1 else index)

    def _checked_read(
        self, region: Region, cells: np.ndarray, values: np.ndarray, tile: TensorHandle
    ) -> np.ndarray:
        """Reading poison is a fault only if it matters. A max would skip a NaN, so vary it."""
        dtype = tile.data.dtype
        if dtype.itemsize == 1 or not np.count_nonzero(unset := values == POISON[dtype.itemsize]):
            return values
        self.journal.clue("uninitialised", f"This reads {region.name} before anything wrote it.")
        is_float = tile.dtype.scalar.is_floating()
        if not self.policy.judges_values and (is_float or dtype.itemsize > 2):
            cell = f"{region.name}[{cells[unset][0]}]"
            message = f"Program {self.program()} reads {cell} before anything wrote it."
            if not is_float:
                raise self.journal.stop("uninitialised", message)
            self._unset_read = self._unset_read or self.journal.finding("uninitialised", message)
        if dtype.kind == "f":
            garbage = np.array([np.finfo(dtype).max, np.nan, np.finfo(dtype).min], dtype)
            values = np.where(unset, garbage.view(values.dtype)[cells % 3], values)
        return values

    def _forbid_garbage(self, tile: TensorHandle, lanes: np.ndarray) -> None:
        """After a read of poison, a stored NaN or a huge value shows that the read mattered."""
        if self._unset_read and tile.dtype.scalar.is_floating():
            stored = self.cast_impl(tile, tl.float64).data.reshape(-1)[lanes]
            if not (np.abs(stored) < (1e30 if tile.data.itemsize > 2 else 6e4)).all():
                raise self.journal.stop_at(self._unset_read)

    def _forbid_changing_input(self, region: Region, cells: np.ndarray) -> None:
        if region.read_only and len(cells):
            raise self.journal.stop("changed_input", f"This writes into the input {region.name}.")

    def _forbid_race(self, region: Region, cells: np.ndarray, *records: np.ndarray) -> None:
        for record in records:
            if found := self.races.conflict(record[cells]):
                position, tick = found
                mine, theirs = self.races.accesses[-1], self.races.accesses[tick]
                message = (
                    f"Program {self.program()} {mine.verb} {region.name}[{cells[position]}], "
                    f"which program {self.program(self.races.program_of(tick))} {theirs.verb} "
                    f"on line {theirs.line}. On a GPU they run in any order, or at once."
                )
                raise self.journal.stop("race", message)

    def _forbid_reading_back(self, touch: Touch, ticks: np.ndarray) -> None:
        region, cells, lanes = touch
        if found := self.races.stored_by_another_lane(ticks, cells, lanes):
            position, tick = found
            message = (
                f"Program {self.program()} reads back {region.name}[{cells[position]}], which "
                f"another of its lanes stored on line {self.races.accesses[tick].line}. The lanes "
                "run in different threads, and no tl.debug_barrier() lies between the two lines."
            )
            raise self.journal.stop("thread_race", message)
