"""Run an assignment's script on the real GPU, or on the emulator if there is none."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from autograder.emulator.hooks import Observer
from autograder.emulator.journal import Fault, Journal
from autograder.emulator.launch import Emulator, warm_up
from autograder.text import printable
from autograder.worker.exceptions import explain
from autograder.worker.unstarted import refuse_stub


class _RefuseStubs(Observer):
    def calling(self, kernel: Any) -> None:
        refuse_stub(kernel)


@contextlib.contextmanager
def any_gpu(folder: Path) -> Iterator[None]:
    journal = Journal(str(folder.resolve()))
    devices: Any = contextlib.nullcontext()
    if not torch.cuda.is_available():
        print(
            "There is no GPU, so the kernels run on an emulated one, far more slowly.", flush=True
        )
        warm_up()
        emulator = Emulator(journal, observer=_RefuseStubs())
        emulator.install()
        devices = emulator.running()
    try:
        with devices:
            yield
    except Fault:
        pass
    except Exception as error:
        finding = explain(error, journal)
        if finding.kind == "exception":
            raise
        journal.fail(finding)
    for finding in journal.faults.values():
        place = f"{finding.file}:{finding.line}: " if finding.file else ""
        sys.exit(printable(f"{place}{finding.message} `make test` says more."))
