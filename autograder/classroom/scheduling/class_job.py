"""A request to grade a class, and one process's part in it."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic

from autograder import validation
from autograder.classroom.assessment import GradingRules
from autograder.classroom.scheduling import plan
from autograder.classroom.scheduling.plan import Conditions, Stage
from autograder.classroom.store.fingerprints import Suite, read_suite
from autograder.classroom.store.folder import Store
from autograder.classroom.store.records import ClassList, Intake, Sources, TaskRuns
from autograder.course.layout import Assignment, Course, load_course
from autograder.course.settings import Task
from autograder.grades.record import Grade
from autograder.judge.grader import DEFAULT_TIMEOUT, Grader, Options, software
from autograder.submission.sources import Submission


@dataclass(frozen=True)
class Request:
    """What to grade. It holds plain values, since it is sent to other processes and Slurm jobs."""

    course: str
    assignment: str
    source: str
    out: str
    device: str = "auto"
    timeout: float = DEFAULT_TIMEOUT
    tasks: tuple[str, ...] = ()
    unconfined: bool = False
    jobs: int = 0  # 0: as many as the machine has room for
    card: str = ""
    round: int = 0
    retime_before: float = 0.0
    # The sender's fingerprints, for another machine: they differ between versions of Python.
    tests: dict[str, str] = field(default_factory=dict)


class ClassJob:
    """A request, with its course and its store loaded."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.store = Store(Path(request.out))
        self.course: Course = load_course(Path(request.course))
        self.assignment: Assignment = self.course.assignment(request.assignment)
        self.tasks = [task for task in self.assignment.select(request.tasks) if task.entry]

    @functools.cached_property
    def suite(self) -> Suite:
        suite = read_suite(self.course, self.assignment)
        return replace(suite, tests=self.request.tests or suite.tests)

    def class_card(self, members: ClassList) -> tuple[str, int]:
        if not any(task.speed for task in self.assignment.tasks):
            return "", 0
        stored = (self.store.load(TaskRuns, key).tasks for key in members.handins)
        return plan.class_card(run for runs in stored for run in runs.values())

    def rules(self, members: ClassList) -> GradingRules:
        return GradingRules(self.course, self.assignment, self.suite, self.class_card(members)[0])

    def due(self, keys: Iterable[str], gpu: str, stage: Stage) -> list[str]:
        now, found = self._conditions(gpu), []
        for key in keys:
            code, runs = self.store.load(Intake, key).code, self.store.load(TaskRuns, key).tasks
            if code and any(plan.is_due(t, code[t.id], runs, now, stage) for t in self.tasks):
                found.append(key)
        return found

    def start_grader(self) -> Grader:
        request = self.request
        private = (Path(request.source), self.store.out)
        options = Options(
            request.device, request.timeout, unconfined=request.unconfined, private=private
        )
        grader = Grader(self.course, options)
        grader.check_emulator()
        return grader

    def grade(self, grader: Grader, key: str, stage: Stage) -> None:
        """Run what is due, and store each task's result as soon as it is known."""
        now = self._conditions(grader.gpu.name if grader.gpu else "")
        code, runs = self.store.load(Intake, key).code, self.store.load(TaskRuns, key).tasks
        origin = self.store.path(Sources, key)
        submission = Submission(origin, origin.parent, self.store.load(Sources, key).files, ())
        for task in self.tasks:
            if plan.is_due(task, code[task.id], runs, now, stage):
                grade = self._run(grader, submission, task, [runs[n].grade for n in task.requires])
                runs[task.id] = plan.after_run(task, code[task.id], runs, now, stage, grade)
                self.store.save(TaskRuns(runs), key)

    def _run(
        self, grader: Grader, submission: Submission, task: Task, required: Sequence[object]
    ) -> Grade:
        started = monotonic()
        earlier = {t.id: t for stored in required for t in validation.load(Grade, stored).tasks}
        result = grader.grade_task(self.assignment, submission, task, earlier)
        return grader.record(self.assignment, submission, [result], monotonic() - started)

    def _conditions(self, gpu: str) -> Conditions:
        request, wanted = self.request, self.course.settings.gpu
        return Conditions(
            self.suite.tests,
            gpu,
            wanted,
            request.timeout,
            request.card,
            request.round,
            request.retime_before,
            software(),
        )
