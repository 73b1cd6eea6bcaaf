"""Run pytest for one task, and turn its JSON report into checks."""

import contextlib
import io
import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest
from pytest_jsonreport.plugin import JSONReport

from autograder import validation
from autograder.errors import GraderError, UsageError
from autograder.grades.record import Check
from autograder.judge.feedback.bugs import BugKind
from autograder.judge.plugin import Group, JudgePlugin, Outcome

# Ignore all pytest settings, conftest.py files and installed plugins.
_OPTIONS = (
    *("-c", os.devnull, "--noconftest", "--import-mode=importlib", "--assert=plain"),
    *("--capture=no", "--tb=native", "-ppytest_jsonreport.plugin", "--json-report-file=none"),
    *("--json-report-omit", "streams", "log", "keywords", "warnings", "traceback"),
    *(f"-pno:{name}" for name in ("cacheprovider", "debugging", "faulthandler", "logging")),
    *(f"-pno:{name}" for name in ("unraisableexception", "threadexception")),
)


def run_tests(judge: JudgePlugin, folders: Sequence[Path]) -> tuple[Check, ...]:
    """`folders` starts with the public tests, whose helper modules the hidden ones may import."""
    reporter = JSONReport()
    with _isolated(folders[0]):
        arguments = [*map(str, folders), f"--rootdir={folders[0].parent}", *_OPTIONS]
        status = pytest.main(arguments, plugins=[judge, reporter, _Quiet()])
    if judge.error:
        raise judge.error
    report = reporter.report or {}
    broken = [item for item in report.get("collectors", ()) if item["outcome"] == "failed"]
    if broken:
        raise GraderError(f"The course's tests cannot be loaded:\n{broken[0]['longrepr']}")
    if status == pytest.ExitCode.INTERRUPTED:
        raise KeyboardInterrupt
    if not judge.groups:
        raise UsageError(f"No test in {folders[0]} is marked for the task {judge.runner.task.id}.")
    return _checks(judge, {test["nodeid"]: test for test in report.get("tests", ())})


def _checks(judge: JudgePlugin, tests: dict[str, Any]) -> tuple[Check, ...]:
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
            raise GraderError(f"The test {node} did not reach a verdict.\n{''.join(stages)}")
        outcome = validation.load(Outcome, test["metadata"])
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


class _Quiet:
    """Discard pytest's own output. A kernel under the debugger keeps the real terminal."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        session.config.get_terminal_writer()._file = io.StringIO()


@contextlib.contextmanager
def _isolated(helpers: Path) -> Iterator[None]:
    saved = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("PYTEST_")}
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    sys.path.insert(0, str(helpers))
    try:
        yield
    finally:
        sys.path.remove(str(helpers))
        del os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
        os.environ.update(saved)
        # Each assignment may have a reference.py and a test_public.py of its own.
        for name, module in list(sys.modules.items()):
            origin = getattr(module, "__dict__", {}).get("__file__") or ""
            if name in ("tests", "hidden_tests") or origin.startswith(f"{helpers.parent}/"):
                del sys.modules[name]
