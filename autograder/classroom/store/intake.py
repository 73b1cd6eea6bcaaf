"""Read a hand-in into the store: its sources for grading, and its reports for marking."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

from autograder import __version__
from autograder.classroom.exports.handin import Handin
from autograder.classroom.store.fingerprints import code_fingerprint
from autograder.classroom.store.folder import Store
from autograder.classroom.store.page_count import length_concern
from autograder.classroom.store.records import (
    Intake,
    Replacements,
    Sources,
)
from autograder.classroom.store.replacements import amended
from autograder.course.layout import Assignment
from autograder.course.settings import Task
from autograder.errors import UsageError, is_machine_fault
from autograder.files import file_fingerprint, fingerprint, short_code, walk
from autograder.submission.locate import Entry, locate, work_in
from autograder.submission.sources import Submission, open_submission
from autograder.submission.unpack import Limits, is_archive, is_clutter
from autograder.text import clip

REPORTS = "reports"


def admit(store: Store, assignment: Assignment, key: str, handin: Handin) -> None:
    """Does nothing if the files, and the tasks that look for them, are as they were."""
    earlier, amendments = store.load(Intake, key), store.load(Replacements, key).made
    layout = [(t.id, t.file, t.entry, t.aliases, t.max_pages) for t in assignment.tasks]
    reasons = [amendment.reason for amendment in amendments]
    stamp = fingerprint(__version__, layout, reasons, handin.problem, sorted(_stats(handin)))
    reports = (
        store.out / report_path(key, t) for t in assignment.tasks if t.id in earlier.documents
    )
    kept = [*reports, store.path(Sources, key)]
    if stamp == earlier.stamp and earlier.work and all(path.exists() for path in kept):
        return
    sources: dict[str, str] = {}
    intake, of_files = Intake(problem=handin.problem), ""
    if handin.files and not handin.problem:
        try:
            with _opened(handin, assignment) as submission:
                sources, of_files = dict(submission.sources), submission.digest_without_notebooks
                intake = _read(store, assignment, key, submission)
        except (UsageError, OSError) as error:
            if isinstance(error, OSError) and is_machine_fault(error):
                raise
            intake = Intake(problem=clip(str(error), 300))
    sizes = [] if intake.digest else sorted(size for _, size, _ in _stats(handin))
    content = short_code(intake.digest, sorted(intake.documents.items()), *intake.unread, *sizes)
    replaced = False
    for amendment in amendments:
        what = clip(", ".join(PurePosixPath(name).name for name in amendment.files), 200)
        if amendment.digest in (intake.digest, of_files):
            sources, replaced = amended(assignment, sources, amendment.files), True
            note = f"Staff replaced {what} on {amendment.time[:10]}: {amendment.reason}"
            intake = replace(intake, notes=(*intake.notes, note), problem="", unread=())
        else:
            concern = f"The replacement of {what} was for an earlier hand-in, and is not used."
            intake = replace(intake, concerns=(*intake.concerns, concern))
    tasks = [task for task in assignment.tasks if task.entry and sources and not intake.problem]
    code = {task.id: code_fingerprint(assignment, task, sources) for task in tasks}
    same = content == earlier.content
    if earlier.version == 1:
        same = earlier.digest == of_files and earlier.documents == intake.documents
        same &= bool(earlier.problem) == bool(intake.problem)
    store.save(Sources(sources), key)
    doubts = tuple(_passed_over(assignment, handin, sources)) if code and not replaced else ()
    intake = replace(
        intake, stamp=stamp, code=code, doubts=doubts, content=content, old_digest=of_files
    )
    work = _work(earlier) if same else content
    store.save(replace(intake, work=work, resubmitted=earlier.resubmitted and same), key)


def work_version(store: Store, key: str, intake: Intake) -> str:
    """It changes with the hand-in. After a + comes what staff have replaced."""
    digests = intake.digest, intake.old_digest or intake.digest
    made = [each for each in store.load(Replacements, key).made if each.digest in digests]
    if not made:
        return _work(intake)
    files = short_code(sorted(made[-1].files.items()))
    return f"{_work(intake) if intake.digest else files}+{files}"


def report_path(key: str, task: Task) -> str:
    return f"{REPORTS}/{key}-{task.file}"


def _work(intake: Intake) -> str:
    return intake.work or short_code(intake.digest, sorted(intake.documents.items()))


def _passed_over(
    assignment: Assignment, handin: Handin, sources: Mapping[str, str]
) -> Iterator[str]:
    """Canvas keeps each upload, so the work that was meant may be in one that is not graded."""
    if not handin.unread and len(handin.files) < 2:
        return
    tasks, order = assignment.tasks, {name.lower(): i for i, name in enumerate(handin.files)}
    places = {path: order.get(path.lower().partition("/")[0], 0) for path in sources}
    for task in (task for task in tasks if task.entry and task.points and not task.speed):
        entry = locate(task, tasks, sources)
        work = work_in(entry, tasks, sources) if isinstance(entry, Entry) else ""
        if not work and handin.unread:
            yield f"{task.id} has no work, and {', '.join(handin.unread[:5])} was not graded."
            return
        if isinstance(entry, Entry):
            later = {
                path: text for path, text in sources.items() if places[path] > places[entry.file]
            }
            other = locate(task, tasks, later)
            if isinstance(other, Entry) and work_in(other, tasks, later) not in ("", work):
                graded, newer = clip(entry.file, 100), clip(other.file, 100)
                yield f"{task.id} was graded from {graded}, and {newer} is later: use --replace."
                return


def _stats(handin: Handin) -> Iterator[tuple[str, int, int]]:
    for top in handin.files.values():
        paths = [top]
        for folder, folders, files in walk(Path(top)):
            folders[:] = [name for name in folders if not is_clutter(name)]
            paths += [os.path.join(folder, name) for name in files]
            if len(paths) > Limits.members:
                break
        for path in paths:
            with contextlib.suppress(OSError):
                status = os.lstat(path)
                yield path, status.st_size, status.st_ctime_ns


@contextlib.contextmanager
def _opened(handin: Handin, assignment: Assignment) -> Iterator[Submission]:
    """Loose files, as Canvas delivers them, get back the names that the student gave them."""
    (name, path), *others = handin.files.items()
    with contextlib.ExitStack() as stack:
        origin = Path(path)
        if others or (origin.is_file() and not is_archive(origin)):
            origin = Path(stack.enter_context(tempfile.TemporaryDirectory()), "files")
            origin.mkdir()
            if sum(map(os.path.getsize, handin.files.values())) > Limits.kept_bytes:
                raise UsageError(f"The files are refused: they pass {Limits.kept_bytes:,} bytes.")
            for name, path in handin.files.items():
                shutil.copyfile(path, origin / name)
        yield stack.enter_context(open_submission(origin, assignment.tasks))


def _read(store: Store, assignment: Assignment, key: str, submission: Submission) -> Intake:
    documents, concerns = {}, list[str]()
    for task in (task for task in assignment.tasks if task.rubric):
        target = store.out / report_path(key, task)
        if document := submission.document(task.file):
            target.parent.mkdir(exist_ok=True)
            shutil.copyfile(document, target)  # if this is interrupted, the next run copies again
            documents[task.id] = file_fingerprint(document)
            if task.max_pages and (concern := length_concern(target, task)):
                concerns.append(concern)
        else:
            target.unlink(missing_ok=True)
    problem = "" if submission.sources else "The hand-in has no source files."
    if submission.damaged:
        required = (task for task in assignment.tasks if task.entry and not task.optional)
        entries = (locate(task, assignment.tasks, submission.sources) for task in required)
        if not all(isinstance(entry, Entry) for entry in entries):
            problem = "Files are missing, and an archive is damaged."
    intake = Intake(
        "", submission.digest, {}, documents, submission.notes, tuple(concerns), problem
    )
    return replace(intake, unread=submission.unread)
