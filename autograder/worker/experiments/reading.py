"""Read a trace: which cells the kernel leaves out, and what in its addresses explains that."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from autograder.emulator.findings import Finding
from autograder.emulator.trace import TileAccess
from autograder.text import counted

_MOST_LANES = 1 << 23


@dataclass
class Line:
    """The accesses that one line of one launch makes to one tensor."""

    file: str
    line: int
    verb: str
    grid: tuple[int, ...]
    programs: dict[Any, list[TileAccess]] = field(default_factory=lambda: defaultdict(list))

    def finding(self, kind: str, message: str) -> Finding:
        return Finding(kind, message, self.file, self.line)

    def runs(self) -> Iterator[tuple[str, list[TileAccess]]]:
        """The first program's steps, and the first access of each program."""
        yield "step", next(iter(self.programs.values()))
        yield "program", [steps[0] for steps in self.programs.values()]


class AccessLog:
    """Takes the place of the emulator's trace."""

    def __init__(self) -> None:
        self.lanes_left = _MOST_LANES
        self._sites: dict[int, dict[Any, Line]] = defaultdict(dict)  # by the storage's address
        self._launch, self._grid = 0, (1, 1, 1)

    def begin_launch(self, kernel: str, grid: Any, regions: Any) -> None:
        self._launch, self._grid = self._launch + 1, grid

    def record(self, access: TileAccess) -> None:
        self.lanes_left -= len(access.cells) + 64
        if self.lanes_left > 0:
            key = (self._launch, access.file, access.line, access.verb)
            site = self._sites[access.region.address].setdefault(key, Line(*key[1:], self._grid))
            site.programs[access.program].append(access)

    def end_launch(self) -> None:
        pass

    def has_loops(self) -> bool:
        """Whether a program made several accesses at one line."""
        return any(len(next(site.runs())[1]) > 1 for site in self._all())

    def has_idle_programs(self) -> bool:
        """Whether a program's every store was masked off."""
        stores = (line for line in self._all() if line.verb != "reads")
        steps = (each for line in stores for each in line.programs.values())
        return any(not any(access.active.any() for access in each) for each in steps)

    def at(self, file: str, line: int) -> list[Line]:
        return [site for site in self._all() if (site.file, site.line) == (file, line)]

    def _all(self) -> Iterator[Line]:
        return (site for each in self._sites.values() for site in each.values())

    def reaches_others(self, tensors: list[torch.Tensor], verb: str) -> bool:
        """Whether a kernel reads, or writes, any storage but theirs."""
        own = {tensor.untyped_storage().data_ptr() for tensor in tensors}
        others = (sites for address, sites in self._sites.items() if address not in own)
        return any((s.verb == "reads") == (verb == "reads") for e in others for s in e.values())

    def sites(self, tensor: torch.Tensor, verb: str) -> list[Line]:
        every = self._sites[tensor.untyped_storage().data_ptr()].values()
        return [site for site in every if (site.verb == "reads") == (verb == "reads")]


def wrong_stride(site: Line, tensor: torch.Tensor, name: str, others: set[int]) -> Finding | None:
    """`others` has the strides of the other tensors."""
    access, strides = next(site.runs())[1][0], tensor.stride()
    shape = access.values.data.shape
    if tensor.ndim < 2 or len(access.cells) != np.prod(shape):
        return None
    tile = access.cells.reshape(shape)
    steps = [int(np.diff(tile, axis=i).flat[0]) for i, size in enumerate(shape) if size > 1]
    starts = [int(first.cells[0]) for first in list(site.runs())[1][1][:2]]
    if len(steps) < 2 and len(starts) == 2 and starts[1] - starts[0] != len(access.cells):
        steps.append(starts[1] - starts[0])
    for step in steps:
        if step > 2 and step not in strides and step in {*tensor.shape, *others}:
            whose = "the length of one of its axes" if step in tensor.shape else "another tensor's"
            message = (
                f"This line walks {name} with a stride of {step:,}, which is {whose}. "
                f"The shape of {name} is {tuple(tensor.shape)}, and its strides are {strides}."
            )
            return site.finding("strides", message)
    return None


