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
    names: set[str] = set()
    # With each node go the local names of the scopes around it, and whether a function is one.
    waiting: list[tuple[ast.AST, tuple[set[str], ...], bool]] = [(statement, (), False)]
    while waiting:
        node, scopes, in_function = waiting.pop()
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            if not any(node.id in scope for scope in scopes):
                names.add(node.id)
        elif isinstance(node, ast.FunctionDef | ast.Lambda):
            outside = {node.args, *getattr(node, "decorator_list", ())}
            waiting += [(part, scopes, in_function) for part in outside]
            children = [child for child in children if child not in outside]
            local = {arg.arg for arg in ast.iter_child_nodes(node.args) if isinstance(arg, ast.arg)}
            if not in_function:  # these take in the functions inside it too
                names.update(*map(declared_global, children))
                local.update(*map(_stored, children))
            scopes, in_function = (*scopes, local) if local else scopes, True
        elif isinstance(node, _COMPREHENSION):
            first = node.generators[0]
            waiting.append((first.iter, scopes, in_function))
            children = [first.target, *first.ifs, *(each for each in children if each is not first)]
            scopes += (set().union(*(_stored(each.target) for each in node.generators)),)
        waiting += [(child, scopes, in_function) for child in children]
    return names


def declared_global(node: ast.AST) -> set[str]:
    return {name for part in ast.walk(node) if isinstance(part, ast.Global) for name in part.names}


def _stored(node: ast.AST) -> set[str]:
    parts: list[Any] = list(ast.walk(node))
    names = (part for part in parts if isinstance(part, ast.Name))
    inner = {part.name for part in parts if is_definition(part)}
    return inner | {name.id for name in names if isinstance(name.ctx, ast.Store)}
