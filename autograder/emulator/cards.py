"""The cards that the emulator can stand in for, with the figures that their drivers report."""

from dataclasses import dataclass

LARGEST_GRID = (2**31 - 1, 65535, 65535)
THREADS_PER_BLOCK = 1024
REGISTERS_PER_MULTIPROCESSOR = 65536
WARP_SIZE = 32


@dataclass(frozen=True)
class Card:
    name: str
    capability: tuple[int, int]
    multiprocessors: int
    threads_per_multiprocessor: int
    shared_memory: int  # bytes that one program may use
    shared_memory_per_multiprocessor: int
    memory: int
    l2_cache: int
    clock_khz: int
    memory_clock_khz: int
    memory_bus_bits: int

    @property
    def arch(self) -> int:
        """80 for sm_80."""
        return 10 * self.capability[0] + self.capability[1]


A100 = Card(
    name="A100",
    capability=(8, 0),
    multiprocessors=108,
    threads_per_multiprocessor=2048,
    shared_memory=163 << 10,
    shared_memory_per_multiprocessor=164 << 10,
    memory=40 << 30,
    l2_cache=40 << 20,
    clock_khz=1_410_000,
    memory_clock_khz=1_215_000,
    memory_bus_bits=5120,
)
CARDS = {card.name: card for card in (A100,)}
