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
    programs_per_multiprocessor: int
    float16_tflops: int  # on tensor cores, from the data sheet

    @property
    def arch(self) -> int:
        """80 for sm_80."""
        return 10 * self.capability[0] + self.capability[1]

    def resident_programs(self, warps: int, registers: int, shared_bytes: int) -> int:
        """How many one multiprocessor holds at once."""
        each_warp = -(-max(1, registers) // 8) * 8 * WARP_SIZE  # they are given out in eights
        by_registers = REGISTERS_PER_MULTIPROCESSOR // 4 // each_warp * 4 // warps
        reserved = self.shared_memory_per_multiprocessor - self.shared_memory
        by_shared = self.shared_memory_per_multiprocessor // max(1, shared_bytes + reserved)
        by_threads = self.threads_per_multiprocessor // (warps * WARP_SIZE)
        return max(1, min(by_registers, by_shared, by_threads, self.programs_per_multiprocessor))

    def occupancy(self, warps: int, registers: int, shared_bytes: int) -> float:
        """The share of a multiprocessor's threads that a kernel can use."""
        resident = self.resident_programs(warps, registers, shared_bytes)
        return resident * warps * WARP_SIZE / self.threads_per_multiprocessor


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
    programs_per_multiprocessor=32,
    float16_tflops=312,
)
H100 = Card(
    name="H100",
    capability=(9, 0),
    multiprocessors=132,
    threads_per_multiprocessor=2048,
    shared_memory=227 << 10,
    shared_memory_per_multiprocessor=228 << 10,
    memory=80 << 30,
    l2_cache=50 << 20,
    clock_khz=1_980_000,
    memory_clock_khz=2_619_000,
    memory_bus_bits=5120,
    programs_per_multiprocessor=32,
    float16_tflops=989,
)
L4 = Card(
    name="L4",
    capability=(8, 9),
    multiprocessors=58,
    threads_per_multiprocessor=1536,
    shared_memory=99 << 10,
    shared_memory_per_multiprocessor=100 << 10,
    memory=24 << 30,
    l2_cache=48 << 20,
    clock_khz=2_040_000,
    memory_clock_khz=6_251_000,
    memory_bus_bits=192,
    programs_per_multiprocessor=24,
    float16_tflops=121,
)
T4 = Card(
    name="T4",
    capability=(7, 5),
    multiprocessors=40,
    threads_per_multiprocessor=1024,
    shared_memory=64 << 10,
    shared_memory_per_multiprocessor=64 << 10,
    memory=16 << 30,
    l2_cache=4 << 20,
    clock_khz=1_590_000,
    memory_clock_khz=5_001_000,
    memory_bus_bits=256,
    programs_per_multiprocessor=16,
    float16_tflops=65,
)
CARDS = {card.name: card for card in (A100, H100, L4, T4)}
