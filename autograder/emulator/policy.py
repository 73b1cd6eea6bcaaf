"""The rules that a client adds to the emulator's own checks."""

from collections.abc import Callable
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Policy:
    """By default, all that a GPU allows is allowed."""

    tf32: bool = True  # whether tl.dot may round float32 to TF32
    # Whether the client compares results with a reference, which shows if a read of
    # uninitialised memory mattered. Otherwise the emulator decides, from what is stored.
    judges_values: bool = False
    debug: bool = False  # whether print() and breakpoint() work in a kernel
    # The name of a tensor that kernels must not write; empty for any other tensor.
    read_only: Callable[[torch.Tensor], str] = lambda tensor: ""
