"""Which definitions count for one task, where a notebook defines a name more than once.

The last one does, as when the cells run from top to bottom. There are two exceptions: a stub
never replaces work, and a later task's kernel never replaces this task's own.
"""

import ast
import functools
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from autograder.notebook import names
from autograder.notebook.as_python import Script

_Definition = ast.FunctionDef | ast.ClassDef


@dataclass(frozen=True, eq=False)
class _Statement:
    node: ast.stmt
    place: int
    cell: int
    binds: set[str]
    reads: set[str]


def statements_for(script: Script, entry: str, others: Collection[str]) -> list[ast.stmt]:
    """The script without the definitions that do not count. `others` are other tasks' entries."""
    return [each.node for each in _counted(script, entry, others)]


def code_of(script: Script, entry: str, others: Collection[str]) -> list[ast.stmt]:
    """The statements that make up `entry`, with only the last definition of each function."""
    statements = _counted(script, entry, others)
    last = {each.node.name: each for each in statements if isinstance(each.node, _Definition)}
    live = [each for each in statements if last.get(getattr(each.node, "name", ""), each) is each]
    used = _reached({entry}, _by_name(live))
    return [each.node for each in live if each.binds & used]


def is_stub(node: ast.stmt) -> bool:
    """A function that does nothing, or that still raises NotImplementedError in any case.

    A class is a stub if it has methods, and all of them are.
    """
    if isinstance(node, ast.ClassDef):
        methods = [each for each in node.body if isinstance(each, ast.FunctionDef)]
        return bool(methods) and all(map(is_stub, methods))
    if not isinstance(node, ast.FunctionDef):
        return False
    for statement in node.body:
        if isinstance(statement, ast.Raise) and "NotImplementedError" in names.reads(statement):
            return True
        if any(isinstance(part, ast.Return) and part.value for part in names.in_scope(statement)):
            return False
    return all(map(_is_filler, node.body))


def _is_filler(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Constant)
    return isinstance(statement, ast.Pass | ast.Raise | ast.Return)


@functools.lru_cache(maxsize=8)
def _without_replaced_stubs(script: Script) -> list[_Statement]:
    functions = [node for node in script.body if isinstance(node, _Definition)]
    stubs = set(filter(is_stub, functions))
    worked = {node.name for node in functions if node not in stubs}
    worked = worked.union(*(cell.names for cell in script.broken))
    statements: list[_Statement] = []
    for number, cell in enumerate(script.cells):
        for node in cell:
            if not (node in stubs and names.targets(node) <= worked):
                binds, reads = names.targets(node), names.reads(node)
                statements.append(_Statement(node, len(statements), number, binds, reads))
    return statements


def _counted(script: Script, entry: str, others: Collection[str]) -> list[_Statement]:
    statements = _without_replaced_stubs(script)
    last = {name: each for each in statements for name in each.binds}
    if entry not in last:
        return statements
    versions = _by_name(statements)
    mine = _reached({entry}, versions)
    later = [last[n] for n in others if n in last and last[n].place > last[entry].place]
    theirs = [(other, _reached(other.reads, versions)) for other in later if not other.binds & mine]
    dropped: set[_Statement] = set()
    for name in mine - {entry}:
        if rivals := [other for other, used in theirs if name in used]:
            dropped.update(_for_later_tasks(versions.get(name, []), last[entry], rivals))
    return [each for each in statements if each not in dropped]


def _for_later_tasks(
    versions: list[_Statement], entry: _Statement, rivals: list[_Statement]
) -> list[_Statement]:
    """Those of a name's definitions that were written for one of the `rivals`, not for `entry`."""
    if not versions:
        return []
    before = versions[0].cell <= entry.cell  # whether this student writes a kernel, then its caller

    def written_for(caller: _Statement) -> _Statement:
        if before:
            return [each for each in versions if each.cell <= caller.cell][-1]
        return next((each for each in versions if each.cell >= caller.cell), versions[-1])

    own = written_for(entry)
    theirs = [place for rival in rivals if (place := written_for(rival).place) > own.place]
    parameters = _parameters(own.node)
    return [
        each
        for each in versions
        if theirs and each.place > own.place
        if each.place >= min(theirs) or _parameters(each.node) != parameters
    ]


def _parameters(node: ast.stmt) -> list[str]:
    return [arg.arg for arg in node.args.args] if isinstance(node, ast.FunctionDef) else []


def _by_name(statements: list[_Statement]) -> dict[str, list[_Statement]]:
    """The statements that bind each name."""
    found: dict[str, list[_Statement]] = {}
    for each in statements:
        for name in each.binds:
            found.setdefault(name, []).append(each)
    return found


def _reached(start: Iterable[str], definitions: dict[str, list[_Statement]]) -> set[str]:
    """These names, and all that their definitions read."""
    found, waiting, seen = set(start), list(start), set[_Statement]()
    while waiting:
        for each in definitions.get(waiting.pop(), ()):
            if each not in seen:
                seen.add(each)
                waiting += each.reads - found
                found |= each.reads
    return found
