"""Run a wrapper on huge inputs at no cost: large tensors have shapes, but hold only zeros."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from autograder.emulator.poison import EMPTY_OPERATORS
from autograder.emulator.tensors import tensors_in, unobserved
from autograder.sandbox.values import zero_pages
from autograder.worker.call_journal import CallJournal

_LARGE = 1 << 20  # elements
_READS = {"item", "tolist", "numpy", "__array__", "__dlpack__", "equal", "allclose", "nonzero"}
_READS |= {"__bool__", "__int__", "__float__", "__index__", "_local_scalar_dense"}


class NeedsValues(BaseException):
    """The wrapper looks at values, which are made up. Not an Exception, which it could catch."""


@contextlib.contextmanager
def without_values(journal: CallJournal) -> Iterator[None]:
    with _ShapesOnly(journal), _NoReading(journal):
        yield


def began_empty(tensor: torch.Tensor) -> bool:
    """Whether only kernels can have filled it."""
    return getattr(tensor.untyped_storage(), "_empty", False)


def _stop(journal: CallJournal) -> NeedsValues:
    journal.clue("unchecked", "This needs a tensor's values.")
    return NeedsValues()


class _NoReading(TorchFunctionMode):
    def __init__(self, journal: CallJournal) -> None:
        super().__init__()
        self._journal = journal

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        reads = getattr(func, "__name__", "") in _READS
        if reads and (self._journal.launches or any(map(_is_made_up, tensors_in(args)))):
            raise _stop(self._journal)
        return func(*args, **(kwargs or {}))


class _ShapesOnly(TorchDispatchMode):
    def __init__(self, journal: CallJournal) -> None:
        super().__init__()
        self._journal = journal

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or the first operator imports torch._dynamo, which takes seconds

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, func.overloadpacket.__name__
        if func.is_view or torch.Tag.inplace_view in func.tags or name == "_unsafe_view":
            return func(*args, **kwargs)
        given = list(tensors_in((args, kwargs)))
        with unobserved():
            if not any(map(_is_made_up, given)) and not _asks_for_much(args):
                result = func(*args, **kwargs)
            elif name.endswith("_") or "out" in kwargs:
                result = kwargs.get("out", args[0])
            else:
                result = tree_map_only(torch.Tensor, _made_up, self._shapes(func, args, kwargs))
            for tensor in tensors_in(result):
                tensor.untyped_storage()._empty = name in EMPTY_OPERATORS  # type: ignore[attr-defined]
        return result

    def _shapes(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        args, kwargs = tree_map_only(torch.Tensor, _meta, (args, kwargs))
        if any(argument.name == "device" for argument in func._schema.arguments):
            kwargs["device"] = "meta"
        try:
            return func(*args, **kwargs)
        except Exception:
            raise _stop(self._journal) from None


def _is_made_up(tensor: torch.Tensor) -> bool:
    with unobserved():
        storage = tensor.untyped_storage()
        return storage.nbytes() >= _LARGE * tensor.element_size() or hasattr(storage, "_made_up")


def _asks_for_much(args: Any) -> bool:
    sizes = [arg for arg in args[:2] if isinstance(arg, list) and {*map(type, arg)} == {int}]
    return any(math.prod(size) >= _LARGE for size in sizes)


def _meta(tensor: torch.Tensor) -> torch.Tensor:
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")


def _made_up(meta: torch.Tensor) -> torch.Tensor:
    storage = zero_pages(meta.untyped_storage().nbytes(), writable=False).untyped_storage()
    storage._made_up = True  # type: ignore[attr-defined]
    return torch.empty(0, dtype=meta.dtype).set_(storage, 0, meta.shape, meta.stride())
