"""The students' stubs, generated from the reference solutions.

Between `# BEGIN SOLUTION <task id>` and `# END SOLUTION`, an indented block becomes a
`raise NotImplementedError`, and a block at the margin (a helper kernel, a constant) is dropped.
"""

import ast
import difflib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from autograder.course.layout import Assignment
from autograder.errors import UsageError
from autograder.text import decode

_BEGIN = re.compile(r"([ \t]*)(?:#|//) BEGIN SOLUTION (\w+)\s*")
_END = re.compile(r"([ \t]*)(?:#|//) END SOLUTION\s*")


@dataclass(frozen=True)
class Block:
    """The markers' line indices, counted from 0."""

    task: str
    indent: str
    begin: int
    end: int


def solution_blocks(source: str, name: str) -> list[Block]:
    """Every marked block. Anything that only resembles a marker is an error, never a leak."""
    blocks: list[Block] = []
    opened: Block | None = None
    for index, line in enumerate(source.split("\n")):
        place = f"{name}:{index + 1}"
        if begin := _BEGIN.fullmatch(line):
            if opened:
                raise UsageError(f"{place}: the block from line {opened.begin + 1} is still open.")
            opened = Block(begin[2], begin[1], index, index)
        elif end := _END.fullmatch(line):
            if not opened or end[1] != opened.indent:
                raise UsageError(f"{place}: END SOLUTION has no BEGIN SOLUTION at its indentation.")
            blocks.append(Block(opened.task, opened.indent, opened.begin, index))
            opened = None
        elif _resembles_marker(line):
            raise UsageError(
                f"{place}: malformed marker. Write '# BEGIN SOLUTION <task id>' or "
                "'# END SOLUTION' on a line of its own."
            )
    if opened:
        raise UsageError(f"{name}:{opened.begin + 1}: BEGIN SOLUTION has no END SOLUTION.")
    if not blocks:
        raise UsageError(f"{name} has no BEGIN SOLUTION marker, so its stub would give it away.")
    return blocks


def make_stub(source: str, name: str, task_ids: Collection[str]) -> str:
    lines = source.split("\n")
    for block in reversed(solution_blocks(source, name)):
        if block.task not in task_ids:
            raise UsageError(f"{name}:{block.begin + 1}: there is no task {block.task}.")
        gap = [f'{block.indent}raise NotImplementedError("{block.task}")']
        if not name.endswith(".py"):
            gap = [f'#error "not started: {block.task}"']
        lines[block.begin : block.end + 1] = gap if block.indent else []
    stub = re.sub(r"\n{4,}", "\n\n\n", "\n".join(lines)).rstrip("\n") + "\n"
    if name.endswith(".py"):
        _check_kernels_are_gone(stub, name)
    return stub


def generate(assignment: Assignment) -> Iterator[tuple[Path, str]]:
    """Where each of the assignment's stubs belongs, and its text."""
    task_ids = [task.id for task in assignment.tasks]
    for name in assignment.kernel_files:
        solution = assignment.solutions / name
        if not solution.is_file():
            raise UsageError(f"The reference solution {solution} is missing.")
        yield assignment.folder / name, make_stub(decode(solution.read_bytes()), name, task_ids)


def _resembles_marker(line: str) -> bool:
    if re.search(r"(?i)\b(begin|end|start)[\W_]*sol(ution|n)|solution[\W_]*(begin|end)\b", line):
        return True
    letters = re.sub(r"[^A-Z]", "", line.upper())
    return any(
        difflib.SequenceMatcher(None, letters[: len(marker)], marker).ratio() >= 0.85
        for marker in ("BEGINSOLUTION", "ENDSOLUTION")
    )


def _check_kernels_are_gone(stub: str, name: str) -> None:
    try:
        tree = ast.parse(stub)
    except SyntaxError as error:
        raise UsageError(f"{name}: a marker cuts a statement in two ({error.msg}).") from error
    for node in ast.walk(tree):
        if not isinstance(node, ast.FunctionDef):
            continue
        is_kernel = any("jit" in ast.unparse(decorator) for decorator in node.decorator_list)
        if is_kernel and "raise NotImplementedError" not in ast.unparse(node):
            raise UsageError(
                f"{name}: the kernel {node.name} has no markers, so the stub would give it away. "
                "A kernel that students are given belongs in a file listed under `given`."
            )
