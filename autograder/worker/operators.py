"""The names by which a task allows torch's operators."""

from collections.abc import Iterable

import torch

from autograder.errors import UsageError

_SPELLINGS = {"truediv": "div", "true_divide": "div", "rdiv": "div", "rsub": "sub"}


def operator_name(name: str) -> str:
    """One name for `torch.add`, `add_` and `__add__`."""
    name = name.rpartition(".")[2].strip("_")
    return _SPELLINGS.get(name, name)


def require_operators(names: Iterable[str], setting: str) -> None:
    """A misspelt one would allow nothing, and fail right kernels."""
    owners = torch, torch.Tensor, torch.nn.functional, torch.linalg, torch.special, torch.ops.aten
    for name in names:
        if not any(callable(getattr(owner, operator_name(name), None)) for owner in owners):
            raise UsageError(f"{setting} name {name!r}, which is no operator of torch.")
