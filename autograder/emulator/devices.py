"""The mode that gives torch a "cuda" device: it runs each call on the CPU, and marks the result."""

import contextlib
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.utils._device as default_device
from torch.overrides import TorchFunctionMode, _get_current_function_mode_stack

from autograder.emulator import autocast, generators
from autograder.emulator.placement import (
    CPU,
    CUDA,
    device_of,
    mark_for,
    mark_of,
    on_host,
    place,
    place_if_new,
    storage_of,
)
from autograder.emulator.poison import PoisonAllocations
from autograder.emulator.tensors import tensors_in

# Storages whose address the program has taken, perhaps for a table of pointers.
addressed: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()

_CONVERSIONS = {"tensor", "as_tensor", "asarray"}
# These never take tensors from both devices, apart from scalars. Others may, so they are let be.
_ONE_DEVICE = {"cat", "concat", "concatenate", "stack", "hstack", "vstack", "where", "masked_fill"}
_ONE_DEVICE |= {"add", "sub", "rsub", "mul", "div", "pow", "maximum", "minimum", "and", "or"}
_ONE_DEVICE |= {"eq", "ne", "lt", "le", "gt", "ge", "equal", "allclose", "isclose"}
_ONE_DEVICE |= {"matmul", "mm", "bmm", "addmm", "linear", "conv1d", "conv2d", "layer_norm"}
_ONE_DEVICE |= {"embedding", "gather", "index_select", "cross_entropy", "mse_loss"}


class Devices(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), dict(kwargs or {})
        if name == "__get__":
            name = getattr(func.__self__, "__name__", "")
        if name in _SPECIAL and (answer := _SPECIAL[name](*args, **kwargs)) is not NotImplemented:
            return answer
        if name == "data_ptr" and not on_host(args[0]):
            addressed.add(args[0].untyped_storage())
        if name in ("mm", "bmm") and "out_dtype" in kwargs:  # which only CUDA implements
            dtype = kwargs.pop("out_dtype")
            return _call(func, name, [tensor.float() for tensor in args], kwargs).to(dtype)
        if name == "histc" and args and not args[0].is_floating_point():  # likewise
            return _call(func, name, [args[0].double(), *args[1:]], kwargs).to(args[0].dtype)
        return _call(func, name, args, kwargs)


@contextlib.contextmanager
def resumed() -> Iterator[None]:
    """Turn the emulator's modes on again, where torch has turned them off to run the user's code.

    That is in a backward pass, in the body of a custom operator, and in a new thread.
    """
    on = any(isinstance(mode, Devices) for mode in _get_current_function_mode_stack())
    with contextlib.nullcontext() if on else Devices(), PoisonAllocations.resumed():
        yield


def _call(func: Any, name: str, args: Any, kwargs: dict[str, Any]) -> Any:
    given = list(tensors_in(args[:1] if name == "__deepcopy__" else (args, kwargs)))
    marks = [mark_of(tensor) for tensor in given]
    _refuse_as_cuda_would(name, given, marks, kwargs)
    device = _destination(func, name, args, kwargs)
    internal = isinstance(func, torch._ops.OpOverload) and func.namespace == "aten"
    if device is None:
        host = _inherited(name, given, marks)
    else:
        host = mark_for(device)
        if host and internal:
            host = None  # torch's own code passes on a tensor's real device
        kwargs["device"] = "meta" if str(device) == "meta" else "cpu"
    pinned = kwargs.pop("pin_memory", False)

    casts = torch._C._is_any_autocast_enabled() and not internal
    casting = autocast.casting(host) if casts else contextlib.nullcontext()
    with casting, generators.drawing(name, host, kwargs.get("generator")):
        result = func(*args, **kwargs)

    if device is not None and name in _CONVERSIONS:
        if name != "tensor" and not given and not host:
            result = result.clone()  # or it could share memory with a NumPy array
        elif given and storage_of(result) is storage_of(given[0]):
            return _to(result, device)
    if name in ("_pack_padded_sequence", "_pad_packed_sequence"):
        place(result[1], host=True)  # the lengths stay there
        host = marks[0]
    if host is not None:
        place_if_new(result, host=host)
    if pinned:
        storage_of(result)._pinned = True
    return result


def _destination(func: Any, name: str, args: Any, kwargs: dict[str, Any]) -> Any:
    """The device that this call makes a tensor on, unless that follows from its arguments."""
    if getattr(func, "namespace", "aten") != "aten":
        return None  # a custom operator's body sees to that
    if kwargs.get("device") is not None:
        return kwargs["device"]
    if func not in default_device._device_constructors():
        return None
    from_tensor = name in _CONVERSIONS and args and torch.is_tensor(args[0])
    return default_device.CURRENT_DEVICE or (None if from_tensor or "out" in kwargs else CPU)


def _inherited(name: str, given: list[torch.Tensor], marks: list[bool | None]) -> bool | None:
    """The place of a result, from those of the tensors that it is computed from."""
    if name == "__getitem__":
        return marks[0]
    if name == "lift_fresh.default":  # all that is seen of `torch.Tensor([1, 2])`
        return mark_for(default_device.CURRENT_DEVICE or CPU)
    if all(marks):
        return True if marks or name == "normal" else None
    if any(host and tensor.dim() for tensor, host in zip(given, marks, strict=True)):
        return None
    return False if False in marks else None


