"""Answer the judge's requests until it hangs up."""

import contextlib
import dataclasses
import functools
import mmap
import os
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from autograder.sandbox import wire
from autograder.sandbox.protocol import Job, Reply
from autograder.worker.calls import Calls
from autograder.worker.experiments.attempts import Experiments
from autograder.worker.profiling import profiled_call
from autograder.worker.session import Session
from autograder.worker.timed_calls import TimedCalls
from autograder.worker.tracing import traced_call


class Server:
    def __init__(self, job: Job, channel: socket.socket) -> None:
        self._channel = channel
        self._sending = threading.Lock()
        self._lender: int | None = None  # the thread that may give the card up, if any
        self._session = Session(job, lambda event: self._send({"event": event}), self._release_gpu)
        self._calls = Calls(self._session)
        self._timed = TimedCalls(self._session)

    def serve(self) -> None:
        pid = os.getpid()
        self._session.load()
        while os.getpid() == pid:  # a process that student code forked has no business here
            try:
                request, args = wire.receive(self._channel)
            except EOFError:
                return
            self.answer(request, args)

    def answer(self, request: dict[str, Any], args: Any) -> None:
        reply, value = Reply(), None
        lend = request["lend"] and request["do"] in ("call", "backward", "prepare")
        self._lender = threading.get_ident() if lend else None
        self._session.choose(request)
        match request["do"]:
            case "call" | "backward":
                reply, value = self._calls.answer(request, args)
            case "trace":
                reply, value = traced_call(self._session, args)
            case "examine":
                reply, value = self._experiments.examine(args)
            case "attempt":
                reply, value = self._experiments.attempt(args, request["edit"])
            case "probe":
                probe, whole = self._session.probe, request["whole"]
                return self._in_fork(lambda: probe(args, whole=whole))
            case "spot check":
                check, rules = self._session.spot_check, (request["reads_all"], request["pairs"])
                return self._in_fork(lambda: check(args, *rules))
            case "profile":
                reply = profiled_call(self._session, args)
            case "prepare":
                reply = self._timed.prepare(args, request["seed"])
            case "round":
                reply = self._timed.round(request["seed"], request["calls"])
            case "result":
                value = self._timed.result()
            case "release":
                self._timed.release()
        self._send(dataclasses.asdict(reply), value)

    @functools.cached_property
    def _experiments(self) -> Experiments:
        """The judge starts a worker for these alone."""
        return Experiments(self._session)

    @contextlib.contextmanager
    def _release_gpu(self) -> Iterator[None]:
        """Compiling takes longer than timing, so other graders have the card meanwhile."""
        if self._lender != threading.get_ident():
            yield
            return
        self._lender = None
        self._send({"event": "off card"})
        try:
            yield
        finally:
            self._send({"event": "back on card"})
            wire.receive(self._channel)
            self._lender = threading.get_ident()

    def _in_fork(self, probe: Callable[[], Reply]) -> None:
        """Launches that are cut short could spoil what the function keeps between calls."""
        _flush()
        answered = mmap.mmap(-1, 1)  # shared with the child, whose status student code can choose
        child = os.fork()
        if not child:
            try:
                sys.breakpointhook = lambda *args, **kwargs: None
                self._send(dataclasses.asdict(probe()))
                answered[0] = 1
            finally:
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if not answered[0]:
            os._exit(status if status >= 0 else 128 - status)

    def _send(self, head: dict[str, Any], value: Any = None) -> None:
        _flush()
        with self._sending:
            wire.send(self._channel, head, value)


def _flush() -> None:
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream is not None and not stream.closed:
            stream.flush()
