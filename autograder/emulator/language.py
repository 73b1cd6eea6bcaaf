"""Run a `@triton.jit` function as Python, with the meaning that the compiler gives it.

Triton's own interpreter takes over `triton.language` for good, and differs from the compiler in
ways that fail right kernels. Here the language is swapped only while a launch runs, so that one
process can both compile and interpret, and each difference is mended where it is named.
"""

import ast
import contextlib
import functools
import inspect
import itertools
from collections.abc import Callable, Iterator
from types import FunctionType, MethodType, SimpleNamespace
from typing import Any

import numpy as np
import triton.language as tl
from triton.language.extra import libdevice
from triton.language.extra.cuda import libdevice as cuda_libdevice
from triton.runtime import interpreter
from triton.runtime.jit import JITFunction

from autograder.emulator import casts, plans, printing, reductions, syntax
from autograder.emulator.syntax import semantic

_ABSENT = object()
_OPERATORS = "add sub mul truediv floordiv mod and or xor lshift rshift lt le gt ge eq ne"
_BLOCK_POINTER = [tl.core._block_ptr] if hasattr(tl.core, "_block_ptr") else []  # Triton 3.8
_functions: dict[Callable[..., Any], Callable[..., Any]] = {}


@contextlib.contextmanager
def interpreted() -> Iterator[None]:
    plans.check_settings()
    changes = _changes()
    for owner, name, _, new in changes:
        setattr(owner, name, new)
    try:
        yield
    finally:
        _restore(changes)


def as_python(kernel: JITFunction) -> Callable[..., Any]:
    if kernel.fn not in _functions:
        _functions[kernel.fn] = _translate(kernel)
    return _functions[kernel.fn]


def forget_kernels() -> None:
    """Translate each kernel anew at its next launch, with the globals that it has then."""
    _functions.clear()


def set_source(kernel: JITFunction, source: str) -> None:
    kernel._unsafe_update_src(source)
    _functions.pop(kernel.fn, None)


def scalar(value: Any, dtype: Any) -> Any:
    data = np.array([value], np.float64 if dtype.is_floating() else casts.numpy_dtype(dtype))
    if dtype.is_bf16():  # the launcher cuts a float32 short, and does not round
        single = casts.pack(data, tl.float32)
        return tl.tensor(casts.convert(single, dtype, toward_zero=True), dtype)
    return tl.tensor(casts.pack(data, dtype), dtype)


def descriptor(base: Any, host: Any) -> Any:
    """A TensorDescriptor argument, whose tensor has become the pointer `base`."""
    shape = [scalar(size, tl.int32) for size in host.shape]
    strides = [*(scalar(stride, tl.int64) for stride in host.strides[:-1]), tl.constexpr(1)]
    block = [tl.constexpr(size) for size in host.block_shape]
    made = semantic.make_tensor_descriptor(base, shape, strides, block, host.padding)
    made.handle.round_f32_to_tf32 = getattr(host, "round_f32_to_tf32", False)
    return made


@functools.cache
def _changes() -> list[tuple[Any, str, Any, Any]]:
    """Each attribute that differs under the interpreter, with its old and its new value."""
    owners = [tl, tl.core, tl.math, tl.tensor, tl.dtype, tl.core.tensor_descriptor_base]
    owners += [tl.constexpr, tl.condition, libdevice, cuda_libdevice, JITFunction, *_BLOCK_POINTER]
    before = [dict(vars(owner)) for owner in owners]
    _plan_builtins()
    interpreter._patch_lang(SimpleNamespace(__globals__={"tl": tl, "core": tl.core}))
    _mend_language()
    changes = [
        (owner, name, old.get(name, _ABSENT), new)
        for owner, old in zip(owners, before, strict=True)
        for name, new in list(vars(owner).items())
        if old.get(name, _ABSENT) is not new
    ]
    _restore(changes)
    return changes


def _restore(changes: list[tuple[Any, str, Any, Any]]) -> None:
    for owner, name, old, _ in changes:
        if old is _ABSENT:
            delattr(owner, name)
        else:
            setattr(owner, name, old)


