"""Tensors on "cuda". Every tensor really lives on the CPU, and a mark says where it would be."""

import weakref
from typing import Any

import torch
import torch.utils._device as default_device
from torch.overrides import TorchFunctionMode

from autograder.emulator.tensors import tensors_in

CUDA = torch.device("cuda", 0)
# Storages whose address the program has taken, perhaps for a table of pointers.
addressed: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()
_JOINS = {"cat", "concat", "concatenate", "stack", "hstack", "vstack"}


def on_host(tensor: torch.Tensor) -> bool:
    """A tensor of unknown origin counts as on the GPU, so that no right program is refused."""
    return _mark(tensor) is True


def place(value: Any, *, host: bool) -> None:
    with torch._C.DisableTorchFunction():
        for tensor in tensors_in(value):
            if tensor.layout == torch.strided:
                tensor.untyped_storage()._host = host  # type: ignore[attr-defined]


def _mark(tensor: torch.Tensor) -> bool | None:
    with torch._C.DisableTorchFunction():
        strided = tensor.layout == torch.strided
        return getattr(tensor.untyped_storage(), "_host", None) if strided else None


def _refuse_as_cuda_would(name: str, given: list[torch.Tensor], kwargs: dict[str, Any]) -> None:
    """Only where a tensor's place is known."""
    if name in ("numpy", "__array__") and _mark(given[0]) is False and not kwargs.get("force"):
        raise TypeError("can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() first.")
    if name in _JOINS and {True, False} <= {_mark(tensor) for tensor in given if tensor.numel()}:
        raise RuntimeError(
            "Expected all tensors to be on the same device, but found cuda:0 and cpu."
        )


def _named_type(kind: Any) -> tuple[str, torch.dtype] | None:
    """The device and dtype of `torch.cuda.FloatTensor` and its kin, as a class or as text."""
    text = kind if isinstance(kind, str) else getattr(kind, "__name__", "")
    dtype = getattr(getattr(torch, text.rpartition(".")[2], None), "dtype", None)
    if not isinstance(dtype, torch.dtype):
        return None
    return "cuda" if "cuda" in text or getattr(kind, "is_cuda", False) else "cpu", dtype


class Devices(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), dict(kwargs or {})
        if name == "__get__":
            name = getattr(func.__self__, "__name__", "")
        if name in ("is_cuda", "is_cpu", "device", "get_device") and torch.is_tensor(args[0]):
            host = on_host(args[0])
            answers = {"is_cuda": not host, "is_cpu": host, "get_device": -1 if host else 0}
            return answers.get(name, torch.device("cpu") if host else CUDA)
        if name == "type" and not on_host(args[0]) and len(args) == 1 and not kwargs:
            return func(*args).replace("torch.", "torch.cuda.")
        if name == "type" and len(args) > 1 and (named := _named_type(args[1])):
            func, args, kwargs, name = torch.Tensor.to, (args[0], *named), {}, "to"
        if name == "data_ptr" and not on_host(args[0]):
            addressed.add(args[0].untyped_storage())
        if name == "pin_memory":
            return args[0]
        if name in ("cuda", "cpu"):
            func, args, kwargs, name = torch.Tensor.to, (args[0], name), {}, "to"
        kwargs.pop("pin_memory", None)

        given = list(tensors_in(args))
        _refuse_as_cuda_would(name, given, kwargs)
        device = kwargs.get("device")
        if name == "to" and len(args) > 1 and isinstance(args[1], str | int | torch.device):
            device, args = args[1], (args[0], "cpu", *args[2:])
        elif name in ("to", "type_as") and len(given) == 2:
            device = "cpu" if on_host(given[1]) else CUDA
        elif device is not None or func in default_device._device_constructors():
            if device is None and not given:
                device = default_device.CURRENT_DEVICE or "cpu"
            kwargs["device"] = "meta" if str(device) == "meta" else "cpu"
        result = func(*args, **kwargs)

        host = bool(given) and all(map(on_host, given))
        if device is not None:
            host = str(device).startswith("cpu")
            if given and result is given[0]:
                if on_host(result) == host:
                    return result  # if its origin is unknown, it stays so
                result = result.clone()
        if host:
            place(result, host=True)
        elif device is not None or any(_mark(tensor) is False for tensor in given):
            place([t for t in tensors_in(result) if not on_host(t)], host=False)
        return result
