"""One of the student's functions as text that can be edited, with the types of its variables."""

import ast
import functools
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, cast

import torch
import triton.language as tl
from triton.runtime.jit import JITFunction

Sort = Literal["pointer", "int", "float", "bool", "tensor", "other"]
Splice = tuple[int, int, str]  # the start and end of some bytes of the source, and their new text
_INTEGER_CALLS = {"program_id", "num_programs", "arange", "cdiv", "next_power_of_2"}
_INTEGER_CALLS |= {"stride", "numel", "size", "len", "argmax", "argmin"}


@dataclass(frozen=True)
class Type:
    sort: Sort
    shape: tuple[int, ...] = ()


@dataclass(frozen=True)
class Edit:
    node: Any  # its line is the one to blame
    bug: str  # what was wrong, if this edit mends the function
    splices: tuple[Splice, ...]
    loose: bool = False  # it could make up for a mistake on another line


def type_of(value: Any) -> Type:
    if isinstance(value, tl.tensor):
        dtype = value.dtype
        shape = tuple(int(size) for size in value.shape)
        if dtype.is_ptr() or dtype.is_floating():
            return Type("pointer" if dtype.is_ptr() else "float", shape)
        return Type("bool" if dtype.is_bool() else "int", shape)
    sorts: dict[type, Sort] = {int: "int", float: "float", torch.Tensor: "tensor"}
    return Type(sorts.get(type(value), "other"))


class Editable:
    """The source is normalised, so each simple statement has one line."""

    def __init__(
        self, file: str, definition: ast.FunctionDef, types: Mapping[str, Type], target: Any
    ) -> None:
        """`target` is the JITFunction or the plain function that `definition` made."""
        definition.decorator_list, definition.returns = [], None
        self.file, self.types, self.target = file, types, target
        self.is_kernel = isinstance(target, JITFunction)
        self.source = ast.unparse(definition).encode()
        self.tree = cast(ast.FunctionDef, ast.parse(self.source).body[0])
        self._starts = [0, *itertools.accumulate(len(s) + 1 for s in self.source.split(b"\n"))]
        self._originals = dict(zip(ast.walk(self.tree), ast.walk(definition), strict=False))
        self.parents: dict[Any, Any] = {
            child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)
        }
        self.nodes: list[Any] = [node for part in self.tree.body for node in _in_order(part)]

    def line(self, node: Any) -> int:
        """In the student's file."""
        return getattr(self._originals.get(node), "lineno", 0)

    def each(self, kind: Any) -> list[Any]:
        return [node for node in self.nodes if isinstance(node, kind)]

    def span(self, node: Any) -> tuple[int, int]:
        start = self._starts[node.lineno - 1] + node.col_offset
        return start, self._starts[node.end_lineno - 1] + node.end_col_offset

    def text(self, node: Any) -> str:
        return self.source[slice(*self.span(node))].decode()

    def put(self, node: Any, text: str) -> Splice:
        return (*self.span(node), text)

    def after(self, statement: Any, text: str) -> Splice:
        """A new statement, at the same depth."""
        end = self.span(statement)[1]
        return end, end, f"\n{' ' * statement.col_offset}{text}"

    def replace(self, node: Any, text: str, bug: str) -> Edit:
        return Edit(node, bug, (self.put(node, text),))

    def edited(self, edit: Edit) -> str:
        source = self.source
        for start, end, text in sorted(edit.splices, reverse=True):
            source = source[:start] + text.encode() + source[end:]
        return source.decode()

    def ancestors(self, node: Any) -> Iterator[Any]:
        while (node := self.parents.get(node)) is not None:
            yield node

    def statement(self, node: Any) -> Any:
        return next(each for each in (node, *self.ancestors(node)) if isinstance(each, ast.stmt))

    def loop_around(self, node: Any) -> Any:
        loops = (each for each in self.ancestors(node) if isinstance(each, ast.For | ast.While))
        return next(loops, None)

    def defined_before(self, node: Any) -> list[str]:
        """The parameters, and the variables that earlier statements assign: the latest first."""
        line = self.statement(node).lineno
        stored = [n.id for n in self.each(ast.Name) if _is_stored(n) and n.lineno < line]
        names = [*reversed(stored), *(argument.arg for argument in self.tree.args.args)]
        return [name for name in dict.fromkeys(names) if name in self.types]

    def parameters(self, sort: Sort) -> list[str]:
        """The unused ones first."""
        names = [a.arg for a in self.tree.args.args if self.sort(ast.Name(a.arg)) == sort]
        return sorted(names, key=lambda name: name not in self.unused)

    @functools.cached_property
    def unused(self) -> set[str]:
        return self.types.keys() - loaded(self.tree)

    def is_block_size(self, name: str) -> bool:
        return any(called(node) == "arange" and name in loaded(node) for node in self.nodes)

    def sort(self, node: Any) -> Sort:
        if isinstance(node, ast.Name):
            return self.types.get(node.id, Type("other")).sort
        if isinstance(node, ast.Constant):
            return type_of(node.value).sort
        if isinstance(node, ast.Compare | ast.BoolOp):
            return "bool"
        if isinstance(node, ast.Subscript):
            is_size = getattr(node.value, "attr", "") == "shape"
            return "int" if is_size else self.sort(node.value)
        if isinstance(node, ast.UnaryOp):
            return self.sort(node.operand)
        if isinstance(node, ast.BinOp):
            sides = {self.sort(node.left), self.sort(node.right)}
            sides |= {"float"} if isinstance(node.op, ast.Div) else set()
            order: tuple[Sort, ...] = ("pointer", "float", "int", "bool")
            return next((sort for sort in order if sort in sides), "other")
        if isinstance(node, ast.Call):
            if called(node) in _INTEGER_CALLS:
                return "int"
            if called(node) in ("minimum", "maximum", "min", "max") and node.args:
                return self.sort(node.args[0])
            return "other" if called(node) in ("store", "range", "") else "float"
        return "other"


def called(node: Any) -> str:
    """`load` for `tl.load(...)`. Empty for a launch, and for what is no call."""
    function = getattr(node, "func", None)
    return getattr(function, "attr", None) or getattr(function, "id", "")


def loaded(node: ast.AST) -> set[str]:
    """The names whose values it uses. `a += 1` does not count as a use of a."""
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and not _is_stored(n)}


def stored(node: ast.AST) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and _is_stored(n)}


def _is_stored(name: ast.Name) -> bool:
    return isinstance(name.ctx, ast.Store)


def _in_order(node: ast.AST) -> Iterator[ast.AST]:
    if not isinstance(node, ast.Assert | ast.Raise):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _in_order(child)
