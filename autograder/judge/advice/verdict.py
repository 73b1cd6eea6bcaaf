"""From the surveyed shapes to the advice: the cause that costs most points, then the facts."""

import statistics
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from autograder.course.settings import Ramp
from autograder.emulator.cards import Card
from autograder.emulator.profile import MOST_PROFILED
from autograder.grades.score import ramp_credit
from autograder.judge.advice.causes import Cause, Diagnosis, in_bytes
from autograder.judge.advice.estimate import LAUNCH, Estimate, bandwidth
from autograder.judge.advice.survey import Shape
from autograder.sandbox.protocol import Reply
from autograder.text import clip, counted

_ENOUGH = 0.8  # of the points. An estimate cannot tell this from all of them.
_TORCH = 1.2  # torch's time, as a multiple of the least that the memory allows
_REDUCTION = 60  # µs that torch's reductions take beyond that least time


@dataclass(frozen=True)
class Timed:
    """One configuration on one shape."""

    shape: Shape
    reply: Reply
    card: Card

    @cached_property
    def estimates(self) -> list[Estimate]:
        return [Estimate(each, self.card, self.shape.products.bits) for each in self.reply.profiles]

    @property
    def least_bytes(self) -> int:
        return max(1, self.shape.input_bytes + self.reply.result_bytes)

    @property
    def launches(self) -> int:
        return sum(profile.repeats for profile in self.reply.profiles)

    @property
    def is_whole(self) -> bool:
        """False if the wrapper was stopped for needing a tensor's values."""
        return bool(self.reply.result_bytes) or self.launches >= MOST_PROFILED

    @property
    def copying(self) -> float:
        return 1.3 * sum(self.reply.torch_bytes.values()) / bandwidth(self.card)

    @cached_property
    def ratio(self) -> float:
        """The multiple of torch's time."""
        kernels = sum(each.microseconds * each.profile.repeats for each in self.estimates)
        memory = _TORCH * (self.least_bytes / bandwidth(self.card) + 2 * LAUNCH)
        if self.launches >= MOST_PROFILED:
            return 10.0 + self.launches * LAUNCH / memory
        if self.reply.result_bytes < self.shape.input_bytes / 50:
            memory = memory / _TORCH + _REDUCTION
        theirs = max(memory, self.shape.products.microseconds(self.card) + 2 * LAUNCH)
        return (kernels + self.copying + (1 + self.launches) * LAUNCH) / theirs

    def causes(self, sources: Mapping[str, str]) -> dict[Cause, float]:
        """The microseconds that each adds."""
        found, moved = {}, 0.0
        for each in self.estimates:
            once = each.least_bytes
            moved += once * each.profile.repeats
            extra = (each.microseconds - once / bandwidth(self.card)) * each.profile.repeats
            if each.profile.repeats < 8:
                found[Diagnosis(each, self.shape.products, sources).cause()] = extra
            else:
                found[self._looping] = found.get(self._looping, 0) + extra
        if self.launches > 4:
            found[self._looping] = found.get(self._looping, 0) + self.launches * LAUNCH
        elif not self.shape.products.flops or self.launches > 1:
            extra = (moved - self.least_bytes) / bandwidth(self.card)
            found[self._passes(moved)] = extra
        if self.reply.torch_bytes:  # the kernels then often work on the larger copy
            cause = self._copies(moved)
            found[cause] = self.copying + max(0, found.pop(self._passes(moved), 0))
        return found

    @property
    def _looping(self) -> Cause:
        more = " or more" * (self.launches >= MOST_PROFILED)
        words = (
            f"The wrapper launches {self.launches:,}{more} kernels, one after another. Each costs "
            "microseconds, and uses only part of the card. Make the loop an axis of one grid."
        )
        return Cause("launches", words)

    def _passes(self, moved: float) -> Cause:
        words = (
            f"{_kernels(self.launches)} {in_bytes(moved)}, which is {moved / self.least_bytes:.1f} "
            "times the inputs and the result. Keep intermediate values in one kernel, not in "
            "memory."
        )
        return Cause("passes", words)

    def _copies(self, moved: float) -> Cause:
        operators = Counter(self.reply.torch_bytes)
        names = " and ".join(f"`{clip(name, 30)}`" for name, _ in operators.most_common(2))
        words = (
            f"The wrapper has torch copy, cast or fill {in_bytes(operators.total())} ({names}), "
            f"though the inputs and the result are only {in_bytes(self.least_bytes)}. Let one "
            "kernel read the inputs as they are, and write the result itself."
        )
        if moved > 1.4 * self.least_bytes:
            words += f" {_kernels(self.launches)} another {in_bytes(moved)}."
        if any(each.cycles["float64"] for each in self.estimates):
            words += " The work is done in float64, which doubles the bytes and is slow."
        return Cause("copies", words)


def advise(
    shapes: Sequence[Shape], card: Card, ramp: Ramp, sources: Mapping[str, str]
) -> list[str]:
    """The first line says what will cost points. An autotuner would choose the fastest."""
    best = [
        min((Timed(shape, reply, card) for reply in shape.replies), key=lambda each: each.ratio)
        for shape in shapes
        if shape.replies
    ]
    judged = [each for each in best if each.shape.complete and each.is_whole]
    lead = "Nothing was found that should cost points. Only a GPU can tell for sure."
    if not judged:
        lead = "The timed shapes could not all be profiled, so there is no estimate."
    elif statistics.fmean(ramp_credit(each.ratio, ramp) for each in judged) < _ENOUGH:
        lead = _costliest(judged, ramp, sources)
    facts = {each.shape.label: list(_facts(each)) for each in best}
    lines = (
        f"{shape.label}: {'; '.join(facts.get(shape.label, ['not profiled']))}." for shape in shapes
    )
    return [lead, f"Compiled for the {card.name}:", *lines]


def _costliest(timed: Sequence[Timed], ramp: Ramp, sources: Mapping[str, str]) -> str:
    """Each shape's lost points are shared among its causes."""
    lost, worst = Counter[str](), dict[str, tuple[float, str]]()
    for each in timed:
        causes = {cause: max(0, time) for cause, time in each.causes(sources).items()}
        for cause, time in causes.items():
            share = time / (sum(causes.values()) or 1)
            lost[cause.kind] += share * (1 - ramp_credit(each.ratio, ramp))  # type: ignore[assignment]
            words = f"This will probably cost points, most at {each.shape.label}. {cause.words}"
            worst[cause.kind] = max(worst.get(cause.kind, (0, "")), (share * each.ratio, words))
    return worst[lost.most_common(1)[0][0]][1]


def _facts(timed: Timed) -> Iterator[str]:
    for each in sorted(timed.estimates, key=lambda each: -each.microseconds)[:3]:
        profile, code = each.profile, each.profile.code
        facts = [f"{counted(profile.programs, 'program')} of {counted(profile.warps, 'warp')}"]
        if code:
            occupancy = timed.card.occupancy(profile.warps, code.registers, code.shared_bytes)
            spills = f"{code.spilled_bytes:,} bytes spilled" if code.spilled_bytes else "no spills"
            facts += [f"{code.registers} registers", spills, f"{occupancy:.0%} occupancy"]
        name = f"{clip(profile.kernel, 80)} has " if len(timed.estimates) > 1 else ""
        yield name + ", ".join(facts)


def _kernels(launches: int) -> str:
    return "The kernel moves" if launches == 1 else f"The {launches} kernels move"
