"""IPython's syntax to Python, line for line. Python's parser says which lines need it."""

import ast
import re
import warnings
from dataclasses import dataclass

_LONGEST_MAGIC = 10_000  # IPython's time grows faster than the length
_MAY_BE_MAGIC = re.compile(r"([!%?]|[\w.,\s()\[\]]+=\s*[!%]|[\w.*]+\?\??\s*$)")
_AUTOMAGIC = re.compile(r"(\s*)(?=(pip3?|conda|apt|apt-get) +\w)")
_TIMED = re.compile(r"(?<![^\s=])%time\s+(?=\w)")
_RUN = re.compile(r"%run\s+(?:-i\s+)?(?:\./)?([A-Za-z_]\w*)\.py\s*$")
# The cell magics whose body is Python that defines things for later cells.
_RUNS_BODY = re.compile(r"%%(time|capture|prun|show|debug)\b")


@dataclass(frozen=True)
class Parsed:
    text: str  # with as many lines as it came with
    body: list[ast.stmt]
    error: SyntaxError | None = None


@dataclass
class Budget:
    """How much of one file may be parsed again: each magic and each broken cell asks for that."""

    tokens: int = 1_500_000

    def spend(self, text: str) -> bool:
        if self.tokens > 0:  # a short text costs a call of IPython all the same
            self.tokens -= len(re.findall(r"\w+|\S", text)) + len(text) // 50 + 200
        return self.tokens > 0


def parse(text: str, budget: Budget | None = None) -> Parsed:
    """Valid Python is never changed. Line numbers, also the error's, are those of `text`."""
    lines, changed = text.split("\n"), set[int]()
    budget = budget or Budget()
    while True:
        parsed = parse_python("\n".join(lines))
        if not parsed.error or not budget.spend(text):
            return parsed
        index = (parsed.error.lineno or 0) - 1
        if not 0 <= index < len(lines):
            return parsed
        if index in changed and isinstance(parsed.error, IndentationError) and lines[index]:
            lines[index] = ""  # a magic that was a cell of its own, indented by accident
        elif index in changed or not _translate(lines, index):
            return parsed
        changed.add(index)


def parse_cell(cell: str, budget: Budget | None = None) -> Parsed:
    """As IPython reads one cell: it may start with a cell magic, or be indented as a whole."""
    lines = cell.split("\n")
    for index, line in enumerate(lines):
        if line.lstrip().startswith("%%"):
            if not _RUNS_BODY.match(line.lstrip()):
                rest = [""] * (len(lines) - index - 1)
                return parse_python(
                    "\n".join([*lines[:index], "get_ipython().run_cell_magic()", *rest])
                )
            lines[index] = ""
        elif line.strip() and not line.lstrip().startswith("#"):
            indent = line[: len(line) - len(line.lstrip())]
            lines = [each.removeprefix(indent) for each in lines]
            break
    return parse("\n".join(lines), budget)


def parse_python(text: str) -> Parsed:
    """With no magics. Python's own time for an f-string is its fields times its length."""
    if text.count("{") * len(text) > 10**10 and re.search(r"""(?i)\b(fr?|rf)['"]""", text):
        return Parsed(text, [], SyntaxError("There is too much code with f-strings here."))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return Parsed(text, ast.parse(text).body)
    except SyntaxError as error:
        return Parsed(text, [], error)
    except (ValueError, RecursionError, MemoryError) as error:
        return Parsed(text, [], SyntaxError(str(error) or "The code is nested too deeply."))


def _translate(lines: list[str], index: int) -> bool:
    """Replace the magic that starts at this line, if one does."""
    line = (
        _AUTOMAGIC.sub(r"\1%", lines[index], 1) if _AUTOMAGIC.match(lines[index]) else lines[index]
    )
    if not _MAY_BE_MAGIC.match(line.lstrip()):
        return False
    if _TIMED.search(line):
        lines[index] = _TIMED.sub("", line, 1)
        return True
    if _RUN.match(line):
        lines[index] = _RUN.sub(r"from \1 import *", line)
        return True
    from IPython.core.inputtransformer2 import TransformerManager  # slow to import

    end = index + 1
    while lines[end - 1].endswith("\\") and end < len(lines):
        end += 1
    magic = "\n".join([line.lstrip(), *lines[index + 1 : end]])
    if len(magic) > _LONGEST_MAGIC:
        return False
    try:
        python = TransformerManager().transform_cell(magic).strip()
    except Exception:  # its tokenizer raises several kinds, which differ between versions
        return False
    if "get_ipython()" not in python or "\n" in python:
        return False
    indent = line[: len(line) - len(line.lstrip())]
    lines[index:end] = [indent + python, *[""] * (end - index - 1)]
    return True
