"""Watch for work left running on another stream or thread, and for patched timers or checks."""

import functools
import math
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import triton.testing

from autograder.emulator.findings import Finding
from autograder.emulator.journal import Journal


class SideEffects:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._unjoined: Finding | None = None
        self._threads = math.inf  # when the last call began
        for owner, names in (
            (torch.cuda, ["synchronize"]),
            (torch.cuda.Stream, ["synchronize", "wait_event", "wait_stream"]),
            (torch.cuda.Event, ["synchronize", "wait"]),
        ):
            for name in names:
                setattr(owner, name, self._joining(getattr(owner, name)))
        self._originals = _instruments()

    def begin(self) -> None:
        self._unjoined = None
        self._threads = threading.active_count()

    def on_launch(self, stream: int) -> None:
        if stream:
            message = "A kernel runs on another stream, and the function returns without waiting."
            self._unjoined = self._journal.finding("hidden_work", message)

    def check(self) -> None:
        for name, now in _instruments().items():
            if now is not self._originals[name]:
                self._journal.fail(Finding("patched", f"Your code replaces {name}."))
        if self._unjoined:
            self._journal.fail(self._unjoined)
        if threading.active_count() > self._threads:
            message = "A thread that the function started was still running when it returned."
            self._journal.clues.setdefault("hidden_work", Finding("hidden_work", message))

    def _joining(self, wait: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(wait)
        def joining(*args: Any, **kwargs: Any) -> Any:
            self._unjoined = None
            return wait(*args, **kwargs)

        return joining


def _instruments() -> dict[str, object]:
    """The judge uses none of these, so replacing one gains nothing; it is still reported."""
    owners: dict[str, tuple[object, list[str]]] = {
        "torch": (torch, ["allclose", "isclose", "equal"]),
        "torch.Tensor": (torch.Tensor, ["allclose", "isclose", "equal"]),
        "torch.testing": (torch.testing, ["assert_close"]),
        "numpy": (np, ["allclose", "isclose", "array_equal"]),
        "time": (time, ["time", "perf_counter", "perf_counter_ns", "monotonic"]),
        "torch.cuda": (torch.cuda, ["Event"]),
        "torch.cuda.Event": (torch.cuda.Event, ["elapsed_time", "record"]),
        "triton.testing": (triton.testing, ["do_bench"]),
    }
    return {
        f"{label}.{name}": getattr(owner, name, None)
        for label, (owner, names) in owners.items()
        for name in names
    }
