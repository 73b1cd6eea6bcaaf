"""Replace `torch.cuda`: the card's properties, streams, events and generators."""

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

from autograder.emulator.cards import (
    REGISTERS_PER_MULTIPROCESSOR,
    THREADS_PER_BLOCK,
    WARP_SIZE,
    Card,
)
from autograder.emulator.devices import CUDA, Devices, on_host, place
from autograder.emulator.journal import package_of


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


def _properties(card: Card) -> SimpleNamespace:
    return SimpleNamespace(
        name=f"NVIDIA {card.name} (emulated)",
        major=card.capability[0],
        minor=card.capability[1],
        multi_processor_count=card.multiprocessors,
        total_memory=card.memory,
        L2_cache_size=card.l2_cache,
        warp_size=WARP_SIZE,
        max_threads_per_block=THREADS_PER_BLOCK,
        max_threads_per_multi_processor=card.threads_per_multiprocessor,
        regs_per_multiprocessor=REGISTERS_PER_MULTIPROCESSOR,
        shared_memory_per_block=48 << 10,
        shared_memory_per_block_optin=card.shared_memory,
        shared_memory_per_multiprocessor=card.shared_memory_per_multiprocessor,
    )


def install(card: Card) -> None:
    properties = _properties(card)
    constants: dict[str, Any] = {
        "is_available": True,
        "is_bf16_supported": True,
        "is_current_stream_capturing": False,
        "device_count": 1,
        "current_device": 0,
        "get_device_name": properties.name,
        "get_device_capability": card.capability,
        "get_device_properties": properties,
        "mem_get_info": (card.memory, card.memory),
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
