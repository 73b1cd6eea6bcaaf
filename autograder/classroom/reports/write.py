"""Write everything that people read, from the store and the marks. No student code runs here."""

import csv
import functools
import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

from autograder import __version__
from autograder.classroom import guards
from autograder.classroom.assessment import Assessment, GradingRules
from autograder.classroom.people import marks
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
    Published,
    ScoreHistory,
)
from autograder.classroom.store.repair import losses
from autograder.classroom.totals import Totals
from autograder.course.settings import Task
from autograder.files import PACKAGE, file_fingerprint, fingerprint
from autograder.judge.feedback.bugs import bug_kinds
from autograder.text import clip, decode
from autograder.validation import as_json


def write_reports(
    store: Store, rules: GradingRules, members: ClassList, failures: Mapping[str, str]
) -> Overview:
    tasks, stamp = rules.tasks, guards.marks_stamp(store)
    totals = Totals(store, rules, members)
    rows, devices, outdated = [], set(), False
    for key, handin in members.handins.items():
        result = totals.of(key)
        intake, runs = result.intake, result.runs.tasks
        devices |= {bool(run.gpu) for run in runs.values() if run.status == "passed"}
        outdated |= any(run.software.get("autograder") != __version__ for run in runs.values())
        concerns = losses(store, key)
        if key in failures:
            concerns.append(f"The grader failed: {clip(failures[key], 400)}")
        if handin.time and len({assessment.total for _, assessment in result.parts}) > 1:
            concerns.append("This group's totals differ, and Gradescope can show only one.")
        reports = tuple(report_path(key, task) for task in tasks if task.id in intake.documents)
        for i, (people, assessment) in enumerate(result.parts):
            row = StudentRow(
                key,
                people,
                assessment.state,
                assessment.total,
                assessment.days_late,
                cells(assessment),
                (*assessment.concerns, *concerns),
                reports,
                folder=f"{key}.{i + 1}" if i else key,
            )
            _write_student(store, row, assessment, intake.digest, handin.due_dates)
            rows.append(row)
    folders = {row.folder for row in rows}
    for folder in (store.out / final.STUDENTS).iterdir():
        if folder.name not in folders and (folder / final.FILE).exists():
            shutil.rmtree(folder)  # its results stay in the store, should it come back
    history, changes = _compare(_history(store), tasks, rows)
    notes = (*losses(store), *_notes(rules, members, totals.decisions.orphans, rows))
    entries = totals.decisions.entries
    # Less those that only moved, as they do when two people turn out to be one.
    gone = {text for place, text in history.entries.items() if place not in entries}
    if gone := gone - set(entries.values()):
        listed = clip("; ".join(sorted(gone)), 2000)
        notes += (f"Since the last run, these entries have left {marks.FILE}: {listed}.",)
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
    store.save(replace(history, marks=stamp, marked=totals.decisions.any_entered, entries=entries))
    return overview


def _write_student(
    store: Store, row: StudentRow, assessment: Assessment, digest: str, due_dates: Mapping[str, str]
) -> None:
    """Rendering would be half of a rerun's time, so it is skipped while nothing has changed."""
    folder = store.out / final.STUDENTS / row.folder
    inputs = fingerprint(assessment, row.people, digest, due_dates, _renderers())

    def stamp() -> str:
        paths = (folder / name for name in ("results.json", "feedback.html", final.FILE))
        return fingerprint(inputs, [file_fingerprint(path) for path in paths if path.exists()])

    if store.load(Published, row.folder).stamp == stamp():
        return
    results = final_results(assessment, due_dates)
    people = tuple(final.Submitter(p.name, p.id, p.email) for p in row.people)
    pending = bool(assessment.total.pending) or assessment.state not in ("final", "excused")
    record = final.Final(assessment.grade.assignment, people, digest, results, pending)
    write_if_changed(folder / "results.json", json.dumps(results, allow_nan=False) + "\n")
    write_if_changed(folder / "feedback.html", pages.feedback(row.names, assessment))
    write_if_changed(folder / final.FILE, as_json(record))
    store.save(Published(stamp()), row.folder)


def _history(store: Store) -> ScoreHistory:
    """If it has been lost, changes.csv still has its log."""
    log = store.out / "changes.csv"
    if store.path(ScoreHistory).exists() or not log.exists():
        return store.load(ScoreHistory)
    rows = list(csv.reader(decode(log.read_bytes()).splitlines()))
    return ScoreHistory(changes=tuple(Change(*row) for row in rows[1:] if len(row) == 5))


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
        old = scores.get(row.folder, new)
        changes += [
            Change(now, row.folder, name, old.get(name, "none"), value)
            for name, value in new.items()
            if old.get(name) != value
        ]
        scores[row.folder] = new
    return replace(history, scores=scores, changes=(*history.changes, *changes)), tuple(changes)


def _notes(
    rules: GradingRules,
    members: ClassList,
    orphans: Sequence[marks.Row],
    rows: Sequence[StudentRow],
) -> tuple[str, ...]:
    notes, policy = list(members.notes), rules.deadline.policy
    notes += [
        f"{marks.FILE} has entries for {student}, which is not in this export."
        for student in (clip(row.text["student"], 120) for row in orphans)
    ]
    if policy.slip_days and policy.max_slip_days != 0 and any(row.days_late for row in rows):
        notes.append("Late totals here are before slip days. `autograder gradebook` spends those.")
    if rules.course.secret is None:
        notes.append("The course has no secret seed: run `autograder init`.")
    if not rules.assignment.hidden_tests.is_dir():
        notes.append("This course has no hidden tests. Name the instructor's copy with --course.")
    if policy.has_penalty:
        if rules.assignment.settings.due is None:
            notes.append(f"{rules.assignment.name} has no due date, so no time counts as late.")
        elif not any(handin.time or handin.late for handin in members.handins.values()):
            notes.append(f"The hand-ins have no times: enter any `days late` in {marks.FILE}.")
    for i, task in enumerate(rules.tasks):
        if waiting := sum(row.cells[i].pending for row in rows if row.state == "pending"):
            remedy = f"mark it in {marks.FILE}" if task.rubric else "it needs a GPU, or a new run"
            notes.append(f"{task.id} is pending for {waiting:,} of {len(rows):,}: {remedy}.")
    return tuple(notes)
