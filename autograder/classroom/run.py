"""One run of `grade-class`: read the export, grade what is due, and write the reports."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from autograder.classroom import guards, marks, slurm
from autograder.classroom.admit import admit, record_replacement
from autograder.classroom.cards import find_cards
from autograder.classroom.enrol import enrol, find_student
from autograder.classroom.overview import Overview
from autograder.classroom.plan import ANY_CARD
from autograder.classroom.pool import grade_all
from autograder.classroom.publish import current_rules, publish
from autograder.classroom.standing import Standing, assess, counted_tasks
from autograder.classroom.store import ClassList, Intake, Runs
from autograder.classroom.work import Request, Work
from autograder.errors import UsageError
from autograder.text import counted


@dataclass(frozen=True)
class Wishes:
    """What matters only to the command that starts a run."""

    roster: Path | None = None
    retime: bool = False
    student: str = ""
    replacement: Path | None = None
    reason: str = ""
    slurm: bool = False


def grade_class(
    request: Request, wishes: Wishes, say: Callable[[str], None]
) -> tuple[Overview, dict[str, str]]:
    """Returns the class as published, and the submissions on which the grader failed."""
    work = Work(request)
    store = work.store
    with store.locked():
        if slurm.is_running(store):
            if not wishes.slurm or wishes.retime or wishes.student:
                raise UsageError(f"Slurm is still grading into {store.out}. --slurm waits for it.")
        else:
            store.path(slurm.Batch).unlink(missing_ok=True)
            members, keys = prepare(work, wishes, say)
            if not wishes.slurm:
                failures = grade_all(work, keys, say)
                return publish(work, members, failures), failures
            card = ANY_CARD if work.request.device == "cuda" else ""
            if not (due := work.due(keys, card, "second try")):
                return publish(work, members, {}), {}
            slurm.start(work, due, say)
    return slurm.follow(store, say)


def look_up(request: Request, student: str) -> Standing:
    """One student's standing, which has the hidden inputs in its staff messages."""
    work = Work(request)
    store, members = work.store, work.store.load(ClassList)
    key, rules = find_student(members, student), current_rules(work, members)
    tasks = counted_tasks(rules.course, rules.assignment)
    entered = marks.read_marks(store.out / marks.FILE, tasks, members).get(key, marks.Marks())
    runs = store.load(Runs, key).tasks
    return assess(rules, members.handins[key], store.load(Intake, key), runs, entered)


def prepare(work: Work, wishes: Wishes, say: Callable[[str], None]) -> tuple[ClassList, list[str]]:
    """Bring the store up to date, and complete `work.request`. Returns the keys to grade."""
    store, assignment, request = work.store, work.assignment, work.request
    if wishes.slurm and request.device == "auto":
        request = replace(request, device="cuda" if work.course.settings.slurm.gpus else "cpu")
    if wishes.retime and not (request.device == "cuda" or find_cards(request.device)):
        raise UsageError("--retime needs a GPU.")
    guards.require_same_course(store, work.course, assignment)
    guards.require_marks(store)
    members = enrol(store, work.course, assignment, Path(request.source), wishes.roster)
    guards.require_same_class(store, members)
    keys = [find_student(members, wishes.student)] if wishes.student else list(members.handins)
    tasks = counted_tasks(work.course.settings, assignment)
    marks.read_marks(store.out / marks.FILE, tasks, members)  # fail now, not after the grading
    if wishes.retime and wishes.student:
        request = replace(request, retime_before=time.time())
    elif wishes.retime:
        members = replace(members, round=members.round + 1)
    store.save(members)
    handed_in = sum(bool(handin.files or handin.problem) for handin in members.handins.values())
    say(f"Reading {counted(handed_in, 'submission')}")
    for key, handin in members.handins.items():
        admit(store, assignment, key, handin)
    if wishes.replacement:
        record_replacement(store, assignment, keys[0], wishes.replacement, wishes.reason)
        admit(store, assignment, keys[0], members.handins[keys[0]])
    marks.extend_marks(store.out / marks.FILE, tasks, members)
    card, latest = work.class_card(members)
    work.request = replace(
        request, card=card if latest == members.round else "", round=members.round
    )
    return members, keys
