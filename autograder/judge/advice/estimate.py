"""A launch's time on a card, as the longest of the times that each resource would need. Pure.

The constants are fitted to kernels timed on an H100, and scaled by another card's data sheet.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from autograder.emulator.cards import WARP_SIZE, Card
from autograder.emulator.profile import Access, Code, Product, Profile

LAUNCH = 2.5  # µs between two kernels
_WAIT, _UNROLLED_WAIT, _NARROW_LOAD = 0.6, 0.12, 0.15  # µs
_START = 145  # cycles of a multiprocessor, for each program
_BYTES_PER_CYCLE = 60  # into one multiprocessor
_CACHE, _ATOMICS = 3.0, 0.33  # bandwidths, as multiples of the memory's
_HARMLESS_SPILL = 100  # bytes of each thread


def bandwidth(card: Card) -> float:
    """Bytes per µs that a copy reaches."""
    return 0.9 * card.memory_clock_khz * card.memory_bus_bits / 4e3


@dataclass(frozen=True)
class Estimate:
    profile: Profile
    card: Card
    input_bits: int = 16  # of the operands of torch's products

    @cached_property
    def limits(self) -> dict[str, float]:
        """Microseconds, by resource."""
        profile, rate = self.profile, bandwidth(self.card)
        wasted = self.total(lambda a: a.moved_bytes - a.useful_bytes)
        cached = _CACHE if profile.products else 1  # operands are read again and again
        limits = {
            "memory": self.memory_bytes / rate,
            "sectors": (self.memory_bytes + wasted / cached) / rate,
            "cache": self.total(lambda a: a.moved_bytes) / (_CACHE * rate),
            "atomics": self.total(lambda a: a.moved_bytes * (a.verb == "updates"))
            / (_ATOMICS * rate),
            "starts": self._in_turn * _START / self._clock,
            "arithmetic": self._in_turn * self._arithmetic,
            "waiting": self._waves * (self._waiting + self._arithmetic_alone + self._transfer),
        }
        spilled = profile.code.spilled_bytes if profile.code else 3000
        if spilled > _HARMLESS_SPILL:
            slowdown = 1 + (spilled - _HARMLESS_SPILL) / (150 if profile.products else 300)
            limits["spills"] = slowdown * max(limits.values())
        return limits

    @property
    def bottleneck(self) -> str:
        return max(self.limits, key=self.limits.__getitem__)

    @property
    def microseconds(self) -> float:
        return self.limits[self.bottleneck]

    @property
    def code(self) -> Code:
        return self.profile.code or Code(255, 0, 0)

    @property
    def threads(self) -> int:
        return self.profile.warps * WARP_SIZE

    @cached_property
    def resident(self) -> int:
        code = self.code
        return self.card.resident_programs(self.profile.warps, code.registers, code.shared_bytes)

    @property
    def flops(self) -> float:
        return self.profile.programs * sum(product.flops for product in self.profile.products)

    def total(self, amount: Callable[[Access], float]) -> float:
        """Over all accesses of all programs."""
        return self.profile.programs * sum(map(amount, self.profile.accesses))

    @cached_property
    def least_bytes(self) -> float:
        """If nothing were read or written twice."""
        return self._traffic(cache=math.inf)

    @cached_property
    def memory_bytes(self) -> float:
        return self._traffic(math.inf if self.profile.products else self.card.l2_cache / 2)

    def _traffic(self, cache: float) -> float:
        """A tensor that is read again comes from the cache, if what is read between fits there."""
        profile, groups = self.profile, defaultdict[tuple[str, bool], list[Access]](list)
        for access in profile.accesses:
            groups[access.tensor, access.verb == "reads"].append(access)
        at_once, total = min(profile.programs, self.card.multiprocessors * self.resident), 0.0
        for accesses in groups.values():
            size, touched = accesses[0].tensor_bytes, [each.useful_bytes for each in accesses]
            fits = min(size, at_once * max(touched)) < cache
            total += min(profile.programs * sum(touched), size if fits else math.inf)
        return total

    @cached_property
    def cycles(self) -> Counter[str]:
        """That one warp takes to issue its instructions, by their kind."""
        code, steps = self.code, self.profile.waits
        if code.in_loops.loaded_bytes:
            reads = (each for each in self.profile.accesses if each.verb == "reads")
            loaded = sum(max(each.lane_bytes / self.threads, 2 * each.count) for each in reads)
            before = 0 if code.pipelined else code.once.loaded_bytes
            steps = max(1, (loaded - before) / code.in_loops.loaded_bytes)
        cycles = Counter(code.once.cycles)
        cycles.update({kind: steps * count for kind, count in code.in_loops.cycles.items()})
        return cycles

    @property
    def has_narrow_loads(self) -> bool:
        loop = self.code.in_loops
        return loop.loads >= 8 and loop.loaded_bytes <= 4 * loop.loads and self.code.tensor_cores

    def idle_warps(self, product: Product) -> float:
        """How many times over the warps do a product. Chained ones are split by rows alone."""
        warps = self.profile.warps
        if len(self.profile.products) > 1 and product.rows >= 64:
            return max(1, warps * 16 / product.rows)
        return max(1, warps * 512 / (product.rows * product.columns)) if warps > 4 else 1

    @property
    def _clock(self) -> float:
        """Cycles per µs, under load."""
        return 0.9 * self.card.clock_khz / 1e3

    @property
    def _in_turn(self) -> int:
        """Programs for the busiest multiprocessor."""
        return math.ceil(self.profile.programs / self.card.multiprocessors)

    @property
    def _waves(self) -> float:
        return max(1, self.profile.programs / (self.card.multiprocessors * self.resident))

    @property
    def _arithmetic(self) -> float:
        """Of one program, on a multiprocessor that issues for four warps at a time."""
        issuing = self.cycles.total() * self.profile.warps / 4 / self._clock
        if len(self.profile.products) > 1:  # the second waits for the work on the first
            return 0.9 * (issuing + self._products)
        return max(issuing, self._products)

    @property
    def _arithmetic_alone(self) -> float:
        """With few warps, nothing hides an instruction's latency."""
        return self._arithmetic * max(1, (6 if self.profile.products else 4) / self.profile.warps)

    @property
    def _products(self) -> float:
        if not self.code.tensor_cores:
            return 0.0
        card, time = self.card, 0.0
        rate = 0.8 * card.float16_tflops * 1e6 / card.multiprocessors
        for product in self.profile.products:
            widened = 3 if product.bits > self.input_bits else 1  # through shared memory, again
            old = (
                1.7 if card.arch >= 90 and min(product.rows / 64, self.profile.warps / 4) < 1 else 1
            )
            time += product.flops * product.bits / 16 * widened * old * self.idle_warps(product)
        return time / rate

    @property
    def _transfer(self) -> float:
        moved = sum(access.moved_bytes for access in self.profile.accesses)
        return 0.0 if self.code.pipelined else moved / _BYTES_PER_CYCLE / self._clock

    @property
    def _waiting(self) -> float:
        profile, loop = self.profile, self.code.in_loops
        if self.code.pipelined:
            return _WAIT + profile.waits * _UNROLLED_WAIT * (profile.stages < 3)
        if self.has_narrow_loads:
            return profile.waits * (_WAIT + _NARROW_LOAD * loop.loads)
        stores = any(each.verb != "reads" and each.count > 1 for each in profile.accesses)
        unrolled = sum(loop.cycles.values()) < 30 and not stores and not profile.products
        return _WAIT + max(0, profile.waits - 1) * (_UNROLLED_WAIT if unrolled else _WAIT)
