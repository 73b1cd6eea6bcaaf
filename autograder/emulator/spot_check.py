"""Check a launch that is far too large to interpret, by its first, middle and last programs.

Nothing is written, so the tensors can be untouched pages. Inputs are read as they are, and any
other buffer as zeros. Loops run only their first, middle and last steps. That can mislead, so a
fault that follows a skipped step counts only if the program also has it with every step run.
"""

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from triton.runtime.interpreter import TensorHandle

from autograder.emulator import sampling
from autograder.emulator.coverage import Coverage, Sample, SampledLaunch, Totals, Visit
from autograder.emulator.journal import Fault
from autograder.emulator.memory import Index, Touch
from autograder.emulator.metering import SeenEnough
from autograder.emulator.regions import Region
from autograder.emulator.widening import Widening

_WORK = 2_000  # operations of one program; a `while` loop is checked only that far
_WORK_TO_CONFIRM = 40_000  # the same, when no step is skipped
_ALL_WORK = 100_000  # of all launches together
_NO_CHANCE = 1024  # bytes; a mask made from a hash does not turn off this many at once
_LANES = 1 << 15  # that take as long as one more operation


class SpotCheck(Widening):
    probing = True
    coverage: Coverage
    _sample: Sample  # of the running program
    _skipping: bool
    _work = 0  # so far
    _work_limit: int

    def run_launch(self, kernel: str, run: Callable[[], None]) -> None:
        samples = []
        for index in sampling.chosen(self.grid_dim):
            sample = self._examine(index, run, skipping=True)
            doubted = sample.fault is not None and sample.skipped
            if doubted:
                sample = self._examine(index, run, skipping=False)
            if sample.fault:
                raise self.journal.stop_at(sample.fault)
            samples.append(sample)
            if doubted:  # the other programs would mislead too, and take as long to clear
                sample.finished = False
                break
        if not samples:
            return
        regions = {region.address: region for region in self.regions}
        launch = SampledLaunch(kernel, regions, samples, math.prod(self.grid_dim))
        self._count_busy(launch, run)
        if samples[0].skipped and samples[0].finished and launch.leaves_part_out():
            samples[0].finished = self._steps_are_alike(samples[0], run)
        self.coverage.add(launch)

    def _steps_are_alike(self, first: Sample, run: Callable[[], None]) -> bool:
        """Whether the first program does nothing more when it runs the steps that it skipped."""
        self._skipping = False
        whole = self._run_program((0, 0, 0), run, widening=False, work=4 * _WORK)
        lines = [{(visit.line, visit.verb) for visit in each.visits} for each in (whole, first)]
        return self._work < _ALL_WORK and lines[0] <= lines[1] and whole.totals <= first.totals

    def _count_busy(self, launch: SampledLaunch, run: Callable[[], None]) -> None:
        """Where the last program is idle, a mask may have a ceiling: find where the work ends."""
        self._skipping = True

        @functools.cache
        def look(index: Index) -> Sample:
            return self._run_program(index, run, widening=False, work=_WORK)

        def is_busy(key: tuple[int, str], index: Index) -> bool:
            sample = look(index)
            return bool(sample.totals[key]) or sample.guessed or not sample.finished

        first, last = launch.samples[0], launch.samples[-1]
        for key in first.totals.keys() - last.totals.keys() if last.finished else ():
            needed = -(-launch.regions[key[0]].size // launch.busiest(*key))
            launch.busy[key] = sampling.most_busy(
                self.grid_dim, needed, functools.partial(is_busy, key)
            )

    def _examine(self, index: Index, run: Callable[[], None], *, skipping: bool) -> Sample:
        """A hash may wrap. So after a wrap, run again without any, and see if an address moves."""
        self._skipping = skipping
        work = _WORK if skipping else _WORK_TO_CONFIRM
        sample = self._run_program(index, run, widening=False, work=work)
        if not (wrap := self.wrap):
            return sample
        exact = self._run_program(index, run, widening=True, work=work)
        for one, other in zip(sample.visits, exact.visits, strict=False):
            if one.guessed or (one.line, one.region) != (other.line, other.region):
                break
            if one.wrap and (cells := one.moved_from(other)):
                name = one.region.name
                outcome = f"{one.verb} {name}[{cells[0]}] instead of {name}[{cells[1]}]"
                message = f"{one.wrap.message} So program {self.program()} {outcome}."
                return Sample(fault=replace(one.wrap, message=message), skipped=one.skipped)
        lost = (
            n for key, n in exact.totals.items() if key[1] == "writes" and not sample.totals[key]
        )
        if sample.finished and not sample.guessed and max(lost, default=0) >= _NO_CHANCE:
            message = f"{wrap.message} So program {self.program()} skips its stores."
            return Sample(fault=replace(wrap, message=message), skipped=sample.skipped)
        return sample

    def _run_program(
        self, index: Index, run: Callable[[], None], *, widening: bool, work: int
    ) -> Sample:
        self.begin_program(index)
        self._sample = sample = Sample()
        self._work_limit = min(self._work + work, _ALL_WORK)
        self.wrap, self.widening = None, widening
        try:
            run()
            sample.finished = True
        except SeenEnough:
            pass
        except Fault:  # what the interpreter cannot run is left to the other tests
            self.journal.faults.pop("unsupported", None)
            fault = self.journal.faults.pop("out_of_bounds", None)
            sample.fault = None if sample.guessed else fault
        return sample

    def steps(self, steps: range) -> Iterator[int]:
        """No step is taken to touch more than the busiest of those that run."""
        sample = self._sample
        if not self._skipping or len(steps) <= 3:
            yield from steps
            return
        outside, busiest = sample.totals, Totals()
        for step in (steps[0], steps[len(steps) // 2], steps[-1]):
            sample.totals = Counter()
            yield step
            busiest |= sample.totals
            sample.skipped = True
        sample.totals = outside + Counter({key: n * len(steps) for key, n in busiest.items()})

    def binary_op(self, lhs: TensorHandle, rhs: TensorHandle, op: Any) -> TensorHandle:
        self._spend(lhs.data.size)
        return super().binary_op(lhs, rhs, op)

    def accessing(
        self, place: tuple[str, int], verb: str, shape: Index, addresses: np.ndarray, width: int
    ) -> None:
        self._spend(8 * (_LANES + len(addresses)))

    def _spend(self, lanes: int) -> None:
        self._work += 1 + lanes // _LANES
        if self._work > self._work_limit:
            raise SeenEnough

    def on_float_error(self, error: str, flag: int) -> None:
        """Zeros may be no input that the task allows, and an index found among NaNs is nonsense."""
        if error == "invalid value" and self._operation in (np.divide, np.multiply):
            self._sample.guessed = True

    def read(self, touch: Touch, tile: TensorHandle, is_volatile: bool) -> np.ndarray:
        region, cells, _ = touch
        self._visit(touch, "reads", tile.data.itemsize)
        if region.read_only:
            return region.cells(tile.data.itemsize)[cells]
        self._sample.guessed |= not tile.dtype.scalar.is_floating()
        return np.zeros(len(cells), np.uint8)

    def write(self, touch: Touch, bits: np.ndarray) -> None:
        self._visit(touch, "writes", bits.itemsize)

    def may_update(self, touch: Touch, tile: TensorHandle, reads: bool, ordered: bool) -> bool:
        self._visit(touch, "updates", tile.data.itemsize)
        if tile.data.size == 1 and not tile.dtype.scalar.is_floating():  # a ticket, or a lock
            raise SeenEnough
        return False

    def out_of_bounds(self, region: Region, cells: np.ndarray, count: int, verb: str) -> None:
        if self.wrap and cells.min() < 0:
            outcome = f"So program {self.program()} {verb} {region.name}[{cells.min()}]."
            if not self._sample.guessed:
                self._sample.fault = replace(self.wrap, message=f"{self.wrap.message} {outcome}")
            raise SeenEnough
        super().out_of_bounds(region, cells, count, verb)

    def _visit(self, touch: Touch, verb: str, width: int) -> None:
        sample, (region, cells, lanes), (file, line) = self._sample, touch, self.journal.place()
        history = self.wrap, sample.skipped, sample.guessed
        sample.visits.append(Visit(file, line, verb, width, region, cells, lanes, *history))
        sample.totals[region.address, verb] += len(cells) * width
