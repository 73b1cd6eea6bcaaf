"""Answer the judge's requests until it hangs up."""

import contextlib
import dataclasses
import os
import socket
import sys
import threading
from collections.abc import Iterator
from typing import Any

from autograder.sandbox import wire
from autograder.sandbox.protocol import Job, Reply
from autograder.worker.session import Session
from autograder.worker.timed_calls import TimedCalls


class Server:
    def __init__(self, job: Job, channel: socket.socket) -> None:
        self._channel = channel
        self._sending = threading.Lock()
        self._lender: int | None = None  # the thread that may give the card up, if any
        self._session = Session(job, lambda event: self._send({"event": event}), self._release_gpu)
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
        lend = request["lend"] and request["do"] in ("call", "prepare")
        self._lender = threading.get_ident() if lend else None
        match request["do"]:
            case "call":
                reply, value = self._session.call(request["names"], args)
            case "probe":
                return self._probe(request["names"], args, request["whole"])
            case "prepare":
                reply = self._timed.prepare(request["names"], args, request["seed"])
            case "round":
                reply = self._timed.round(request["seed"], request["calls"])
            case "result":
                value = self._timed.result()
            case "release":
                self._timed.release()
        self._send(dataclasses.asdict(reply), value)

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

    def _probe(self, names: list[str], args: Any, whole: bool) -> None:
        """In a fork, since launches that are cut short could spoil what the function keeps."""
        _flush()
        child = os.fork()
        if not child:
            status = 1
            try:
                sys.breakpointhook = lambda *args, **kwargs: None
                self._send(dataclasses.asdict(self._session.probe(names, args, whole=whole)))
                status = 0
            finally:
                os._exit(status)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status:
            os._exit(status if status > 0 else 128 - status)

    def _send(self, head: dict[str, Any], value: Any = None) -> None:
        _flush()
        with self._sending:
            wire.send(self._channel, head, value)


def _flush() -> None:
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream is not None and not stream.closed:
            stream.flush()
