"""The traits of Python: how each value is computed, whatever the text that says so.

A variable stands for the value that was put in it, and a helper for its body. So names,
temporaries and the order of independent statements leave no trace. Operands, arguments and
parameters are unordered, and assertions, a constant's sign and defaults of 0 are left out. Each
value then gives a trait for each depth to which its operands are followed.
"""

import ast
import builtins
import contextlib
from collections import ChainMap, defaultdict
from collections.abc import Iterator, MutableMapping, Sequence
from dataclasses import dataclass

from autograder.classroom.similarity.traits import Function, Traits, View, code_of, is_block_size

_DEPTHS = 3
_MOST_STEPS = 30_000  # in a file, since helpers that call helpers multiply
_MOST_OPERANDS, _MOST_PARAMETERS, _MOST_NESTED_CALLS = 16, 64, 3
_CHAINS = {"Add", "Mult", "BitAnd", "BitOr"}  # (a + b) + c is a + (b + c)
_ORDERED = {"Sub", "Div", "FloorDiv", "Mod", "Pow", "Lt", "LtE", "Tuple", "Subscript"}
_MIRRORED = {"Gt": "Lt", "GtE": "LtE"}
_SYNONYMS = {"And": "BitAnd", "Or": "BitOr", "List": "Tuple", "static_range": "range"}
_RESHAPES = {
    "SliceConstant",
    "ConstantSlice",
    "expand_dims",
    "contiguous",
    "to",
    "reshape",
    "view",
    "int",
}
_HABITS = {
    **dict.fromkeys(["numel", "nelement", "size", "len", "shape"], "length"),
    **dict.fromkeys(["empty", "zeros", "empty_like", "zeros_like", "new_empty", "new_zeros"], "0"),
    **dict.fromkeys(["cdiv", "FloorDiv"], "blocks"),
    "program_id": "program",
}
_DEFAULT_ZERO = {"load", "sum", "max", "min", "range"}  # other=0, axis=0 and the start
_LOG2_E = "1.4427"  # exp2(x * this) is exp(x)
_HINTS = {"cache_modifier", "eviction_policy", "num_warps", "num_stages"}
_LIBRARIES = ("torch", "triton", "tl", "math")


@dataclass(eq=False, slots=True)
class _Value:
    kind: str
    operands: Sequence["_Value"]
    line: int
    shapes: list[int]  # a hash for each depth, from 0
    merged: bool = False  # into a longer chain
    used: bool = False


Scope = MutableMapping[str, _Value]


def functions(file: str, module: Sequence[ast.stmt]) -> dict[Function, dict[View, Traits]]:
    """A helper counts as a part of each function that calls it."""
    exact, outline = _Reader(module), _OutlineReader(module)
    found = {}
    for definition in _definitions(module):
        views = {View.COMPUTATION: exact.read(definition), View.OUTLINE: outline.read(definition)}
        spans = tuple(map(_span, dict.fromkeys(exact.visited)))
        found[definition] = Function(file, definition.name, spans), views
    return dict(each for definition, each in found.items() if definition not in exact.helpers)


def _definitions(block: Sequence[ast.stmt]) -> Iterator[ast.FunctionDef]:
    """Methods too, and functions under an `if`."""
    waiting: list[ast.AST] = [*reversed(block)]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.FunctionDef):
            yield node
        elif not isinstance(node, ast.expr):
            waiting += reversed(list(ast.iter_child_nodes(node)))


def _span(definition: ast.FunctionDef) -> tuple[int, int]:
    last: ast.stmt = definition
    end = definition.end_lineno or 0
    while body := getattr(last, "body", None):  # a mended function ends later than it says
        last = body[-1]
        end = max(end, last.end_lineno or 0)
    return min([definition.lineno, *(each.lineno for each in definition.decorator_list)]), end


