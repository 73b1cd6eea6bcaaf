"""Build the page: one HTML file that holds its data, its style and its scripts."""

import ast
import dataclasses
import linecache
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import jinja2

from autograder.emulator.recording import MOST_CELLS, MOST_LANES, Recording, TracedLaunch, View
from autograder.notebook.as_python import read_cells
from autograder.notebook.cells import cell_of, is_notebook, notebook_of
from autograder.text import clip

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"), autoescape=True
)
_MOST_LINES = 1000


@dataclass(frozen=True)
class Wrong:
    """A result that differs from the reference."""

    launch: int  # the index of the launch that left it
    view: int | View  # the index of that launch's view, or a view of its own if none holds it
    expected: str  # packed numbers
    cells: str  # packed bytes: whether each is wrong


@dataclass(frozen=True)
class Page:
    title: str
    status: Literal["passed", "failed", "pending"]
    message: str
    recording: Recording = dataclasses.field(default_factory=Recording)
    wrong: Wrong | None = None


def read_file(file: str) -> str:
    """Also a notebook's cell."""
    return "".join(linecache.getlines(file))


def render(page: Page, read: Callable[[str], str], label: Callable[[str], str] = str) -> str:
    """`read` gives the text of a file that the recording names, and `label` the name to show."""
    data = dataclasses.asdict(dataclasses.replace(page, title="", message=""))
    for launch, plain in zip(page.recording.launches, data["recording"]["launches"], strict=True):
        plain["source"] = _source(launch, read, label)
    data["limits"] = {"lanes": MOST_LANES, "cells": MOST_CELLS}
    template = _TEMPLATES.get_template("page.html")
    title, message = clip(page.title, 200), clip(page.message, 4000)
    return template.render(title=title, status=page.status, message=message, data=data)


def _source(
    launch: TracedLaunch, read: Callable[[str], str], label: Callable[[str], str]
) -> list[dict[str, Any]]:
    """The kernel, and each other function that accesses memory or faults."""
    places: dict[str, set[int]] = {}
    for site in launch.sites:
        places.setdefault(site.file, set()).add(site.line)
    if launch.fault:
        places.setdefault(launch.fault.file, set()).add(launch.fault.line)
    rows = []
    for file, wanted in list(places.items())[:20]:
        lines = (text := read(file)).split("\n")
        python = read_cells(text).text if is_notebook(file) else text
        shown = sorted(n for n in _around(python, wanted, launch.kernel) if 0 < n <= len(lines))
        for line in shown[:_MOST_LINES]:
            heading, number = clip(label(notebook_of(file) or file), 200), line
            if notebook_of(file) and (cell := cell_of(text, line)):
                heading, number = f"{heading}, cell {cell[0]}", cell[1]
            row = {"file": file, "line": line, "heading": heading, "number": number}
            rows.append({**row, "text": clip(lines[line - 1], 400)})
    return rows


def _around(text: str, lines: set[int], kernel: str) -> set[int]:
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError):
        return lines
    spans = [
        (node.name, range(node.lineno, (node.end_lineno or 0) + 1))
        for node in nodes
        if isinstance(node, ast.FunctionDef)
    ]
    shown = set(lines).union(*(span for name, span in spans if name == kernel))
    for line in lines:
        holders = sorted((span for _, span in spans if line in span), key=len)
        shown.update(*holders[:1])  # the innermost
    return shown
