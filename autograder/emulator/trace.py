"""Record what each program touches, in bounded memory.

emulator.trace = trace = Trace(journal)
...  # launches
recording = trace.recording()
"""

import math
from array import array
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from triton.runtime.interpreter import TensorHandle

from autograder.emulator import recording
from autograder.emulator.findings import Finding
from autograder.emulator.journal import Journal
from autograder.emulator.recording import Recording, Site, TracedLaunch, View, numbers, pack
from autograder.emulator.regions import Region, Regions


@dataclass(frozen=True)
class TileAccess:
    """One load, store or atomic in one tensor, before it is checked. Masked lanes are included."""

    program: tuple[int, ...]
    file: str
    line: int
    verb: Any  # reads, writes or updates
    region: Region
    width: int  # bytes in a cell
    cells: np.ndarray  # these may be out of bounds
    lanes: np.ndarray  # for each cell, its flat index in the tile
    active: np.ndarray  # for each cell, whether its mask is true
    values: TensorHandle  # the whole tile


class Trace:
    """Keeps the first launches and the latest one. The first that faults stays the latest."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._launches: list[_Launch] = []
        self._running: _Launch | None = None
        self._total = self._known_faults = 0

    def begin_launch(self, kernel: str, grid: tuple[int, ...], regions: Regions) -> None:
        self._total += 1
        kept = self._launches
        if kept and kept[-1].fault:
            return
        if (
            len(kept) > recording.MOST_LAUNCHES
            or sum(launch.cost for launch in kept) > recording.MOST_LANES
            or sum(launch.size for launch in kept) > recording.MOST_CELLS
            or (kept and kept[-1].number > len(kept))
        ):
            kept.pop()
        self._known_faults = len(self._journal.faults)
        self._running = _Launch(self._total, kernel, grid, regions)
        kept.append(self._running)

    def record(self, access: TileAccess) -> None:
        if self._running:
            self._running.record(access)

    def end_launch(self) -> None:
        """After the last program, or after a fault."""
        if self._running:
            faults = list(self._journal.faults.values())[self._known_faults :]
            self._running.end(faults[-1] if faults else None)
        self._running = None

    def recording(self) -> Recording:
        return Recording(tuple(launch.packed() for launch in self._launches), self._total)


class _Launch:
    def __init__(self, number: int, kernel: str, grid: Any, regions: Regions) -> None:
        self.number, self.kernel, self.grid = number, kernel, grid
        self.cost = self.size = 0  # in lanes, and in cells
        self.fault: Finding | None = None
        self._views: list[View] = []
        self._views_of: dict[tuple[int, int], list[int]] = {}  # by address and width
        self._tensors: dict[int, torch.Tensor] = {}
        self._values: dict[int, dict[str, np.ndarray]] = {}
        self._sites: dict[Site, int] = {}
        self._last_program: dict[int, int] = {}  # at each site
        self._accesses, self._cells, self._active = array("i"), bytearray(), bytearray()
        self._loops = False
        self._dropped: TileAccess | None = None  # the latest, once past the limit
        for region in regions:
            for name, tensor in region.tensors.items():
                self._add_argument(region, name.removesuffix("_ptr"), tensor)

    def record(self, access: TileAccess) -> None:
        if self.cost < recording.MOST_LANES:
            self._keep(access)
        else:
            self._dropped = access

    def end(self, fault: Finding | None) -> None:
        self.fault = fault
        if self._dropped and fault:
            self._keep(self._dropped)
        for index, tensor in self._tensors.items():
            if (after := numbers(tensor)).tobytes() != self._values[index]["before"].tobytes():
                self._values[index]["after"] = after
        self._tensors.clear()

    def packed(self) -> TracedLaunch:
        views = list(self._views)
        for index, values in self._values.items():
            packed: dict[str, Any] = {when: pack(each) for when, each in values.items()}
            views[index] = replace(views[index], **packed)
        cells, active = np.frombuffer(self._cells, np.int32), np.frombuffer(self._active, np.uint8)
        return TracedLaunch(
            self.number,
            self.kernel,
            self.grid,
            tuple(views),
            tuple(self._sites),
            access_count=len(self._accesses) // 2,
            lane_count=len(cells),
            accesses=pack(np.array(self._accesses, np.int32)),
            cells=pack(np.diff(cells, prepend=np.int32(0))),
            active=pack(active),
            masks=not active.all(),
            loops=self._loops,
            cut_short=self._dropped is not None,
            fault=self.fault,
        )

    def _keep(self, access: TileAccess) -> None:
        count, tile = len(access.cells), access.values.data.shape
        tile = tile if math.prod(tile) == count else (count,)  # its lanes are in several tensors
        where = Site(access.file, access.line, access.verb, self._view_of(access), tile)
        site = self._sites.setdefault(where, len(self._sites))
        x, y, z = access.program
        program = x + self.grid[0] * (y + self.grid[1] * z)
        self._loops |= self._last_program.get(site) == program
        self._last_program[site] = program
        self._accesses.extend((program, site))
        self._cells += access.cells.clip(-(2**31), 2**31 - 1).astype(np.int32).tobytes()
        self._active += access.active.tobytes()
        self.cost += max(count, recording.LEAST_LANES)

    def _add_argument(self, region: Region, name: str, tensor: torch.Tensor) -> None:
        layout = tuple(tensor.shape), tensor.stride(), int(tensor.storage_offset())
        key = region.address, tensor.element_size()
        for index in self._views_of.get(key, ()):
            if ((twin := self._views[index]).shape, twin.strides, twin.offset) == layout:
                self._views[index] = replace(twin, name=f"{twin.name} = {name}")
                return
        dtype = str(tensor.dtype).removeprefix("torch.")
        index = self._add(key, View(name, region.name, dtype, *layout))
        if self._views[index].drawn and not tensor.is_complex():
            self._tensors[index], self._values[index] = tensor, {"before": numbers(tensor)}

    def _add(self, key: tuple[int, int], view: View) -> int:
        drawn = self.size + math.prod(view.shape) <= recording.MOST_CELLS
        self.size += math.prod(view.shape) * drawn
        self._views_of.setdefault(key, []).append(len(self._views))
        self._views.append(replace(view, drawn=drawn))
        return len(self._views) - 1

    def _view_of(self, access: TileAccess) -> int:
        """Of the arguments that share the storage, the one that holds the first active lane."""
        region, width = access.region, access.width
        if (key := (region.address, width)) not in self._views_of:  # a loaded or a cast pointer
            shape = (region.size // width,)
            self._add(key, View(region.name, region.name, f"{width}-byte cells", shape, (1,)))
        choices, cell = self._views_of[key], int(access.cells[access.active.argmax()])
        return next((index for index in choices if _holds(self._views[index], cell)), choices[0])


def _holds(view: View, cell: int) -> bool:
    rest = cell - view.offset
    for stride, size in sorted(zip(view.strides, view.shape, strict=True), reverse=True):
        if stride and rest > 0:
            rest -= min(rest // stride, size - 1) * stride
    return rest == 0
