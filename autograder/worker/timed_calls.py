"""The worker's half of a timing. The judge drives it round by round, and times torch itself."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from autograder.sandbox.protocol import Reply
from autograder.timing import stopwatch
from autograder.timing.inputs import Inputs
from autograder.worker.session import Session


class TimedCalls:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._inputs: Inputs | None = None
        self._args: Sequence[Any] = ()
        self._result: Any = None

    def prepare(self, inputs: Sequence[Any], seed: int) -> Reply:
        """Allocate the inputs, let the function compile and tune, then watch one call of it."""
        session = self._session
        with session.guarded():
            self.release()
            session.tunes_for_speed = True
            session.stopwatch = session.stopwatch or stopwatch.Stopwatch()
            self._inputs = Inputs(inputs)
            session.unwatched(self._inputs.draw(seed + 1))
            session.journal.launches.clear()
            self._args = self._inputs.draw(seed)
            self._result = session.watched(self._args)
        return session.journal.reply()

    def round(self, seed: int, calls: int) -> Reply:
        """Time `calls` calls in a row, on fresh values."""
        session, microseconds = self._session, 0.0
        with session.guarded():
            assert session.stopwatch and self._inputs
            self._result = None
            self._args = self._inputs.draw(seed)
            call = partial(session.unwatched, self._args)
            backward = bool(session.callee.gradients)
            microseconds, self._result = session.stopwatch.time(call, calls, backward=backward)
        return session.journal.reply(microseconds)

    def result(self) -> Any:
        """Of the last round. The judge asks only afterwards, so every round must be right."""
        return self._session.with_written(self._result, self._args)

    def release(self) -> None:
        self._inputs, self._args, self._result = None, (), None
        torch.cuda.empty_cache()
