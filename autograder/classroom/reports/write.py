"""Write everything that people read, from the store and the marks. No student code runs here."""

import functools
import json
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

from autograder import __version__
from autograder.classroom import guards
from autograder.classroom.assessment import Assessment, GradingRules, assess, counted_tasks
from autograder.classroom.people import marks
from autograder.classroom.people.marks import Marks
from autograder.classroom.reports import gradebook, pages
from autograder.classroom.reports.final_results import final_results
from autograder.classroom.reports.overview import Overview, StudentRow, cells
from autograder.classroom.reports.staff import write_staff_pages
from autograder.classroom.store import final
from autograder.classroom.store.folder import Store, write_if_changed
from autograder.classroom.store.intake import report_path
from autograder.classroom.store.records import (
    Change,
    ClassList,
    Intake,
    Published,
    ScoreHistory,
    TaskRuns,
)
from autograder.course.settings import Task
from autograder.files import PACKAGE, fingerprint
from autograder.judge.feedback.bugs import bug_kinds
from autograder.text import clip
from autograder.validation import as_json


def write_reports(
    store: Store, rules: GradingRules, members: ClassList, failures: Mapping[str, str]
) -> Overview:
    tasks = counted_tasks(rules.course.settings, rules.assignment)
    stamp = guards.marks_stamp(store)
    entered = marks.read_marks(store.out / marks.FILE, tasks, members)
    counts = Counter(
        p.identity
        for h in members.handins.values()
        for p in h.people
        if p.id or p.email or p.canvas_id
    )
    rows, devices, outdated = [], set(), False
    for key, handin in members.handins.items():
        intake, runs = store.load(Intake, key), store.load(TaskRuns, key).tasks
        assessment = assess(rules, handin, intake, runs, entered.get(key, Marks()))
        devices |= {bool(run.gpu) for run in runs.values() if run.status == "passed"}
        outdated |= any(run.software.get("autograder") != __version__ for run in runs.values())
        concerns = list(assessment.concerns)
        if key in failures:
            concerns.append(f"The grader failed: {clip(failures[key], 400)}")
        concerns += [
            f"{p.shown} has more than one submission, and so no score in canvas.csv."
            for p in handin.people
            if counts[p.identity] > 1
        ]
        reports = tuple(report_path(key, task) for task in tasks if task.id in intake.documents)
        row = StudentRow(
            key,
            handin.people,
            assessment.state,
            assessment.total,
            assessment.days_late,
            cells(assessment),
            tuple(concerns),
            reports,
        )
        _write_student(store, row, assessment, intake)
        rows.append(row)
    for folder in (store.out / final.STUDENTS).iterdir():
        if folder.name not in members.handins and (folder / final.FILE).exists():
            shutil.rmtree(folder)  # its results stay in the store, should it come back
    history, changes = _compare(store.load(ScoreHistory), tasks, rows)
    notes = _notes(rules, members, entered, rows)
    if len(devices) > 1:
        notes += ("Some tasks passed on a GPU, and others on the CPU alone. Run this on a GPU.",)
    if outdated:
        notes += ("Some results are from another version of the autograder. Run this on a GPU.",)
    title = f"{rules.assignment.name}: {rules.assignment.settings.title}"
    overview = Overview(
        title,
        tuple(tasks),
        tuple(rows),
        notes,
        rules.card,
        changes,
        bug_kinds(rules.assignment.settings),
    )
    write_if_changed(store.out / "gradebook.csv", gradebook.gradebook(overview))
    write_if_changed(
        store.out / "canvas.csv", gradebook.canvas(overview, rules.assignment.settings.title)
    )
    write_if_changed(store.out / "changes.csv", gradebook.changes(history.changes))
    overview = write_staff_pages(
        store, rules.course, rules.assignment, members, overview, history.changes
    )
    store.save(replace(history, marks=stamp, marked=bool(entered)))
    return overview


def _write_student(store: Store, row: StudentRow, assessment: Assessment, intake: Intake) -> None:
    """Rendering would be half of a rerun's time, so it is skipped while nothing has changed."""
    folder = store.out / final.STUDENTS / row.key
    stamp = fingerprint(assessment, row.people, intake.digest, _renderers())
    present = all((folder / n).exists() for n in ("results.json", "feedback.html", final.FILE))
    if present and store.load(Published, row.key).stamp == stamp:
        return
    store.path(Published, row.key).unlink(missing_ok=True)
    results = final_results(assessment)
    people = tuple(final.Submitter(p.name, p.id, p.email) for p in row.people)
    pending = bool(assessment.total.pending) or assessment.state not in ("final", "excused")
    record = final.Final(assessment.grade.assignment, people, intake.digest, results, pending)
    write_if_changed(folder / "results.json", json.dumps(results, allow_nan=False) + "\n")
    write_if_changed(folder / "feedback.html", pages.feedback(row.names, assessment))
    write_if_changed(folder / final.FILE, as_json(record))
    store.save(Published(stamp), row.key)


@functools.cache
def _renderers() -> int:
    """When their code or templates last changed."""
    files = [*(PACKAGE / "grades").rglob("*"), *Path(pages.__file__).parent.rglob("*")]
    return max(path.stat().st_mtime_ns for path in files if path.suffix in (".py", ".html"))


def _compare(
    history: ScoreHistory, tasks: Sequence[Task], rows: Sequence[StudentRow]
) -> tuple[ScoreHistory, tuple[Change, ...]]:
    now = datetime.now(timezone.utc).isoformat(timespec="seconds")
    scores, changes = dict(history.scores), []
    for row in rows:
        new = {t.id: gradebook.points(cell) for t, cell in zip(tasks, row.cells, strict=True)}
        new["(total)"] = row.exported or row.state
        old = scores.get(row.key, new)
        changes += [
            Change(now, row.key, name, old.get(name, "none"), value)
            for name, value in new.items()
            if old.get(name) != value
        ]
        scores[row.key] = new
    return replace(history, scores=scores, changes=(*history.changes, *changes)), tuple(changes)


def _notes(
    rules: GradingRules,
    members: ClassList,
    entered: Mapping[str, Marks],
    rows: Sequence[StudentRow],
) -> tuple[str, ...]:
    notes, policy = list(members.notes), rules.course.settings.late
    notes += [
        f"{marks.FILE} has entries for {key}, which is not in this export."
        for key in entered
        if key not in members.handins
    ]
    if rules.course.secret is None:
        notes.append("The course has no secret seed: run `autograder init`.")
    if not rules.assignment.hidden_tests.is_dir():
        notes.append("This course has no hidden tests. Name the instructor's copy with --course.")
    if policy.percent_per_day or policy.max_days is not None:
        if rules.assignment.settings.due is None:
            notes.append(f"{rules.assignment.name} has no due date, so no time counts as late.")
        elif not any(handin.time or handin.late for handin in members.handins.values()):
            notes.append(f"The hand-ins have no times: enter any `days late` in {marks.FILE}.")
    for i, task in enumerate(counted_tasks(rules.course.settings, rules.assignment)):
        if waiting := sum(row.cells[i].pending for row in rows if row.state == "pending"):
            remedy = f"mark it in {marks.FILE}" if task.rubric else "it needs a GPU, or a new run"
            notes.append(f"{task.id} is pending for {waiting:,} of {len(rows):,}: {remedy}.")
    return tuple(notes)
