"""The pytest plugin that selects one task's tests, hands them the student, and reports on them."""

import contextlib
import dataclasses
import functools
import hashlib
import inspect
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest
import torch

from autograder.emulator.findings import Finding
from autograder.errors import GraderError, UsageError
from autograder.grades.record import Status, Timing
from autograder.judge.case import Case, Rehearsal
from autograder.judge.feedback.bugs import BugKind, Failure
from autograder.judge.feedback.explain import Explainer, Failed
from autograder.judge.repeats import Repeats
from autograder.judge.student import Student
from autograder.judge.task_runner import TaskRunner
from autograder.sandbox.protocol import Device
from autograder.text import suggest

# Told of each public case as it ends, with its title and its failure, while its worker still runs.
OnCase = Callable[[Case, str, BaseException | None], None]


@dataclass(frozen=True)
class Group:
    """A test function. All of its cases must pass for its weight."""

    name: str
    title: str
    weight: float
    hidden: bool
    suspect: str


@dataclass(frozen=True)
class Planned:
    group: Group
    case: str  # the same in both passes
    device: Device


@dataclass(frozen=True)
class Outcome:
    """What travels in pytest-json-report's metadata for each test."""

    status: Status
    kind: str = ""
    message: str = ""
    staff_message: str = ""
    timing: Timing | None = None


