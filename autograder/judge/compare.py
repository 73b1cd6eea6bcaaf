"""Compare a result with its reference, and put the pattern of any error into words. Pure."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import torch

from autograder.emulator.findings import Finding
from autograder.emulator.poison import is_poison
from autograder.judge.feedback.bugs import Failure
from autograder.sandbox.values import Other

_UNNAMED = "the result"


@dataclass(frozen=True)
class Expected:
    """The reference's value, how far each element may be from it, and the result's dtype.

    `name` is what a failure's message calls the result, such as "dx".
    """

    value: torch.Tensor
    bound: torch.Tensor | float = 0.0
    dtype: torch.dtype = torch.float32
    name: str = _UNNAMED


class Results(tuple[Any, ...]):
    """Several results of one call, with the names that the grader knows, by position."""

    names: dict[int, str]


Pattern = Literal["unwritten", "transposed", "not_finite", "zero", "small", "factor", "other"]
_KIND_OF: dict[Pattern, str] = {"unwritten": "unwritten", "transposed": "axes"}


class Mismatch(Failure):
    """A result of the right form with wrong values. Its kind is a first guess."""

    def __init__(
        self,
        finding: Finding,
        safe_message: str,
        pattern: Pattern,
        result: torch.Tensor,
        expected: Expected,
        wrong: torch.Tensor,
    ) -> None:
        super().__init__(finding, safe_message)
        self.pattern, self.result, self.expected, self.wrong = pattern, result, expected, wrong


def assert_matches(result: Any, expected: Expected | tuple[Expected, ...]) -> None:
    """Fail the test unless shape, dtype and every element are right.

    assert_matches(student.add(x, y), Expected(x.double() + y, bound=U * (x + y).abs()))
    """
    if isinstance(expected, Expected):
        assert_form(result, expected.value.shape, expected.dtype, expected.name)
        if any(
            getattr(each, "requires_grad", False) for each in (result, *vars(expected).values())
        ):
            bound = torch.as_tensor(expected.bound).detach()
            result, expected = (
                result.detach(),
                replace(expected, value=expected.value.detach(), bound=bound),
            )
        _compare(result.to(expected.value.device), expected)
        return
    if not isinstance(result, tuple) or len(result) != len(expected):
        names = [item.name for item in expected]
        wanted = f"a tuple of {len(names)}" if _UNNAMED in names else f"({', '.join(names)})"
        message = f"The function should return {wanted}, but it returned {_what(result)}."
        raise Failure(Finding("shape", message))
    known = getattr(result, "names", {})
    for index, (part, item) in enumerate(zip(result, expected, strict=True)):
        if isinstance(item, Expected) and item.name == _UNNAMED and len(expected) > 1:
            item = replace(item, name=known.get(index, f"result {index + 1} of {len(expected)}"))
        assert_matches(part, item)


def assert_form(result: Any, shape: Any, dtype: torch.dtype, name: str = _UNNAMED) -> None:
    """Fail the test unless `result` is a tensor of this shape and dtype."""
    if not isinstance(result, torch.Tensor):
        raise Failure(Finding("shape", f"{_cap(name)} should be a tensor, not {_what(result)}."))
    if result.shape != tuple(shape):
        swapped = result.ndim == 2 and result.shape == tuple(shape)[::-1]
        message = f"{_cap(name)} should have shape {tuple(shape)}, not {tuple(result.shape)}."
        raise Failure(Finding("axes" if swapped else "shape", message), "The shape is wrong.")
    if result.dtype != dtype:
        message = f"{_cap(name)} should be {dtype}, not {result.dtype}."
        raise Failure(Finding("shape", message), message)


def is_right(result: Any, expected: tuple[Expected | None, ...]) -> bool:
    """Whether `assert_matches` would pass. A part with no reference does."""
    results = result if isinstance(result, tuple) else (result,)
    return len(results) == len(expected) and all(
        torch.is_tensor(got)
        and (got.shape, got.dtype) == (item.value.shape, item.dtype)
        and not _wrong(got, item).any()
        for got, item in zip(results, expected, strict=True)
        if item
    )


def _compare(result: torch.Tensor, expected: Expected) -> None:
    wrong = _wrong(result, expected)
    if not wrong.any():
        return
    pattern, words = _pattern(result, expected, wrong)
    first = tuple(
        int(i) for i in np.unravel_index(int(wrong.flatten().byte().argmax()), wrong.shape)
    )
    bound = torch.as_tensor(expected.bound).expand(wrong.shape)[first].item()
    got, wanted = result[first].double().item(), expected.value[first].item()
    detail = f"Expected {wanted:.9g}" + (f" ± {bound:.2g}" if bound else "")
    if not is_poison(result[first]):
        detail += f" but got {got:.9g}"
    if wrong.numel() > 1:
        detail += f" at {list(first)}, the first of {int(wrong.sum()):,} in {wrong.numel():,}"
    words = f"In {expected.name}, {words}."
    finding = Finding(_KIND_OF.get(pattern, "values"), f"{words}\n{detail}.")
    raise Mismatch(finding, words, pattern, result, expected, wrong)


def _wrong(result: torch.Tensor, expected: Expected) -> torch.Tensor:
    if not result.is_floating_point() and not expected.value.is_floating_point():
        return result != expected.value
    got, wanted = result.double(), expected.value.double()
    return ~(((got - wanted).abs() <= expected.bound) | (got == wanted))


def _pattern(result: torch.Tensor, expected: Expected, wrong: torch.Tensor) -> tuple[Pattern, str]:
    """The shape of the error, and words for it that disclose no data."""
    where, size = _where(wrong), result.element_size()

    def some(mask: torch.Tensor, state: str) -> str:
        exact = torch.equal(mask, wrong)
        return f"{where} {state}" if exact else f"{where} wrong, and some are {state}"

    if (unset := is_poison(result)).any():
        return "unwritten", some(unset, "never written")
    got, wanted = result.double(), expected.value.double()
    if result.ndim == 2 and not _wrong(result.reshape(result.shape[::-1]).T, expected).any():
        return "transposed", "the values are right but transposed"
    if got.isnan().any():
        return "not_finite", some(got.isnan(), "NaN")
    if got[wrong].isinf().any():
        return "not_finite", some(got.isinf() & wrong, "infinite")
    if not got[wrong].any():
        return "zero", f"{where} wrongly zero"
    error = (got - wanted).abs()[wrong]
    if result.is_floating_point() and (error <= 4e-3 * wanted.abs().max()).all():
        return "small", f"{where} wrong by a small amount"
    ratio = (got / wanted)[wrong]
    rounding = 1e-4 if size > 2 else 4e-3
    if len(ratio) > 3 and ((ratio / ratio.median() - 1).abs() < rounding).double().mean() > 0.95:
        return "factor", f"{where} off by one common factor"
    return "other", f"{where} wrong"


def _where(wrong: torch.Tensor) -> str:
    """The subject of a sentence: 'only the last column is'."""
    if wrong.all():
        return "every element is" if wrong.numel() > 1 else "the value is"
    if wrong.ndim <= 1:
        return _along(wrong, "element") or "some elements are"
    grid = wrong.flatten(0, -2)
    rows, columns = _along(grid.any(1), "row"), _along(grid.any(0), "column")
    if rows and columns:
        return "only one block of elements is" if grid.sum() > 1 else "only one element is"
    return (
        rows
        or columns
        or ("most elements are" if grid.float().mean() > 0.5 else "some elements are")
    )


def _along(wrong: torch.Tensor, noun: str) -> str:
    places, size = wrong.nonzero().flatten(), len(wrong)
    first, last, count = int(places[0]), int(places[-1]), len(places)
    if count == size:
        return ""
    if count == 1:
        which = "the last" if first == size - 1 else "one" if first else "the first"
        return f"only {which} {noun} is"
    if count < 0.4 * (last - first + 1):
        return ""
    if first >= size / 2 or (first > 7 and last == size - 1):
        return (
            f"only the last {noun}s are" if first >= size / 2 else f"all but the first {noun}s are"
        )
    return f"only the first {noun}s are" if last < size / 2 else ""


def _what(value: Any) -> str:
    if isinstance(value, Other):
        return value.description
    if isinstance(value, tuple):
        return f"{len(value)} values"
    words = {type(None): "None", str: "a str", torch.dtype: "a dtype", torch.Tensor: "one tensor"}
    return words.get(type(value), "a number")


def _cap(text: str) -> str:
    return text[0].upper() + text[1:]
