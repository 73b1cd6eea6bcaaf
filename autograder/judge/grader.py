"""The one path from a submission to a grade, whichever command asks."""

import contextlib
import functools
import gc
import importlib.metadata
import platform
import shlex
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import autograder
from autograder.course.layout import Assignment, Course
from autograder.course.settings import Task
from autograder.emulator.cards import CARDS
from autograder.errors import GraderError, UsageError, require_linux
from autograder.grades import score
from autograder.grades.record import Check, Grade, TaskResult
from autograder.judge.feedback.bugs import bug_kinds
from autograder.judge.interrupt import Interrupted, InterruptibleForkServer
from autograder.submission.locate import locate
from autograder.submission.sources import Submission, read_source

if TYPE_CHECKING:
    from autograder.judge.plugin import OnCase
    from autograder.judge.task_runner import TaskRunner

DEFAULT_TIMEOUT = 60.0
PUBLIC_SEED, DEFAULT_SECRET = "public", "no secret"


@dataclass(frozen=True)
class Options:
    device: str = "auto"
    timeout: float = DEFAULT_TIMEOUT  # seconds for each task on each device, without compiling
    public_only: bool = False
    unconfined: bool = False  # go on even if this machine cannot confine student code
    debug: bool = False  # run the student's code in this process
    advice: bool = False  # with no GPU, also look at each timed shape, which takes seconds
    case: str = ""  # run only this test function, or this one case of it
    private: tuple[Path, ...] = ()  # closed to student code, as the course and the submission are


@dataclass(frozen=True)
class _Audit:
    salt: str = ""
    first_failure_only: bool = False


