"""Python's statements and built-ins, rewritten to mean what they do to Triton's compiler."""

import ast
import builtins
import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import triton.language as tl
from triton.language.semantic import TritonSemantic
from triton.runtime import interpreter

from autograder.emulator import casts

semantic = TritonSemantic(interpreter.interpreter_builder)


class Divergent(Exception):
    """Lanes that run a scalar function together part ways. Its argument marks one side."""


def uniform(data: np.ndarray) -> Any:
    """The value that all lanes hold."""
    if data.size > 1 and not (same := data == data.flat[0]).all():
        raise Divergent(same)
    return data.flat[0]


def holds(condition: Any) -> bool:
    if isinstance(condition, tl.tensor):
        return bool(uniform(casts.unpack(condition.handle).astype(bool, copy=False)))
    return bool(condition)


def truth(tensor: Any) -> bool:
    """Only a kernel sees the value: Triton's own `if mask:` means `if mask is not None:`."""
    return "_assigned_" not in sys._getframe(1).f_globals or holds(tensor)


def loop(arg1: Any, arg2: Any = None, step: Any = None, *hints: Any, **named: Any) -> Iterator[Any]:
    """A loop's variable is a tensor, so that `i.to(tl.int64)` works and `//` rounds as in C."""
    limits = (0, arg1) if arg2 is None else (arg1, arg2)
    bounds = (*limits, 1 if step is None else step)
    dtype = functools.reduce(semantic.integer_promote_impl, map(_type_of, bounds))
    start, stop, stride = map(int, bounds)
    if isinstance(step, tl.tensor) and stride <= 0:  # only a constant step counts down
        if start < stop:
            raise casts.Unsupported("a loop whose step is not positive")
        return
    storage = casts.numpy_dtype(dtype)
    for index in interpreter.interpreter_builder.steps(range(start, stop, stride)):
        yield tl.tensor(interpreter.TensorHandle(np.array([index], storage), dtype), dtype)


def _type_of(bound: Any) -> Any:
    if type(bound) is int and abs(bound) < 2**31:
        return tl.int32
    return semantic.to_tensor(bound).dtype


def _assigned(value: Any) -> Any:
    """Assigning a number makes it a tensor, also within a tuple."""
    if type(value) is tl.tensor:
        return value
    if isinstance(value, tl.constexpr):
        value = value.value
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return type(value)(*map(_assigned, value))
    if isinstance(value, tuple | list | tl.tuple):
        return tuple(map(_assigned, value))
    return semantic.to_tensor(value) if isinstance(value, int | float) else value


def _chosen(condition: Any, yes: Callable[[], Any], no: Callable[[], Any]) -> Any:
    """A number that a tensor chooses is a tensor."""
    value = yes() if holds(condition) else no()
    return _assigned(value) if isinstance(condition, tl.tensor) else value


def _noted(conditions: list[Any], condition: Any) -> Any:
    conditions.append(condition)
    return condition


def _returned(value: Any, conditions: list[Any]) -> Any:
    """So is a number that is returned, though from Triton 3.7 only if a tensor chose it."""
    if casts.TRITON < (3, 7) or any(isinstance(c, tl.tensor) for c in conditions):
        return _assigned(value)
    return value


def _logical(is_and: bool, *operands: Callable[[], Any]) -> Any:
    """`and` and `or` work on each element of a tensor, and stop early only on constants."""
    tensors = []
    for operand in operands:
        value = operand()
        if isinstance(value, tl.tensor):
            tensors.append(value)
        elif bool(value) != is_and:
            return value
    combine = semantic.logical_and if is_and else semantic.logical_or
    return functools.reduce(combine, tensors) if tensors else value


def _extreme(name: str, *values: Any, **options: Any) -> Any:
    """`min` and `max` work on each element too."""
    if not any(isinstance(value, tl.tensor) for value in values):
        return getattr(builtins, name)(*values)
    return functools.reduce(functools.partial(getattr(tl, f"{name}imum"), **options), values)


