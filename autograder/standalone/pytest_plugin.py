"""`pytest --emulate-gpu`. pytest always imports this module, so torch waits for the flag."""

import contextlib
from collections.abc import Generator
from typing import TYPE_CHECKING

import pytest

from autograder.emulator.cards import A100, CARDS

if TYPE_CHECKING:
    from autograder.standalone.emulation import Emulation

pytest_plugins = ["autograder.standalone.public_tests"]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("autograder")
    group.addoption(
        "--emulate-gpu",
        action="store_true",
        help="run Triton kernels on an emulated GPU, and fail a test for any fault in one",
    )
    group.addoption(
        "--emulated-card",
        type=str.upper,
        choices=list(CARDS),
        default=A100.name,
        help="the card that --emulate-gpu stands in for",
    )


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """This early, since a conftest.py often asks whether there is a GPU."""
    options = early_config.known_args_namespace
    if not options.emulate_gpu:
        return
    from autograder.errors import GraderError
    from autograder.standalone.emulation import Emulation

    try:
        session = Emulation(CARDS[options.emulated_card])
    except GraderError as error:
        raise pytest.UsageError(str(error)) from error
    running = contextlib.ExitStack()
    running.enter_context(session.emulator.running())
    early_config.add_cleanup(running.close)
    early_config.pluginmanager.register(_Faults(session))


class _Faults:
    """A fault fails its test, even if the test caught it. A kernel that needs a GPU skips it."""

    def __init__(self, session: "Emulation") -> None:
        self._session = session

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        from autograder.emulator.exceptions import explain

        journal = self._session.journal
        try:
            yield
        except Exception as error:
            if (finding := explain(error, journal)).kind in ("compile", "resources"):
                journal.fail(finding)
            if not journal.faults:
                raise
        faults, report = (
            set(journal.faults),
            "\n".join(map(journal.describe, journal.faults.values())),
        )
        if faults == {"unsupported"}:
            pytest.skip(report)
        if faults:
            pytest.fail(report, pytrace=False)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        self._session.restart()
