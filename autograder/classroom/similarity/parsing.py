"""Parse Python that may have syntax errors, keeping every statement that can be read."""

import ast
import re
import warnings

_LONGEST_LINE, _MOST_LINES = 2000, 30  # of one statement
_OPENS_BLOCK = re.compile(r"(def|class|for|while|if|with)\b")
_CONTINUES_BLOCK = re.compile(r"(elif|else|try|except|finally)\b")


def parse(text: str) -> list[ast.stmt]:
    lines = [line if len(line) <= _LONGEST_LINE else "" for line in text.split("\n")]
    whole = _parsed("\n".join(lines))
    return _by_statement(lines) if whole is None else whole


def _parsed(text: str) -> list[ast.stmt] | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _by_statement(lines: list[str]) -> list[ast.stmt]:
    """Indentation alone says which block a statement is in, so one error spoils one line."""
    module: list[ast.stmt] = []
    blocks, start = [(-1, module)], 0
    while start < len(lines):
        line = lines[start].expandtabs(4)
        statements, length = _statement(lines[start : start + _MOST_LINES])
        indent = len(line) - len(line.lstrip())
        for statement in statements:
            while indent <= blocks[-1][0]:
                blocks.pop()
            blocks[-1][1].append(ast.increment_lineno(statement, start))
            if isinstance(body := getattr(statement, "body", None), list):
                blocks.append((indent, body))
        start += length
    return module


def _statement(lines: list[str]) -> tuple[list[ast.stmt], int]:
    """What starts at the first line, and how many lines it takes."""
    first = lines[0].strip()
    if not first or first.startswith("#"):
        return [], 1
    if _CONTINUES_BLOCK.match(first):
        return _parsed("if _: pass") or [], 1
    endings = [""]
    if _OPENS_BLOCK.match(first):
        endings += ["\n pass", ": pass"]
    text = ""
    for length, line in enumerate([first, *lines[1:]], 1):
        text += line
        if len(text) > _LONGEST_LINE:
            break
        unclosed = sum(map(text.count, "([{")) > sum(map(text.count, ")]}"))
        if length == 1 or not unclosed or '"""' in line:
            for ending in endings:
                if found := _parsed(text + ending):
                    return found, length
            if not (unclosed or text.count('"""') % 2 or text.endswith("\\")):
                break
        text += "\n"
    name = re.match(r"def\s+(\w+)", first)
    return _parsed(f"def {name[1]}(): pass" if name else f"{first})") or [], 1
