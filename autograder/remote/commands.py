"""bench, audit and doctor on another machine, whose output is shown as it comes."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from autograder.course.layout import Assignment, Course
from autograder.files import make_folder, write_atomically
from autograder.remote import course_files
from autograder.remote.job import OUTBOX
from autograder.remote.machine import Machine, show
from autograder.submission.sources import open_submission

_MOST_FILES = 1000
_PNG = b"\x89PNG\r\n\x1a\n"
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)\b")  # on Windows, whatever the suffix


def bench(
    machine: Machine,
    course: Course,
    assignment: Assignment,
    folder: Path,
    out: Path,
    flags: Sequence[str],
) -> int:
    files = course_files.for_grading(course, assignment, hidden=False)
    with open_submission(folder) as submission:
        work = course_files.own_work(submission, assignment)
    files |= {f"work/{name}": text.encode() for name, text in work.items() if name.endswith(".py")}
    saved: set[str] = set()

    def save(name: str, content: bytes) -> None:
        _require_bench_file(name, content)
        saved.add(name)
        if len(saved) > _MOST_FILES:
            raise ValueError(f"there are over {_MOST_FILES} files.")
        make_folder(out)
        plot = Path(name).with_suffix(".png").name
        if name.endswith(".csv") and plot not in saved:  # it shows an earlier run
            (out / plot).unlink(missing_ok=True)
        write_atomically(out / name, content)

    arguments = ["bench", "--from", "work", "--out", OUTBOX, *flags]
    return machine.run(
        arguments, files, save, lambda text: show(text.replace(f" in {OUTBOX}.", f" in {out}."))
    )


def audit(machine: Machine, course: Course, assignment: Assignment, flags: Sequence[str]) -> int:
    return machine.run(["audit", *flags], course_files.for_audit(course, assignment), _refuse)


def doctor(machine: Machine, course: Course) -> int:
    return machine.run(["doctor"], course_files.settings_only(course), _refuse)


def _refuse(name: str, content: bytes) -> None:
    raise ValueError(f"no {name} was asked for.")


def _require_bench_file(name: str, content: bytes) -> None:
    if _DEVICE.match(name) or not name.endswith((".csv", ".png", ".ncu-rep")):
        _refuse(name, content)
    if name.endswith(".png") and not content.startswith(_PNG):
        raise ValueError(f"{name} is no picture.")
    if name.endswith(".csv") and not _is_table(content.decode()):
        raise ValueError(f"{name} is not one of bench's tables.")


def _is_table(text: str) -> bool:
    try:
        header, *rows = [*csv.reader(io.StringIO(text, newline=""))] or [[]]
    except csv.Error:
        return False
    cells = [cell for row in (header, *rows) for cell in row]
    return (
        header[:1] + header[-2:] == ["size", "card", "version"]
        and all(len(row) == len(header) for row in rows)
        and all(cell.isprintable() and not re.match(r"\s*[=+@-]", cell) for cell in cells)
    )
