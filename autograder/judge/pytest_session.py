"""Run pytest for one task, and turn its JSON report into checks."""

import contextlib
import dataclasses
import io
import os
import sys
import traceback
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from pytest_jsonreport.plugin import JSONReport

from autograder import validation
from autograder.errors import GraderError, UsageError
from autograder.files import PACKAGE
from autograder.grades.record import Check
from autograder.judge.feedback.bugs import BugKind
from autograder.judge.plugin import Group, JudgePlugin, Outcome, case_id

# Ignore all pytest settings, conftest.py files and installed plugins.
_OPTIONS = (
    *("-c", os.devnull, "--noconftest", "--import-mode=importlib", "--assert=plain"),
    *("--capture=no", "--tb=native", "-ppytest_jsonreport.plugin", "--json-report-file=none"),
    *("--json-report-omit", "streams", "log", "keywords", "warnings", "traceback"),
    *(f"-pno:{name}" for name in ("cacheprovider", "debugging", "faulthandler", "logging")),
    *(f"-pno:{name}" for name in ("unraisableexception", "threadexception")),
)


@dataclass(frozen=True)
class PublicTest:
    """A test function, as one task uses it."""

    task: str
    path: Path
    function: str
    line: int

    @property
    def check_name(self) -> str:
        return f"{self.path.parent.name}/{self.path.name}::{self.function}"


def list_tests(folder: Path) -> list[PublicTest]:
    """Collect an assignment's public tests, and run none."""
    session, _ = _run_pytest([folder], "--collect-only")
    tests = (
        PublicTest(str(mark.args[0]), item.path, item.originalname, item.location[1] or 0)
        for item in session.items
        if (mark := item.get_closest_marker("task")) and mark.args
    )
    return list(dict.fromkeys(tests))


def run_tests(judge: JudgePlugin, folders: Sequence[Path]) -> tuple[tuple[Check, ...], str]:
    """The checks, and the id of the first failing case that is worth debugging, if any.

    `folders` starts with the public tests, whose helper modules the hidden ones may import.
    """
    session, tests = _run_pytest(folders, judge=judge)
    task = judge.runner.task.id
    if not judge.known_cases:
        raise UsageError(f"No test in {folders[0]} is marked for the task {task}.")
    if not judge.groups:
        heading = f"{task} has no case {judge.only}. Choose from:"
        raise UsageError("\n  ".join((heading, *judge.known_cases)))
    failing = (
        case_id(item)
        for item in session.items
        if (outcome := tests.get(item.nodeid, {}).get("metadata", {})).get("status") == "failed"
        and not judge.bug_kinds[outcome["kind"]].of_file
        and not judge.plan[item.nodeid].group.hidden
        and judge.plan[item.nodeid].device == "cpu"
    )
    return _checks(judge, tests, session.tracebacks), next(failing, "")


def _run_pytest(
    folders: Sequence[Path], *flags: str, judge: JudgePlugin | None = None
) -> tuple["_Session", dict[str, Any]]:
    """The session, and each test's report by its node id."""
    reporter, session = JSONReport(), _Session(folders[0].parent)
    with _isolated(folders[0]):
        arguments = [*map(str, folders), f"--rootdir={folders[0].parent}", *_OPTIONS, *flags]
        status = pytest.main(arguments, plugins=[*filter(None, [judge]), reporter, session])
    if judge and judge.error:
        raise judge.error
    report = reporter.report or {}
    broken = [item for item in report.get("collectors", ()) if item["outcome"] == "failed"]
    if broken:
        cause = session.tracebacks.get(broken[0]["nodeid"]) or broken[0]["longrepr"]
        raise GraderError(f"The course's tests cannot be loaded:\n{cause}")
    if status == pytest.ExitCode.INTERRUPTED:
        raise KeyboardInterrupt
    return session, {test["nodeid"]: test for test in report.get("tests", ())}


