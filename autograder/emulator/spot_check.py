"""Check a launch that is far too large to interpret, by its first, middle and last programs.

Nothing is written, so the tensors can be untouched pages. Inputs are read as they are, and any
other buffer as zeros. An index from such a buffer would be a guess, so it ends the program.
"""

import contextlib
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from triton.runtime.interpreter import TensorHandle

from autograder.emulator.coverage import Coverage, Visit
from autograder.emulator.findings import Finding
from autograder.emulator.memory import Index, Memory, Touch
from autograder.emulator.probe import SeenEnough
from autograder.emulator.regions import Region

_ACCESSES = 200  # for each program; a longer loop is checked only that far
_WHOLE_GRID = 4  # programs
_GROWING = (np.add, np.subtract, np.multiply, np.left_shift)
_INT32 = np.iinfo(np.int32)


class SpotCheck(Memory):
    probing = True
    coverage: Coverage
    _visits: list[Visit]  # of the running program
    _wrap: Finding | None  # its last int32 operation that wrapped
    _wraps: list[Finding | None]  # the same, at each visit
    _saturating = False

    def run_launch(self, kernel: str, run: Callable[[], None]) -> None:
        sampled: list[list[Visit]] = []
        finished = True
        for index in self._chosen():
            finished &= self._run_program(index, run)
            sampled.append(self._visits)
            if self._wrap:
                self._forbid_wrapped_offsets(index, run)
        programs = int(np.prod(self.grid_dim, dtype=object))
        self.coverage.add(list(self.regions), sampled, programs, finished=finished)

    def _chosen(self) -> list[Index]:
        """The first program, the middle one, and the other corners of the grid: the last last."""
        few = list(itertools.islice(self.every_program(), _WHOLE_GRID + 1))
        if len(few) <= _WHOLE_GRID:
            return few
        first, *corners = itertools.product(*((0, size - 1) for size in self.grid_dim))
        middle = tuple(size // 2 for size in self.grid_dim)
        return list(dict.fromkeys([first, middle, *corners]))

    def _run_program(self, index: Index, run: Callable[[], None]) -> bool:
        """Whether it ran to its end."""
        self.begin_program(index)
        self._visits, self._wrap, self._wraps = [], None, []
        with contextlib.suppress(SeenEnough):
            run()
            return True
        return False

    def _forbid_wrapped_offsets(self, index: Index, run: Callable[[], None]) -> None:
        """A hash may wrap. So run again without wrapping, and see whether an address moves."""
        wrapped, wraps = self._visits, self._wraps
        self._saturating = True
        try:
            self._run_program(index, run)
        finally:
            self._saturating = False
        for one, other, wrap in zip(wrapped, self._visits, wraps, strict=False):
            if (one.file, one.line, one.region) != (other.file, other.line, other.region):
                return
            _, mine, theirs = np.intersect1d(one.lanes, other.lanes, True, return_indices=True)
            if wrap and (one.cells[mine] != other.cells[theirs]).any():
                raise self._wrapped(wrap, f"{one.verb} the wrong part of {one.region.name}")

    def _wrapped(self, wrap: Finding, outcome: str) -> Exception:
        message = f"{wrap.message} So program {self.program()} {outcome}."
        return self.journal.stop_at(Finding(wrap.kind, message, wrap.file, wrap.line))

    def binary_op(self, lhs: TensorHandle, rhs: TensorHandle, op: Any) -> TensorHandle:
        result = super().binary_op(lhs, rhs, op)
        if result.data.dtype == np.int32 and op in _GROWING:
            exact = op(lhs.data.astype(np.int64), rhs.data.astype(np.int64))
            if (over := exact != result.data).any():
                message = f"This int32 arithmetic reaches {exact[over].flat[0]:,}, and wraps."
                self._wrap = self.journal.finding("wrap", message)
                if self._saturating:
                    limited = exact.clip(_INT32.min, _INT32.max).astype(np.int32)
                    return TensorHandle(limited, result.dtype)
        return result

    def accessing(
        self, place: tuple[str, int], verb: str, shape: Index, addresses: np.ndarray, width: int
    ) -> None:
        if self.races.now - self.races.starts[-1] >= _ACCESSES:
            raise SeenEnough

    def read(self, touch: Touch, tile: TensorHandle, is_volatile: bool) -> np.ndarray:
        region, cells, _ = touch
        self._visit(touch, "reads", tile.data.itemsize)
        if region.read_only:
            return region.cells(tile.data.itemsize)[cells]
        if not tile.dtype.scalar.is_floating():
            raise SeenEnough
        return np.zeros(len(cells), np.uint8)

    def write(self, touch: Touch, bits: np.ndarray) -> None:
        self._visit(touch, "writes", bits.itemsize)

    def may_update(self, touch: Touch, tile: TensorHandle, reads: bool, ordered: bool) -> bool:
        self._visit(touch, "updates", tile.data.itemsize)
        if tile.data.size == 1 and not tile.dtype.scalar.is_floating():  # a ticket, or a lock
            raise SeenEnough
        return False

    def out_of_bounds(self, region: Region, cells: np.ndarray, count: int, verb: str) -> None:
        if self._saturating:
            raise SeenEnough
        if self._wrap and cells.min() < 0:
            raise self._wrapped(self._wrap, f"{verb} {region.name}[{cells.min()}]")
        super().out_of_bounds(region, cells, count, verb)

    def _visit(self, touch: Touch, verb: str, width: int) -> None:
        file, line = self.journal.place()
        self._visits.append(Visit(file, line, verb, width, *touch))
        self._wraps.append(self._wrap)
