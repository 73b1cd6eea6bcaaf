"""A function as traits: hashes of the small things in it, seen in four ways."""

import enum
import functools
import zlib
from dataclasses import dataclass

Traits = set[tuple[int, int]]  # each with a line on which it appears
Span = tuple[int, int]  # the first and the last line


class View(enum.IntEnum):
    """Each is compared apart, so what changes one view leaves the others to agree."""

    COMPUTATION = 0
    OUTLINE = 1  # the computation, without the habits that are easy to change
    PHRASES = 2  # runs of tokens, without variables' names
    WORDS = 3  # names, numbers and comments


@dataclass(frozen=True)
class Function:
    """A function with the helpers that it calls, or a whole file of C++."""

    file: str
    name: str
    spans: tuple[Span, ...]  # its own, then its helpers'


@functools.lru_cache(maxsize=4096)
def code_of(word: str) -> int:
    """Unlike the `hash` of text, this is the same in every run. So is that of a tuple of these."""
    return zlib.crc32(word.encode(errors="replace"))


def is_block_size(number: object) -> bool:
    return isinstance(number, int) and number >= 8 and number.bit_count() == 1