def _refuse_as_cuda_would(
    name: str, given: list[torch.Tensor], marks: list[bool | None], kwargs: dict[str, Any]
) -> None:
    if name in ("numpy", "__array__") and marks[0] is False and not kwargs.get("force"):
        raise TypeError("can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() first.")
    if True in marks and False in marks and name.strip("_") in _ONE_DEVICE:
        known = {host for t, host in zip(given, marks, strict=True) if t.dim() and t.numel()}
        if {True, False} <= known:
            raise RuntimeError(
                "Expected all tensors to be on the same device, but found cuda:0 and cpu."
            )


def _parse_to(*args: Any, **kwargs: Any) -> tuple[Any, ...]:
    """The device, dtype, non_blocking and memory_format in the arguments of `.to`."""
    if "tensor" in kwargs or "other" in kwargs:
        args = (kwargs.pop("tensor") if "tensor" in kwargs else kwargs.pop("other"),)
    if "device" in kwargs and not args:
        args = (kwargs.pop("device"),)
    first = args[0] if args else None
    device: torch.device | None
    if isinstance(first, torch.Tensor):
        device = first.device if first.is_meta else device_of(first)
    elif isinstance(first, int):
        device, args = CUDA, (CUDA, *args[1:])
    else:
        device = first if isinstance(first, torch.device) else None
    parsed = torch._C._nn._parse_to(*args, **kwargs)
    return device or parsed[0], *parsed[1:]


def _to(tensor: torch.Tensor, /, *args: Any, copy: bool = False, **kwargs: Any) -> torch.Tensor:
    if sum(isinstance(arg, bool) for arg in args) == 2:
        *args, copy = args  # type: ignore[assignment]
    device, dtype, _, layout = _parse_to(*args, **kwargs)
    source = mark_of(tensor)
    if device is not None and (device.type == "meta" or tensor.is_meta):
        return tensor.to("meta" if device.type == "meta" else CPU, dtype)
    host = source if device is None else mark_for(device)
    moves = bool(host) != bool(source)
    result = tensor.to(CPU if device else None, dtype, copy=copy or moves, memory_format=layout)
    if result is not tensor and host is not None:
        place(result, host=host)
    if moves and result.grad_fn:
        result.grad_fn.register_hook(lambda grads, _: _returned(grads, source))
    return result


def _returned(grads: tuple[Any, ...], host: bool | None) -> tuple[Any, ...] | None:
    """The gradient of a tensor that changed device goes back the way that it came."""
    if grads[0] is None:
        return None
    with torch._C.DisableTorchFunction():
        grad = grads[0].clone()
    if host is not None:
        place(grad, host=host)
    return (grad,)


def _cuda(tensor: torch.Tensor, device: Any = None, non_blocking: bool = False, **kept: Any) -> Any:
    return _to(tensor, CUDA, **kept)


def _type(tensor: torch.Tensor, dtype: Any = None, *unused: Any, **options: Any) -> Any:
    """`dtype` may be `torch.cuda.FloatTensor` or one of its kin, as a class or as text."""
    if dtype is None:
        return tensor.type().replace("torch.", "torch." if on_host(tensor) else "torch.cuda.")
    text = dtype if isinstance(dtype, str) else getattr(dtype, "__name__", "")
    named = getattr(getattr(torch, text.rpartition(".")[2], None), "dtype", None)
    if not isinstance(named, torch.dtype):
        return NotImplemented
    return _to(tensor, CUDA if "cuda" in text or getattr(dtype, "is_cuda", False) else CPU, named)


def _pin_memory(tensor: torch.Tensor, device: Any = None) -> torch.Tensor:
    pinned = _to(tensor, CPU, copy=True)
    storage_of(pinned)._pinned = True
    return pinned


def _repr(tensor: torch.Tensor, **options: Any) -> str:
    with resumed(), torch._C.DisableTorchFunctionSubclass():
        return str(torch._tensor_str._str(tensor, **options))


def _format(tensor: torch.Tensor, spec: str) -> Any:
    if spec or (type(tensor) is torch.Tensor and not tensor.dim()):
        return NotImplemented
    with resumed():
        return str(tensor)


def _about_device(answer: Callable[[torch.device], Any]) -> Callable[..., Any]:
    def ask(tensor: Any = None, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(tensor, torch.Tensor):  # the call is `torch.device(...)`
            return torch.device("cuda", tensor) if isinstance(tensor, int) else NotImplemented
        storage = storage_of(tensor)
        real = storage is None or storage.device == CPU
        return answer(device_of(tensor)) if real else NotImplemented

    return ask


# Each stands in for torch's function of that name, or returns NotImplemented to let it run.
_SPECIAL: dict[str, Callable[..., Any]] = {
    "device": _about_device(lambda device: device),
    "is_cuda": _about_device(lambda device: device != CPU),
    "is_cpu": _about_device(lambda device: device == CPU),
    "get_device": _about_device(lambda device: -1 if device == CPU else 0),
    "to": _to,
    "_parse_to": _parse_to,
    "cuda": _cuda,
    "cpu": lambda tensor, **options: _to(tensor, CPU, **options),
    "type_as": lambda tensor, other: _to(tensor, other),
    "type": _type,
    "pin_memory": _pin_memory,
    "is_pinned": lambda tensor, device=None: hasattr(storage_of(tensor), "_pinned"),
    "__repr__": _repr,
    "__format__": _format,
}
