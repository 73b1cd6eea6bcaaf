"""Name and quote a line of the student's code. A notebook's lines go by their cells."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from autograder.course.settings import Task
from autograder.emulator.findings import Finding
from autograder.notebook.cells import cell_of, notebook_of
from autograder.submission.locate import Absent, Entry
from autograder.text import clip


def line_name(file: str, line: int, sources: Mapping[str, str]) -> str:
    """For a mention inside a message: "line 12", or "cell 3, line 2"."""
    cell = _cell(file, line, sources)
    return f"cell {cell[0]}, line {cell[1]}" if cell else f"line {line}"


def place(file: str, line: int, sources: Mapping[str, str]) -> str:
    """With the file's name: "sum.py:12", or "hw1.ipynb, cell 3, line 2"."""
    if _cell(file, line, sources):
        return f"{clip(notebook_of(file), 80)}, {line_name(file, line, sources)}"
    return f"{clip(file, 80)}:{line}"


def quote(finding: Finding, sources: Mapping[str, str]) -> str:
    """The place and text of the finding's line, from the judge's own copy of the file."""
    file, line = finding.file, finding.line
    lines = sources.get(file, "").split("\n")
    if file not in sources or not 0 < line <= len(lines):
        return ""
    return clip(f"{place(file, line, sources)}   {lines[line - 1].strip()}", 240)


def skipped_statements(skipped: Sequence[Finding], sources: Mapping[str, str]) -> str:
    """The first few are quoted, and the rest go by their lines, or by their cells."""
    known = [finding for finding in skipped if quote(finding, sources)]
    known.sort(key=lambda finding: finding.kind != "syntax")
    lines = [
        quote(finding, sources) + "   (a syntax error)" * (finding.kind == "syntax")
        for finding in known[:5]
    ]
    rest = [
        f"cell {cell[0]}"
        if (cell := _cell(each.file, each.line, sources))
        else place(each.file, each.line, sources)
        for each in known[5:]
    ]
    if rest:
        lines.append(", ".join(dict.fromkeys(rest)))
    heading = "These top-level statements were skipped, as demos or for want of a module:"
    if any(notebook_of(each.file) for each in known):
        heading = "These statements were not needed, or could not run, and were skipped:"
    return "\n".join([heading, *lines])


def graded_from(task: Task, entry: Entry | Absent) -> list[str]:
    """Notes on which code was graded, unless that goes without saying."""
    if isinstance(entry, Absent):
        return []
    graded = f"Graded {entry.function} from {clip(notebook_of(entry.file) or entry.file, 120)}"
    if entry.passed_over:
        others = " or ".join(clip(name, 120) for name in entry.passed_over[:4])
        return [f"{graded}, and not the different one in {others}."]
    usual = (PurePosixPath(entry.file).name, entry.function) == (task.file, task.function)
    return [] if usual and not notebook_of(entry.file) else [f"{graded}."]


def _cell(file: str, line: int, sources: Mapping[str, str]) -> tuple[str, int] | None:
    return cell_of(sources.get(file, ""), line) if notebook_of(file) else None
