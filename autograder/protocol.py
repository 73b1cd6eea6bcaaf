"""What the judge and a worker tell each other. The judge believes none of it unchecked."""

from dataclasses import dataclass
from typing import Literal

Device = Literal["cpu", "cuda"]

# The card that kernels must fit, and that the emulator pretends to be: an A100.
SHARED_MEMORY = 166_912
MULTIPROCESSORS = 108

# The bits that fill a fresh allocation, by element size: a NaN in every float format, and an
# absurd index. One-byte elements cannot spare a value, so their poison proves nothing.
POISON = {1: 0x7F, 2: 0x7FAD, 4: 0x7FADBEEF, 8: 0x7FFDBEEF7FADBEEF}


@dataclass(frozen=True)
class Sandbox:
    """How to confine a worker."""

    means: tuple[str, ...]
    scratch: str
    private: tuple[str, ...]


@dataclass(frozen=True)
class Job:
    """One task's entry point, and the rules that hold for it."""

    device: Device
    root: str
    file: str = ""
    function: str = ""
    tf32: bool = True
    autotune: bool = True
    copies: bool = True
    debug: bool = False
    timed: bool = False


@dataclass(frozen=True)
class Hello:
    """A worker's first message, sent before any student code runs: the only one to be trusted."""

    failed_means: str = ""
    error: str = ""
    exposed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Ending:
    """How a worker ended, as told by its keeper."""

    status: int = 0  # as a shell gives it: 128 + n for signal n
    limit: str = ""  # the limit that the keeper stopped it for
    output: str = ""
    machine_out_of_memory: bool = False


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    file: str = ""
    line: int = 0


@dataclass(frozen=True)
class Traffic:
    """One load or store line, estimated for the whole grid."""

    file: str
    line: int
    verb: str
    useful_bytes: float
    moved_bytes: float


@dataclass(frozen=True)
class Launch:
    """A kernel launch. Only a probe fills in the fields after `programs`."""

    kernel: str
    programs: int
    longest_side: int = 0  # of any loaded tile
    longest_run: int = 0  # consecutive elements read by one load
    largest_tile: int = 0
    dot_flops: float = 0.0
    traffic: tuple[Traffic, ...] = ()
    cut_short: bool = False  # so its traffic is unknown


@dataclass(frozen=True)
class Reply:
    faults: tuple[Finding, ...] = ()  # each fails the call
    clues: tuple[Finding, ...] = ()  # harmless, but they may explain a wrong result
    launches: tuple[Launch, ...] = ()
    buffers: tuple[int, ...] = ()  # the element count of each allocation
    microseconds: float = 0.0
    result_bytes: int = 0  # of a probe
