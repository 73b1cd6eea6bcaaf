"""Where a tensor would be. All really live on the CPU, and a mark on the storage says where.

A tensor made out of the emulator's sight has no mark. It passes for a GPU's, but nothing is ever
refused on that ground, so that no right program fails.
"""

from dataclasses import dataclass
from typing import Any

import torch

from autograder.emulator.tensors import tensors_in

CPU = torch.device("cpu")
CUDA = torch.device("cuda", 0)
ASSUMED = torch.device("cuda", 0)  # an unmarked tensor's device: what is made there has no mark
_SMALLEST_BLOCK = 512


@dataclass
class Usage:
    """Bytes of the card's memory that tensors hold."""

    current: int = 0
    peak: int = 0

    def reset_peak(self, device: Any = None) -> None:
        self.peak = self.current


usage = Usage()


class _Block:
    """Counts towards `usage` for as long as the storage that holds it lives."""

    def __init__(self, size: int) -> None:
        self._usage, self._size = usage, -(-size // _SMALLEST_BLOCK) * _SMALLEST_BLOCK
        usage.current += self._size
        usage.peak = max(usage.peak, usage.current)

    def __del__(self) -> None:
        self._usage.current -= self._size


def storage_of(tensor: torch.Tensor) -> Any:
    """None for a sparse tensor, and for the wrappers that `torch.func` makes."""
    with torch._C.DisableTorchFunction():
        try:
            return tensor.untyped_storage()
        except RuntimeError:
            return None


def mark_of(tensor: torch.Tensor) -> bool | None:
    """True on the host, False on the GPU, and None if that is not known."""
    return getattr(storage_of(tensor), "_host", None)


def on_host(tensor: torch.Tensor) -> bool:
    return mark_of(tensor) is True


def device_of(tensor: torch.Tensor) -> torch.device:
    return {True: CPU, False: CUDA, None: ASSUMED}[mark_of(tensor)]


def mark_for(device: Any) -> bool | None:
    """The mark of a tensor that is made on `device`."""
    return None if device is ASSUMED or str(device) == "meta" else str(device).startswith("cpu")


def place(value: Any, *, host: bool) -> None:
    for tensor in tensors_in(value):
        if (storage := storage_of(tensor)) is not None:
            storage._host = host
            storage._block = None if host else _Block(storage.nbytes())


def place_if_new(value: Any, *, host: bool) -> None:
    place([t for t in tensors_in(value) if not hasattr(storage_of(t), "_host")], host=host)


def keep_places_in_files() -> None:
    """`torch.save` and pickle write a tensor's place, and `map_location` changes it."""

    def tag(storage: Any) -> str | None:
        return None if storage.device != CPU or getattr(storage, "_host", None) else str(CUDA)

    def restore(storage: Any, location: str) -> Any:
        if not location.startswith(("cpu", "cuda")):
            return None
        storage._host = location.startswith("cpu") or None  # "cuda" may have been assumed
        return storage

    torch.serialization.register_package(0, tag, restore)