def _checks(
    judge: JudgePlugin, tests: dict[str, Any], tracebacks: Mapping[str, str]
) -> tuple[Check, ...]:
    """Every planned test needs an outcome: the report alone calls an interrupted test passed."""
    outcomes: dict[Group, dict[str, Outcome]] = defaultdict(dict)
    for node, plan in judge.plan.items():
        test, cases = tests.get(node, {}), outcomes[plan.group]
        if any(outcome.status in ("failed", "not_started") for outcome in cases.values()):
            continue
        if judge.first_failure_only and test.get("outcome") == "skipped":
            continue
        if "metadata" not in test or "call" not in test:
            stages = [test.get(stage, {}).get("longrepr", "") for stage in ("setup", "call")]
            cause = tracebacks.get(node) or "".join(stages)
            raise GraderError(f"The test {node} did not reach a verdict.\n{cause}")
        outcome = validation.load(Outcome, test["metadata"])
        outcome = dataclasses.replace(
            outcome, message=judge.investigated.get(node, outcome.message)
        )
        if outcome.status != "pending" or plan.case not in cases:  # the GPU's pass comes second
            if plan.case in cases and cases[plan.case].kind in (
                "unsupported",
                "slow",
                "slow_compile",
            ):
                judge.runner.emulated = False
            cases[plan.case] = outcome
    return tuple(
        _check(group, list(outcomes[group].values()), judge.bug_kinds) for group in judge.groups
    )


def _check(group: Group, outcomes: list[Outcome], kinds: Mapping[str, BugKind]) -> Check:
    order = ("not_started", "failed", "pending", "passed")
    unrun = Outcome("pending", "needs_gpu", kinds["needs_gpu"].summary)
    worst = min(outcomes, key=lambda outcome: order.index(outcome.status), default=unrun)
    return Check(
        name=group.name,
        title=group.title,
        status=worst.status,
        weight=group.weight,
        hidden=group.hidden,
        kind=worst.kind,
        message=worst.message,
        staff_message=worst.staff_message,
        flagged=bool(worst.kind) and kinds[worst.kind].flagged,
        timings=tuple(outcome.timing for outcome in outcomes if outcome.timing),
    )


class _Session:
    """Keeps the tests, and discards pytest's output. A debugged kernel keeps the real terminal."""

    def __init__(self, assignment: Path) -> None:
        self._assignment = assignment
        self.items: Sequence[pytest.Function] = ()
        self.tracebacks: dict[str, str] = {}  # by pytest's node id

    def pytest_exception_interact(
        self, node: pytest.Item | pytest.Collector, call: pytest.CallInfo[Any]
    ) -> None:
        if call.excinfo:
            self.tracebacks[node.nodeid] = _short_traceback(call.excinfo.value, self._assignment)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.items = [item for item in session.items if isinstance(item, pytest.Function)]

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        session.config.get_terminal_writer()._file = io.StringIO()


def _short_traceback(error: BaseException, assignment: Path) -> str:
    """The assignment's own frames, and any of the grader's below them. Empty if it has none."""
    frames: list[traceback.FrameSummary] = []
    for frame in traceback.extract_tb(error.__traceback__):
        path = Path(frame.filename)
        if path.is_relative_to(assignment) or (frames and path.is_relative_to(PACKAGE)):
            frames.append(frame)
    lines = [*traceback.format_list(frames), *traceback.format_exception_only(error)]
    return "".join(lines).rstrip() if frames else ""


@contextlib.contextmanager
def _isolated(helpers: Path) -> Iterator[None]:
    saved = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("PYTEST_")}
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    sys.path.insert(0, str(helpers))
    # An enclosing pytest would rewrite the tests' asserts, and with them the messages.
    rewriters = [hook for hook in sys.meta_path if type(hook).__module__.startswith("_pytest.")]
    sys.meta_path[:] = [hook for hook in sys.meta_path if hook not in rewriters]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # or its `-W error` would stop a test
            yield
    finally:
        sys.meta_path[:0] = rewriters
        sys.path.remove(str(helpers))
        del os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
        os.environ.update(saved)
        # Each assignment may have a reference.py and a test_public.py of its own.
        for name, module in list(sys.modules.items()):
            origin = getattr(module, "__dict__", {}).get("__file__") or ""
            if name in ("tests", "hidden_tests") or origin.startswith(f"{helpers.parent}/"):
                del sys.modules[name]