@dataclass(eq=False)
class JudgePlugin:
    runner: TaskRunner
    task_ids: Sequence[str]  # all of the assignment's
    bug_kinds: Mapping[str, BugKind]
    hidden_tests: Path
    public_seed: str
    hidden_seed: str
    first_failure_only: bool
    command: str  # runs this task's public tests
    investigates: bool = True
    on_case: OnCase | None = None
    only: str = ""  # a test's name, or one case's id: run nothing else
    known_cases: list[str] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    plan: dict[str, Planned] = field(default_factory=dict)  # by pytest's node id
    investigated: dict[str, str] = field(default_factory=dict)  # fuller messages, likewise
    error: BaseException | None = None
    _failed: set[Group] = field(default_factory=set)
    _undecided: set[str] = field(default_factory=set)  # cases that the emulator left pending
    _repeats: Repeats = field(default_factory=Repeats)
    _case: Case | None = None

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "task(id, weight=1, suspect=''): whose points these are")
        config.addinivalue_line("markers", "gpu: too large for the interpreter")

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        mark, task = metafunc.definition.get_closest_marker("task"), self.runner.task
        if "size" in metafunc.fixturenames and mark and mark.args == (task.id,) and task.sizes:
            metafunc.parametrize("size", task.sizes)
        metafunc.parametrize("_device", ["cpu", "cuda"] if self.runner.gpu else ["cpu"])

    def pytest_collection_modifyitems(self, items: list[pytest.Function]) -> None:
        try:
            planned = [(item, self._plan(item)) for item in items]
        except UsageError as error:
            self.error, planned = error, []
        mine = [(item, plan) for item, plan in planned if plan]
        ids = {item: case_id(item) for item, _ in mine}
        self.known_cases = list(dict.fromkeys(ids.values()))
        if self.only:
            mine = [(i, plan) for i, plan in mine if self.only in (ids[i], i.originalname)]
        # Public tests come first, so that their messages cannot repeat a hidden input.
        mine.sort(key=lambda pair: (pair[1].group.hidden, pair[1].device == "cuda"))
        self.groups = list(dict.fromkeys(plan.group for _, plan in mine))
        items[:] = [
            i for i, plan in mine if plan.device == "cuda" or not i.get_closest_marker("gpu")
        ]
        self.plan = {item.nodeid: plan for item, plan in mine if item in items}
        if self.runner.task.speed:
            for item, plan in mine:
                if item not in items and not plan.group.hidden:
                    self._rehearse(item)

    def _rehearse(self, item: pytest.Function) -> None:
        case = Rehearsal(self.runner, "cpu", 0)
        known = {**item.callspec.params, "student": Student(case)}
        with contextlib.suppress(Exception):  # it may need the GPU, or another fixture
            item.function(
                **{name: known[name] for name in inspect.signature(item.function).parameters}
            )
        if case.timed is not None:
            self.runner.timed_calls.append(case.timed)

    def _plan(self, item: pytest.Function) -> Planned | None:
        mark = item.get_closest_marker("task")
        if mark is None or len(mark.args) != 1 or set(mark.kwargs) - {"weight", "suspect"}:
            raise UsageError(f"{item.nodeid} needs @pytest.mark.task(id, weight=1, suspect='').")
        weight, suspect = mark.kwargs.get("weight", 1), mark.kwargs.get("suspect", "")
        for word, known in (
            (mark.args[0], self.task_ids),
            (suspect or "values", list(self.bug_kinds)),
        ):
            if word not in known:
                raise UsageError(f"{item.nodeid} names {word!r}. {suggest(str(word), known)}")
        if not isinstance(weight, int | float) or not 0 <= weight < 1e6:
            raise UsageError(f"{item.nodeid} has the weight {weight!r}, not a number from 0 up.")
        if mark.args[0] != self.runner.task.id:
            return None
        hidden = item.path.is_relative_to(self.hidden_tests)
        name = f"{item.path.parent.name}/{item.path.name}::{item.originalname}"
        title = (inspect.getdoc(item.function) or item.originalname).split("\n")[0]
        device: Any = item.callspec.params["_device"]
        case = "-".join(part * (part != device) for part in item.callspec.id.split("-"))
        return Planned(
            Group(name, title, float(weight), hidden, suspect), f"{name}[{case}]", device
        )

    @pytest.fixture(autouse=True)
    def _current_case(self, request: pytest.FixtureRequest, _device: Device) -> Case:
        plan = self.plan[request.node.nodeid]
        if plan.group in self._failed:
            pytest.skip("another case of this test has failed")
        secret = self.hidden_seed if plan.group.hidden else self.public_seed
        digest = hashlib.sha256(f"{secret}/{plan.case}".encode()).digest()
        self._case = Case(self.runner, _device, int.from_bytes(digest[:7], "little"))
        torch.default_generator.manual_seed(self._case.seed)
        return self._case

    @pytest.fixture
    def student(self, _current_case: Case) -> Student:
        return Student(_current_case)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        result = yield
        self.investigated = self._explainer.investigate()
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        plan, case = self.plan[item.nodeid], self._case
        try:
            yield
            if case and (plan.device == "cpu" or plan.case in self._undecided) and not case.timing:
                self._repeats.run(case, item.runtest)
        except (GraderError, UsageError) as error:
            self.error, item.session.shouldstop = error, "the grader failed"
            if isinstance(error, UsageError):
                self.error = UsageError(f"{plan.group.name}: {error}")
            raise

    @pytest.hookimpl(optionalhook=True)
    def pytest_json_runtest_metadata(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> dict[str, Any]:
        """The test's outcome. An unexpected exception leaves none, which stops the grading."""
        if call.when != "call" or self._case is None:
            return {}
        group, error = self.plan[item.nodeid].group, call.excinfo.value if call.excinfo else None
        if self.on_case and not group.hidden:
            self.on_case(self._case, group.title, error)
        if not group.hidden:
            self._explainer.note(self._case, passed=error is None)
        if error is None:
            return dataclasses.asdict(Outcome("passed", timing=self._case.timing))
        if isinstance(error, AssertionError) and _raised_in_test(call):
            error = Failure(Finding(group.suspect or "values", str(error) or group.title))
        if not isinstance(error, Failure):
            return {}
        if (kind := error.finding.kind) not in self.bug_kinds:
            self.error = GraderError(
                f"{item.nodeid} names {kind!r}. {suggest(kind, self.bug_kinds)}"
            )
            return {}
        try:
            outcome = self._outcome(error, self._case, group, item.nodeid)
        except (GraderError, UsageError) as broken:
            self.error = broken
            return {}
        if outcome.status == "pending":
            self._undecided.add(self.plan[item.nodeid].case)
        return dataclasses.asdict(outcome)

    def _outcome(self, failure: Failure, case: Case, group: Group, node: str) -> Outcome:
        told = self._explainer.explain(
            Failed(failure, case, node, group.title, group.suspect, group.hidden)
        )
        status = self.bug_kinds[told.kind].status
        if status != "pending":
            self._failed.update(self.groups if self.first_failure_only else [group])
        return Outcome(status, told.kind, told.message, told.staff_message, case.timing)

    @functools.cached_property
    def _explainer(self) -> Explainer:
        tests = self.hidden_tests.with_name("tests")
        return Explainer(self.runner, self.bug_kinds, tests, self.command, self.investigates)


def case_id(item: pytest.Function) -> str:
    """Such as `test_add[32]`, the same on both devices."""
    parts = [part for part in item.callspec.id.split("-") if part not in ("cpu", "cuda")]
    return item.originalname + (f"[{'-'.join(parts)}]" if parts else "")


def _raised_in_test(call: pytest.CallInfo[None]) -> bool:
    """An `assert` of the test's own is a verdict; one inside a library is a bug."""
    assert call.excinfo is not None
    return "tests" in Path(call.excinfo.traceback[-1].path).parent.name
