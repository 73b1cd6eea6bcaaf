"""From a few programs of each launch, tell whether the whole grid can cover its tensors.

No program is taken to touch more than the busiest of those that were run. If all of them together
still touch less than the tensor holds, once the cells seen twice are taken off, then a block size,
a loop, a mask or the grid has a ceiling.
"""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import torch

from autograder.emulator.findings import Finding
from autograder.emulator.regions import Region

Totals = Counter[tuple[int, str]]  # bytes, by a storage's address and a verb


@dataclass(frozen=True)
class Visit:
    file: str
    line: int
    verb: str
    width: int  # bytes in a cell
    region: Region
    cells: np.ndarray
    lanes: np.ndarray
    wrap: Finding | None  # the latest one before it
    skipped: bool  # these two are the sample's, at the time
    guessed: bool

    def moved_from(self, other: "Visit") -> tuple[int, int] | None:
        """The two cells of the first lane that is active in both, but touches different ones."""
        _, mine, theirs = np.intersect1d(self.lanes, other.lanes, True, return_indices=True)
        pairs = np.stack([self.cells[mine], other.cells[theirs]], axis=1)
        moved = pairs[pairs[:, 0] != pairs[:, 1]]
        return (moved[0, 0], moved[0, 1]) if len(moved) else None


@dataclass
class Sample:
    """What one program did."""

    visits: list[Visit] = field(default_factory=list)
    totals: Totals = field(default_factory=Counter)  # at most, with the skipped steps too
    fault: Finding | None = None
    finished: bool = False
    skipped: bool = False  # some steps of a loop
    guessed: bool = False  # it has made-up integers, which may steer it

    def to(self, address: int, verb: str) -> list[Visit]:
        return [v for v in self.visits if (v.region.address, v.verb) == (address, verb)]

    def offsets(self, address: int, verb: str) -> np.ndarray:
        """In bytes, each once."""
        parts = [visit.cells * visit.width for visit in self.to(address, verb)]
        return np.unique(np.concatenate([np.zeros(0, np.int64), *parts]))


@dataclass(frozen=True)
class SampledLaunch:
    kernel: str
    regions: dict[int, Region]  # by address, which stays its own while a region holds the tensor
    samples: list[Sample]  # first, middle, ..., last
    programs: int
    busy: dict[tuple[int, str], int] = field(default_factory=dict)  # where not all of them are

    def busiest(self, address: int, verb: str) -> int:
        return max(sample.totals[address, verb] for sample in self.samples)

    def most_bytes(self, address: int, verb: str) -> int:
        return self.busy.get((address, verb), self.programs) * self.busiest(address, verb)

    def leaves_part_out(self) -> bool:
        return any(
            0 < self.most_bytes(address, verb) < tensor.nbytes
            for address, region in self.regions.items()
            for tensor in region.tensors.values()
            for verb in ("reads", "writes")
        )

    def outline(self) -> object:
        visits = (visit for sample in self.samples for visit in sample.visits)
        return self.kernel, self.programs, [(v.region.address, v.cells[0]) for v in visits]


@dataclass
class Coverage:
    _launches: list[SampledLaunch] = field(default_factory=list)

    def add(self, launch: SampledLaunch) -> None:
        # A repeat, as after autotuning's trial run, covers nothing new.
        if not self._launches or self._launches[-1].outline() != launch.outline():
            self._launches.append(launch)

    def shortfall(self, tensor: torch.Tensor, verb: str) -> Finding | None:
        """If the launches cannot have read, or written, all of `tensor`."""
        address = _address(tensor)
        launches = [launch for launch in self._launches if address in launch.regions]
        samples = [sample for launch in launches for sample in launch.samples]
        visits = [visit for sample in samples for visit in sample.to(address, verb)]
        unsure = (not s.finished or s.guessed or s.totals[address, "updates"] for s in samples)
        if not visits or any(unsure) or (verb == "reads" and _copied(tensor)):
            return None
        most = sum(launch.most_bytes(address, verb) for launch in launches)
        certain = [visit for visit in visits if not visit.skipped]
        if certain and 0 <= most - tensor.nbytes < sum(len(v.cells) * v.width for v in certain):
            offsets = np.concatenate([visit.cells * visit.width for visit in certain])
            most -= (len(offsets) - len(np.unique(offsets))) * min(v.width for v in certain)
        most //= tensor.element_size()
        if most >= tensor.numel():
            return None
        message = (
            f"Over the whole grid, this {verb} at most {most:,} of the {tensor.numel():,} "
            f"elements of {visits[0].region.name}."
        )
        return Finding("ceiling", message, visits[0].file, visits[0].line)

    def missed_pairs(self, one: torch.Tensor, other: torch.Tensor, pairs: int) -> Finding | None:
        """If a lone launch cannot bring this many pairs of the two tensors' elements together."""
        if len(self._launches) != 1 or any(map(_copied, (one, other))):
            return None
        launch, addresses = self._launches[0], [_address(one), _address(other)]
        each = [launch.busiest(address, "reads") for address in addresses]
        most = launch.programs * math.prod(each) // (one.element_size() * other.element_size())
        if not 0 < most < pairs or not all(s.finished and not s.guessed for s in launch.samples):
            return None
        visit = next(v for sample in launch.samples for v in sample.to(addresses[1], "reads"))
        message = (
            f"No program reads more than {each[1] // other.element_size():,} of the "
            f"{other.numel():,} elements of {visit.region.name}, which is too few for this grid."
        )
        return Finding("ceiling", message, visit.file, visit.line)

    def dropped_partials(self) -> Finding | None:
        """If later launches read only the start of each buffer that a launch has left them."""
        for number, writer in enumerate(self._launches):
            later = self._launches[number + 1 :]
            findings = [
                _dropped(address, writer, readers)
                for address in writer.regions
                if writer.most_bytes(address, "writes")
                and (readers := [each for each in later if address in each.regions])
            ]
            if findings and all(findings):
                return findings[0]
        return None


def note_read_by_torch(storage: torch.UntypedStorage) -> None:
    """Kernels may then get some of its values through a copy."""
    storage._read_by_torch = True  # type: ignore[attr-defined]


def _copied(tensor: torch.Tensor) -> bool:
    return hasattr(tensor.untyped_storage(), "_read_by_torch")


def _address(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def _dropped(address: int, writer: SampledLaunch, readers: list[SampledLaunch]) -> Finding | None:
    """The last program's results are not seen to be read, and too little is read to hold them."""
    region, samples = writer.regions[address], [s for each in readers for s in each.samples]
    least = writer.programs * min(sample.totals[address, "writes"] for sample in writer.samples)
    most = sum(reader.most_bytes(address, "reads") for reader in readers)
    if not most < least <= region.size or not all(sample.finished for sample in samples):
        return None
    copied = any(map(_copied, region.tensors.values()))
    if copied or not any(visit.region.read_only for visit in writer.samples[-1].visits):
        return None
    read = np.concatenate([sample.offsets(address, "reads") for sample in samples])
    first, last = (np.isin(writer.samples[i].offsets(address, "writes"), read) for i in (0, -1))
    if last.any() or not first.any():
        return None
    visit = next(visit for sample in samples for visit in sample.to(address, "reads"))
    message = (
        f"This reads the start of {visit.region.name}, but nothing reads what the "
        f"last of the {writer.programs:,} programs stored there."
    )
    return Finding("ceiling", message, visit.file, visit.line)
