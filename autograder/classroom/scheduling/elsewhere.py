"""Grade a class on another machine: both ends. The class's folder stays here.

The far side gets each submission's code and earlier results, grades what is due as any run would,
and returns the new results as it goes. Marks, the roster and reports never leave.
"""

import concurrent.futures
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from autograder import validation
from autograder.classroom.scheduling.class_job import ClassJob, Request
from autograder.classroom.scheduling.plan import ANY_CARD
from autograder.classroom.scheduling.pool import grade_all
from autograder.classroom.scheduling.slurm import Receipt
from autograder.classroom.store.records import Intake, Sources, TaskRuns
from autograder.errors import GraderError, UsageError
from autograder.files import write_atomically
from autograder.remote import course_files, grading
from autograder.remote.job import OUTBOX
from autograder.remote.machine import Machine, OnText, show
from autograder.text import clip, counted

COMMAND = "grade-class-sent"
_ORDER, _RECEIPT = "order.json", "receipt.json"
_MOST_FAILURES = 3  # in a row, of sandboxes


@dataclass(frozen=True)
class _Work:
    code: dict[str, str]
    sources: Sources
    runs: TaskRuns


@dataclass(frozen=True)
class _Order:
    request: Request
    work: dict[str, _Work]  # by key
    version: int = 1


def grade_there(
    job: ClassJob, keys: Sequence[str], target: str, say: Callable[[str], None]
) -> dict[str, str]:
    """Returns the submissions that were not finished, each with the cause."""
    device = job.request.device
    machine = Machine(job.course, target, device=device)
    if not (due := job.due(keys, "" if device == "cpu" else ANY_CARD, "second try")):
        return {}
    say(f"Sending {counted(len(due), 'submission')} to {target}")
    with machine.announced():
        if machine.sandboxes:
            machine.sandboxes.prepare()
            return _in_sandboxes(machine, job, due, say)
        try:
            return _grade(machine, job, due, show)
        except GraderError as error:  # what has arrived is stored, and goes into the reports
            left = job.due(due, "" if device == "cpu" else ANY_CARD, "second try")
            return dict.fromkeys(left, str(error))


def _in_sandboxes(
    machine: Machine, job: ClassJob, keys: Sequence[str], say: Callable[[str], None]
) -> dict[str, str]:
    def grade(key: str) -> str:
        said: list[str] = []
        try:
            return _grade(machine, job, [key], said.append).get(key, "")
        except GraderError as error:
            return f"{''.join(said)[-600:]}{error}"
        except UsageError as error:
            raise UsageError(f"{''.join(said)[-600:]}{error}") from error

    failures: dict[str, str] = {}
    in_a_row = 0
    with concurrent.futures.ThreadPoolExecutor(
        job.request.jobs or job.course.settings.modal.concurrency
    ) as pool:
        try:
            futures = {pool.submit(grade, key): key for key in keys}
            for done, future in enumerate(concurrent.futures.as_completed(futures), 1):
                key, cause = futures[future], future.result()
                say(f"  {done}/{len(keys)}  {key}{'  (the grader failed)' if cause else ''}")
                failures |= {key: cause} if cause else {}
                in_a_row = in_a_row + 1 if cause else 0
                if in_a_row == _MOST_FAILURES:  # the rest would fail too, and cost money
                    machine.cancelled.set()
        finally:
            machine.cancelled.set()
    return failures


def _grade(machine: Machine, job: ClassJob, keys: Sequence[str], on_text: OnText) -> dict[str, str]:
    store, receipts = job.store, []
    work = {
        key: _Work(
            store.load(Intake, key).code, store.load(Sources, key), store.load(TaskRuns, key)
        )
        for key in keys
    }
    jobs = 1 if machine.sandboxes else job.request.jobs
    if machine.target.uses_slurm:
        jobs = jobs or job.course.settings.slurm.cpus
    request = replace(job.request, course="", source="", out="", jobs=jobs, tests=job.suite.tests)
    by_name = {f"{number}.json": key for number, key in enumerate(keys)}

    def receive(name: str, content: bytes) -> None:
        if name == _RECEIPT:
            receipts.append(validation.load(Receipt, json.loads(content)))
        elif key := by_name.get(name):
            store.save(_checked(json.loads(content), job, work[key]), key)
        else:
            raise ValueError(f"no {name} was asked for.")

    files = course_files.for_grading(job.course, job.assignment, hidden=True)
    files[_ORDER] = validation.as_json(_Order(request, work)).encode()
    machine.require_success(machine.run([COMMAND], files, receive, on_text) or 3 * (not receipts))
    return {key: clip(cause, 2000) for key, cause in receipts[-1].failures.items() if key in work}


def _checked(data: object, job: ClassJob, sent: _Work) -> TaskRuns:
    """Each new result must be of the code that was sent, so none can reach another student."""
    tasks, runs = {task.id: task for task in job.tasks}, dict(sent.runs.tasks)
    for name, run in validation.load(TaskRuns, data).tasks.items():
        if run != runs.get(name):
            if name not in tasks or (run.code, run.tests) != (
                sent.code[name],
                job.suite.tests[name],
            ):
                raise ValueError("a result is of other code, or of other tests.")
            grading.checked(run.grade, job.assignment, [tasks[name]])
            runs[name] = run
    return TaskRuns(runs)


def grade_here(course: Path) -> None:
    """The far end, in the run's folder."""
    order, here = validation.load_stored(_Order, Path(_ORDER)), Path.cwd()
    places = {"course": str(course.resolve()), "source": str(here), "out": str(here / "class")}
    job = ClassJob(replace(order.request, **places))  # type: ignore[arg-type]
    for key, work in order.work.items():
        for record in (Intake(code=work.code), work.sources, work.runs):
            job.store.save(record, key)
    paths = [job.store.path(TaskRuns, key) for key in order.work]
    sent = [path.stat().st_mtime_ns for path in paths]

    def say(line: str) -> None:
        """A line is said whenever a submission ends."""
        for number, path in enumerate(paths):
            if (changed := path.stat().st_mtime_ns) != sent[number]:
                sent[number] = changed
                write_atomically(Path(OUTBOX, f"{number}.json"), path.read_bytes())
        print(line, end="\n" if line else "", flush=True)

    failures = grade_all(job, list(order.work), say)
    say("")
    write_atomically(Path(OUTBOX, _RECEIPT), validation.as_json(Receipt(failures)))