def overlap(site: Line) -> Finding | None:
    """Steps of a loop, or programs, that do not move on by a whole tile."""
    for noun, run in site.runs():
        if len(run) < 2 or len(run[0].cells) < 2:
            continue
        steps = [len(each) for each in site.programs.values()]
        alike = noun == "step" or len(set(steps)) == 1
        if alike and all(np.array_equal(run[0].cells, other.cells) for other in run[1:]):
            who = f"All {len(run):,} {'steps of the loop' if noun == 'step' else 'programs'}"
            return site.finding(f"same_{noun}s", f"{who} {site.verb[:-1]} the same cells here.")
        one, other = (np.unique(access.cells[access.active]) for access in run[:2])
        if 0 < len(np.intersect1d(one, other)) < min(len(one), len(other)):
            message = (
                f"Each {noun} {site.verb} a tile of {len(one):,} here, but the next one starts "
                f"only {counted(abs(int(other[0] - one[0])), 'element')} later, so they overlap."
            )
            return site.finding("overlap", message)
    return None


def outside(site: Line) -> Finding | None:
    """For an access out of bounds: whether the mask or the address is at fault."""
    access = list(site.programs.values())[-1][-1]
    count, cells = access.region.size // access.width, access.cells[access.active]
    inside = (cells >= 0) & (cells < count)
    if inside.all() or len(access.cells) < 2:
        return None
    if not inside.any() and not access.active.all():
        message = (
            "Every lane that the mask lets through is outside, so this address starts too far."
        )
        return site.finding("address", message)
    if inside.any() and access.active.all() and (np.diff(cells) == 1).all():
        message = "The tile hangs over the end, but no lane of it is masked off."
        return site.finding("unmasked", message)
    return None


def left_out(
    sites: list[Line], tensor: torch.Tensor, name: str, verb: str
) -> tuple[Finding, Any] | None:
    """What is never read or written and why, with a mask of those elements."""
    done = "read" if verb == "reads" else "written"
    for site in sites:
        missed = ~_covered([site], tensor)
        if (
            missed.any()
            and (found := overlap(site))
            and (len(sites) == 1 or found.kind != "overlap")
        ):
            words = f"{found.message} {_which(missed, name)} never {done} by this line."
            return site.finding(found.kind, words), missed
    missed = ~_covered(sites, tensor)
    if not missed.any():
        return None
    words = f"{_which(missed, name)} never {done}"
    if not sites:
        return Finding("untouched", f"No kernel ever {verb} {name}."), missed
    site = sites[-1]
    if (aimed := _covered(sites, tensor, masked_too=True)[missed])[0]:
        which = "there" if aimed.all() else "for some of them"
        return site.finding("masked", f"{words}: this line's mask is false {which}."), missed
    grid = " × ".join(str(size) for axis, size in enumerate(site.grid) if not axis or size > 1)
    steps = len(next(site.runs())[1])
    tile = " × ".join(map(str, next(site.runs())[1][0].values.data.shape))
    loop = f"{steps:,} tiles" if steps > 1 else "one tile"
    reach = f"The grid is {grid}, and each program {site.verb} {loop} of {tile} here."
    return site.finding("unreached", f"{words}. {reach}"), missed


def _covered(sites: list[Line], tensor: torch.Tensor, masked_too: bool = False) -> torch.Tensor:
    hit = np.zeros(tensor.untyped_storage().nbytes() // tensor.element_size(), bool)
    for site in sites:
        for access in itertools.chain(*site.programs.values()):
            cells = access.cells if masked_too else access.cells[access.active]
            if access.width != tensor.element_size():
                return torch.ones(tensor.shape, dtype=torch.bool)
            hit[cells[(cells >= 0) & (cells < len(hit))]] = True
    return torch.from_numpy(hit).as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def _which(missed: torch.Tensor, name: str) -> str:
    """The subject of a sentence: 'Rows 1 to 3 of x are'."""
    if missed.all():
        return f"The elements of {name} are"
    table = missed.flatten(0, -2) if missed.ndim > 1 else missed[:, None]
    for noun, axis in (("Row" if missed.ndim > 1 else "Element", 1), ("Column", 0)):
        places = table.all(axis).nonzero().flatten().tolist()
        if places and (table.any(axis) == table.all(axis)).all():
            if len(places) == 1:
                return f"{noun} {places[0]:,} of {name} is"
            if places[-1] - places[0] == len(places) - 1:
                return f"{noun}s {places[0]:,} to {places[-1]:,} of {name} are"
    return f"{int(missed.sum()):,} of the {missed.numel():,} elements of {name} are"
