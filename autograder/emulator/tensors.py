"""Small helpers for tensors and their storage."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch


def tensors_in(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


def map_tensors(function: Callable[[torch.Tensor], Any], value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return function(value)
    if isinstance(value, tuple | list) and not isinstance(value, torch.Size):
        return tuple(map_tensors(function, item) for item in value)
    return value


def raw(tensor: torch.Tensor) -> torch.Tensor:
    """The bytes of the tensor's whole storage."""
    return torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())


def copy_with_layout(tensor: torch.Tensor, device: str) -> torch.Tensor:
    """Unlike `.to`, this keeps padding and broadcasting."""
    flat = raw(tensor).to(device, copy=True).view(tensor.dtype)
    return flat.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def tensor_behind(value: Any) -> Any:
    """Tensor descriptors and `triton.reinterpret` wrap a tensor."""
    base = None if isinstance(value, torch.Tensor) else getattr(value, "base", None)
    return base if isinstance(base, torch.Tensor) else value


@contextlib.contextmanager
def unobserved() -> Iterator[None]:
    """Turn torch's modes off, so that our own tensor operations are not taken for the user's."""
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        yield