HELPERS: dict[str, Any] = {
    "range": loop,
    "min": functools.partial(_extreme, "min"),
    "max": functools.partial(_extreme, "max"),
    "print": lambda *args, **kwargs: interpreter.interpreter_builder.show(*args, **kwargs),
    "_assigned_": _assigned,
    "_chosen_": _chosen,
    "_noted_": _noted,
    "_returned_": _returned,
    "_logical_": _logical,
    "_not_": lambda value: value.__not__() if isinstance(value, tl.tensor) else not value,
    "_value_": lambda constant: getattr(constant, "value", constant),
}


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _helper(name: str, *args: ast.expr) -> ast.Call:
    return ast.Call(_name(name), list(args), [])


def _lambda(body: ast.expr, *parameters: str) -> ast.Lambda:
    arguments = [ast.arg(name) for name in parameters]
    return ast.Lambda(ast.arguments([], arguments, None, [], [], None, []), body)


def _returns_early(node: ast.AST) -> bool:
    """Whether it is an `if` that may return a value."""
    returns = (inner for inner in ast.walk(node) if isinstance(inner, ast.Return))
    return isinstance(node, ast.If) and any(inner.value for inner in returns)


class Rewriter(ast.NodeTransformer):
    """For one function."""

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self._declared: set[str] = set()  # as constants, ahead of their assignment
        self._branches = any(map(_returns_early, ast.walk(node)))
        self.generic_visit(node)
        if self._branches:
            start = ast.Assign([ast.Name("_conditions_", ast.Store())], ast.List([], ast.Load()))
            node.body.insert(0, ast.copy_location(start, node.body[0]))
        return node

    def visit_If(self, node: ast.If) -> ast.AST:
        self.generic_visit(node)
        if self._branches and _returns_early(node):
            noted = _helper("_noted_", _name("_conditions_"), node.test)
            node.test = ast.copy_location(noted, node.test)
        return node

    def visit_Return(self, node: ast.Return) -> ast.AST:
        if node.value is not None:
            conditions = _name("_conditions_") if self._branches else ast.List([], ast.Load())
            node.value = _helper("_returned_", self.visit(node.value), conditions)
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        if getattr(node.targets[0], "id", None) not in self._declared:
            node.value = ast.copy_location(_helper("_assigned_", node.value), node.value)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if not isinstance(node.target, ast.Name):
            return self.generic_visit(node)
        value = ast.copy_location(ast.BinOp(_name(node.target.id), node.op, node.value), node)
        return self.visit_Assign(ast.copy_location(ast.Assign([node.target], value), node))

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        is_constant = "constexpr" in ast.unparse(node.annotation)
        if is_constant and node.value is None and casts.TRITON >= (3, 8):
            self._declared.add(ast.unparse(node.target))
        if is_constant or node.value is None:
            return self.generic_visit(node)
        return self.visit_Assign(ast.copy_location(ast.Assign([node.target], node.value), node))

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        choice = _helper("_chosen_", node.test, _lambda(node.body), _lambda(node.orelse))
        return ast.copy_location(choice, node)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        operands = [_lambda(self.visit(value)) for value in node.values]
        is_and = ast.Constant(isinstance(node.op, ast.And))
        return ast.copy_location(_helper("_logical_", is_and, *operands), node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        """`a < b < c` is `a < b and b < c`, with `b` worked out once."""
        self.generic_visit(node)
        if len(node.ops) == 1:
            return node
        names = [f"_{n}" for n in range(len(node.ops) + 1)]
        links: list[ast.expr] = [
            ast.Compare(_name(names[n]), [op], [_name(names[n + 1])])
            for n, op in enumerate(node.ops)
        ]
        chain = _lambda(self.visit_BoolOp(ast.BoolOp(ast.And(), links)), *names)
        return ast.copy_location(ast.Call(chain, [node.left, *node.comparators], []), node)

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
