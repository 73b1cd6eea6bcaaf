"""Tell which kind of export a folder is, and find the hand-ins in it."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from autograder.classroom.exports.canvas import CANVAS_NAME, read_canvas
from autograder.classroom.exports.gradescope import METADATA, read_gradescope
from autograder.classroom.exports.handin import Handin, may_be_work, upload_of
from autograder.classroom.exports.plain import read_plain
from autograder.course.layout import Assignment
from autograder.errors import UsageError
from autograder.submission.unpack import is_clutter
from autograder.text import clip


def find_handins(
    root: Path,
    assignment: Assignment,
    pattern: str,
    out: Path,
    source: Path,
    canvas_ids: Collection[str],
) -> tuple[list[Handin], list[str]]:
    """The hand-ins, and notes on what else is there. `pattern` is the course's hand-in name.

    `source` is what the user named: `root` itself, or the archive that was unpacked there.
    """
    entries = _entries(root, out)
    while len(entries) == 1 and _is_wrapper(entries[0], assignment):
        entries = _entries(entries[0], out)
    notes = [f"Skipped {p.name}: links are not followed." for p in entries if p.is_symlink()]
    entries = [path for path in entries if not path.is_symlink()]
    if metadata := next((path for path in entries if path.name.lower() == METADATA), None):
        handins = read_gradescope(metadata, entries)
    else:
        if any(path.name in assignment.kernel_files for path in entries):
            raise UsageError(f"{source} is one submission, not a class. Use `autograder grade`.")
        handins = read_canvas(entries, canvas_ids)
        taken = {path for handin in handins for path in handin.files.values()}
        rest = [
            p
            for p in entries
            if str(p) not in taken and not (handins and CANVAS_NAME.match(p.name))
        ]
        handins += read_plain([path for path in rest if may_be_work(path)], assignment, pattern)
        notes += [
            f"Skipped {p.name}: it is no folder or archive." for p in rest if not may_be_work(p)
        ]
    if not handins:
        raise UsageError(f"{source} holds no submissions.")
    for i, handin in enumerate(handins):
        people = (replace(person, upload=upload_of(handin.files)) for person in handin.people)
        handins[i] = replace(handin, people=tuple(people))
    return handins, [clip(note, 200) for note in notes]


def _entries(folder: Path, out: Path) -> list[Path]:
    names = sorted(name for name in os.listdir(folder) if not is_clutter(name))
    names = [name for name in names if name.lower() not in ("thumbs.db", "desktop.ini")]
    return [folder / name for name in names if folder / name != out]


def _is_wrapper(path: Path, assignment: Assignment) -> bool:
    """A lone folder holds the class, unless it is the only student's own."""
    if path.is_symlink() or not path.is_dir():
        return False
    own = {"assignments", assignment.folder.name, *(task.file for task in assignment.tasks)}
    return own.isdisjoint(name.lower() for name in os.listdir(path))
