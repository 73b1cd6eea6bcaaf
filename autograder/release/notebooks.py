"""The notebooks of a release. The same handouts and stubs always give the same bytes."""

import ast
import base64
import json
import mimetypes
import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from autograder.course.layout import Assignment
from autograder.course.settings import Task
from autograder.notebook.as_python import is_main_block
from autograder.notebook.released import KEY, SUFFIX, code_digest
from autograder.text import decode

PRIMER = "handouts/primer.md"

_Cell = tuple[str, str]  # "markdown" or "code", and its text
_TEMPLATES = Path(__file__).with_name("templates")
_FENCED = re.compile(r"(?ms)^(<!-- show -->\n+)?(`{3,})(\w*)[^\n]*\n(.*?)^\2[ \t]*$\n?")
_LINK = re.compile(r"(!?\[[^\]]*\]\()(?![a-z]+:|#)([^)#\s]+)")
_FIRST_PICTURE = re.compile(r"\A\s*!\[[^\]]*\]\(figures/primer/[^)]*\)")


def notebook_path(assignment: Assignment) -> str:
    return f"assignments/{assignment.folder.name}/{assignment.folder.name}{SUFFIX}"


def for_primer(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Its Python blocks become code cells, and those after `<!-- show -->` draw themselves."""
    path, text = PRIMER.removesuffix(".md") + SUFFIX, decode(files[PRIMER])
    cells: list[_Cell] = _opening("")
    start, drawn = 0, False
    blocks = [block for block in _FENCED.finditer(text) if block[3] == "python"]
    for block in [*blocks, None]:
        prose = text[start : block.start() if block else None]
        prose = _FIRST_PICTURE.sub("", prose) if drawn else prose
        cells += [("markdown", _readable(part, PRIMER, path, files)) for part in _sections(prose)]
        if block:
            start, drawn = block.end(), bool(block[1])
            cells.append(("code", "%%show\n" * drawn + block[4]))
    return {path: _notebook(cells)}


def for_assignment(
    assignment: Assignment, handout: str, files: Mapping[str, bytes]
) -> dict[str, bytes]:
    """Each task's cells follow the handout's section on it. Empty if it has no Python task."""
    path, waiting = notebook_path(assignment), [task for task in assignment.tasks if task.entry]
    if not any(task.file.endswith(".py") for task in waiting):
        return {}
    text = decode(files[handout]) if handout in files else f"# {assignment.settings.title}"
    cells, written = _opening(assignment.folder.name), set[str]()
    for section in [*_sections(text), ""]:
        cells.append(("markdown", _readable(section, handout, path, files)))
        for task in _tasks_in(section, text, waiting) if section else list(waiting):
            waiting.remove(task)
            stub = decode(files[f"assignments/{assignment.folder.name}/{task.file}"])
            cells += _task_cells(assignment, task, "" if task.file in written else stub)
            written.add(task.file)
    cells.append(("markdown", _template("notebook_submit.md", assignment.folder.name)))
    cells.append(("code", f"%autograder submit {assignment.name} --name lastname-firstname"))
    return {path: _notebook(cells)}


def text_of(content: bytes) -> str:
    """What a reader of the notebook sees, without JSON's quoting: its cells, and their outputs."""

    def strings(value: Any) -> Iterator[str]:
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            kept = (part for key, part in value.items() if key not in ("id", "cell_type"))
            for part in kept:
                yield from (*strings(part), "\n")
        elif isinstance(value, list):
            for part in value:
                yield from strings(part)

    try:
        return "".join(strings(json.loads(decode(content))))
    except (ValueError, RecursionError):
        return decode(content).replace("\\n", "\n").replace('\\"', '"')


def _opening(folder: str) -> list[_Cell]:
    introduction = "notebook_assignment.md" if folder else "notebook_primer.md"
    return [
        ("code", _template("notebook_setup.txt", folder)),
        ("markdown", _template(introduction, folder)),
    ]


def _template(name: str, folder: str) -> str:
    return (_TEMPLATES / name).read_text(encoding="utf-8").replace("{{ folder }}", folder)


def _sections(text: str) -> list[str]:
    """Split before each heading. A `#` inside a fence is a comment."""
    masked = _FENCED.sub(lambda block: " " * (len(block[0]) - 1) + block[0][-1], text)
    starts = [0, *(heading.start() for heading in re.finditer(r"(?m)^#{1,3} ", masked))]
    parts = (text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True))
    return [part for part in parts if part.strip()]


