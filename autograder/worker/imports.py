"""Imports that fail. They cost nothing until the graded function needs a name that they lost."""

import ast
import re
from dataclasses import dataclass, field

_UNDEFINED = re.compile(
    r"(\w+)['`]? is not defined|"
    r"(?:has no attribute '|cannot import name '|define the function )(\w+)"
)


@dataclass
class FailedImports:
    lost: dict[str, BaseException] = field(default_factory=dict)  # each name, with the cause
    # In a notebook: the names of a cell that does not parse, or of a statement that failed.
    undefined: dict[str, BaseException] = field(default_factory=dict)

    def cause(self, message: str) -> BaseException | None:
        """The failed import that explains this complaint about a name, if one does."""
        found = _UNDEFINED.search(message)
        causes = self.lost | self.undefined
        return causes.get(found[1] or found[2], causes.get("*")) if found else None

    def excuse(self, statement: ast.stmt, error: BaseException) -> bool:
        """Whether the statement is an import that failed, or failed for want of one."""
        cause = self.cause(str(error))
        if isinstance(statement, ast.Import | ast.ImportFrom) and isinstance(error, ImportError):
            cause = cause or error
        if cause:
            lost = self.lost if isinstance(cause, ImportError) else self.undefined
            for node in ast.walk(statement):
                for name in _bound_by(node):
                    lost.setdefault(name, cause)
        return cause is not None


def one_name_each(statement: ast.stmt) -> list[ast.stmt]:
    """`import a, b` as two statements, so that b does not depend on a."""
    parts: list[ast.stmt] = [statement]
    if isinstance(statement, ast.Import):
        parts = [ast.Import([name]) for name in statement.names]
    elif isinstance(statement, ast.ImportFrom):
        parts = [ast.ImportFrom(statement.module, [n], statement.level) for n in statement.names]
    return [ast.copy_location(part, statement) for part in parts]


def _bound_by(node: ast.AST) -> list[str]:
    if isinstance(node, ast.alias):
        return (node.asname or node.name).split(".")
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return [node.name]
    return [node.id] if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) else []