class Grader:
    """Holds a fork server, so it grades any number of submissions for one start-up."""

    def __init__(self, course: Course, options: Options) -> None:
        require_linux()
        self.course, self.options = course, options
        self._secret = course.secret
        self._audit: _Audit | None = None
        for_gpu = options.device != "cpu" and may_have_gpu()
        self._fork_server = InterruptibleForkServer(for_gpu=for_gpu)
        try:
            # These import torch, which takes seconds: the fork server is doing the same by now.
            gc.disable()  # collecting meanwhile would only slow that down
            import torch

            from autograder.judge import pytest_session  # noqa: F401
            from autograder.judge.worker_launcher import WorkerLauncher
            from autograder.timing.gpu import find_gpu, why_passed_over

            torch.set_num_threads(1)  # idle threads spin, and graders often share a machine
            self.launcher = WorkerLauncher(self._fork_server, trusted=options.unconfined)
            self.gpu = find_gpu(options.device, course.settings.gpu)
            self._unused_card = why_passed_over(options.device, course.settings.card)
            if self.gpu:
                self.check_emulator()  # or its failure would be taken for the GPU's
                with self.gpu.lock.shared():
                    self.launcher.prepare_gpu([course.root])
        except BaseException:
            self._fork_server.close()
            raise
        finally:
            gc.freeze()  # no later collection, the one at exit included, need look through torch
            gc.enable()

    def __enter__(self) -> "Grader":
        return self

    def __exit__(self, *error: object) -> None:
        self.launcher.close()
        self._fork_server.close()

    def check_emulator(self) -> None:
        """Raises GraderError unless the emulator has passed its self-check."""
        if problem := self._fork_server.emulator_problem:
            found = software()
            raise GraderError(
                f"The emulator does not work with torch {found['torch']} and Triton "
                f"{found['triton']}, so nothing can be graded. {problem}\n"
                "Install the course's versions: pip install -c constraints.txt torch triton"
            )

    @contextlib.contextmanager
    def auditing(self, seed: int, *, first_failure_only: bool) -> Iterator[None]:
        """Inside, tests draw other inputs unless `seed` is 0, and no failure is investigated."""
        self._audit = _Audit(f" {seed}" if seed else "", first_failure_only)
        try:
            yield
        finally:
            self._audit = None

    @contextlib.contextmanager
    def interruptible(self) -> Iterator[Callable[[], None]]:
        """Yields a function for another thread. Once it is called, the block raises Interrupted."""
        self._fork_server.interrupted = False
        try:
            yield self._fork_server.interrupt
        except Exception:
            if not self._fork_server.interrupted:
                raise
        if self._fork_server.interrupted:
            raise Interrupted

    def grade(
        self,
        assignment: Assignment,
        submission: Submission,
        task_ids: Sequence[str] = (),
        on_task: Callable[[TaskResult], None] = lambda result: None,
    ) -> Grade:
        started = time.monotonic()
        results: dict[str, TaskResult] = {}
        for task in assignment.select(task_ids):
            results[task.id] = self.grade_task(assignment, submission, task, results)
            on_task(results[task.id])
        return self.record(assignment, submission, [*results.values()], time.monotonic() - started)

    def grade_task(
        self,
        assignment: Assignment,
        submission: Submission,
        task: Task,
        earlier: Mapping[str, TaskResult],
        on_case: "OnCase | None" = None,
    ) -> TaskResult:
        """`earlier` has the results of the tasks that this one requires."""
        result = TaskResult(
            task.id,
            task.title,
            task.points,
            (),
            task.optional,
            bool(task.rubric),
            task.speed,
            task.family,
            extra_credit=task.extra_credit,
        )
        if task.rubric:
            return replace(result, checks=(_by_hand(task, submission),))
        statuses = {
            name: score.task_status(earlier[name], hidden=task.requires_hidden)
            for name in task.requires
        }
        for name, status in statuses.items():
            if status in ("failed", "not_started"):
                reason = "is not started" if status == "not_started" else "does not pass"
                tests = "" if task.requires_hidden else " its public tests"
                message = f"This task counts only once {name} passes{tests}, and that {reason}."
                check = Check("requires", f"Needs {name}", status, kind="requires", message=message)
                return replace(result, checks=(check,))
        from autograder.judge.feedback.notes import notes_on  # it imports torch

        runner, checks, failing_case = self._run(assignment, submission, task, on_case)
        if task.speed:
            checks = _all_or_nothing(checks, undecided="pending" in statuses.values())
        result = replace(result, checks=checks, emulated=runner.emulated)
        # By the public tests alone, or what is left out would give a hidden verdict away.
        wrong = score.task_status(result, hidden=False) in ("failed", "not_started")
        notes = notes_on(runner, result, wrong=wrong)
        if failing_case and not (task.requires or self.options.case):
            command = _command(assignment, task, failing_case)
            notes += (f"To use print and breakpoint() on the first failing case:\n{command}",)
        advice = () if wrong or self.gpu else self._advice(runner)
        return replace(result, notes=notes, advice=advice)

    def record(
        self,
        assignment: Assignment,
        submission: Submission,
        results: Sequence[TaskResult],
        seconds: float,
    ) -> Grade:
        public_only = self.options.public_only or not assignment.hidden_tests.is_dir()
        notes = [*submission.notes, *filter(None, [self._unused_card])]
        if not public_only and self._secret is None:
            notes.append("The course has no secret seed yet, so hidden tests used the default one.")
        return Grade(
            assignment=assignment.name,
            title=assignment.settings.title,
            tasks=tuple(results),
            gpu=self.gpu.name if self.gpu else "",
            confinement=() if self.options.debug else self.launcher.layers,
            public_only=public_only,
            software=software(),
            notes=tuple(notes),
            seconds=round(seconds, 2),
        )

    def _advice(self, runner: "TaskRunner") -> tuple[str, ...]:
        from autograder.judge.advice.survey import survey  # these import torch
        from autograder.judge.advice.verdict import advise

        if not runner.task.speed:
            return tuple(runner.advice)
        if not (self.options.advice and runner.timed_calls and runner.task.file.endswith(".py")):
            return ()
        return tuple(advise([*survey(runner)], runner.card, runner.task.speed, runner.sources))

    def _run(
        self, assignment: Assignment, submission: Submission, task: Task, on_case: "OnCase | None"
    ) -> tuple["TaskRunner", tuple[Check, ...], str]:
        from autograder.judge.plugin import JudgePlugin
        from autograder.judge.pytest_session import run_tests
        from autograder.judge.task_runner import TaskRunner
        from autograder.worker.operators import require_operators

        require_operators(task.torch_ops, f"The torch_ops of {task.id}")
        entry = locate(task, assignment.tasks, submission.sources)
        sources = dict(submission.sources)
        for name in assignment.settings.given:  # the student's own copy wins
            if not (path := assignment.folder / name).is_file():
                raise UsageError(f"{path} is missing. The course gives it: restore it with git.")
            sources.setdefault(name, read_source(path.read_bytes()))
        course, origin = self.course, submission.origin
        private = [course.root, assignment.solutions, assignment.hidden_tests, course.seed_file]
        private += [origin, origin.parent, submission.folder, *self.options.private]
        runner = TaskRunner(
            task, entry, sources, self.launcher, private, self.options.timeout, self.gpu,
            CARDS[course.settings.card], debug_root=origin if self.options.debug else None,
        )  # fmt: skip
        folders = [assignment.public_tests]
        if not self.options.public_only and assignment.hidden_tests.is_dir():
            folders.append(assignment.hidden_tests)
        audit = self._audit or _Audit()
        judge = JudgePlugin(
            runner,
            task_ids=[other.id for other in assignment.tasks],
            bug_kinds=bug_kinds(assignment.settings, task.file),
            hidden_tests=assignment.hidden_tests,
            public_seed=PUBLIC_SEED + audit.salt,
            hidden_seed=(self._secret or DEFAULT_SECRET) + audit.salt,
            first_failure_only=audit.first_failure_only,
            investigates=self._audit is None,
            command=_command(assignment, task, self.options.case),
            only=self.options.case,
            on_case=on_case,
        )
        try:
            return runner, *run_tests(judge, folders)
        finally:
            runner.close()
            self.check_emulator()  # it runs beside the first task, and comes before any verdict


