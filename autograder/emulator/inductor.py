"""`torch.compile`, which runs eagerly, and code that Inductor generated, which runs as it is.

Importing Inductor takes seconds, so its modules are patched only once a script imports them.
"""

import importlib.abc
import importlib.machinery
import linecache
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch
import triton

from autograder.emulator import benchmarking, streams


class _CompiledModule(torch.nn.Module):
    """As torch's own, it holds the module as `_orig_mod`, and shares its attributes."""

    def __init__(self, module: torch.nn.Module) -> None:
        super().__init__()
        self._orig_mod, self.training = module, module.training

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self._orig_mod(*args, **kwargs)

    def __len__(self) -> int:
        return len(self._orig_mod)  # type: ignore[arg-type]

    def __bool__(self) -> bool:
        return True

    def __getattr__(self, name: str) -> Any:
        module = super().__getattr__("_orig_mod")
        return module if name == "_orig_mod" else getattr(module, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("_orig_mod", "training") or "_orig_mod" not in self._modules:
            super().__setattr__(name, value)
        else:
            setattr(self._orig_mod, name, value)


def _compile(model: Any = None, *, disable: bool = False, **options: Any) -> Any:
    if model is None:
        return lambda model: _compile(model, disable=disable)
    return _CompiledModule(model) if isinstance(model, torch.nn.Module) and not disable else model


def _load_kernel(compiler: Any, kernel_name: str, source_code: str, device_str: str = "") -> Any:
    """Run the kernel's source as the lines that it has in the script, so that faults name those."""
    filename = sys._getframe(1).f_code.co_filename
    before, found, _ = "".join(linecache.getlines(filename)).partition(source_code)
    if found:
        source_code = "\n" * before.count("\n") + source_code
    else:
        filename = f"<{kernel_name} {hash(source_code):x}>"
        linecache.cache[filename] = 0, None, source_code.splitlines(keepends=True), filename
    scope: dict[str, Any] = {"__name__": kernel_name, "__file__": filename}
    exec(compile(source_code, filename, "exec", dont_inherit=True), scope)
    return scope[kernel_name]


def _patch_autotuner(heuristics: Any) -> None:
    def run(tuner: Any, *args: Any, stream: Any = None, **kwargs: Any) -> None:
        """Launch the first configuration."""
        config, meta, names = tuner.configs[0], tuner.triton_meta, tuner.fn.arg_names
        constants = {**meta["constants"], **config.kwargs}
        if "_emulated" not in vars(tuner):
            attributes = meta["configs"][0]
            source = triton.compiler.ASTSource(tuner.fn, meta["signature"], constants, attributes)
            options = {"num_warps": config.num_warps, "num_stages": config.num_stages}
            options |= {"debug": True, "sanitize_overflow": False}
            tuner._emulated = triton.compiler.compile(source, options=options)
        fixed = {p.name for p in tuner.fn.params if p.is_constexpr and p.name in constants}
        passed = [name for name in names if name not in fixed]
        passed += tuner.inductor_meta.get("extra_launcher_args", [])
        values = constants | dict(zip(passed, args, strict=False)) | kwargs
        grid = heuristics.GridExpr.from_meta(tuner.inductor_meta, config).eval_slow(values)
        tuner._emulated[grid](*(values[name] for name in names))

    heuristics.CachingAutotuner.run = run
    heuristics.CachingAutotuner.precompile = lambda tuner, *args, **kwargs: None


def _print_performance(model: Any, example_inputs: Any = (), *args: Any, **kwargs: Any) -> float:
    seconds = benchmarking.time_once(lambda: model(*example_inputs)) / 1000
    print(f"{seconds:.6f}")
    return seconds


def _keep_driver(helpers: Any) -> None:
    helpers.set_driver_to_gpu = lambda: None


_PATCHES: dict[str, Callable[[Any], None]] = {
    "torch._dynamo.config": lambda m: setattr(m, "disable", True),
    "torch._inductor.async_compile": lambda m: setattr(m.AsyncCompile, "triton", _load_kernel),
    "torch._inductor.runtime.triton_helpers": _keep_driver,
    "torch._inductor.runtime.triton_heuristics": _patch_autotuner,
    "torch._inductor.utils": lambda m: setattr(m, "print_performance", _print_performance),
}


class _PatchOnImport(importlib.abc.MetaPathFinder):
    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        spec: Any = name in _PATCHES and importlib.machinery.PathFinder.find_spec(name, path)
        if not spec:
            return None
        execute = spec.loader.exec_module

        def execute_and_patch(module: ModuleType) -> None:
            execute(module)
            _PATCHES[name](module)

        spec.loader.exec_module = execute_and_patch
        return spec


def _empty_strided_on(device: str) -> Callable[..., torch.Tensor]:
    return lambda size, stride, dtype: torch.empty_strided(size, stride, dtype=dtype, device=device)


def install() -> None:
    torch.compile = _compile
    internals: Any = torch._C
    internals._cuda_getCurrentRawStream = lambda device: streams.current_stream().cuda_stream
    internals._dynamo.guards._empty_strided_cuda = _empty_strided_on("cuda")
    internals._dynamo.guards._empty_strided_cpu_pinned = _empty_strided_on("cpu")
    sys.meta_path.insert(0, _PatchOnImport())
    for name in _PATCHES.keys() & sys.modules.keys():
        _PATCHES[name](sys.modules[name])
