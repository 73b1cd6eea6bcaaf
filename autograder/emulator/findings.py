"""What the emulator reports. This module imports no torch, so it is cheap to load."""

from dataclasses import dataclass

MOST_CONFIGURATIONS = 16  # of an autotuned kernel, that are checked


@dataclass(frozen=True)
class Finding:
    """Something seen at a line of the user's code. Code decides by `kind`, never by `message`."""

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
