"""Triton's driver and compiler, for a card that is not there."""

import contextlib
import functools
import math
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import IO, Any, ClassVar

import torch
import triton
from triton._C.libtriton import ir, nvidia, passes
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.compiler import get_ptx_version_from_options
from triton.compiler import make_backend
from triton.compiler.errors import CompilationError
from triton.runtime.errors import OutOfResources

from autograder.emulator import devices, torch_cuda
from autograder.emulator.cards import (
    REGISTERS_PER_MULTIPROCESSOR,
    THREADS_PER_BLOCK,
    WARP_SIZE,
    Card,
)
from autograder.emulator.exceptions import CompilerCrash


def target_of(card: Card) -> GPUTarget:
    return GPUTarget("cuda", card.arch, WARP_SIZE)


def ptx_version(card: Card) -> int:
    return int(get_ptx_version_from_options(SimpleNamespace(ptx_version=None), card.arch))


class Driver:
    """What `triton.runtime.driver.active` answers."""

    def __init__(self, card: Card) -> None:
        properties = {
            "max_shared_mem": card.shared_memory,
            "max_num_regs": REGISTERS_PER_MULTIPROCESSOR,
            "multiprocessor_count": card.multiprocessors,
            "warpSize": WARP_SIZE,
            "sm_clock_rate": card.clock_khz,
            "mem_clock_rate": card.memory_clock_khz,
            "mem_bus_width": card.memory_bus_bits,
        }
        self.utils = SimpleNamespace(get_device_properties=lambda device: dict(properties))
        self.get_current_target = lambda: target_of(card)
        self.get_current_device = lambda: 0
        self.set_current_device = lambda device: None
        self.get_device_capability = lambda device=None: card.capability
        self.get_active_torch_device = lambda: devices.CUDA
        self.get_current_stream = lambda device=None: torch_cuda.current_stream().cuda_stream
        self.get_device_interface = lambda: torch.cuda
        self.get_benchmarker = lambda: triton.testing.do_bench
        self.get_empty_cache_for_benchmark = lambda: None
        self.clear_cache = lambda cache: None
        self.is_active = lambda: True


class _Metadata(SimpleNamespace):
    @functools.cached_property
    def shared(self) -> int:
        """Worked out when first read, since that takes seconds for a long unrolled loop."""
        return int(self.allocate())


