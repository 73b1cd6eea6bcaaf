"""Look for solutions, hidden tests and the seed in files that are about to be published.

A secret counts when all of it is there, however it is indented, wrapped or commented. Sharing
some lines does not: kernels have many in common, and students may be given one to start from.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from autograder.course.layout import HIDDEN_TESTS, PRIVATE, Assignment, Course
from autograder.course.stubs import solution_blocks
from autograder.errors import UsageError
from autograder.notebook.released import SUFFIX
from autograder.release.contents import visible_files
from autograder.release.notebooks import text_of
from autograder.text import decode

# Less code than this may be anybody's, so it counts only after the lines that lead up to it.
_TELLING_LINES, _TELLING_LENGTH = 3, 70
_COMMENT = re.compile(r"(?m)(?:^|(?<=\s))#.*|(?:^|(?<=[;{}]))[ \t]*//.*")
_MARKER = re.compile(r"(?m)^[ \t]*(?:#|//) BEGIN SOLUTION \w+[ \t]*$")


@dataclass(frozen=True)
class _Secret:
    what: str
    essence: str


def find_leaks(course: Course, files: Mapping[str, bytes]) -> list[str]:
    """A line for each file that gives something away, of any assignment, released or not."""
    secrets = [secret for one in course.assignments(left_out_too=True) for secret in _secrets(one)]
    seed, leaks = course.secret, []
    for name, content in files.items():
        text = text_of(content) if name.lower().endswith(SUFFIX) else decode(content)
        essence = _essence(text)
        found = [secret.what for secret in secrets if secret.essence in essence]
        if seed and seed in text:
            found.append("the secret seed")
        if _MARKER.search(text):
            found.append("a solution's marker")
        if {PRIVATE, HIDDEN_TESTS} & set(name.split("/")):
            found.append("private material, by its path")
        if found:
            leaks.append(f"{name} holds {found[0]}.")
    return leaks


def _essence(code: str) -> str:
    return re.sub(r"[\s,]+", "", _COMMENT.sub("", code))


def _secrets(assignment: Assignment) -> Iterator[_Secret]:
    for path in visible_files(assignment.solutions) + visible_files(assignment.hidden_tests):
        text, place = decode(path.read_bytes()), f"{path.parent.name}/{path.name}"
        if path.parent == assignment.solutions and path.name in assignment.kernel_files:
            yield from _solution_bodies(text, place)
        elif path.is_relative_to(assignment.hidden_tests) and path.suffix == ".py":
            yield from _tests(text, path)
        if len(whole := _essence(text)) >= _TELLING_LENGTH:
            yield _Secret(f"all of {place}", whole)


def _solution_bodies(text: str, place: str) -> Iterator[_Secret]:
    lines = [_essence(line) for line in text.split("\n")]
    for block in solution_blocks(text, place):
        code = list(filter(None, lines[block.begin + 1 : block.end]))
        if not code:
            continue
        if len(code) < _TELLING_LINES or len("".join(code)) < _TELLING_LENGTH:
            code = list(filter(None, lines[: block.begin]))[-_TELLING_LINES:] + code
        yield _Secret(f"the solution of {block.task} ({place}:{block.begin + 1})", "".join(code))


def _tests(text: str, path: Path) -> Iterator[_Secret]:
    """From `def` on: a public test may well have the same body, under another name."""
    try:
        tree = ast.parse(text)
    except SyntaxError as error:
        raise UsageError(f"{path}:{error.lineno}: {error.msg}.") from error
    lines = text.split("\n")
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test"):
            code = "\n".join(lines[node.lineno - 1 : node.end_lineno])
            yield _Secret(f"the hidden test {node.name}", _essence(code))
