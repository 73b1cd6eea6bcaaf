"""Run a `@triton.jit` function as Python, with the meaning that the compiler gives it.

Triton's own interpreter takes over `triton.language` for good, and differs from the compiler in
ways that fail right kernels. Here the language is swapped only while a launch runs, so that one
process can both compile and interpret, and each difference is mended where it is named.
"""

import ast
import builtins
import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np
import triton.language as tl
from triton.language.extra import libdevice
from triton.language.extra.cuda import libdevice as cuda_libdevice
from triton.language.semantic import TritonSemantic
from triton.runtime import interpreter
from triton.runtime.jit import JITFunction

from autograder.emulator import printing, reductions

_ABSENT = object()
_semantic = TritonSemantic(interpreter.interpreter_builder)
_functions: dict[Callable[..., Any], Callable[..., Any]] = {}


@contextlib.contextmanager
def interpreted() -> Iterator[None]:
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


def scalar(value: Any, dtype: Any) -> Any:
    data = np.array([value], dtype=interpreter._get_np_dtype(dtype))
    return tl.tensor(interpreter.TensorHandle(data, dtype), dtype)


def descriptor(base: Any, host: Any) -> Any:
    """A TensorDescriptor argument, whose tensor has become the pointer `base`."""
    shape = [scalar(size, tl.int32) for size in host.shape]
    strides = [*(scalar(stride, tl.int64) for stride in host.strides[:-1]), tl.constexpr(1)]
    block = [tl.constexpr(size) for size in host.block_shape]
    return _semantic.make_tensor_descriptor(base, shape, strides, block, host.padding)


@functools.cache
def _changes() -> list[tuple[Any, str, Any, Any]]:
    """Each attribute that differs under the interpreter, with its old and its new value."""
    owners = [tl, tl.core, tl.math, tl.tensor, tl.dtype, tl.core.tensor_descriptor_base]
    owners += [libdevice, cuda_libdevice, JITFunction]
    before = [dict(vars(owner)) for owner in owners]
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


def _mend_language() -> None:
    JITFunction.__call__ = lambda kernel, *args, **kwargs: as_python(kernel)(*args, **kwargs)
    for name, member in list(vars(tl.tensor).items()):
        if isinstance(member, JITFunction):  # x.sum() and the like
            setattr(tl.tensor, name, lambda *args, _call=member, **kwargs: _call(*args, **kwargs))
    for name, member in list(vars(cuda_libdevice).items()):  # the generic module has only names
        if tl.core.is_builtin(member):
            for module in (libdevice, cuda_libdevice):
                setattr(module, name, functools.partial(member, _semantic=_semantic))
    for owner in (tl, tl.core, tl.tensor):
        owner.reduce = reductions.reduce
    tl.range = tl.core.range = _range
    tl.static_print = lambda *args, **kwargs: None  # the compiler has printed it
    tl.tensor.__index__ = lambda self: int(self.handle.data.item())  # Triton 3.6 with NumPy 2.4
    tl.tensor.__bool__ = reductions.truth
    tl.tensor.__format__ = lambda self, spec: format(printing.values(self.handle)[()], spec)
    tl.tensor.__str__ = tl.tensor.__repr__ = lambda self: printing.text(self.handle)


def _range(arg1: Any, arg2: Any = None, step: Any = None, *hints: Any, **named: Any) -> Any:
    """A loop's variable is a tensor, so that `i.to(tl.int64)` works and `//` rounds as in C."""
    limits = (0, arg1) if arg2 is None else (arg1, arg2)
    wide = any(getattr(limit, "dtype", None) == tl.int64 for limit in limits)
    for index in range(limits[0], limits[1], 1 if step is None else step):
        yield scalar(index, tl.int64 if wide else tl.int32)


def _assigned(value: Any) -> Any:
    """Assigning a number makes it a tensor, also within a tuple."""
    if isinstance(value, tl.constexpr):
        value = value.value
    if type(value) in (tuple, list):
        return tuple(map(_assigned, value))
    return _semantic.to_tensor(value) if isinstance(value, int | float) else value


def _logical(is_and: bool, *operands: Callable[[], Any]) -> Any:
    """`and` and `or` work on each element of a tensor, and stop early only on constants."""
    tensors = []
    for operand in operands:
        value = operand()
        if isinstance(value, tl.tensor):
            tensors.append(value)
        elif bool(value) != is_and:
            return value
    combine = _semantic.logical_and if is_and else _semantic.logical_or
    return functools.reduce(combine, tensors) if tensors else value


def _extreme(name: str, *values: Any, **options: Any) -> Any:
    """`min` and `max` work on each element too."""
    if not any(isinstance(value, tl.tensor) for value in values):
        return getattr(builtins, name)(*values)
    return functools.reduce(getattr(tl, f"{name}imum"), values)


_HELPERS: dict[str, Any] = {
    "range": _range,
    "min": functools.partial(_extreme, "min"),
    "max": functools.partial(_extreme, "max"),
    "print": lambda *args, **kwargs: interpreter.interpreter_builder.show(*args, **kwargs),
    "_assigned_": _assigned,
    "_logical_": _logical,
    "_not_": lambda value: value.__not__() if isinstance(value, tl.tensor) else not value,
    "_value_": lambda constant: getattr(constant, "value", constant),
}


def _helper(name: str, *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(args), [])


class _Rewriter(ast.NodeTransformer):
    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        node.value = ast.copy_location(_helper("_assigned_", node.value), node.value)
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        if node.value is None or "constexpr" in ast.unparse(node.annotation):
            return self.generic_visit(node)
        return self.visit_Assign(ast.copy_location(ast.Assign([node.target], node.value), node))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        no_arguments = ast.arguments([], [], None, [], [], None, [])
        operands = [ast.Lambda(no_arguments, self.visit(value)) for value in node.values]
        is_and = ast.Constant(isinstance(node.op, ast.And))
        return ast.copy_location(_helper("_logical_", is_and, *operands), node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        is_not = isinstance(node.op, ast.Not)
        return ast.copy_location(_helper("_not_", node.operand), node) if is_not else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)  # constants are plain values here, without a `.value`
        unwraps = node.attr == "value" and isinstance(node.ctx, ast.Load)
        return ast.copy_location(_helper("_value_", node.value), node) if unwraps else node

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        return ast.copy_location(ast.Pass(), node)  # a GPU skips it unless TRITON_DEBUG is set


def _translate(kernel: JITFunction) -> Callable[..., Any]:
    """The function, rewritten, under its own file name and line numbers for debuggers."""
    lines, first_line = inspect.getsourcelines(kernel.fn)
    tree: Any = ast.parse(kernel.src)
    definition = tree.body[0]
    definition.decorator_list, definition.returns = [], None
    decorators = next(i for i, line in enumerate(lines) if line.lstrip().startswith("def "))
    ast.increment_lineno(tree, first_line + decorators - 1)
    tree = ast.fix_missing_locations(_Rewriter().visit(tree))
    module = compile(tree, kernel.fn.__code__.co_filename, "exec")
    code = [constant for constant in module.co_consts if inspect.iscode(constant)][-1]

    swapped = {id(old): new for _, _, old, new in _changes()}  # for `from ... import load`
    scope = {
        name: value.value if isinstance(value, tl.constexpr) else swapped.get(id(value), value)
        for name, value in kernel.get_capture_scope().items()
    }
    defaults = kernel.fn.__defaults__ or ()
    defaults = tuple(v.value if isinstance(v, tl.constexpr) else v for v in defaults)
    return FunctionType(code, {**_HELPERS, **scope}, code.co_name, defaults)
