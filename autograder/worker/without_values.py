"""Run a wrapper on huge inputs at no cost: large tensors have shapes, but hold only zeros."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from autograder.emulator.coverage import note_read_by_torch
from autograder.emulator.poison import EMPTY_OPERATORS
from autograder.emulator.tensors import tensors_in, unobserved
from autograder.sandbox.values import zero_pages
from autograder.worker.call_journal import CallJournal

_LARGE = 1 << 20  # elements
_MOST_OPERATORS = 1000  # a wrapper with more is looping over rows
_READS = {"item", "tolist", "numpy", "__array__", "__dlpack__", "equal", "allclose", "nonzero"}
_READS |= {"__bool__", "__int__", "__float__", "__index__", "_local_scalar_dense"}
_SIZED_BY_NUMBERS = {"arange": 1, "linspace": 1, "randperm": 1, "eye": 2}  # with the result's axes


class NeedsValues(BaseException):
    """The wrapper looks at values, which are made up. Not an Exception, which it could catch."""


@contextlib.contextmanager
def without_values(journal: CallJournal) -> Iterator[None]:
    printing = mock.patch.object(torch._tensor_str, "_str", lambda *args, **kwargs: "tensor(...)")
    with printing, _ShapesOnly(journal), _NoReading(journal):
        yield


def began_empty(tensor: torch.Tensor) -> bool:
    """Whether only kernels can have filled it. A copy of an input, to work on in place, counts."""
    return getattr(tensor.untyped_storage(), "_empty", False)


def _stop(journal: CallJournal) -> NeedsValues:
    journal.clue("unchecked", "This needs a tensor's values.")
    return NeedsValues()


class _NoReading(TorchFunctionMode):
    def __init__(self, journal: CallJournal) -> None:
        super().__init__()
        self._journal = journal

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        if name in _READS and (self._journal.launches or any(map(_is_made_up, tensors_in(args)))):
            raise _stop(self._journal)
        return func(*args, **(kwargs or {}))


class _ShapesOnly(TorchDispatchMode):
    def __init__(self, journal: CallJournal) -> None:
        super().__init__()
        self._journal = journal
        self._operators = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or the first operator imports torch._dynamo, which takes seconds

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, func.overloadpacket.__name__
        self._operators += 1
        if self._operators > _MOST_OPERATORS:
            raise _stop(self._journal)
        if func.is_view or torch.Tag.inplace_view in func.tags or name == "_unsafe_view":
            return func(*args, **kwargs)
        given = list(tensors_in((args, kwargs)))
        with unobserved():
            if not any(map(_is_made_up, given)) and _most_elements(name, args, given) < _LARGE:
                result = func(*args, **kwargs)
            else:
                in_place = name.endswith("_") or "out" in kwargs
                result = kwargs.get("out", args[0]) if in_place else self._zeros(func, args, kwargs)
                for tensor in tensors_in(result):
                    tensor.untyped_storage()._made_up = True  # type: ignore[attr-defined]
            empty = name in EMPTY_OPERATORS or (name == "clone" and _is_large_input(args[0]))
            for tensor in tensors_in(result):
                tensor.untyped_storage()._empty = empty  # type: ignore[attr-defined]
            if not (name.startswith("new_") or name.endswith("_like")):
                for tensor in tensors_in(args[1:] if name.endswith("_") else args):
                    note_read_by_torch(tensor.untyped_storage())
        return result

    def _zeros(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """In the form of the operator's result."""
        if func.overloadpacket.__name__.endswith("_like"):  # their meta kernels import SymPy
            func, args = torch.ops.aten._to_copy.default, args[:1]
        args, kwargs = tree_map_only(torch.Tensor, _meta, (args, kwargs))
        if any(argument.name == "device" for argument in func._schema.arguments):
            kwargs["device"] = "meta"
        try:
            return tree_map_only(torch.Tensor, _on_zero_pages, func(*args, **kwargs))
        except Exception:
            raise _stop(self._journal) from None


def _is_made_up(tensor: torch.Tensor) -> bool:
    with unobserved():
        storage = tensor.untyped_storage()
        return storage.nbytes() >= _LARGE * tensor.element_size() or hasattr(storage, "_made_up")


def _is_large_input(tensor: torch.Tensor) -> bool:
    storage = tensor.untyped_storage()
    return _LARGE <= tensor.nbytes == storage.nbytes() and not hasattr(storage, "_made_up")


def _most_elements(name: str, args: Any, given: list[torch.Tensor]) -> float:
    """That the result could have, even by broadcasting or repeating."""
    if name in _SIZED_BY_NUMBERS:
        numbers = [abs(arg) for arg in args if isinstance(arg, int | float)]
        return float(max(numbers, default=1) ** _SIZED_BY_NUMBERS[name])
    lists = [arg for arg in args[:2] if isinstance(arg, list) and {*map(type, arg)} == {int}]
    return math.prod([*map(math.prod, lists), *(tensor.numel() for tensor in given)])


def _meta(tensor: torch.Tensor) -> torch.Tensor:
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")


def _on_zero_pages(meta: torch.Tensor) -> torch.Tensor:
    storage = zero_pages(meta.untyped_storage().nbytes(), writable=False).untyped_storage()
    vars(storage).clear()  # the emulator has placed it on the host; the operator will place it
    return torch.empty(0, dtype=meta.dtype).set_(storage, 0, meta.shape, meta.stride())
