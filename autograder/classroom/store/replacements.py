"""Files that staff have given with --replace, to be graded in place of a student's own."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path, PurePosixPath

from autograder.classroom.store.folder import Store
from autograder.classroom.store.records import (
    ClassList,
    Intake,
    Replacement,
    Replacements,
    Sources,
    TaskRuns,
)
from autograder.course.layout import Assignment
from autograder.errors import UsageError
from autograder.notebook.cells import is_notebook, notebook_of
from autograder.submission.locate import Entry, locate, work_in
from autograder.submission.sources import open_submission
from autograder.text import clip


def record_replacement(
    store: Store, assignment: Assignment, key: str, path: Path, reason: str
) -> None:
    if any(
        task.rubric and task.file.endswith(path.suffix.lower() or "/") for task in assignment.tasks
    ):
        raise UsageError(f"A person marks {path.name}: read it, and enter its points in marks.csv.")
    with open_submission(path) as given:
        files = dict(given.sources)
    sources = store.load(Sources, key).files
    entries = (locate(task, assignment.tasks, files) for task in assignment.tasks if task.entry)
    namesakes = {PurePosixPath(n).name for n in files} & {PurePosixPath(n).name for n in sources}
    if not namesakes and not any(isinstance(entry, Entry) for entry in entries):
        raise UsageError(f"{path} solves no task, and has the name of no file of {key}.")
    made = store.load(Replacements, key).made
    if amended(assignment, sources, files) != sources:
        now = datetime.now(timezone.utc).isoformat(timespec="seconds")
        new = Replacement(files, clip(reason, 500), now, store.load(Intake, key).digest)
        store.save(Replacements((*made, new)), key)
    elif made and made[-1].files == files:  # only the reason is new
        store.save(Replacements((*made[:-1], replace(made[-1], reason=clip(reason, 500)))), key)


def inherit(store: Store, earlier: ClassList, members: ClassList) -> None:
    """When a group changes, its new key takes over the times and replacements of the old ones."""
    before = {n: key for key in earlier.handins for n in members.owners[key]}
    for key, handin in members.handins.items():
        old = sorted({before[n] for n in members.owners[key] if n in before} - {key})
        if not old or not handin.files:
            continue
        made = [each for k in (key, *old) for each in store.load(Replacements, k).made]
        if unique := [each for i, each in enumerate(made) if each not in made[:i]]:
            store.save(Replacements(tuple(sorted(unique, key=lambda each: each.time))), key)
        old.sort(key=lambda k: earlier.handins[k].files.keys() != handin.files.keys())
        runs = (each for k in old if (each := store.load(TaskRuns, k)).tasks)
        store.save(
            store.load(TaskRuns, key) if key in earlier.handins else next(runs, TaskRuns()), key
        )


def amended(
    assignment: Assignment, sources: Mapping[str, str], files: Mapping[str, str]
) -> dict[str, str]:
    """Apply a replacement. A new file replaces its namesakes, or else the file with its tasks.

    A notebook holds other tasks too, so it stays. A new file beats it anyway.
    """
    result = dict(sources)
    for path, text in files.items():
        name = PurePosixPath(path).name
        places = [old for old in sources if PurePosixPath(old).name.lower() == name.lower()]
        for task in assignment.tasks if not places else ():
            new = task.entry and locate(task, assignment.tasks, {name: text})
            old = task.entry and locate(task, assignment.tasks, sources)
            if not (isinstance(new, Entry) and isinstance(old, Entry)):
                continue
            if is_notebook(name) and work_in(new, assignment.tasks, {name: text}):
                result.pop(old.file, None)
            elif not (is_notebook(name) or notebook_of(old.file)):
                places.append(old.file)
        result |= dict.fromkeys(places or [path], text)
    return result
