"""What run_autograder starts: `python -m autograder.gradescope.container ROOT`.

It may be killed at any moment, by the deadline or for memory. So results.json is always whole,
and whatever it does not hold a verdict on is pending.
"""

import contextlib
import sys
import time
import traceback
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from autograder.classroom.exports.gradescope import DUE_DATES
from autograder.classroom.store.final import Final, load_finals
from autograder.course.layout import Course, load_course
from autograder.errors import UsageError
from autograder.files import write_json
from autograder.grades.record import Grade
from autograder.gradescope import on_gpu, provisional
from autograder.gradescope.due_dates import read_due_dates, with_own_due_dates
from autograder.gradescope.matching import find_final, read_submitters, whole_digest
from autograder.gradescope.provisional import GRADER_FAILED, NOT_REACHED
from autograder.judge.grader import Grader, Options
from autograder.submission.sources import Submission, open_submission


def main(root: Path) -> None:
    course = load_course(root / "source" / "course")
    tasks = course.assignment().tasks
    with contextlib.ExitStack() as stack:
        try:
            submission = stack.enter_context(open_submission(root / "submission", tasks))
        except UsageError as error:
            submission, refusal = None, f"{error} Upload what `make submit` packs."
        final = _final(root, whole_digest(course.assignment(), submission) if submission else "")
        if isinstance(final, str) and submission:  # graded by a version that read no notebooks
            whole, earlier = whole_digest(course.assignment(), submission), submission.digest
            final = _final(root, whole.replace(earlier, submission.digest_without_notebooks))
        if isinstance(final, Final):
            metadata = root / "submission_metadata.json"
            due_dates = read_due_dates(metadata)
            return _write(
                with_own_due_dates(final.results, read_submitters(metadata), due_dates), root
            )
        notes = [f"{final} Tell the course staff."] if final else []
        if submission:
            return _grade(course, submission, root, notes)
        message = "The submission cannot be read."
        _publish(provisional.nothing_judged(course.assignment(), message, [refusal, *notes]), root)


def _final(root: Path, digest: str) -> Final | str | None:
    """None in the first stage, when the zip carries no grades."""
    grades = root / "source" / "grades"
    if not grades.is_dir():
        return None
    try:
        people = read_submitters(root / "submission_metadata.json")
    except UsageError as error:
        return str(error)
    return find_final(load_finals(grades), people, digest)


def _grade(course: Course, submission: Submission, root: Path, notes: Sequence[str]) -> None:
    unjudged = provisional.nothing_judged(course.assignment(), NOT_REACHED, notes)
    used_gpu = False

    def count_run() -> None:
        nonlocal used_gpu
        used_gpu = True
        _publish(unjudged, root, used_gpu)

    _publish(unjudged, root)
    if (root / "source" / on_gpu.GPU_FOLDER).is_dir():
        grade, note = on_gpu.grade(course, submission, root, count_run)
        notes = [*notes, note]
        if grade:
            results = provisional.one_stage_results(grade, course.assignment(), notes)
            return _write(results, root, used_gpu)
    _grade_on_cpu(course, submission, root, notes, used_gpu)


def _grade_on_cpu(
    course: Course, submission: Submission, root: Path, notes: Sequence[str], used_gpu: bool
) -> None:
    assignment, started = course.assignment(), time.monotonic()
    _publish(provisional.nothing_judged(assignment, NOT_REACHED, notes), root, used_gpu)
    results = {task.id: provisional.unjudged(task, NOT_REACHED) for task in assignment.tasks}
    private = tuple(root / name for name in ("source", "results", "submission_metadata.json"))
    with Grader(course, Options("cpu", advice=True, private=private)) as grader:
        for task in sorted(assignment.tasks, key=lambda task: not task.rubric):  # these are instant
            # Speed is pending here in any case. Failing it would disclose a hidden failure.
            earlier = provisional.public_part(results) if task.speed else results
            try:
                results[task.id] = grader.grade_task(assignment, submission, task, earlier)
            except Exception:
                traceback.print_exc()  # which only staff see
                results[task.id] = provisional.unjudged(task, GRADER_FAILED)
            seconds = time.monotonic() - started
            grade = grader.record(assignment, submission, [*results.values()], seconds)
            _publish(replace(grade, notes=(*notes, *grade.notes)), root, used_gpu)


def _publish(grade: Grade, root: Path, used_gpu: bool = False) -> None:
    _write(provisional.provisional_results(grade), root, used_gpu)


def _write(results: dict[str, Any], root: Path, used_gpu: bool = False) -> None:
    """Gradescope keeps these: that is how due dates reach grade-class, and runs are counted."""
    more = {DUE_DATES: read_due_dates(root / "submission_metadata.json"), on_gpu.USED: used_gpu}
    if more := {key: value for key, value in more.items() if value}:
        results = {**results, "extra_data": {**results.get("extra_data", {}), **more}}
    write_json(root / "results" / "results.json", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
