"""Fill fresh allocations with a pattern, so that memory that nothing wrote can be recognised."""

import contextlib
from typing import Any, ClassVar

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _get_current_dispatch_mode_stack

from autograder.emulator.tensors import raw, unobserved

# By element size: a NaN in every float format, and an absurd index. One-byte elements have no
# value to spare, so their pattern proves nothing.
POISON = {1: 0x7F, 2: 0x7FAD, 4: 0x7FADBEEF, 8: 0x7FFDBEEF7FADBEEF}
EMPTY_OPERATORS = {"empty", "empty_like", "empty_strided", "empty_permuted", "new_empty"}
EMPTY_OPERATORS |= {"new_empty_strided"}
_INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def poison(tensor: torch.Tensor) -> None:
    size = min(8, tensor.element_size())
    if tensor.untyped_storage().nbytes() and tensor.dtype != torch.bool:
        raw(tensor).view(_INTEGERS[size]).fill_(POISON[size])
    elif tensor.numel():
        raw(tensor).fill_(1)


def is_poison(tensor: torch.Tensor) -> torch.Tensor:
    """For each element, whether it still holds what `torch.empty` put there."""
    if (size := tensor.element_size()) not in (2, 4, 8):
        return torch.zeros(tensor.shape, dtype=torch.bool, device=tensor.device)
    return tensor.contiguous().view(_INTEGERS[size]) == POISON[size]


class PoisonAllocations(TorchDispatchMode):
    """Inside this context, `torch.empty` and its relatives return poisoned tensors."""

    supports_higher_order_operators = True  # such as flex_attention and torch.cond
    _depth: ClassVar[int] = 0

    def __enter__(self) -> Any:
        PoisonAllocations._depth += 1
        return super().__enter__()

    def __exit__(self, *error: Any) -> None:
        PoisonAllocations._depth -= 1
        super().__exit__(*error)

    @classmethod
    def resumed(cls) -> contextlib.AbstractContextManager[Any]:
        """The mode again, if the process is inside it but torch has turned it off here."""
        on = any(isinstance(mode, cls) for mode in _get_current_dispatch_mode_stack())
        return cls() if cls._depth and not on else contextlib.nullcontext()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or the first operator imports torch._dynamo, which takes seconds

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if func.__name__.partition(".")[0] in EMPTY_OPERATORS:
            with unobserved():
                if result.layout == torch.strided and not result.is_meta:
                    poison(result)
        return result
