"""From a few programs of each launch, tell whether the whole grid can cover its tensors.

No program is taken to touch more than the busiest of those that were run. If all of them together
still touch less than the tensor holds, a block size or the grid has a ceiling.
"""

from dataclasses import dataclass, field

import numpy as np
import torch

from autograder.emulator.findings import Finding
from autograder.emulator.regions import Region


@dataclass(frozen=True)
class Visit:
    file: str
    line: int
    verb: str
    width: int  # bytes in a cell
    region: Region
    cells: np.ndarray
    lanes: np.ndarray


@dataclass(frozen=True)
class _Use:
    """Of one storage by one launch."""

    sampled: list[list[Visit]]  # for each program that was run: first, middle, ..., last
    programs: int
    finished: bool  # each of those programs ran to its end

    def visits(self, verb: str) -> list[list[Visit]]:
        return [[visit for visit in program if visit.verb == verb] for program in self.sampled]

    def most_bytes(self, verb: str) -> int:
        each = [sum(len(v.cells) * v.width for v in program) for program in self.visits(verb)]
        return max(each, default=0) * self.programs


@dataclass
class Coverage:
    # By the storage's address, which stays its own while a visit's region holds the tensor.
    _uses: dict[int, list[_Use]] = field(default_factory=dict)
    _regions: list[Region] = field(default_factory=list)

    def add(
        self, regions: list[Region], sampled: list[list[Visit]], programs: int, *, finished: bool
    ) -> None:
        self._regions += regions
        for region in regions:
            mine = [[visit for visit in program if visit.region is region] for program in sampled]
            self._uses.setdefault(region.address, []).append(_Use(mine, programs, finished))

    def shortfall(self, tensor: torch.Tensor, verb: str) -> Finding | None:
        """If the launches cannot have read, or written, all of `tensor`."""
        uses = self._uses.get(tensor.untyped_storage().data_ptr(), [])
        firsts = [visit for use in uses if use.sampled for visit in use.visits(verb)[0]]
        if not firsts or not all(use.finished and not use.most_bytes("updates") for use in uses):
            return None
        most = sum(use.most_bytes(verb) for use in uses) // tensor.element_size()
        if most >= tensor.numel():
            return None
        message = (
            f"Over the whole grid, this {verb} at most {most:,} of the {tensor.numel():,} "
            f"elements of {firsts[0].region.name}."
        )
        return Finding("ceiling", message, firsts[0].file, firsts[0].line)

    def dropped_partials(self) -> Finding | None:
        """If later launches read a buffer's first partial results, but stop before its middle."""
        for writer, *readers in self._uses.values():
            whole = all(use.finished and len(use.sampled) == use.programs for use in readers)
            reads = [visit for use in readers for each in use.visits("reads") for visit in each]
            writes = writer.visits("writes")
            if not (whole and reads and len(writes) < writer.programs and all(writes)):
                continue
            read = np.concatenate([visit.cells * visit.width for visit in reads])
            first, middle, *_, last = (
                any(np.isin(visit.cells * visit.width, read).any() for visit in program)
                for program in writes
            )
            if first and not middle and not last:
                message = (
                    f"This reads the start of {reads[0].region.name}, but nothing reads what the "
                    f"later of the {writer.programs:,} programs stored there."
                )
                return Finding("ceiling", message, reads[0].file, reads[0].line)
        return None