class _Reader:
    """Follows a module's values from statement to statement. Nothing is run."""

    view = View.COMPUTATION

    def __init__(self, module: Sequence[ast.stmt]) -> None:
        self.defined = {each.name: each for each in _definitions(module)}
        self.imported = {name: name for name in _LIBRARIES}
        self.helpers: set[ast.FunctionDef] = set()
        self.values: list[_Value] = []
        self.effects: list[_Value] = []  # what is stored, returned or tested
        self.calls: list[ast.FunctionDef] = []  # being read, outermost first
        self.visited: list[ast.FunctionDef] = []
        self.steps = 0
        self.globals: Scope = {}
        self.block([s for s in module if not isinstance(s, ast.FunctionDef)], self.globals)
        self.steps = 0  # a long script leaves the functions their share

    def read(self, definition: ast.FunctionDef) -> Traits:
        self.values, self.effects, self.visited = [], [], [definition]
        for decorator in definition.decorator_list:
            if isinstance(decorator, ast.Call):
                self.block([ast.Expr(decorator)], self.globals)
        if result := self.call(definition, [], {}):
            self.effects.append(result)
        return self.traits()

    def traits(self) -> Traits:
        return _traits([v for v in self.values if v.operands and (v.used or not v.merged)])

    def call(
        self, definition: ast.FunctionDef, given: Sequence[_Value], named: Scope
    ) -> _Value | None:
        scope: Scope = ChainMap({}, self.globals)
        parameters = [*definition.args.args, *definition.args.kwonlyargs][:_MOST_PARAMETERS]
        for i, parameter in enumerate(parameters):
            value = given[i] if i < len(given) else named.get(parameter.arg)
            scope[parameter.arg] = value or self.leaf("variable")
        self.steps += len(parameters)
        self.calls.append(definition)
        self.visited.append(definition)
        try:
            self.block(definition.body, scope)
        finally:
            self.calls.pop()
        return scope.get("return")

    def block(self, statements: Sequence[ast.stmt], scope: Scope) -> None:
        for statement in statements:
            if self.steps < _MOST_STEPS:
                with contextlib.suppress(RecursionError):
                    self.statement(statement, scope)

    def statement(self, node: ast.stmt, scope: Scope) -> None:
        self.steps += 1
        match node:
            case ast.Import(names) | ast.ImportFrom(_, names):
                self.imported |= {each.asname or each.name: each.name for each in names}
            case ast.Assign(targets, value):
                result = self.value(value, scope)
                for target in targets:
                    self.assign(target, result, scope)
            case ast.AnnAssign(target, _, value) if value:
                self.assign(target, self.value(value, scope), scope)
            case ast.AugAssign(target, operator, value):
                operands = [self.value(target, scope), self.value(value, scope)]
                self.assign(target, self.make(_kind(operator), operands, node.lineno), scope)
            case ast.Return(value) if value:
                scope["return"] = self.value(value, scope)
            case ast.For(target, sequence, body):
                self.value(sequence, scope)
                self.assign(target, self.leaf("index"), scope)
                self.block(body, scope)
            case ast.While(test, body):
                if isinstance(test, ast.Compare):
                    changed = {n.id for s in body for n in _targets(s) if isinstance(n, ast.Name)}
                    tested = {n.id for n in ast.walk(test) if isinstance(n, ast.Name)}
                    scope.update(dict.fromkeys(changed & tested, self.leaf("index")))
                self.value(test, scope)
                self.block(body, scope)
            case ast.Assert() | ast.Raise():
                pass
            case ast.Expr(ast.Call(ast.Attribute(_, "static_assert" | "device_assert"))):
                pass
            case ast.FunctionDef(name, _, body) if self.calls:  # as a lambda, such as a grid
                inner: Scope = ChainMap({"return": self.leaf("None")}, scope)
                self.block(body, inner)
                scope[name] = inner["return"]
            case ast.FunctionDef():
                pass
            case _:
                for child in ast.iter_child_nodes(node):
                    if isinstance(child, ast.expr):
                        self.effects.append(self.value(child, scope))
                    elif isinstance(child, ast.stmt):
                        self.block([child], scope)

    def assign(self, target: ast.expr, value: _Value, scope: Scope) -> None:
        if isinstance(target, ast.Name):
            scope[target.id] = value
        elif not isinstance(target, ast.Tuple | ast.List):
            operands = [self.value(target, scope), value]
            self.effects.append(self.make("assign", operands, target.lineno))
        elif value.kind == "Tuple" and len(value.operands) == len(target.elts):
            value.merged = True
            for part, operand in zip(target.elts, value.operands, strict=True):
                self.assign(part, operand, scope)
        else:
            for i, part in enumerate(target.elts):
                item = self.make("Subscript", [value, self.leaf(f"{i}")], part.lineno)
                self.assign(part, item, scope)

    def value(self, node: ast.expr, scope: Scope) -> _Value:
        self.steps += 1
        kind, children = "", None
        match node:
            case ast.Name(name):
                return scope.get(name) or self.leaf("variable")
            case ast.Constant(constant):
                return self.leaf(_literal(constant))
            case ast.BinOp(left, operator, right):
                kind, children = _kind(operator), [left, right]
            case ast.JoinedStr():
                return self.leaf("text")
            case ast.Call():
                return self.called(node, scope)
            case ast.Lambda(_, body):
                return self.value(body, scope)
            case ast.Attribute(owner, name):
                if self.is_library(owner, scope):
                    return self.leaf(name)
                kind = name
            case ast.Subscript(_, ast.Constant(str())):  # meta["BLOCK"]
                return self.leaf("size")
            case ast.Subscript(owner, ast.Tuple(parts)) if all(map(_is_axis, parts)):
                kind, children = "".join(_kind(part) for part in parts), [owner]  # x[:, None]
            case ast.Subscript(owner, ast.Constant(None)):  # as x[None, :]
                kind, children = "ConstantSlice", [owner]
            case ast.UnaryOp(ast.USub(), operand):
                inner = self.value(operand, scope)
                if inner.kind == "inf" or inner.kind[0].isdigit():  # x + -1e9 is x - 1e9
                    return inner
                return self.make("minus", [inner], node.lineno)
            case ast.BoolOp(op=operator) | ast.UnaryOp(op=operator):
                kind = _kind(operator)
            case ast.Compare(ops=operators):
                kind = _kind(operators[0])
        kind = kind or _kind(node)
        children = children or [c for c in ast.iter_child_nodes(node) if isinstance(c, ast.expr)]
        return self.make(kind, [self.value(child, scope) for child in children], node.lineno)

    def called(self, node: ast.Call, scope: Scope) -> _Value:
        given = [self.value(argument, scope) for argument in node.args]
        named = {
            k.arg or "": self.value(k.value, scope) for k in node.keywords if k.arg not in _HINTS
        }
        operands, kind = [*given, *named.values()], "call"
        match node.func:
            case ast.Name(name) if name in self.defined and name not in scope:
                helper = self.defined[name]
                within = len(self.calls) <= _MOST_NESTED_CALLS and self.steps < _MOST_STEPS
                if within and helper not in self.calls:
                    if self.calls and self.calls[0] not in self.helpers:  # of a cycle, one stays
                        self.helpers.add(helper)
                    return self.call(helper, given, named) or self.leaf("None")
            case ast.Name(name) if name in self.imported or hasattr(builtins, name):
                kind = self.imported.get(name, name)
            case ast.Attribute(owner, kind):  # x.sum() is tl.sum(x)
                if not self.is_library(owner, scope):
                    operands.append(self.value(owner, scope))
            case ast.Subscript(_, grid):
                kind = "launch"
                operands.append(self.value(grid, scope))
        if kind in ("float", "constexpr") and len(operands) == 1:
            return operands[0]
        return self.make(_SYNONYMS.get(kind, kind), operands, node.lineno)

    def is_library(self, node: ast.expr, scope: Scope) -> bool:
        while isinstance(node, ast.Attribute):
            node = node.value
        return isinstance(node, ast.Name) and node.id in self.imported and node.id not in scope

    def leaf(self, kind: str) -> _Value:
        code = code_of(kind)
        return _Value(kind, (), 0, [code] * (_DEPTHS + 1))

    def make(self, kind: str, operands: list[_Value], line: int) -> _Value:
        if kind in _MIRRORED:
            kind, operands = _MIRRORED[kind], operands[::-1]
        if kind == "LtE" and (bound := _less_one(operands[-1])):  # i <= n - 1
            kind, operands = "Lt", [*operands[:-1], bound]
        elif kind == "Sub" and operands and operands[-1].kind[0].isdigit():
            kind = "Add"
        elif kind in _DEFAULT_ZERO:
            operands = [operand for operand in operands if operand.kind != "0"]
        parts: list[_Value] = []
        for operand in operands:
            if kind in _CHAINS and operand.kind == kind and len(operand.operands) < _MOST_OPERANDS:
                operand.merged = True
                parts += operand.operands
            else:
                operand.used = True
                parts.append(operand)
        code, arranged = code_of(kind) + self.view, list if kind in _ORDERED else sorted
        shapes = [hash((code, *arranged([p.shapes[d] for p in parts]))) for d in range(_DEPTHS)]
        self.values.append(_Value(kind, parts, line, [code, *shapes]))
        return self.values[-1]


