"""Operators made with `torch.library`. Torch sends all to the CPU, so we choose the kernel."""

import functools
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch.library import Library

from autograder.emulator import autocast, devices
from autograder.emulator.placement import mark_of
from autograder.emulator.tensors import tensors_in

Kernel = Callable[..., Any]
_COMPOSITE = ("CompositeExplicitAutograd", "CompositeImplicitAutograd", "")
# By operator and dispatch key. Each takes a key set first.
_kernels: dict[str, dict[str, Kernel]] = defaultdict(dict)


def install() -> None:
    register = Library.impl

    @functools.wraps(register)
    def impl(library: Any, op_name: Any, fn: Kernel, dispatch_key: str = "", **options: Any) -> Any:
        key = dispatch_key or library.dispatch_key
        if library.ns in ("aten", "prims") or fn is torch.library.fallthrough_kernel:
            return register(library, op_name, fn, key, **options)
        keyed = {**options, "with_keyset": True}
        kernel = _resuming(fn, options.get("with_keyset", False))
        if key == "AutocastCUDA":
            return register(library, op_name, _casting(kernel), autocast.KEY, **keyed)
        if key not in ("CPU", "CUDA", *_COMPOSITE):
            return register(library, op_name, fn, key, **options)

        name = op_name if isinstance(op_name, str) else op_name.name()
        name = f"{library.ns}::{name.rpartition('::')[2]}"
        _kernels[name][key] = kernel
        if key != "CPU":
            register(library, op_name, kernel, key, **keyed)
        if key not in _COMPOSITE and not _has_cpu_kernel(name):
            register(library, op_name, functools.partial(_choose, name), "CPU", **keyed)
        return None

    Library.impl = impl  # type: ignore[assignment, method-assign]
    torch.library.opcheck = _on_the_cpu(torch.library.opcheck)
    torch.export.export = _on_the_cpu(torch.export.export)


def _has_cpu_kernel(name: str) -> bool:
    return name in torch._C._dispatch_get_registrations_for_dispatch_key("CPU")


def _resuming(fn: Kernel, with_keyset: bool) -> Kernel:
    def kernel(keyset: Any, *args: Any, **kwargs: Any) -> Any:
        with devices.resumed():
            return fn(keyset, *args, **kwargs) if with_keyset else fn(*args, **kwargs)

    return kernel


def _casting(kernel: Kernel) -> Kernel:
    def cast(*args: Any, **kwargs: Any) -> Any:
        with autocast.suspended():
            return kernel(*args, **kwargs)

    return cast


def _choose(name: str, keyset: Any, *args: Any, **kwargs: Any) -> Any:
    marks = [mark_of(tensor) for tensor in tensors_in((args, kwargs))]
    keys = ("CPU", *_COMPOSITE) if all(marks) else ("CUDA", *_COMPOSITE, "CPU")
    for key in keys:
        if key in _kernels[name]:
            return _kernels[name][key](keyset, *args, **kwargs)
    raise NotImplementedError(f"Could not run '{name}' with arguments from the 'CPU' backend.")


def _on_the_cpu(function: Callable[..., Any]) -> Callable[..., Any]:
    """For those that trace with fake tensors, which need the real device."""

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with torch.overrides._pop_mode_temporarily():
            return function(*args, **kwargs)

    return wrapper
