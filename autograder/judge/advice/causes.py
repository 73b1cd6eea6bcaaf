"""Why a launch is slow, in words. Pure."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from autograder.emulator.profile import Access, Product
from autograder.judge.advice.baseline import Products
from autograder.judge.advice.estimate import Estimate
from autograder.judge.feedback.places import place
from autograder.text import clip, counted


@dataclass(frozen=True)
class Cause:
    kind: str
    words: str


def in_bytes(amount: float) -> str:
    scale, unit = next((s, u) for s, u in _UNITS if amount >= s or s == 1)
    return f"{amount / scale:,.3g} {unit}"


_UNITS = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "bytes")]


@dataclass(frozen=True)
class Diagnosis:
    estimate: Estimate
    needed: Products  # by torch
    sources: Mapping[str, str]

    def cause(self) -> Cause:
        """The first that applies, of those that could explain the bottleneck."""
        products = [self._off_tensor_cores, self._widened, self._repeated_products]
        arithmetic = [self._float64, *products, self._idle_warps, self._padding]
        waiting = [self._few_programs, self._narrow_loads, self._unpipelined]
        suspects: dict[str, list[Callable[[], str]]] = {
            "spills": [self._widened, self._spills],
            "memory": [self._rereading],
            "sectors": [self._uncoalesced],
            "cache": [self._repeated_products, self._tile_reuse, self._rereading],
            "atomics": [self._atomics],
            "starts": [self._tiny_programs],
            "arithmetic": [
                self._few_programs,
                *arithmetic,
                self._small_product,
                self._instructions,
            ],
            "waiting": [*products, *waiting, *arithmetic, self._few_warps, self._small_steps],
        }
        found = (Cause(each.__name__, each()) for each in suspects[self.estimate.bottleneck])
        return next((cause for cause in found if cause.words), Cause("", self._instructions()))

    @property
    def _kernel(self) -> str:
        return clip(self.estimate.profile.kernel, 80)

    @property
    def _product(self) -> Product | None:
        return max(self.estimate.profile.products, key=lambda each: each.flops, default=None)

    def _at(self, line: Access | Product) -> str:
        return place(line.file, line.line, self.sources)

    def _worst(self, amount: Callable[[Access], float]) -> Access:
        return max(self.estimate.profile.accesses, key=amount)

    def _spills(self) -> str:
        profile, threads = self.estimate.profile, self.estimate.threads
        spilled = "cannot fit in its registers"
        if profile.code:
            spilled = f"spills {profile.code.spilled_bytes:,} bytes from its registers to memory"
        return (
            f"In {self._kernel}, each thread {spilled}. A tile of {profile.largest_tile:,} "
            f"elements on {counted(profile.warps, 'warp')} is {profile.largest_tile // threads:,} "
            "for each thread, which has at most 255 registers. Use a smaller tile, or share it "
            "among more warps."
        )

    def _uncoalesced(self) -> str:
        worst = self._worst(lambda each: each.moved_bytes - each.useful_bytes)
        return (
            f"{self._at(worst)} {clip(worst.verb, 10)} {clip(worst.tensor, 40)} using "
            f"{worst.useful_bytes / max(1, worst.moved_bytes):.0%} of each 32-byte sector: not "
            "coalesced. Let neighbouring lanes touch neighbouring addresses."
        )

    def _rereading(self) -> str:
        estimate, worst = self.estimate, self._worst(lambda each: each.useful_bytes)
        read = estimate.total(lambda a: a.useful_bytes * (a.tensor == worst.tensor))
        return (
            f"{self._kernel} goes over {clip(worst.tensor, 40)} "
            f"{read / max(1, worst.tensor_bytes):.1f} times. Load each element once, and keep it "
            "in registers while you need it."
        )

    def _atomics(self) -> str:
        worst = self._worst(lambda each: each.moved_bytes * (each.verb == "updates"))
        total = worst.useful_bytes * self.estimate.profile.programs
        return (
            f"{self._at(worst)} sends {in_bytes(total)} through atomics, into a tensor of "
            f"{in_bytes(worst.tensor_bytes)}. They are far slower than stores. Combine more in "
            "each program first, and store plainly where one program owns the element."
        )

    def _tiny_programs(self) -> str:
        profile = self.estimate.profile
        return (
            f"{self._kernel} starts {counted(profile.programs, 'program')}, with tiles of only "
            f"{counted(profile.largest_tile, 'element')}. Starting one takes longer than its work. "
            "Give each a larger block."
        )

    def _few_programs(self) -> str:
        profile, card = self.estimate.profile, self.estimate.card
        idle = profile.programs < 0.7 * card.multiprocessors
        few_warps = profile.programs * profile.warps <= 8 * card.multiprocessors
        if not idle and (profile.products or not few_warps):
            return ""
        return (
            f"{self._kernel} launches only {counted(profile.programs, 'program')} of "
            f"{counted(profile.warps, 'warp')} on {card.multiprocessors} multiprocessors, so most "
            f"of the card is idle. Split the work among more programs. {self._steps()}"
        ).strip()

    def _steps(self) -> str:
        profile = self.estimate.profile
        read = sum(each.useful_bytes for each in profile.accesses if each.verb == "reads")
        if profile.waits < 2 or profile.products:
            return ""
        return (
            f"Each program waits for memory {profile.waits:,.0f} times in a row, for "
            f"{in_bytes(read / profile.waits)} each time."
        )

    def _small_steps(self) -> str:
        steps = (
            self._steps()
            if self.estimate.cycles.total() < 1000 * self.estimate.profile.waits
            else ""
        )
        return steps and f"{self._kernel} has too few loads in flight. {steps} Load larger tiles."

    def _few_warps(self) -> str:
        estimate, code = self.estimate, self.estimate.code
        if (warps := estimate.resident * estimate.profile.warps) > 8 or estimate.profile.warps > 3:
            return ""
        return (
            f"{self._kernel} has {counted(estimate.profile.warps, 'warp')} in each program, with "
            f"{code.registers} registers a thread and {in_bytes(code.shared_bytes)} of shared "
            f"memory. So a multiprocessor runs only {counted(warps, 'warp')}, and idles when they "
            "wait. Raise num_warps."
        )

    def _narrow_loads(self) -> str:
        if not self.estimate.has_narrow_loads:
            return ""
        return (
            f"{self._kernel} loads its operands one element at a time, so the loop is not "
            "pipelined either. The compiler cannot tell that they are contiguous and aligned. "
            "Look at the strides, and at any `%`, mask or `do_not_specialize` along the "
            "contiguous axis."
        )

    def _unpipelined(self) -> str:
        profile, product = self.estimate.profile, self._product
        if not product or self.estimate.code.pipelined:
            return ""
        remedy = "Raise num_stages" if profile.stages < 2 else "Use a `for` loop with aligned loads"
        return (
            f"The loop in {self._kernel} is not pipelined: each of its {profile.waits:,.0f} steps, "
            f"{product.depth} deep, waits for its own loads. {remedy}, and take deeper steps. "
            f"{self._tile_reuse() if min(product.rows, product.columns) < 64 else ''}"
        ).strip()

    def _tile_reuse(self) -> str:
        if not (product := self._product):
            return ""
        estimate, worst = self.estimate, self._worst(lambda a: a.useful_bytes * (a.verb == "reads"))
        times = worst.useful_bytes * estimate.profile.programs / max(1, worst.tensor_bytes)
        loaded = estimate.total(lambda each: each.moved_bytes * (each.verb == "reads"))
        return (
            f"{self._at(product)} has a tile of {product.rows} × {product.columns}, so a loaded "
            f"element is reused only {min(product.rows, product.columns)} times. All of "
            f"{clip(worst.tensor, 40)} is loaded {times:,.0f} times over, and {in_bytes(loaded)} "
            "in all. Doubling the tile's sides halves that."
        )

    def _small_product(self) -> str:
        product = self._product
        if product and min(product.rows, product.columns) < 64:
            return self._tile_reuse()
        if product and self.estimate.profile.warps < 4:
            return (
                f"{self._kernel} has too few warps to keep the tensor cores busy. Raise num_warps."
            )
        return ""

    def _off_tensor_cores(self) -> str:
        if self.estimate.code.tensor_cores or not (
            self.needed.flops and self.estimate.profile.code
        ):
            return ""
        if not (product := self._product):
            return (
                f"{self._kernel} multiplies and adds without tl.dot, so the tensor cores are idle."
            )
        return (
            f"{self._at(product)} does not run on the tensor cores: its operands have "
            f"{product.bits} bits, at full precision. Give tl.dot the inputs' own type."
        )

    def _widened(self) -> str:
        wide = [each for each in self.estimate.profile.products if each.bits > self.needed.bits]
        if not wide or not self.needed.flops:
            return ""
        return (
            f"{self._at(wide[0])} multiplies {wide[0].bits}-bit operands, though the inputs have "
            f"{self.needed.bits} bits. That halves the tensor cores' rate, and doubles the tiles "
            "in shared memory. Only the accumulator needs float32."
        )

    def _repeated_products(self) -> str:
        if not self.needed.flops or (times := self.estimate.flops / self.needed.flops) < 1.4:
            return ""
        return (
            f"{self._kernel} does {times:.1f} times the products that the result needs. Which are "
            "computed more than once, by several programs or several passes, or on padding?"
        )

    def _idle_warps(self) -> str:
        estimate, profile, product = self.estimate, self.estimate.profile, self._product
        if product and estimate.idle_warps(product) > 1.5:
            tile = f"a product's tile of {product.rows} × {product.columns}"
        elif profile.largest_tile < estimate.threads:
            tile = f"a tile of {counted(profile.largest_tile, 'element')}"
        else:
            return ""
        return (
            f"{self._kernel} has {counted(profile.warps, 'warp')} for {tile}, so they repeat each "
            "other's work. Use fewer warps, or a larger tile."
        )

    def _padding(self) -> str:
        estimate = self.estimate
        share = estimate.total(lambda a: a.useful_bytes) / max(
            1, estimate.total(lambda a: a.lane_bytes)
        )
        if share > 0.4:
            return ""
        return (
            f"Only {share:.0%} of the lanes in {self._kernel} hold data of their own, but every "
            f"lane is computed. Fit the tile of {estimate.profile.largest_tile:,} elements to the "
            "input."
        )

    def _float64(self) -> str:
        cycles = self.estimate.cycles
        if cycles["float64"] < 0.25 * cycles.total():
            return ""
        return f"{self._kernel} spends its time on float64 arithmetic. Work in float32."

    def _instructions(self) -> str:
        cycles = self.estimate.cycles
        kind = max(_ADVICE, key=lambda kind: cycles[kind] * (kind != "other" or 0.6))
        return f"{self._kernel} is limited by its instructions, not by memory. {_ADVICE[kind]}"


_ADVICE = {
    "other": "Look for costly functions, and for work in a loop that could be done once.",
    "random": "Most of them make random numbers. Draw each once, with the default rounds, and use "
    "all four that one call gives.",
    "division": "Most of them divide integers. Get the indices without `//` and `%` on each lane.",
    "exchange": "Most of them pass values between threads. Keep running values for each lane and "
    "reduce once, after the loop, or use fewer warps.",
    "memory": "Most of them are narrow loads and stores. Give each thread a contiguous run.",
}
