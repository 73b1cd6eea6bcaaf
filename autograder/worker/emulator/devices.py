"""Make torch show an A100. Every tensor really lives on the CPU; a mark says which would."""

import contextlib
import functools
import itertools
import sys
import threading
import time
from collections import defaultdict
from types import SimpleNamespace
from typing import Any

import torch
import torch.utils._device as default_device
from torch.overrides import TorchFunctionMode

from autograder.protocol import MULTIPROCESSORS, SHARED_MEMORY
from autograder.wire import tensors_in
from autograder.worker.journal import package_of

CUDA = torch.device("cuda", 0)
A100 = SimpleNamespace(
    name="NVIDIA A100 (emulated)",
    major=8,
    minor=0,
    multi_processor_count=MULTIPROCESSORS,
    total_memory=40 << 30,
    L2_cache_size=40 << 20,
    warp_size=32,
    max_threads_per_block=1024,
    max_threads_per_multi_processor=2048,
    regs_per_multiprocessor=65536,
    shared_memory_per_block=48 << 10,
    shared_memory_per_block_optin=SHARED_MEMORY,
    shared_memory_per_multiprocessor=164 << 10,
)
_JOINS = {"cat", "concat", "concatenate", "stack", "hstack", "vstack"}


def on_host(tensor: torch.Tensor) -> bool:
    """A tensor of unknown origin counts as on the GPU, which can fail no right solution."""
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


class Event:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._time = 0.0

    def record(self, stream: Any = None) -> None:
        self._time = time.perf_counter()

    def elapsed_time(self, end: "Event") -> float:
        return max(1e-3, (end._time - self._time) * 1000)

    def query(self) -> bool:
        return True

    def synchronize(self, stream: Any = None) -> None:
        """Launches finish before they return, so there is never anything to wait for."""

    wait = synchronize


class Stream:
    _numbers = itertools.count()
    _local = threading.local()
    device = CUDA

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.cuda_stream = next(self._numbers)

    def __enter__(self) -> "Stream":
        self._outer, self._local.current = current_stream(), self
        return self

    def __exit__(self, *error: object) -> None:
        self._local.current = self._outer

    def record_event(self, event: Event | None = None) -> Event:
        return event or Event()

    def is_capturing(self) -> bool:
        """Torch's optimisers ask at every step."""
        return False

    query = Event.query
    synchronize = wait_event = wait_stream = Event.synchronize


_DEFAULT_STREAM = Stream()


def current_stream(device: Any = None) -> Stream:
    return getattr(Stream._local, "current", _DEFAULT_STREAM)


class _Generator(torch.Generator):
    def __new__(cls, device: Any = None) -> "_Generator":
        return super().__new__(cls)


class _NoContext(contextlib.nullcontext[None], contextlib.ContextDecorator):
    """A class, since torch asks `isinstance(device, torch.cuda.device)`."""

    idx = 0

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()


class _TensorType(type):
    """`torch.cuda.FloatTensor` and its kin, which older tutorials still teach."""

    dtype: torch.dtype

    def __call__(cls, *args: Any) -> torch.Tensor:
        if all(isinstance(arg, int) for arg in args) or isinstance(args[0], torch.Size):
            return torch.empty(*args or (0,), dtype=cls.dtype, device=CUDA)
        return torch.tensor(args[0], dtype=cls.dtype, device=CUDA)

    def __instancecheck__(cls, value: Any) -> bool:
        return torch.is_tensor(value) and value.dtype == cls.dtype and not on_host(value)


def _set_default_tensor_type(original: Any, kind: Any) -> None:
    name = kind if isinstance(kind, str) else kind.__name__
    original("torch." + name.rpartition(".")[2])
    torch.set_default_device(CUDA if "cuda" in name else None)


def _from_numpy(original: Any, array: Any) -> torch.Tensor:
    """No mode sees this constructor."""
    place(tensor := original(array), host=True)
    return tensor


