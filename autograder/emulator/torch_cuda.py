"""Replace `torch.cuda` and `torch.accelerator`, and whatever else in torch would ask a driver."""

import contextlib
import functools
import sys
import threading
import uuid
from collections import defaultdict
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, cast

import torch
import triton.testing

from autograder.emulator import benchmarking, generators, graphs, inductor, library, streams
from autograder.emulator.cards import (
    REGISTERS_PER_MULTIPROCESSOR,
    THREADS_PER_BLOCK,
    WARP_SIZE,
    Card,
)
from autograder.emulator.devices import resumed
from autograder.emulator.journal import package_of
from autograder.emulator.placement import CUDA, keep_places_in_files, on_host, place, usage
from autograder.emulator.streams import current_stream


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


def _on_the_host(constructor: Any, *args: Any, **kwargs: Any) -> torch.Tensor:
    """For those that no mode sees."""
    place(tensor := constructor(*args, **kwargs), host=True)
    return tensor


def _true_unless_torch_asks() -> bool:
    """Told that CUDA is built or initialised, torch itself would go on to call the real driver."""
    return package_of(sys._getframe(1)) != "torch"


def _constants(**values: Any) -> dict[str, Callable[..., Any]]:
    return {name: lambda *args, value=value, **kwargs: value for name, value in values.items()}


def _idle(names: str) -> dict[str, Callable[..., Any]]:
    return _constants(**dict.fromkeys(names.split()))


def _properties(card: Card) -> SimpleNamespace:
    name = f"NVIDIA {card.name} (emulated)"
    return SimpleNamespace(
        name=name,
        gcnArchName=name,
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
        clock_rate=card.clock_khz,
        memory_clock_rate=card.memory_clock_khz,
        memory_bus_width=card.memory_bus_bits,
        uuid=uuid.UUID(int=0),
        **dict.fromkeys(["is_integrated", "is_multi_gpu_board"], 0),
        **dict.fromkeys(["pci_bus_id", "pci_device_id", "pci_domain_id"], 0),
    )


def _device(card: Card) -> dict[str, Any]:
    properties = _properties(card)
    kinds = ["Float", "Double", "Half", "BFloat16", "Bool", "Byte", "Char", "Short", "Int", "Long"]
    dtypes = {f"{kind}Tensor": getattr(torch, f"{kind}Tensor").dtype for kind in kinds}
    return {
        **_constants(
            current_device=0,
            get_device_name=properties.name,
            get_device_capability=card.capability,
            get_device_properties=properties,
            get_arch_list=[f"sm_{card.arch}"],
            default_stream=streams.DEFAULT,
            get_sync_debug_mode=0,
            _is_in_bad_fork=False,  # or torch.manual_seed would pass the GPU over in a fork
            clock_rate=card.clock_khz // 1000,
            **dict.fromkeys(["utilization", "memory_usage", "temperature", "power_draw"], 0),
            graph_pool_handle=(0, 0),
            cudart=SimpleNamespace(**_constants(cudaProfilerStart=0, cudaProfilerStop=0)),
        ),
        **_idle("init set_device synchronize ipc_collect set_sync_debug_mode _sleep"),
        **dict.fromkeys(["device", "device_of", "_DeviceGuard"], _NoContext),
        **{name: _TensorType(f"cuda.{name}", (), {"dtype": d}) for name, d in dtypes.items()},
        "_initialized": True,  # or a checkpoint would not keep the generator's state
        "is_initialized": _true_unless_torch_asks,
        "is_bf16_supported": lambda including_emulation=True: (
            including_emulation or card.arch >= 80
        ),
        "is_current_stream_capturing": lambda: streams.Stream.capturing,
        "Event": streams.Event,
        "Stream": streams.Stream,
        "ExternalStream": streams.external_stream,
        **dict.fromkeys(["stream", "StreamContext"], lambda stream: stream or _NoContext()),
        "CUDAGraph": graphs.CUDAGraph,
        "graph": graphs.graph,
        "make_graphed_callables": lambda callables, *args, **kwargs: callables,
    }