class Kernel:
    """Stands in for Triton's CompiledKernel: compiled far enough to be refused, then interpreted.

    The front end finds what the interpreter would let through. Shared memory is allocated only
    for a kernel that could use much of it. LLVM, the slow part, never runs.
    """

    interpret: ClassVar[Callable[[Any, tuple[int, ...], tuple[Any, ...]], None]]
    card: ClassVar[Card]
    lenient: ClassVar[bool] = False  # a debugger's print() and breakpoint() do not compile
    compiles: ClassVar[bool] = True
    module = function = packed_metadata = None
    code: Any = None  # what the whole compiler makes of it, once a profile has asked
    n_regs, n_spills, n_max_threads = 32, 0, THREADS_PER_BLOCK

    def __init__(self, src: Any, target: Any = None, options: Any = None, **unused: Any) -> None:
        backend = make_backend(target_of(self.card))
        parsed = backend.parse_options(options or {})
        self.src, self.name, self.options = src, src.name, options
        self.asm = defaultdict[str, str](str)  # the stages that never run are empty
        self.metadata = _Metadata(**vars(parsed), name=src.name, allocate=lambda: 0)
        self._staged_bytes = 0
        if not self.compiles:
            return
        with tempfile.TemporaryFile("a+", errors="replace") as log:
            try:
                with _printing_to(log):
                    self._compile(backend, parsed)
            except CompilationError as error:
                if not (self.lenient and _debugs(error)):
                    raise
            except RuntimeError as error:
                raise CompilerCrash(error, _text_of(log)) from None
            print(_text_of(log), end="")

    def _compile(self, backend: Any, options: Any) -> None:
        context = ir.context()
        ir.load_dialects(context)
        backend.load_dialects(context)
        codegen = backend.get_codegen_implementation(options)
        module = self.src.make_ir(
            backend.target, options, codegen, backend.get_module_map(), context
        )
        module = backend.make_ttir(module, {}, options, self.card.arch)
        self.asm["ttir"] = str(module)
        self.metadata.allocate = lambda: _shared_bytes(module, context, backend, options, self.card)
        if _may_fill_shared_memory(self.asm["ttir"], self.card):
            self._staged_bytes = self.metadata.shared

    def _init_handles(self) -> None:
        if self._staged_bytes > self.card.shared_memory:
            raise OutOfResources(self._staged_bytes, self.card.shared_memory, "shared memory")
        if self.metadata.num_warps * WARP_SIZE > self.n_max_threads:
            raise OutOfResources(self.metadata.num_warps * WARP_SIZE, self.n_max_threads, "threads")
        self.module = self

    def launch_metadata(self, *args: Any) -> None:
        return None

    @property
    def run(self) -> Callable[..., None]:
        self._init_handles()
        return lambda *args: Kernel.interpret(self, args[:3], args[9:])

    def __getitem__(self, grid: tuple[int, ...]) -> Callable[..., None]:
        def launch(*args: Any, stream: int | None = None) -> None:
            stream = torch_cuda.current_stream().cuda_stream if stream is None else stream
            self.run(grid[0], grid[1], grid[2], stream, *[None] * 5, *args)

        return launch


@contextlib.contextmanager
def _printing_to(log: IO[str]) -> Iterator[None]:
    """When its verifier fails, the compiler prints the reason, and pages of its own code."""
    saved = {fd: os.dup(fd) for fd in (1, 2)}
    try:
        for fd in saved:
            os.dup2(log.fileno(), fd)
        with contextlib.redirect_stdout(log):
            yield
    finally:
        for fd, copy in saved.items():
            os.dup2(copy, fd)
            os.close(copy)


def _text_of(log: IO[str]) -> str:
    log.seek(0)
    return log.read()


def _may_fill_shared_memory(ttir: str, card: Card) -> bool:
    """Products and pipelines stage many tiles. Anything else holds only a few there at once."""
    if re.search(r"tt\.(dot|num_stages|descriptor_|histogram)", ttir):
        return True
    tiles = set(re.findall(r"tensor<([\dx]+)x[a-z]+(\d+)", ttir))  # such as tensor<8x64xf32>
    sizes = (math.prod(map(int, sides.split("x"))) * -(-int(bits) // 8) for sides, bits in tiles)
    return max(sizes, default=0) > card.shared_memory // 8


def _shared_bytes(module: Any, context: Any, backend: Any, options: Any, card: Card) -> int:
    module = backend.make_ttgir(module, {}, options, card.arch)
    manager = ir.pass_manager(context)
    passes.ttgpuir.add_combine_tensor_select_and_if(manager)
    passes.convert.add_scf_to_cf(manager)
    nvidia.passes.ttgpuir.add_allocate_shared_memory_nv(manager, card.arch, ptx_version(card))
    manager.run(module, "allocate_shared_memory")
    return int(module.get_int_attr("ttg.shared"))


def _debugs(error: BaseException | None) -> bool:
    """Whether the refused line is one that only the interpreter is meant to run."""
    while error is not None:
        if isinstance(error, CompilationError) and error.src and hasattr(error.node, "lineno"):
            line = error.src.split("\n")[error.node.lineno - 1]
            if any(word in line for word in ("print(", "breakpoint", "pdb")):
                return True
        error = error.__cause__
    return False


def install(card: Card) -> None:
    Kernel.card = card
    triton.runtime.driver.set_active(Driver(card))
    triton.compile = triton.compiler.compile = Kernel
