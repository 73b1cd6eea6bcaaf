"""The worker's half of an investigation: trace one call, then try small edits of the source."""

import ast
import contextlib
import itertools
import linecache
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from types import CodeType, FrameType, FunctionType
from typing import Any

import torch
from triton.runtime.jit import JITFunction

from autograder.emulator.findings import Finding
from autograder.emulator.poison import PoisonAllocations, is_poison
from autograder.emulator.tensors import tensors_in
from autograder.sandbox.protocol import Reply
from autograder.worker.experiments import loops, order, reading
from autograder.worker.experiments.function import Edit, Editable, type_of
from autograder.worker.session import Session

# Edits are tried for this much processor time, or up to the longer time while they are few.
_SECONDS, _LONGER, _FEW = 3.0, 10.0, 600


class _TooLong(BaseException):
    """An edit has made a loop endless, or a grid huge."""


class Experiments:
    def __init__(self, session: Session) -> None:
        assert session.emulator is not None
        self._session, self._emulator = session, session.emulator
        self._functions: list[Editable] = []
        self._edits: list[tuple[Editable, Edit]] = []
        self._more_edits: Iterator[tuple[Editable, Edit]] = iter(())
        self._started = 0.0
        self._seconds: dict[str, float] = {}  # that the unedited code takes, by the inputs' shapes
        self._emulator.experiment()

    def examine(self, args: Sequence[Any]) -> tuple[Reply, Any]:
        """The clues come with a mask each: of the input's unread elements, or None."""
        self._emulator.trace = trace = reading.AccessLog()  # type: ignore[assignment]
        seen: dict[tuple[str, str], dict[str, Any]] = {}

        def on_call(frame: FrameType, event: str, value: Any) -> Any:
            key = frame.f_code.co_filename, frame.f_code.co_name
            frame.f_trace_lines = False
            return on_return if key not in seen and self._session.journal.relative(key[0]) else None

        def on_return(frame: FrameType, event: str, value: Any) -> None:
            types = {name: type_of(each) for name, each in frame.f_locals.items()}
            seen[frame.f_code.co_filename, frame.f_code.co_name] = types

        sys.settrace(on_call)
        try:
            reply, result = self._call(args)
        finally:
            sys.settrace(None)
            self._emulator.trace = None
        self._functions = list(self._find_functions(seen))
        symptoms = order.Symptoms(
            frozenset(fault.kind for fault in reply.faults),
            line=reply.faults[0].line if reply.faults else 0,
            unwritten=any(is_poison(tensor).any() for tensor in tensors_in(result)),
            padded=any(clue.kind == "padding" for clue in reply.clues),
            loops=trace.has_loops(),
            idle=trace.has_idle_programs(),
        )
        self._more_edits = order.edits(self._functions, symptoms)
        found = [(clue, None) for clue in reply.clues if clue.kind == "wrap"]
        if trace.lanes_left > 0:
            found += self._read(trace, self._session.named(args), result, reply)
        clues = tuple(finding for finding, _ in found)
        return Reply(reply.faults, clues), tuple(masks for _, masks in found)

    def attempt(self, args: Sequence[Any], number: int) -> tuple[Reply, Any]:
        """Call with this edit, which the clue describes, or with none if `number` is negative.

        Past the last edit, there is no clue.
        """
        if number < 0:
            return self._call(args)
        self._started = self._started or time.process_time()
        in_time = time.process_time() - self._started < (_LONGER if number < _FEW else _SECONDS)
        if number == len(self._edits) and in_time:
            self._edits += itertools.islice(self._more_edits, 1)
        if number >= len(self._edits):
            return Reply(), None
        function, edit = self._edits[number]
        clue = Finding(
            "loose" if edit.loose else "exact", edit.bug, function.file, function.line(edit.node)
        )
        try:
            with self._edited(function, edit):
                reply, result = self._call(args, edited=True)
        except SyntaxError:
            return Reply((Finding("syntax", ""),), (clue,)), None
        return Reply(reply.faults, (clue,)), result

    def _call(self, args: Sequence[Any], edited: bool = False) -> tuple[Reply, Any]:
        session, result = self._session, None
        shapes, started = str([t.shape for t in tensors_in(args)]), time.process_time()
        limit = 0.25 + 10 * self._seconds.get(shapes, 0.3) if edited else 0
        with session.guarded(), _cpu_limit(limit), PoisonAllocations():
            result = session.unwatched(args)
        if not edited and not session.journal.faults:
            self._seconds[shapes] = time.process_time() - started
        return session.journal.reply(), None if session.journal.faults else result

    def _read(
        self, trace: reading.AccessLog, inputs: dict[str, Any], result: Any, reply: Reply
    ) -> Iterator[tuple[Finding, Any]]:
        tensors = [(name, t, "reads") for name, t in inputs.items() if torch.is_tensor(t)]
        names = {id(t): name for name, t, _ in tensors}  # a result may be a written input
        tensors += [(names.get(id(t), "the result"), t, "writes") for t in tensors_in(result)]
        strides = {stride for _, tensor, _ in tensors for stride in tensor.stride()}
        for name, tensor, verb in tensors:
            sites = trace.sites(tensor, verb)
            if not sites and trace.reaches_others([t for _, t, _ in tensors], verb):
                continue  # the wrapper may have copied or cast it
            for site in sites:
                if found := reading.wrong_stride(site, tensor, name, strides):
                    yield found, None
            if not reply.faults and (gap := reading.left_out(sites, tensor, name, verb)):
                masks = tuple(gap[1].clone() if arg is tensor else None for arg in inputs.values())
                yield gap[0], masks
        for fault in reply.faults:
            explain = {"race": reading.overlap, "out_of_bounds": reading.outside}.get(fault.kind)
            for site in trace.at(fault.file, fault.line):
                if explain and (found := explain(site)):
                    yield found, None
        for f in self._functions if trace.has_loops() else ():
            for node, bug in (*loops.overwritten(f), *loops.never_updated(f)):
                yield Finding("accumulate", bug, f.file, f.line(node)), None

    def _find_functions(self, seen: dict[Any, dict[str, Any]]) -> Iterator[Editable]:
        """Those of the student's top-level functions that ran."""
        for module in list(sys.modules.values()):
            filename = getattr(module, "__dict__", {}).get("__file__") or ""
            if self._session.journal.relative(filename):
                for target in map(_unwrapped, list(vars(module).values())):
                    code = getattr(getattr(target, "fn", target), "__code__", None)
                    types = code and seen.pop((code.co_filename, code.co_name), None)
                    if code and types and (definition := _definition(code)):
                        file = self._session.journal.relative(code.co_filename)
                        yield Editable(file, definition, types, target)

    @contextlib.contextmanager
    def _edited(self, function: Editable, edit: Edit) -> Iterator[None]:
        target, source = function.target, function.edited(edit)
        if function.is_kernel:
            with self._emulator.with_source(target, source):
                yield
            return
        original = target.__code__
        constants = compile(source, original.co_filename, "exec").co_consts
        target.__code__ = [each for each in constants if isinstance(each, CodeType)][-1]
        try:
            yield
        finally:
            target.__code__ = original


def _unwrapped(value: Any) -> Any:
    """The kernel inside `triton.autotune` and `triton.heuristics`."""
    while type(value).__name__ in ("Autotuner", "Heuristics"):
        value = value.fn
    is_plain = isinstance(value, FunctionType) and not value.__closure__
    return value if is_plain or isinstance(value, JITFunction) else None


def _definition(code: CodeType) -> ast.FunctionDef | None:
    tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    found = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    named = (node for node in found if node.name == code.co_name)
    return next((node for node in named if node.lineno >= code.co_firstlineno), None)


@contextlib.contextmanager
def _cpu_limit(seconds: float) -> Iterator[None]:
    """No limit for 0."""

    def stop(*args: Any) -> None:
        raise _TooLong

    signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
