"""Prove that the emulator works with the installed torch and Triton.

It leans on private parts of both. If a release moves one, kernels could go unjudged, or pass
unchecked, with no error.
"""

import traceback
from pathlib import Path

import torch
import triton
import triton.language as tl

from autograder.emulator.journal import Fault, Journal
from autograder.emulator.launch import Emulator


@triton.jit
def _row_sums(x_ptr, out_ptr, columns):  # type: ignore[no-untyped-def]
    row, offsets = tl.program_id(0), tl.arange(0, 8)
    x = tl.load(x_ptr + row * 5 + offsets, mask=offsets < columns, other=0.0)
    tl.store(out_ptr + row, tl.sum(x))


def find_problem() -> str:
    """What is wrong, or "" if nothing is. It installs the emulator, so give it its own process."""
    journal = Journal(str(Path(__file__).parent))
    try:
        emulator = Emulator(journal)
        emulator.install()
    except Exception:
        return f"It cannot be installed: {traceback.format_exc(limit=0).strip()}"
    return problem_with(emulator, journal)


def problem_with(emulator: Emulator, journal: Journal) -> str:
    """The same for one that is installed already. It leaves a fault in the journal."""
    try:
        with emulator.running():
            x, out = torch.arange(10.0, device="cuda"), torch.empty(2, device="cuda")
            _row_sums[(2,)](x, out, 5)
            if out.tolist() != [10, 35]:
                return f"A right kernel gave {out.tolist()}, not [10, 35]."
            return "" if _is_caught(x, out, journal) else "An out-of-bounds load went unnoticed."
    except Exception:
        return f"A right kernel failed: {traceback.format_exc(limit=0).strip()}"


def _is_caught(x: torch.Tensor, out: torch.Tensor, journal: Journal) -> bool:
    try:
        _row_sums[(2,)](x, out, 6)
    except Fault:
        return "out_of_bounds" in journal.faults
    return False