@functools.cache
def software() -> dict[str, str]:
    """A machine that only sends work elsewhere may have neither torch nor Triton."""
    versions = {
        name: next((found.version for found in importlib.metadata.distributions(name=name)), "")
        for name in ("torch", "triton")
    }
    return {"autograder": autograder.__version__, "python": platform.python_version(), **versions}


def may_have_gpu() -> bool:
    return any(Path("/dev", name).exists() for name in ("nvidiactl", "dxg"))


def _command(assignment: Assignment, task: Task, case: str) -> str:
    choice = f"HW={assignment.name} TASK={task.id}"
    return f"make debug {choice} CASE={shlex.quote(case)}" if case else f"make test {choice}"


def _by_hand(task: Task, submission: Submission) -> Check:
    found = submission.document(task.file)
    message = (
        "A person marks this." if found else f"A person marks this, but there is no {task.file}."
    )
    return Check("by_hand", "Marked by hand", "pending", kind="by_hand", message=message)


def _all_or_nothing(checks: tuple[Check, ...], *, undecided: bool) -> tuple[Check, ...]:
    """A speed task earns points only if all of its checks, and the tasks it requires, pass."""
    if failure := next((c for c in checks if c.status in ("failed", "not_started")), None):
        return tuple(
            replace(check, status=failure.status, kind=failure.kind, message=failure.message)
            if check.status in ("passed", "pending") and check.weight
            else check
            for check in checks
        )
    if undecided or any(check.status == "pending" for check in checks):
        message = "This waits for the verdict on the kernel's correctness."
        return tuple(
            replace(check, status="pending", kind="needs_gpu", message=message)
            if check.status == "passed" and check.weight
            else check
            for check in checks
        )
    return checks