def _tasks_in(section: str, handout: str, tasks: list[Task]) -> list[Task]:
    """By its marker, or in a handout with none, by the row of a table that starts with its id."""
    marked = "<!-- BEGIN task " in handout
    ids = re.findall(r"<!-- BEGIN task (\w+)" if marked else r"(?m)^\| *`(\w+)`", section)
    return [task for name in dict.fromkeys(ids) for task in tasks if task.id == name]


def _task_cells(assignment: Assignment, task: Task, stub: str) -> list[_Cell]:
    """`stub` is empty if an earlier task's cell has it."""
    folder, flags = assignment.folder.name, f"{assignment.name} --task {task.id}"
    if not task.file.endswith(".py"):
        where = f"This task has no cell. Write it in `assignments/{folder}/{task.file}`, and run"
        return [("markdown", f"{where} `make test HW={assignment.name} TASK={task.id}`.")]
    cells: list[_Cell] = []
    if task.family:
        cells.append(("markdown", f"### `{task.id}`: {task.title}"))
    if stub:
        cells.append(("code", _as_cell(stub)))
    elif not task.speed:
        cells.append(("markdown", f"`{task.function}` is in a cell above. Run that cell first."))
    cells.append(("code", f"%autograder test {flags}"))
    return cells if task.requires else [*cells, ("code", f"%autograder show {flags}")]


def _as_cell(stub: str) -> str:
    """Without what only makes sense in a file: the script's flags, and how to run make."""
    lines = stub.split("\n")
    for node in reversed(ast.parse(stub).body):
        if is_main_block(node):
            del lines[node.lineno - 1 : node.end_lineno]
    text = re.sub(r"\n+Run the tests with: .*\n", "\n", "\n".join(lines), count=1)
    return re.sub(r'\A("""[^\n]*[^"\n])\n"""', r'\1"""', text)


def _readable(text: str, source: str, notebook: str, files: Mapping[str, bytes]) -> str:
    """GitHub's Markdown as Jupyter and Colab show it. Colab has no file beside the notebook."""

    def fence(block: re.Match[str]) -> str:
        return f"$$\n{block[4]}$$\n" if block[3] == "math" else block[0]

    def link(found: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(source), found[2]))
        if found[1].startswith("!") and target in files:
            data = base64.b64encode(files[target]).decode()
            return f"{found[1]}data:{mimetypes.guess_type(target)[0]};base64,{data}"
        return found[1] + posixpath.relpath(target, posixpath.dirname(notebook))

    text = re.sub(r"(?m)^<!--.*-->\n+", "", _FENCED.sub(fence, text))
    text = re.sub(r"\$`([^`]+)`\$", r"$\1$", text)
    pieces = re.split(r"(?s)(`{3,}.*?`{3,}|(?<!\[)`[^`\n]*\]\([^`\n]*`)", text)  # code is no link
    return "".join(piece if i % 2 else _LINK.sub(link, piece) for i, piece in enumerate(pieces))


def _notebook(cells: list[_Cell]) -> bytes:
    import nbformat  # slow to import, and every command imports this module

    make = {"markdown": nbformat.v4.new_markdown_cell, "code": nbformat.v4.new_code_cell}
    kept = [(kind, text.strip("\n")) for kind, text in cells if text.strip()]
    made = [make[kind](text, id=f"cell-{number}") for number, (kind, text) in enumerate(kept, 1)]
    metadata = {
        KEY: {"released": code_digest(made)},
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python"},
    }
    return f"{nbformat.writes(nbformat.v4.new_notebook(cells=made, metadata=metadata))}\n".encode()
