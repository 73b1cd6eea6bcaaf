"""What a wrong result looks like: a usual mistake, a multiple of the right one, a shift. Pure."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import torch

from autograder.emulator.tensors import map_tensors, tensors_in
from autograder.judge.compare import Expected
from autograder.judge.feedback.guide import Guide
from autograder.judge.feedback.shrink import Args, sizes_of, sliced

_NAMED = {
    math.log(2): "ln 2, the ratio between base 2 and base e",
    1 / math.log(2): "log2(e), the ratio between base e and base 2",
}


def usual_mistake(guide: Guide, args: Args, part: int, got: torch.Tensor, right: Expected) -> str:
    """The first of the task's mistakes that gives this result. `part` is its place in a tuple."""
    wide = map_tensors(lambda t: t.double() if t.is_floating_point() else t, args)
    for words, mistake in guide.mistakes.items():
        with contextlib.suppress(RuntimeError, IndexError):  # it may not apply to this shape
            if _is(got, list(tensors_in(mistake(*wide)))[part], right):
                return words
    return ""


def one_tile(guide: Guide, args: Args, part: int, got: torch.Tensor, right: Expected) -> str:
    """Whether it is the right result for only the first or the last tile of a reduced axis."""
    for name, size in sizes_of(guide, args).items():
        for tile in (2**power for power in range(3, 15) if 2**power < size):
            for which, length in (("first", tile), ("last", size % tile or tile)):
                part_of = sliced(guide, args, {name: length}, from_end=which == "last")
                if not guide.allowed(*part_of):
                    continue
                value = parts(guide.reference(*part_of))[part].value
                if value.is_floating_point() and _is(got, value, right):
                    return (
                        f"The result is that of the {which} tile alone: the {which} {length:,} of "
                        f"{size:,}. The other tiles do not count."
                    )
    return ""


def relation(args: Args, names: list[str], got: torch.Tensor, right: Expected) -> str:
    for candidate, words in _relations(args, names, got.double(), right.value.double()):
        if _is(got, candidate, right):
            return words
    return ""


def parts(expected: Any) -> tuple[Expected, ...]:
    return expected if isinstance(expected, tuple) else (expected,)


def _relations(
    args: Args, names: list[str], got: torch.Tensor, wanted: torch.Tensor
) -> Iterator[tuple[torch.Tensor, str]]:
    if not got.isfinite().all() or not got.any():
        return
    named = _NAMED | _lengths(args, names)
    enough = int(wanted.count_nonzero()) >= 3 and len(wanted.unique()) > 2
    factor = float((got * wanted).sum() / (wanted * wanted).sum())
    meaning = next(
        (words for v, words in named.items() if math.isclose(factor, v, rel_tol=2e-3)), ""
    )
    if enough or meaning or factor == -1:
        value = f"{factor:.4g}" if abs(factor) > 0.01 else f"1/{1 / factor:.5g}" if factor else "0"
        meaning = f", which is {meaning}" if meaning else ""
        yield factor * wanted, f"The result is {value} times the right one{meaning}."
    if not enough:
        return
    for name, arg in zip(names, args, strict=True):
        if torch.is_tensor(arg):
            yield arg.double(), f"The result is a copy of {name}."
    offset = float((got - wanted).median())
    yield (
        wanted + offset,
        f"Every element is the right one {'plus' if offset > 0 else 'minus'} {abs(offset):.4g}.",
    )
    for shift in (1, -1, 2, -2):
        moved = wanted.flatten().roll(shift)
        edge = slice(shift) if shift > 0 else slice(shift, None)
        moved[edge] = got.flatten()[edge]
        if wanted.numel() > 8:
            side = "late" if shift > 0 else "early"
            yield (
                moved.view_as(got),
                f"The values are right, but shifted: each is {abs(shift)} too {side}.",
            )
    if wanted.ndim > 1 and min(wanted.shape[-2:]) > 2:
        yield wanted[..., :1, :].expand_as(got), "Every row of the result is the right first row."
        yield (
            wanted[..., :1].expand_as(got),
            "Every column of the result is the right first column.",
        )
        for noun, axis in (("row", -1), ("column", -2)):
            factors = (got * wanted).sum(axis, True) / (wanted * wanted).sum(axis, True)
            values = ", ".join(f"{value:.4g}" for value in factors.flatten()[:4])
            more = ", ..." * (factors.numel() > 4)
            words = f"Each {noun} is the right one times a factor of its own: {values}{more}"
            if ((wanted != 0).sum(axis) > 2).all() and (factors - 1).abs().median() > 1e-3:
                yield factors * wanted, words + "." * (not more)


def _lengths(args: Args, names: list[str]) -> dict[float, str]:
    """The factors that a sum for a mean, or a forgotten scale, would give."""
    found: dict[float, str] = {}
    for name, arg in zip(names, args, strict=True):
        for size in getattr(arg, "shape", ()):
            if size > 1:
                what = f"the length of an axis of {name}"
                powers = {1: what, -1: f"1 over {what}", 0.5: f"the square root of {what}"}
                found = {size**power: words for power, words in powers.items()} | found
    return found


def _is(got: torch.Tensor, candidate: torch.Tensor, right: Expected) -> bool:
    """Whether it is far closer to the candidate than to the right result, and within rounding."""
    if candidate.shape != got.shape:
        return False
    rounding = 1e-3 if got.element_size() > 2 else 2e-2
    got, candidate = (
        got.double(),
        candidate.double().to(got.dtype).double()
        if got.is_floating_point()
        else candidate.double(),
    )
    finite = got.isfinite()
    if not finite.any() or not torch.equal(finite, candidate.isfinite()):
        return False
    miss, error = (got - candidate).abs()[finite], (got - right.value).abs()[finite]
    sizes, exact = candidate[finite].abs(), not torch.as_tensor(right.bound).any()
    close = miss <= rounding * (sizes + (0 if exact else sizes.median()))
    return bool(close.all() and (miss.max() <= error.max() / 20 or not finite.all()))
