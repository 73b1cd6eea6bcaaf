"""Shrink a failing input, and print it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch

from autograder.emulator.poison import is_poison
from autograder.emulator.tensors import tensors_in
from autograder.judge.feedback.guide import Guide

Args = tuple[Any, ...]
_WHOLE = 24  # elements that are printed in full
_SMALL_NUMBERS = (1, 2, 3, -1, 0, 4, -2)


def sizes_of(guide: Guide, args: Args) -> dict[str, int]:
    shapes: Any = (getattr(arg, "shape", arg) for arg in args)
    pairs = zip(shapes, guide.axes_of(args), strict=True)
    return {n: shape[axis] for shape, names in pairs for axis, n in enumerate(names) if n != "_"}


def sliced(guide: Guide, args: Args, sizes: dict[str, int], from_end: bool = False) -> Args:
    """With these lengths along the named axes. A dense tensor stays dense, in the same order."""
    result = []
    for arg, names in zip(args, guide.axes_of(args), strict=True):
        if isinstance(arg, torch.Size) and names:
            arg = torch.Size(sizes.get(name, size) for name, size in zip(names, arg, strict=True))
        elif names:
            dense = arg.untyped_storage().nbytes() == arg.nbytes
            for axis, name in enumerate(names):
                length = min(sizes.get(name, arg.shape[axis]), arg.shape[axis])
                arg = arg.narrow(axis, arg.shape[axis] - length if from_end else 0, length)
            arg = arg.clone() if dense else arg
        result.append(arg)
    return tuple(result)


def shrink(guide: Guide, args: Args, fails: Callable[[Args], bool]) -> Args:
    """Each axis in turn takes the least length that still fails. Then the values get simpler."""
    for _ in range(2):
        before = sizes_of(guide, args)
        for name in before:
            options = (
                sliced(guide, args, {name: length}, from_end)
                for length in _lengths(sizes_of(guide, args)[name])
                for from_end in (False, True)[: 1 + (length < 3)]
            )
            args = next(filter(fails, options), args)
        if len(before) < 2 or before == sizes_of(guide, args):
            break
    return next(filter(fails, _simpler(args)), args)


def is_basic(guide: Guide, args: Args) -> bool:
    """Whether it has only a few slices along each axis, and the plainest values."""
    plain = zip(tensors_in(args), tensors_in(next(_simpler(args))), strict=True)
    short = max(sizes_of(guide, args).values(), default=0) <= 4
    return short and all(torch.equal(a.double(), b.double()) for a, b in plain)


def _lengths(longest: int) -> list[int]:
    """A failure starts at once, or at a tile's edge."""
    edges = {1, 2, 3, *(2**power + more for power in range(2, 24) for more in (0, 1, 2))}
    return sorted(length for length in edges if length < longest)


def _simpler(args: Args) -> Iterator[Args]:
    def counted(arg: torch.Tensor, start: int) -> torch.Tensor:
        positions = torch.arange(start, start + arg.numel()) % len(_SMALL_NUMBERS)
        return torch.tensor(_SMALL_NUMBERS)[positions].view(arg.shape)

    for values in (
        counted,
        lambda x, _: x.double().round(),
        lambda x, _: x.double().round(decimals=1),
    ):
        yield tuple(
            torch.empty_like(arg).copy_(values(arg, number)) if _is_dense_float(arg) else arg
            for number, arg in enumerate(args)
        )


def _is_dense_float(arg: Any) -> bool:
    is_float = torch.is_tensor(arg) and arg.is_floating_point()
    return is_float and arg.untyped_storage().nbytes() == arg.nbytes


def table(rows: Sequence[tuple[str, Any]]) -> str:
    """Each name with its value. A long tensor shows its two ends."""
    width = max(len(name) for name, _ in rows)
    return "\n".join(f"  {name.ljust(width)}  {_text(value)}" for name, value in rows)


def _text(value: Any) -> str:
    if not torch.is_tensor(value):
        return str(tuple(value) if isinstance(value, torch.Size) else value)
    numbers = value.double().numpy().astype(object)
    numbers[is_poison(value).numpy()] = None
    options: Any = {"object": lambda number: "unwritten" if number is None else f"{number:.4g}"}
    text = np.array2string(
        numbers, separator=", ", threshold=_WHOLE, edgeitems=2, formatter=options
    )
    return " ".join(text.split())
