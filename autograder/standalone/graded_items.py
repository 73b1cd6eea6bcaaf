"""pytest items whose outcomes are the grader's checks: one for each test function and task."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from autograder.course.layout import Assignment, Course, load_course
from autograder.errors import GraderError, UsageError
from autograder.grades.record import TaskResult
from autograder.judge.grader import Grader, Options
from autograder.submission.sources import open_submission
from autograder.text import printable

if TYPE_CHECKING:
    from autograder.judge.pytest_session import PublicTest

_VERDICTS = pytest.StashKey[dict[Path, "Verdicts"]]()  # by the course's root


def collector_for(path: Path, folder: Path, parent: pytest.Collector) -> pytest.File | None:
    """For a Python file in or below an assignment's folder. None leaves it to pytest."""
    config, root = parent.config, folder.parent.parent
    courses = config.stash.setdefault(_VERDICTS, {})
    with _plain_errors():
        if root not in courses:
            courses[root] = Verdicts(load_course(root), config)
        assignment = courses[root].course.assignment(folder.name.lower())
    if path.parent == folder and path.name not in assignment.kernel_files:
        return None
    if config.getoption("emulate_gpu", False):
        raise pytest.UsageError("The course's tests use the emulator anyway: drop --emulate-gpu.")
    return GradedFile.from_parent(parent, path=path, assignment=assignment, verdicts=courses[root])


class Verdicts:
    """One grader for the whole run. A task is graded once, when a test of it first runs."""

    def __init__(self, course: Course, config: pytest.Config) -> None:
        self.course, self._config = course, config
        self._tests: dict[str, list[PublicTest]] = {}
        self._results: dict[str, dict[str, TaskResult]] = {}

    @functools.cached_property
    def grader(self) -> Grader:
        running = contextlib.ExitStack()
        self._config.add_cleanup(running.close)
        options = Options(public_only=True, unconfined=True)
        return running.enter_context(Grader(self.course, options))

    def tests(self, assignment: Assignment) -> list["PublicTest"]:
        if not self._config.getoption("collectonly"):
            _ = self.grader  # first, so that its fork server imports torch while this process does
        from autograder.judge.pytest_session import list_tests

        if assignment.name not in self._tests:
            self._tests[assignment.name] = list_tests(assignment.public_tests)
        return self._tests[assignment.name]

    def result(self, assignment: Assignment, task_id: str) -> TaskResult:
        results = self._results.setdefault(assignment.name, {})
        for task in assignment.select([task_id]):
            if task.id not in results:
                with open_submission(assignment.folder) as submission:
                    results[task.id] = self.grader.grade_task(assignment, submission, task, results)
        return results[task_id]


class GradedFile(pytest.File):
    """A file of tests has those. A kernel file has the tests of its tasks."""

    def __init__(self, *, assignment: Assignment, verdicts: Verdicts, **more: Any) -> None:
        super().__init__(**more)
        self.assignment, self.verdicts = assignment, verdicts

    def collect(self) -> Iterator[pytest.Item]:
        path, assignment = self.path.resolve(), self.assignment
        own = {task.id for task in assignment.tasks if assignment.folder / task.file == path}
        with _plain_errors():
            tests = self.verdicts.tests(assignment)
        for test in tests:
            if test.path.resolve() == path or test.task in own:
                yield GradedTest.from_parent(self, name=f"{test.function}[{test.task}]", test=test)


class GradedTest(pytest.Item):
    parent: GradedFile

    def __init__(self, *, test: "PublicTest", **more: Any) -> None:
        super().__init__(**more)
        self.test = test

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.test.path, self.test.line, self.name

    def runtest(self) -> None:
        with _plain_errors():
            result = self.parent.verdicts.result(self.parent.assignment, self.test.task)
        # A task whose requirement fails has that one check in place of its tests.
        check = next(c for c in result.checks if c.name in (self.test.check_name, "requires"))
        if check.status == "pending":
            self._skip(f"Pending: {check.message}")
        elif check.status == "not_started" and result.optional:
            self._skip(check.message)
        elif check.status != "passed":
            pytest.fail(printable("\n".join((check.message, *result.notes))), pytrace=False)

    def _skip(self, reason: str) -> None:
        raise pytest.skip.Exception(printable(reason), _use_item_location=True)


@contextlib.contextmanager
def _plain_errors() -> Iterator[None]:
    """What stops `make test` is no test's failure, and needs no traceback."""
    try:
        yield
    except (GraderError, UsageError) as error:
        status = pytest.ExitCode.INTERNAL_ERROR if isinstance(error, GraderError) else 2
        pytest.exit(printable(str(error)), status)
