"""Which top-level statements of a module its graded function depends on."""

import ast
import functools
from collections.abc import Iterable, Mapping
from typing import Any

import torch

_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
_MUTABLE = (torch.Tensor, torch.nn.Module, list, dict)


class Needs:
    def __init__(self, body: list[ast.stmt], wanted: set[str]) -> None:
        """`wanted` has the entry point, or the names that other modules take from this one."""
        self._body = body
        self._definitions = {
            node.name: node for part in body for node in _in_scope(part) if _is_definition(node)
        }
        self._names, self._statements = set(wanted), set[ast.stmt]()
        while more := {s for s in body if self._binds(s) & self._names} - self._statements:
            self._statements |= more
            self._names |= {name for statement in more for name in _reads(statement)}

    def includes(self, statement: ast.stmt, values: Mapping[str, Any]) -> bool:
        """Whether it binds a needed name, or can change a needed tensor, list or dict."""
        used = {name for node in self._with_callees(statement) for name in _reads(node)}
        changes = any(isinstance(values.get(name), _MUTABLE) for name in used & self._names)
        return changes or statement in self._statements

    def from_other_modules(self) -> set[str]:
        """The names that this module may take from those that it imports."""
        nodes = [node for statement in self._body for node in ast.walk(statement)]
        aliases = [node for node in nodes if isinstance(node, ast.alias)]
        modules = {alias.asname or alias.name for alias in aliases}
        attributes = (node for node in nodes if isinstance(node, ast.Attribute))
        taken = {node.attr for node in attributes if getattr(node.value, "id", "") in modules}
        return taken | {alias.name for alias in aliases} | self._names

    def _binds(self, statement: ast.stmt) -> set[str]:
        """Itself, or through a function with a `global` statement."""
        callees = [] if _is_definition(statement) else self._with_callees(statement)[1:]
        declared = {name for callee in callees for name in _declared_global(callee)}
        return _targets(statement) | declared

    def _with_callees(self, statement: ast.stmt) -> list[Any]:
        """The statement, and the definitions that it reaches without entering a needed one."""
        found: list[Any] = [statement]
        for node in found:
            reached = (self._definitions.get(name) for name in _reads(node) - self._names)
            found += [each for each in reached if each and each not in found]
        return found


def _is_definition(node: Any) -> bool:
    return isinstance(node, _DEFINITIONS)


def _in_scope(node: ast.AST) -> Iterable[Any]:
    """The node and those below it, without the insides of definitions."""
    yield node
    if not _is_definition(node):
        for child in ast.iter_child_nodes(node):
            yield from _in_scope(child)


@functools.cache
def _targets(statement: ast.AST) -> set[str]:
    """`a = ...`, `a[0] = ...`, `a.b += ...` and `def a` all have the target a."""
    names = set()
    for node in _in_scope(statement):
        if _is_definition(node):
            names.add(node.name)
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            while isinstance(node, ast.Subscript | ast.Attribute):
                node = node.value
            names.add(getattr(node, "id", ""))
    return names


@functools.cache
def _reads(node: ast.AST) -> set[str]:
    """The global names that it loads."""
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    names = {name for child in ast.iter_child_nodes(node) for name in _reads(child)}
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        local = {arg.arg for arg in ast.walk(node.args) if isinstance(arg, ast.arg)}
        stored = (n for n in ast.walk(node) if isinstance(n, ast.Name))
        local |= {name.id for name in stored if isinstance(name.ctx, ast.Store)}
        return names - local | _declared_global(node) | _reads(node.args)
    return names


@functools.cache
def _declared_global(node: ast.AST) -> set[str]:
    return {name for part in ast.walk(node) if isinstance(part, ast.Global) for name in part.names}
