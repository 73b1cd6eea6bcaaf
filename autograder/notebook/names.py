"""The global names that a top-level statement binds and reads."""

import ast
from collections.abc import Iterator
from typing import Any

_COMPREHENSION = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def is_definition(node: Any) -> bool:
    return isinstance(node, ast.FunctionDef | ast.ClassDef)


def in_scope(node: ast.AST) -> Iterator[Any]:
    """The node and those below it, without the insides of definitions."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        if not is_definition(node):
            waiting += reversed(list(ast.iter_child_nodes(node)))


def targets(statement: ast.AST) -> set[str]:
    """`a = ...`, `a[0] = ...`, `a.b += ...` and `def a` all have the target a."""
    names = set()
    for node in in_scope(statement):
        if is_definition(node):
            names.add(node.name)
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            while isinstance(node, ast.Subscript | ast.Attribute):
                node = node.value
            names.add(getattr(node, "id", ""))
    return names


def imported(statement: ast.AST) -> set[str]:
    aliases = (node for node in in_scope(statement) if isinstance(node, ast.alias))
    return {(alias.asname or alias.name).partition(".")[0] for alias in aliases}


def reads(statement: ast.AST) -> set[str]:
    """The global names that it loads."""
    names, waiting = set(), [(statement, frozenset[str]())]
    while waiting:
        node, local = waiting.pop()
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id not in local:
            names.add(node.id)
        elif isinstance(node, ast.FunctionDef | ast.Lambda):
            names |= declared_global(node)
            outside = [node.args, *getattr(node, "decorator_list", ())]
            waiting += [(part, local) for part in outside]
            local |= _stored(node) | {a.arg for a in ast.walk(node.args) if isinstance(a, ast.arg)}
        elif isinstance(node, _COMPREHENSION):
            waiting.append((node.generators[0].iter, local))
            local = local.union(*(_stored(each.target) for each in node.generators))
        waiting += [(child, local) for child in ast.iter_child_nodes(node)]
    return names


def declared_global(node: ast.AST) -> set[str]:
    return {name for part in ast.walk(node) if isinstance(part, ast.Global) for name in part.names}


def _stored(node: ast.AST) -> set[str]:
    parts: list[Any] = list(ast.walk(node))
    names = (part for part in parts if isinstance(part, ast.Name))
    inner = {part.name for part in parts if is_definition(part) and part is not node}
    return inner | {name.id for name in names if isinstance(name.ctx, ast.Store)}
