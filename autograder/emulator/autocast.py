"""`torch.autocast("cuda")`, for tensors that really live on the CPU.

Torch's own casts skip such tensors. Ours are kernels under a dispatch key that is otherwise idle,
so they also reach the operators that torch calls internally, as they would on a GPU.
"""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch._C import DispatchKey
from torch.utils._pytree import tree_map_only

from autograder.emulator.placement import on_host
from autograder.emulator.tensors import tensors_in

KEY = "AutocastPrivateUse1"
_KEY = getattr(DispatchKey, KEY)
# Of the operators that torch casts on CUDA, those not named here run in float32.
_LOWER = {"_convolution", "convolution", "conv1d", "conv2d", "conv3d", "conv_tbc", "prelu"}
_LOWER |= {"conv_transpose1d", "conv_transpose2d", "conv_transpose3d", "linear", "einsum"}
_LOWER |= {"matmul", "mm", "mv", "bmm", "addmm", "addmv", "addr", "addbmm", "baddbmm"}
_LOWER |= {"chain_matmul", "linalg_multi_dot", "linalg_vecdot", "scaled_dot_product_attention"}
_LOWER |= {"lstm_cell", "gru_cell", "rnn_tanh_cell", "rnn_relu_cell"}
_CUDNN = {"lstm", "gru", "rnn_tanh", "rnn_relu"}  # cast inside cuDNN's operator, to float16
_WIDEST = {"addcdiv", "addcmul", "atan2", "bilinear", "cross", "dot", "vdot", "grid_sampler"}
_WIDEST |= {"index_put", "tensordot", "scatter_add"}


@contextlib.contextmanager
def casting(host: bool | None) -> Iterator[None]:
    """Around a call whose result has this place."""
    with contextlib.ExitStack() as guards:
        if host is False:
            guards.enter_context(_excluding(DispatchKey.AutocastCPU))
        if not host and torch.is_autocast_enabled("cuda"):
            _register()
            guards.enter_context(torch._C._IncludeDispatchKeyGuard(_KEY))
            guards.enter_context(_excluding(_KEY, False))
        yield


def suspended() -> contextlib.AbstractContextManager[Any]:
    """Inside a kernel for `KEY`, so that it does not call itself."""
    return _excluding(_KEY)


def _excluding(key: Any, excluded: bool = True) -> contextlib.AbstractContextManager[Any]:
    return torch._C._SetExcludeDispatchKeyGuard(key, excluded)


@functools.cache
def _register() -> tuple[torch.library.Library, ...]:
    """The kernels last as long as their libraries do."""
    others = torch.library.Library("_", "IMPL", KEY)
    others.fallback(torch.library.fallthrough_kernel)
    library = torch.library.Library("aten", "IMPL", KEY)
    names = torch._C._dispatch_get_registrations_for_dispatch_key("AutocastCUDA")
    names += [f"aten::{name}.{form}" for name in _CUDNN for form in ("input", "data")]
    for qualified in names:
        if qualified.startswith("aten::"):
            name, _, overload = qualified.removeprefix("aten::").partition(".")
            operator = getattr(getattr(torch.ops.aten, name), overload or "default")
            library.impl(operator, functools.partial(_cast_and_call, name, operator))
    return library, others


def _cast_and_call(name: str, operator: Any, *args: Any, **kwargs: Any) -> Any:
    with suspended():
        if not torch.is_autocast_enabled("cuda"):
            return operator(*args, **kwargs)
        if name == "binary_cross_entropy":
            raise RuntimeError(
                "binary_cross_entropy and BCELoss are unsafe to autocast. "
                "Use binary_cross_entropy_with_logits or BCEWithLogitsLoss."
            )
        if not any(isinstance(arg, torch.dtype) for arg in (*args, *kwargs.values())):
            dtype = _dtype_for(name, args)
            args, kwargs = tree_map_only(
                torch.Tensor, lambda t: t.to(dtype) if _eligible(t) else t, (args, kwargs)
            )
        return operator(*args, **kwargs)


def _dtype_for(name: str, args: tuple[Any, ...]) -> torch.dtype:
    if name in _CUDNN:
        return torch.float16
    narrow = name in _WIDEST and all(tensor.dtype != torch.float32 for tensor in tensors_in(args))
    return torch.get_autocast_dtype("cuda") if narrow or name in _LOWER else torch.float32


def _eligible(tensor: torch.Tensor) -> bool:
    return tensor.is_floating_point() and tensor.dtype != torch.float64 and not on_host(tensor)
