"""What a profile says of a launch. This module imports no torch, so it is cheap to load."""

from dataclasses import dataclass, field

MOST_PROFILED = 200  # launches of one call


@dataclass(frozen=True)
class Access:
    """One load, store or atomic of the source, on one tensor. Totals are for one program."""

    file: str
    line: int
    verb: str
    tensor: str
    tensor_bytes: int
    count: float
    lane_bytes: float  # with the lanes that are masked off
    useful_bytes: float
    moved_bytes: float  # in whole sectors
    runs: float  # stretches of adjacent addresses, each within one cache line


@dataclass(frozen=True)
class Product:
    """One `tl.dot` of the source."""

    file: str
    line: int
    rows: int
    columns: int
    depth: int
    bits: int  # of an operand
    flops: float  # in one program


@dataclass(frozen=True)
class Instructions:
    """A stretch of one thread's code."""

    cycles: dict[str, float] = field(default_factory=dict)  # to issue it, by kind of instruction
    loads: int = 0
    loaded_bytes: int = 0


@dataclass(frozen=True)
class Code:
    """What the whole compiler made of a kernel."""

    registers: int  # of each thread
    spilled_bytes: int  # likewise
    shared_bytes: int
    tensor_cores: bool = False
    pipelined: bool = False  # it loads the next tiles while it works on these
    once: Instructions = Instructions()
    in_loops: Instructions = Instructions()


@dataclass(frozen=True)
class Profile:
    kernel: str
    programs: int
    warps: int
    stages: int
    largest_tile: int  # elements
    accesses: tuple[Access, ...]
    products: tuple[Product, ...]
    waits: float  # how many times in a row a program waits for memory
    code: Code | None = None  # None if the tiles are too large to compile in reasonable time
    repeats: int = 1  # launches like this one