class _OutlineReader(_Reader):
    """Blind to unused values, and to the style of lengths, tensors, grids, loops and reshapes."""

    view = View.OUTLINE

    def traits(self) -> Traits:
        live = set(self.effects)
        for value in reversed(self.values):
            if value in live:
                live.update(value.operands)
        return _traits([value for value in self.values if value.operands and value in live])

    def leaf(self, kind: str) -> _Value:
        return super().leaf("variable" if kind == "size" else kind)

    def make(self, kind: str, operands: list[_Value], line: int) -> _Value:
        kinds = sorted(operand.kind for operand in operands)
        if kind == "full":
            return self.leaf("inf" if "inf" in kinds else "0")
        if kind == "Mult" and kinds == ["index", "variable"]:  # a loop by steps, or by blocks
            return self.leaf("index")
        if kind == "Mult" and len(kinds) == 2 and _LOG2_E in kinds:
            return operands[operands[0].kind == _LOG2_E]
        if operands and kind in _RESHAPES:
            is_method = kind in ("to", "reshape", "view") and operands[-1].kind != "Tuple"
            return operands[-1 if is_method else 0]
        if kind in _HABITS:
            return self.leaf(_HABITS[kind])
        if kind == "Subscript" and operands and operands[0].kind == "length":
            return operands[0]
        return super().make("exp" if kind == "exp2" else kind, operands, line)