def _is_initialized() -> bool:
    """Told yes, torch itself would go on to call the real driver."""
    return package_of(sys._getframe(1)) != "torch"


def install() -> None:
    constants: dict[str, Any] = {
        "is_available": True,
        "is_bf16_supported": True,
        "is_current_stream_capturing": False,
        "device_count": 1,
        "current_device": 0,
        "get_device_name": A100.name,
        "get_device_capability": (A100.major, A100.minor),
        "get_device_properties": A100,
        "mem_get_info": (A100.total_memory, A100.total_memory),
        "default_stream": _DEFAULT_STREAM,
        **dict.fromkeys(["memory_allocated", "max_memory_allocated", "memory_reserved"], 0),
        "memory_summary": "",
        "memory_stats": defaultdict(int),
        **dict.fromkeys(["max_memory_reserved", "utilization"], 0),
        **dict.fromkeys(["reset_max_memory_allocated", "reset_accumulated_memory_stats"]),
        **dict.fromkeys(["set_per_process_memory_fraction", "ipc_collect"]),
        **dict.fromkeys(["init", "set_device", "synchronize", "empty_cache", "_sleep"]),
        **dict.fromkeys(["reset_peak_memory_stats", "manual_seed", "manual_seed_all"]),
    }
    for name, value in constants.items():
        setattr(torch.cuda, name, lambda *args, value=value, **kwargs: value)
    replacements: list[tuple[Any, str, Any]] = [
        (torch, "Generator", _Generator),
        (torch, "from_numpy", functools.partial(_from_numpy, torch.from_numpy)),
        (torch.cuda, "get_rng_state", lambda device=None: torch.get_rng_state()),
        (torch.cuda, "set_rng_state", lambda state, device=None: torch.set_rng_state(state)),
        (torch.version, "cuda", torch.version.cuda or "12.8"),
        (torch.cuda, "is_initialized", _is_initialized),
        (torch.cuda, "Event", Event),
        (torch.cuda, "Stream", Stream),
        (torch.cuda, "stream", lambda stream: stream or _NoContext()),
        (torch.cuda, "current_stream", current_stream),
        (torch.cuda, "device", _NoContext),
        (torch.cuda, "device_of", _NoContext),
        (torch.cuda.nvtx, "range", _NoContext),
        (torch.cuda.nvtx, "range_push", lambda message: 0),
        (torch.cuda.nvtx, "range_pop", lambda: 0),
        (torch.Tensor, "record_stream", lambda tensor, stream: None),
        (torch.accelerator, "synchronize", lambda device=None: torch.cuda.synchronize()),
        (torch.accelerator, "is_available", lambda: True),
        (torch.accelerator, "current_accelerator", lambda check_available=False: CUDA),
        (torch.accelerator, "current_device_index", lambda: 0),
        (torch.accelerator, "device_count", lambda: 1),
        (torch.accelerator, "current_stream", current_stream),
        (torch.cuda.profiler, "start", lambda: None),
        (torch.cuda.profiler, "stop", lambda: None),
    ]
    for kind in ("Float", "Double", "Half", "Int", "Long"):
        dtype = getattr(torch, kind.lower())
        tensor_type = _TensorType(f"cuda.{kind}Tensor", (), {"dtype": dtype})
        replacements.append((torch.cuda, f"{kind}Tensor", tensor_type))
    setter = functools.partial(_set_default_tensor_type, torch.set_default_tensor_type)
    replacements.append((torch, "set_default_tensor_type", setter))
    for owner, name, value in replacements:
        setattr(owner, name, value)
    # A mode holds for one thread, and is off while autograd runs: turn it on again in both.
    _under_devices(threading.Thread, "_bootstrap_inner")
    _under_devices(torch.autograd.function.BackwardCFunction, "apply")


def _under_devices(owner: type, name: str) -> None:
    method = getattr(owner, name)

    def wrapper(*args: Any) -> Any:
        with Devices():
            return method(*args)

    setattr(owner, name, wrapper)
