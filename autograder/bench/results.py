"""What a run measures."""

import enum
from dataclasses import dataclass

from autograder.bench import Size

MINE, MINE_IN_CUDA = "Triton", "CUDA"  # what the student's function is called among the contenders


class Reason(enum.Enum):
    """Why something has no time. The value is what a table's cell says."""

    NOT_STARTED = "not started"
    TOO_LARGE = "too large for the card"
    WRONG = "wrong result"
    COMPILE = "does not compile"
    RESOURCES = "does not fit"
    ILLEGAL_ACCESS = "illegal access"
    NO_LAUNCH = "no launch"
    TIMED_OUT = "timed out"
    CRASHED = "crashed"
    ERROR = "error"


@dataclass(frozen=True)
class Roofline:
    """The roofline, as measured with torch's copy and matrix product."""

    name: str
    gbps: float
    float16_tflops: float
    tf32_tflops: float
    too_old: bool = False  # for Triton to support


@dataclass(frozen=True)
class Untimed:
    """Stands in for a time that could not be taken."""

    reason: Reason
    detail: str = ""


@dataclass(frozen=True)
class Cost:
    """What one call must do at the least."""

    bytes: int
    flops: float = 0.0
    float32: bool = True

    def rate(self, microseconds: float) -> float:
        return self.flops / microseconds / 1e6 if self.flops else self.bytes / microseconds / 1e3

    def peak(self, card: Roofline) -> float:
        return card.tf32_tflops if self.float32 else card.float16_tflops

    def roof(self, card: Roofline) -> float:
        """The rate at which memory or arithmetic, whichever is slower, would let it run."""
        by_memory = self.rate(self.bytes / card.gbps / 1e3)
        return min(by_memory, self.peak(card)) if self.flops else by_memory


@dataclass(frozen=True)
class Resources:
    """What one kernel's launch takes of the card."""

    kernel: str
    programs: int
    warps: int
    registers: int  # of each thread
    spilled_bytes: int  # likewise
    shared_bytes: int
    occupancy: float


@dataclass(frozen=True)
class SizeResult:
    """One size: each contender's microseconds."""

    size: Size
    work: Cost
    times: dict[str, float | Untimed]
    launches: tuple[Resources, ...] = ()

    @property
    def mine(self) -> float | Untimed:
        """The student's function is the first contender."""
        return next(iter(self.times.values()))


Setting = tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class Sweep:
    """One kernel at one size, with the launch's own setting changed two values at a time."""

    size: Size
    kernel: str
    own: Setting
    maps: tuple[tuple[str, str], ...]
    times: dict[Setting, float | Untimed]
    kept: tuple[str, ...] = ()  # constants that the result turned out to depend on

    @property
    def best(self) -> tuple[Setting, float] | None:
        timed = [(key, time) for key, time in self.times.items() if isinstance(time, float)]
        return min(timed, key=lambda pair: pair[1], default=None)


def label_for(file: str) -> str:
    return MINE_IN_CUDA if file.endswith(".cu") else MINE


def dimensions(size: Size) -> tuple[int, ...]:
    return size if isinstance(size, tuple) else (size,)


def size_text(size: Size) -> str:
    return "×".join(map(str, dimensions(size)))


def setting_text(setting: Setting) -> str:
    return " ".join(f"{name}={value}" for name, value in setting)