def _plan_builtins() -> None:
    """Triton's interpreter then leaves these alone, but for the few that it has its own of."""
    for owner in (tl, tl.core, tl.math, tl.tensor):
        for name, member in list(vars(owner).items()):
            if tl.core.is_builtin(member):
                setattr(owner, name, plans.planned(member))


def _mend_language() -> None:
    JITFunction.__call__ = lambda kernel, *args, **kwargs: as_python(kernel)(*args, **kwargs)
    JITFunction.__get__ = lambda kernel, x, owner: kernel if x is None else MethodType(kernel, x)
    for name in vars(tl.tensor).keys() & vars(tl.math).keys() & set(tl.__all__):  # x.exp()
        setattr(tl.tensor, name, getattr(tl.math, name))
    for owner, name in itertools.product(_BLOCK_POINTER, ["advance", "load", "store"]):
        setattr(owner, name, functools.partialmethod(getattr(owner, name), _semantic=semantic))
    for name in (f"__{operator}__" for operator in _OPERATORS.split()):
        setattr(tl.constexpr, name, _yielding_to_tensors(getattr(tl.constexpr, name)))
    for name, member in list(vars(cuda_libdevice).items()):  # the generic module has only names
        if tl.core.is_builtin(member):
            for module in (libdevice, cuda_libdevice):
                setattr(module, name, functools.partial(member, _semantic=semantic))
    for owner in (tl, tl.core, tl.tensor):
        owner.reduce, owner.associative_scan = reductions.reduce, reductions.scan
    tl.map_elementwise = tl.core.map_elementwise = reductions.map_elementwise
    tl.dot_scaled = tl.core.dot_scaled = functools.partial(_dot_scaled, tl.dot_scaled)
    tl.range = tl.core.range = syntax.loop
    tl.condition.__bool__ = lambda self: syntax.holds(self.condition)
    tl.static_print = lambda *args, **kwargs: None  # the compiler has printed it
    tl.tensor.__index__ = lambda self: int(syntax.uniform(self.handle.data))
    tl.tensor.__bool__ = syntax.truth
    tl.tensor.__format__ = lambda self, spec: format(printing.values(self.handle)[()], spec)
    tl.tensor.__str__ = tl.tensor.__repr__ = lambda self: printing.text(self.handle)


def _dot_scaled(stock: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """It takes the names of its formats only as constexprs."""

    def wrapped(value: Any) -> Any:
        return tl.constexpr(value) if isinstance(value, str) else value

    return stock(*map(wrapped, args), **{key: wrapped(value) for key, value in options.items()})


def _yielding_to_tensors(method: Callable[..., Any]) -> Callable[..., Any]:
    """`x.shape[0] * x` is the tensor's operation, and not a constant with a tensor inside."""
    return lambda self, other: NotImplemented if type(other) is tl.tensor else method(self, other)


def _translate(kernel: JITFunction) -> Callable[..., Any]:
    """The function, rewritten, under its own file name and line numbers for debuggers."""
    decorators = next(
        i for i, line in enumerate(kernel.raw_src) if line.lstrip().startswith("def ")
    )
    tree: Any = ast.parse("\n" * (kernel.starting_line_number + decorators - 1) + kernel.src)
    definition = tree.body[0]
    definition.decorator_list, definition.returns = [], None
    tree = ast.fix_missing_locations(syntax.Rewriter().visit(tree))
    module = compile(tree, kernel.fn.__code__.co_filename, "exec")
    code = [constant for constant in module.co_consts if inspect.iscode(constant)][-1]

    swapped = {id(old): new for _, _, old, new in _changes()}  # for `from ... import load`
    scope = {
        name: value.value if isinstance(value, tl.constexpr) else swapped.get(id(value), value)
        for name, value in kernel.get_capture_scope().items()
    }
    defaults = kernel.fn.__defaults__ or ()
    defaults = tuple(v.value if isinstance(v, tl.constexpr) else v for v in defaults)
    function = FunctionType(code, {**syntax.HELPERS, **scope}, code.co_name, defaults)
    function.__kwdefaults__ = kernel.fn.__kwdefaults__
    return function