def _traits(values: Sequence[_Value]) -> Traits:
    """The deepest is of the whole computation. It knows a parameter by its uses, not its place."""
    uses = defaultdict(set)
    for value in values:
        for operand in value.operands:
            if operand.kind == "variable":
                uses[operand].add(value.shapes[0])
    whole = {variable: hash(tuple(sorted(kinds))) for variable, kinds in uses.items()}
    for value in values:
        parts = [whole.get(operand, operand.shapes[-1]) for operand in value.operands]
        whole[value] = hash(
            (value.shapes[0], *(parts if value.kind in _ORDERED else sorted(parts)))
        )
    return {(trait, value.line) for value in values for trait in (*value.shapes[1:], whole[value])}


def _less_one(value: _Value) -> _Value | None:
    kinds = [operand.kind for operand in value.operands]
    return value.operands[0] if value.kind == "Add" and kinds[1:] == ["1"] else None


def _kind(node: ast.AST) -> str:
    return _SYNONYMS.get(type(node).__name__, type(node).__name__)


def _targets(node: ast.stmt) -> list[ast.expr]:
    return [node.target] if isinstance(node, ast.AugAssign) else getattr(node, "targets", [])


def _is_axis(node: ast.expr) -> bool:
    return isinstance(node, ast.Slice) or (isinstance(node, ast.Constant) and node.value is None)


def _literal(constant: object) -> str:
    if isinstance(constant, str | bytes):
        return "inf" if constant in ("inf", "-inf") else "text"
    if is_block_size(constant):
        return "size"
    if isinstance(constant, int) and constant.bit_length() > 64:
        return "large"
    return f"{constant:g}" if isinstance(constant, int | float) else repr(constant)
