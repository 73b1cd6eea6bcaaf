"""A notebook's code as one text, in which a marker line starts each cell."""

import json
import re
import shlex
from pathlib import PurePosixPath

from autograder.notebook.released import KEY, SUFFIX
from autograder.text import clip, decode

MARKER = re.compile(r"# ⟦cell (\d+|\[\d+\])⟧")
SKIP = "# autograder: skip"  # a cell with this first line is left out
_WRITTEN = f"{SUFFIX}.files"  # ends the name of the folder for what %%writefile cells write


class Unreadable(Exception):
    """Its message says why, as the end of a sentence."""


def is_notebook(path: str) -> bool:
    return path.endswith(SUFFIX)


def notebook_of(path: str) -> str:
    """The notebook that this source is, or that wrote it. Empty for an ordinary file."""
    before, written, _ = path.partition(f"{_WRITTEN}/")
    return before + SUFFIX if written else path if is_notebook(path) else ""


def written_folder(notebook: str) -> str:
    return notebook.removesuffix(SUFFIX) + _WRITTEN


def without_markers(text: str) -> str:
    return "\n".join(line for line in text.split("\n") if not MARKER.fullmatch(line))


def cell_of(text: str, line: int) -> tuple[str, int] | None:
    """The cell that holds this line of the text, and the line's number within it."""
    for back, earlier in enumerate(reversed(text.split("\n")[:line])):
        if marker := MARKER.fullmatch(earlier):
            return marker[1], back
    return None


def read_notebook(path: str, content: bytes) -> dict[str, str]:
    """The sources that a notebook stands for: its own code, and the files that it writes."""
    sources: dict[str, list[str]] = {path: []}
    for label, code in _code_cells(content):
        first, _, rest = code.lstrip().partition("\n")
        if not first or first.rstrip() == SKIP:
            continue
        marker = f"# ⟦cell {label}⟧\n"
        name, append = _file_written_by(first)
        if not name:
            sources[path].append(f"{marker}{code}\n")
            continue
        target = f"{written_folder(path)}/{name}"
        start = marker + "\n" * (code.count("\n") - rest.count("\n")) if name[-3:] == ".py" else ""
        if not append or target not in sources:
            sources[target] = []
        sources[target].append(f"{start}{rest}\n")
    return {name: "".join(parts) for name, parts in sources.items()}


def _code_cells(content: bytes) -> list[tuple[str, str]]:
    """Each with its label: its place among all cells, or the [n] that a running kernel showed."""
    import nbformat  # slow to import, and most hand-ins have no notebook

    try:
        # nbformat.reads would validate as well, and Jupyter opens notebooks that fail that.
        notebook = nbformat.reader.reads(_with_metadata(decode(content)))
        if notebook.get("nbformat") != 4:
            notebook = nbformat.convert(notebook, 4)
        by_run = notebook.metadata.get(KEY) == {"cite": "execution_count"}
        return [
            (f"[{cell.execution_count:d}]" if by_run else str(number), _plain(cell.source or ""))
            for number, cell in enumerate(notebook.cells, 1)
            if cell.get("cell_type") == "code" and "source" in cell
        ]
    except (Unreadable, MemoryError):
        raise
    except Exception as error:  # nbformat raises many kinds, for JSON of the wrong shape
        raise Unreadable(f"it is JSON, but no notebook ({clip(str(error), 100)})") from error


def _with_metadata(text: str) -> str:
    """Programs that write or strip notebooks leave keys out. Outputs are of no use here."""
    try:
        notebook = json.loads(text, strict=False)
    except ValueError as error:
        cause = "an unfinished git merge" if "\n<<<<<<< " in text else clip(str(error), 100)
        raise Unreadable(f"it is not valid JSON ({cause})") from error
    if "cells" in notebook:
        cells = [
            {**cell, "metadata": {}, "outputs": [], "attachments": {}} for cell in notebook["cells"]
        ]
        notebook = {"cells": cells, "metadata": notebook.get("metadata") or {}, "nbformat": 4}
    return json.dumps(notebook)


def _plain(code: str) -> str:
    """With one kind of line ending, and no line that could pass for a marker."""
    code = re.sub(r"\r\n?", "\n", code).encode(errors="replace").decode()
    return code.replace("# ⟦cell", "#  ⟦cell").rstrip("\n")


def _file_written_by(line: str) -> tuple[str, bool]:
    """The plain name of the file, if this is a %%writefile line, and whether it appends."""
    if not line.startswith(("%%writefile", "%%file")):
        return "", False
    try:
        magic, *words = shlex.split(line[:1000])  # its time grows with the square of a word
    except ValueError:
        return "", False
    names = [PurePosixPath(word).name for word in words if not word.startswith("-")]
    if magic not in ("%%writefile", "%%file") or not names:
        return "", False
    plain = re.fullmatch(r"\w[\w .-]{0,200}(?<!\.ipynb)", names[0], re.ASCII)
    return names[0] if plain else "", bool({"-a", "--append"} & set(words))
