"""One run of `grade-class`: read the export, grade what is due, and write the reports."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from autograder.classroom import guards
from autograder.classroom.assessment import Assessment, GradingRules
from autograder.classroom.exports.handin import Person
from autograder.classroom.people import ledger, marks
from autograder.classroom.people.enrol import enrol, find_student
from autograder.classroom.people.marks_update import update_marks
from autograder.classroom.reports.overview import Overview
from autograder.classroom.reports.similar import write_similarity
from autograder.classroom.reports.write import write_reports
from autograder.classroom.scheduling import elsewhere, slurm
from autograder.classroom.scheduling.class_job import ClassJob, Request
from autograder.classroom.scheduling.gpus import find_gpus
from autograder.classroom.scheduling.plan import ANY_CARD
from autograder.classroom.scheduling.pool import grade_all
from autograder.classroom.similarity.folders import remember
from autograder.classroom.similarity.given import Given
from autograder.classroom.store.folder import Store
from autograder.classroom.store.intake import admit, work_version
from autograder.classroom.store.records import ClassList, Intake, Ledger, Replacements
from autograder.classroom.store.repair import repair
from autograder.classroom.store.replacements import inherit, record_replacement
from autograder.classroom.totals import Totals, read_rows
from autograder.errors import UsageError
from autograder.text import counted


@dataclass(frozen=True)
class ClassOptions:
    """The flags of grade-class that its grading processes do not need."""

    roster: Path | None = None
    retime: bool = False
    student: str = ""
    replacement: Path | None = None
    reason: str = ""
    slurm: bool = False
    compare: tuple[str, ...] = ()
    on: str = ""


def grade_class(
    request: Request, options: ClassOptions, say: Callable[[str], None]
) -> tuple[Overview, dict[str, str]]:
    """Returns the class as published, and the submissions on which the grader failed."""
    job = ClassJob(request)
    store = job.store
    with store.locked():
        repair(store, slurm.Batch)
        if slurm.is_running(store):
            if not options.slurm or options.retime or options.student:
                raise UsageError(f"Slurm is still grading into {store.out}. --slurm waits for it.")
        else:
            store.path(slurm.Batch).unlink(missing_ok=True)
            members, keys = prepare(job, options, say)
            if not options.slurm:
                if options.on:
                    failures = elsewhere.grade_there(job, keys, options.on, say)
                else:
                    failures = grade_all(job, keys, say, lambda: _compare(job, members))
                return write_reports(store, job.rules(members), members, failures), failures
            card = ANY_CARD if job.request.device == "cuda" else ""
            if not (due := job.due(keys, card, "second try")):
                return write_reports(store, job.rules(members), members, {}), {}
            slurm.start(job, due, say)
    return slurm.follow(store, say)


def look_up(request: Request, student: str) -> list[tuple[tuple[Person, ...], Assessment]]:
    """One hand-in's assessments, which have the hidden inputs in their staff messages."""
    job = ClassJob(request)
    members = job.store.load(ClassList)
    return Totals(job.store, job.rules(members), members).of(find_student(members, student)).parts


def prepare(
    job: ClassJob, options: ClassOptions, say: Callable[[str], None]
) -> tuple[ClassList, list[str]]:
    """Bring the store up to date, and complete `job.request`. Returns the keys to grade."""
    store, assignment, request = job.store, job.assignment, job.request
    if options.slurm and request.device == "auto":
        request = replace(request, device="cuda" if job.course.settings.slurm.has_gpu else "cpu")
    on_gpu = request.device == "cuda" or (options.on and request.device == "auto")
    if options.retime and not (on_gpu or find_gpus(request.device)):
        raise UsageError("--retime needs a GPU.")
    guards.require_same_course(store, job.course, assignment)
    guards.require_marks(store)
    members = enrol(store, job.course, assignment, Path(request.source), options.roster)
    guards.require_same_class(store, members)
    keys = [find_student(members, options.student)] if options.student else list(members.handins)
    earlier, rules = store.load(ClassList), GradingRules(job.course, assignment, job.suite, "")
    sheet, rows = read_rows(store, rules, members, earlier.handins)  # fail now, not after grading
    if not earlier.handins:  # the class list may have been lost
        members = replace(members, round=job.class_card(members)[1])
        if any(row.entries and "work" not in row.text for row in rows):
            note = f"{marks.FILE} does not say which work it marks, so it counts for this export's."
            members = replace(members, notes=(*members.notes, note))
    if options.retime and options.student:
        request = replace(request, retime_before=time.time())
    elif options.retime:
        members = replace(members, round=members.round + 1)
    remember(store, options.compare, Path(request.source))
    # In this order, a run that is killed at any step has tied no entry to newer work.
    book = store.load(Ledger)
    unseen = [key for key in earlier.handins if not book.shown.keys() >= {*earlier.owners[key]}]
    book = replace(book, shown=_versions(store, members, unseen) | book.shown)
    store.save(ledger.stamped(book, rows))
    inherit(store, earlier, members)
    update_marks(store.out / marks.FILE, sheet, rows, rules.tasks, members, {})
    store.save(members)
    handed_in = sum(bool(handin.files or handin.problem) for handin in members.handins.values())
    say(f"Reading {counted(handed_in, 'submission')}")
    for key, handin in members.handins.items():
        admit(store, assignment, key, handin)
    if options.replacement:
        record_replacement(store, assignment, keys[0], options.replacement, options.reason)
        admit(store, assignment, keys[0], members.handins[keys[0]])
    _record_versions(store, rules, members)
    card, latest = job.class_card(members)
    job.request = replace(
        request, card=card if latest == members.round else "", round=members.round
    )
    return members, keys


def _compare(job: ClassJob, members: ClassList) -> None:
    """Similarity needs no grades, and the reports will find it in their cache."""
    write_similarity(job.store, job.course, Given(job.course, job.assignment), members)


def _record_versions(store: Store, rules: GradingRules, members: ClassList) -> None:
    """From here on, new entries in marks.csv are for today's version of the work."""
    sheet, rows = read_rows(store, rules, members)
    versions, book = _versions(store, members, members.handins), store.load(Ledger)
    book = ledger.stamped(replace(book, shown=versions | book.shown), rows)
    store.save(book)
    cells = {row.number: {"work": ledger.work_cell(book, row, versions)} for row in rows}
    keys = {frozenset(members.owners[key]): key for key in members.handins}
    for row in rows:
        if row.people in keys and (made := store.load(Replacements, keys[row.people]).made):
            in_force = "+" in versions[min(row.people)]
            text = f"on {made[-1].time[:10]}: {made[-1].reason}"
            cells[row.number]["replaced"] = text if in_force else ""
    update_marks(store.out / marks.FILE, sheet, rows, rules.tasks, members, cells)
    book = ledger.with_written(book, ((row, cells[row.number]["work"]) for row in rows))
    store.save(replace(book, shown=book.shown | versions))


def _versions(store: Store, members: ClassList, keys: Iterable[str]) -> dict[int, str]:
    """Of each person's work, as far as it has been read."""
    return {
        number: work_version(store, key, store.load(Intake, key))
        for key in keys
        if store.path(Intake, key).exists()
        for number in members.owners[key]
    }
