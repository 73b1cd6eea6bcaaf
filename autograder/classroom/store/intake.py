"""Read a hand-in into the store: its sources for grading, and its reports for marking."""

import contextlib
import logging
import multiprocessing
import os
import resource
import shutil
import signal
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path, PurePosixPath

from autograder.classroom.exports.handin import Handin
from autograder.classroom.store.fingerprints import code_fingerprint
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
from autograder.course.settings import Task
from autograder.errors import UsageError, is_machine_fault
from autograder.files import file_fingerprint, fingerprint, short_code
from autograder.notebook.cells import is_notebook, notebook_of
from autograder.submission.locate import Entry, locate, work_in
from autograder.submission.sources import Submission, open_submission
from autograder.submission.unpack import Limits, is_clutter
from autograder.text import clip, counted

REPORTS = "reports"
_DEEPEST = 200  # os.walk is recursive before Python 3.12
_PDF_SECONDS, _PDF_BYTES, _MOST_PAGES = 10, 1 << 30, 200


def admit(store: Store, assignment: Assignment, key: str, handin: Handin) -> None:
    """Does nothing if the files, and the tasks that look for them, are as they were."""
    earlier, amendments = store.load(Intake, key), store.load(Replacements, key).made
    layout = [(t.id, t.file, t.entry, t.aliases, t.max_pages) for t in assignment.tasks]
    stamp = fingerprint(
        layout, [a.reason for a in amendments], handin.problem, sorted(_stats(handin))
    )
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
            with _opened(handin) as submission:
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
            sources, replaced = _amended(assignment, sources, amendment.files), True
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
    intake = replace(intake, stamp=stamp, code=code, doubts=doubts, content=content)
    work = _work(earlier) if same else content
    store.save(replace(intake, work=work, resubmitted=earlier.resubmitted and same), key)


def work_version(store: Store, key: str, intake: Intake) -> str:
    """It changes with the hand-in. After a + comes what staff have replaced."""
    made = store.load(Replacements, key).made
    if not made:
        return _work(intake)
    files = short_code(sorted(made[-1].files.items()))
    return f"{_work(intake) if intake.digest else files}+{files}"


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
    if _amended(assignment, sources, files) != sources:
        now = datetime.now(timezone.utc).isoformat(timespec="seconds")
        new = Replacement(files, clip(reason, 500), now, store.load(Intake, key).digest)
        store.save(Replacements((*made, new)), key)
    elif made and made[-1].files == files:  # only the reason is new
        store.save(Replacements((*made[:-1], replace(made[-1], reason=clip(reason, 500)))), key)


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


def _amended(
    assignment: Assignment, sources: Mapping[str, str], files: Mapping[str, str]
) -> dict[str, str]:
    """Apply a replacement. A new file replaces its namesakes, or else the file with its tasks.

    A notebook holds other tasks too, so it stays. A new file beats it anyway.
    """
    amended = dict(sources)
    for path, text in files.items():
        name = PurePosixPath(path).name
        places = [old for old in sources if PurePosixPath(old).name.lower() == name.lower()]
        for task in assignment.tasks if not places else ():
            new = task.entry and locate(task, assignment.tasks, {name: text})
            old = task.entry and locate(task, assignment.tasks, sources)
            if not (isinstance(new, Entry) and isinstance(old, Entry)):
                continue
            if is_notebook(name) and work_in(new, assignment.tasks, {name: text}):
                amended.pop(old.file, None)
            elif not (is_notebook(name) or notebook_of(old.file)):
                places.append(old.file)
        amended |= dict.fromkeys(places or [path], text)
    return amended


def _stats(handin: Handin) -> Iterator[tuple[str, int, int]]:
    for top in handin.files.values():
        paths = [top]
        for folder, folders, files in os.walk(top):
            deep = folder.count(os.sep) - top.count(os.sep) > _DEEPEST
            folders[:] = [name for name in folders if not (deep or is_clutter(name))]
            paths += [os.path.join(folder, name) for name in files]
            if len(paths) > Limits.members:
                break
        for path in paths:
            with contextlib.suppress(OSError):
                status = os.lstat(path)
                yield path, status.st_size, status.st_ctime_ns


@contextlib.contextmanager
def _opened(handin: Handin) -> Iterator[Submission]:
    """Loose files, as Canvas delivers them, get back the names that the student gave them."""
    (name, path), *others = handin.files.items()
    with contextlib.ExitStack() as stack:
        origin = Path(path)
        if others or (origin.is_file() and origin.suffix.lower() in (".py", ".ipynb")):
            origin = Path(stack.enter_context(tempfile.TemporaryDirectory()), "files")
            origin.mkdir()
            if sum(map(os.path.getsize, handin.files.values())) > Limits.kept_bytes:
                raise UsageError(f"The files are refused: they pass {Limits.kept_bytes:,} bytes.")
            for name, path in handin.files.items():
                shutil.copyfile(path, origin / name)
        yield stack.enter_context(open_submission(origin))


def _read(store: Store, assignment: Assignment, key: str, submission: Submission) -> Intake:
    documents, concerns = {}, list[str]()
    for task in (task for task in assignment.tasks if task.rubric):
        target = store.out / report_path(key, task)
        if document := submission.document(task.file):
            target.parent.mkdir(exist_ok=True)
            shutil.copyfile(document, target)  # if this is interrupted, the next run copies again
            documents[task.id] = file_fingerprint(document)
            if task.max_pages and (concern := _length_concern(target, task)):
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


def _length_concern(document: Path, task: Task) -> str:
    """A process of its own counts the pages, since a strange PDF can take any time and memory."""
    import pypdf

    def count() -> None:
        pages = 0
        try:
            logging.disable()
            used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
            with contextlib.suppress(ValueError):  # a lower limit is in force
                resource.setrlimit(resource.RLIMIT_AS, (used + _PDF_BYTES, used + _PDF_BYTES))
            signal.alarm(_PDF_SECONDS)
            pages = min(len(pypdf.PdfReader(document).pages), _MOST_PAGES)
        finally:
            os._exit(pages)

    child = multiprocessing.get_context("fork").Process(target=count)
    child.start()
    child.join()
    pages = child.exitcode or 0
    if pages <= 0:
        return f"{task.file} cannot be read as a PDF."
    length = counted(pages, "page") + (" or more" if pages == _MOST_PAGES else "")
    return (
        f"{task.file} has {length}, and may have {task.max_pages}."
        if pages > task.max_pages
        else ""
    )
