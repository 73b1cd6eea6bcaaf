"""One run of `grade-class`: read the export, grade what is due, and write the reports."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from autograder.classroom import guards
from autograder.classroom.assessment import Assessment, assess, counted_tasks
from autograder.classroom.people import marks
from autograder.classroom.people.enrol import enrol, find_student
from autograder.classroom.reports.overview import Overview
from autograder.classroom.reports.write import write_reports
from autograder.classroom.scheduling import slurm
from autograder.classroom.scheduling.class_job import ClassJob, Request
from autograder.classroom.scheduling.gpus import find_gpus
from autograder.classroom.scheduling.plan import ANY_CARD
from autograder.classroom.scheduling.pool import grade_all
from autograder.classroom.similarity.folders import remember
from autograder.classroom.store.intake import admit, record_replacement
from autograder.classroom.store.records import ClassList, Intake, TaskRuns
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


def grade_class(
    request: Request, options: ClassOptions, say: Callable[[str], None]
) -> tuple[Overview, dict[str, str]]:
    """Returns the class as published, and the submissions on which the grader failed."""
    job = ClassJob(request)
    store = job.store
    with store.locked():
        if slurm.is_running(store):
            if not options.slurm or options.retime or options.student:
                raise UsageError(f"Slurm is still grading into {store.out}. --slurm waits for it.")
        else:
            store.path(slurm.Batch).unlink(missing_ok=True)
            members, keys = prepare(job, options, say)
            if not options.slurm:
                failures = grade_all(job, keys, say)
                return write_reports(store, job.rules(members), members, failures), failures
            card = ANY_CARD if job.request.device == "cuda" else ""
            if not (due := job.due(keys, card, "second try")):
                return write_reports(store, job.rules(members), members, {}), {}
            slurm.start(job, due, say)
    return slurm.follow(store, say)


def look_up(request: Request, student: str) -> Assessment:
    """One student's assessment, which has the hidden inputs in its staff messages."""
    job = ClassJob(request)
    store, members = job.store, job.store.load(ClassList)
    key, rules = find_student(members, student), job.rules(members)
    tasks = counted_tasks(rules.course.settings, rules.assignment)
    entered = marks.read_marks(store.out / marks.FILE, tasks, members).get(key, marks.Marks())
    runs = store.load(TaskRuns, key).tasks
    return assess(rules, members.handins[key], store.load(Intake, key), runs, entered)


def prepare(
    job: ClassJob, options: ClassOptions, say: Callable[[str], None]
) -> tuple[ClassList, list[str]]:
    """Bring the store up to date, and complete `job.request`. Returns the keys to grade."""
    store, assignment, request = job.store, job.assignment, job.request
    if options.slurm and request.device == "auto":
        request = replace(request, device="cuda" if job.course.settings.slurm.gpus else "cpu")
    if options.retime and not (request.device == "cuda" or find_gpus(request.device)):
        raise UsageError("--retime needs a GPU.")
    guards.require_same_course(store, job.course, assignment)
    guards.require_marks(store)
    members = enrol(store, job.course, assignment, Path(request.source), options.roster)
    guards.require_same_class(store, members)
    keys = [find_student(members, options.student)] if options.student else list(members.handins)
    tasks = counted_tasks(job.course.settings, assignment)
    marks.read_marks(store.out / marks.FILE, tasks, members)  # fail now, not after the grading
    if options.retime and options.student:
        request = replace(request, retime_before=time.time())
    elif options.retime:
        members = replace(members, round=members.round + 1)
    remember(store, options.compare, Path(request.source))
    store.save(members)
    handed_in = sum(bool(handin.files or handin.problem) for handin in members.handins.values())
    say(f"Reading {counted(handed_in, 'submission')}")
    for key, handin in members.handins.items():
        admit(store, assignment, key, handin)
    if options.replacement:
        record_replacement(store, assignment, keys[0], options.replacement, options.reason)
        admit(store, assignment, keys[0], members.handins[keys[0]])
    marks.extend_marks(store.out / marks.FILE, tasks, members)
    card, latest = job.class_card(members)
    job.request = replace(
        request, card=card if latest == members.round else "", round=members.round
    )
    return members, keys