def _memory(card: Card) -> dict[str, Any]:
    def statistics(device: Any = None) -> dict[str, int]:
        kinds = ("allocated", "reserved", "active", "requested")
        figures = vars(usage).items()
        return defaultdict(int, {f"{k}_bytes.all.{when}": n for k in kinds for when, n in figures})

    def free_and_total(device: Any = None) -> tuple[int, int]:
        return max(0, card.memory - usage.current), card.memory

    resets = ["reset_peak_memory_stats", "reset_max_memory_allocated", "reset_max_memory_cached"]
    return {
        **dict.fromkeys(["memory_allocated", "memory_reserved"], lambda device=0: usage.current),
        **dict.fromkeys(
            ["max_memory_allocated", "max_memory_reserved"], lambda device=0: usage.peak
        ),
        **dict.fromkeys(resets, usage.reset_peak),
        **dict.fromkeys(["mem_get_info", "get_memory_info"], free_and_total),
        "memory_stats": statistics,
        "memory_summary": lambda *args, **kwargs: (
            f"{usage.current} B allocated, {usage.peak} B peak"
        ),
        **_constants(memory_snapshot=[], get_allocator_backend="native"),
        **_idle("empty_cache reset_accumulated_memory_stats set_per_process_memory_fraction"),
        **_idle("_record_memory_history"),
    }


def _random(card: Card) -> dict[str, Any]:
    default = generators.default.manual_seed(torch.initial_seed())
    type(default).resident_threads = card.multiprocessors * card.threads_per_multiprocessor

    def manual_seed(seed: int) -> None:
        default.manual_seed(seed)

    def set_rng_state(new_state: torch.Tensor, device: Any = None) -> None:
        default.set_state(new_state)

    return {
        "default_generators": (default,),
        **dict.fromkeys(["manual_seed", "manual_seed_all"], manual_seed),
        **dict.fromkeys(["seed", "seed_all"], default.seed),
        "initial_seed": default.initial_seed,
        "get_rng_state": lambda device=None: default.get_state(),
        "set_rng_state": set_rng_state,
        "get_rng_state_all": lambda: [default.get_state()],
    }


def install(card: Card) -> None:
    memory, random = _memory(card), _random(card)
    common = _constants(is_available=True, device_count=1)
    common |= {"current_stream": current_stream, "set_stream": streams.set_stream, **memory}
    accelerator: dict[str, Any] = {
        **_constants(current_accelerator=torch.device("cuda"), current_device_index=0),
        **_idle("set_device_index"),
        "device_index": _NoContext,
        "synchronize": lambda device=None: torch.cuda.synchronize(),
    }
    miscellany = {
        "Generator": generators.Generator,
        "Event": streams.Event,
        "Stream": streams.Stream,
        "from_numpy": functools.partial(_on_the_host, torch.from_numpy),
        "frombuffer": functools.partial(_on_the_host, torch.frombuffer),
        "get_device_module": functools.partial(_device_module, torch.get_device_module),
        "set_default_tensor_type": functools.partial(
            _set_default_tensor_type, torch.set_default_tensor_type
        ),
    }
    marks = _constants(range_push=0, range_pop=0, range_start=0) | _idle("range_end mark")
    timers = {name: getattr(benchmarking, name) for name in ("do_bench", "do_bench_cudagraph")}
    profile = torch.autograd.profiler.profile
    replacements: list[tuple[Any, dict[str, Any]]] = [
        (torch, miscellany),
        (torch.accelerator, common | accelerator),
        (torch.cuda, common | random | _device(card)),
        (torch.cuda.memory, memory),
        (torch.cuda.random, random),
        (torch.cuda.nvtx, marks | {"range": _NoContext}),
        (torch.cuda.profiler, _idle("start stop")),
        (torch.backends.cuda, {"is_built": _true_unless_torch_asks}),
        (torch.backends.cudnn, _constants(is_acceptable=False)),
        (torch.version, {"cuda": torch.version.cuda or "12.8"}),
        (torch._C, _idle("_set_sdp_use_math")),  # it stands in for the GPU's attention kernels
        (torch._C, {"_scatter": lambda tensor, *args: (tensor.cuda(),)}),  # for DataParallel
        (triton.testing, timers),
        (torch.Tensor, _idle("record_stream")),
        (profile, {"__init__": benchmarking.profile_on_the_cpu(profile.__init__)}),
    ]
    for owner, names in replacements:
        for name, value in names.items():
            setattr(owner, name, value)
    keep_places_in_files()
    library.install()
    inductor.install()
    _resume_in_callbacks()


def _device_module(original: Any, device: Any = None) -> Any:
    return original("cuda" if device is None else device)


def _resume_in_callbacks() -> None:
    thread, autograd, internals = cast(Any, (threading.Thread, torch.autograd, torch._C._autograd))
    thread._bootstrap_inner = resumed()(thread._bootstrap_inner)
    autograd._engine_run_backward = resumed()(autograd._engine_run_backward)
    push = internals._push_saved_tensors_default_hooks
    internals._push_saved_tensors_default_hooks = lambda *hooks: push(*map(resumed(), hooks))
