"""Which top-level statements of a module its graded function depends on."""

import ast
import functools
from collections.abc import Mapping
from typing import Any

import torch

from autograder.notebook.names import declared_global, in_scope, is_definition, reads, targets

_reads, _targets = functools.cache(reads), functools.cache(targets)
_declared_global = functools.cache(declared_global)
_MUTABLE = (torch.Tensor, torch.nn.Module, list, dict)


class Needs:
    def __init__(self, body: list[ast.stmt], wanted: set[str]) -> None:
        """`wanted` has the entry point, or the names that other modules take from this one."""
        self._body = body
        self._definitions = {
            node.name: node for part in body for node in in_scope(part) if is_definition(node)
        }
        self.names, self._statements = set(wanted), set[ast.stmt]()
        while more := {s for s in body if self._binds(s) & self.names} - self._statements:
            self._statements |= more
            self.names |= {name for statement in more for name in _reads(statement)}

    def includes(self, statement: ast.stmt, values: Mapping[str, Any]) -> bool:
        """Whether it binds a needed name, or can change a needed tensor, list or dict."""
        used = {name for node in self._with_callees(statement) for name in _reads(node)}
        changes = any(isinstance(values.get(name), _MUTABLE) for name in used & self.names)
        return changes or statement in self._statements

    def from_other_modules(self) -> set[str]:
        """The names that this module may take from those that it imports."""
        nodes = [node for statement in self._body for node in ast.walk(statement)]
        aliases = [node for node in nodes if isinstance(node, ast.alias)]
        modules = {alias.asname or alias.name for alias in aliases}
        attributes = (node for node in nodes if isinstance(node, ast.Attribute))
        taken = {node.attr for node in attributes if getattr(node.value, "id", "") in modules}
        return taken | {alias.name for alias in aliases} | self.names

    def _binds(self, statement: ast.stmt) -> set[str]:
        """Itself, or through a function with a `global` statement."""
        callees = [] if is_definition(statement) else self._with_callees(statement)[1:]
        declared = {name for callee in callees for name in _declared_global(callee)}
        return _targets(statement) | declared

    def _with_callees(self, statement: ast.stmt) -> list[Any]:
        """The statement, and the definitions that it reaches without entering a needed one."""
        found: list[Any] = [statement]
        for node in found:
            reached = (self._definitions.get(name) for name in _reads(node) - self.names)
            found += [each for each in reached if each and each not in found]
        return found
