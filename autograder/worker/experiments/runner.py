"""The worker's half of an investigation: trace one call, then try small edits of the source."""

import ast
import contextlib
import linecache
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import CodeType, FrameType, FunctionType
from typing import Any

import torch
from triton.runtime.jit import JITFunction

from autograder.emulator.findings import Finding
from autograder.emulator.poison import PoisonAllocations
from autograder.emulator.tensors import tensors_in
from autograder.sandbox.protocol import Reply
from autograder.worker.experiments import accesses, loops, omissions, slips
from autograder.worker.experiments.function import Edit, Function, type_of
from autograder.worker.session import Session

# The likeliest, and those with the fewest candidates, come first.
_EDITS = (
    *(loops.accumulation, omissions.tile_starts, slips.padding, slips.initial_values, slips.axes),
    *(slips.functions, loops.updates, loops.moves, omissions.masks, slips.operators),
    *(omissions.unused_values, omissions.rescaling, slips.orders, slips.names),
    *(omissions.extra_terms, slips.constants, omissions.missing_terms),
)
_WRAPPER_EDITS = (
    *(slips.axes, slips.initial_values, slips.operators, slips.orders, slips.names),
    *(slips.functions, omissions.extra_terms),
)
_SECONDS = 4.0  # of processor time in this worker, after which no more edits are tried


class _TooLong(BaseException):
    """An edit has made a loop endless, or a grid huge."""


@dataclass(frozen=True)
class _Editable:
    file: str
    function: Function
    target: Any  # a JITFunction, or a plain function


class Experiments:
    def __init__(self, session: Session) -> None:
        assert session.emulator is not None
        self._session, self._emulator = session, session.emulator
        self._editable: list[_Editable] = []
        self._edits: list[tuple[_Editable, Edit]] = []
        self._more_edits: Iterator[tuple[_Editable, Edit]] = iter(())
        self._seconds: dict[str, float] = {}  # that the unedited code takes, by the inputs' shapes
        self._emulator.experiment()

    def examine(self, names: Sequence[str], args: Sequence[Any]) -> tuple[Reply, Any]:
        """The clues come with a mask each: of the input's unread elements, or None."""
        self._emulator.trace = trace = accesses.Accesses()  # type: ignore[assignment]
        seen: dict[tuple[str, str], dict[str, Any]] = {}

        def note_types(frame: FrameType, event: str, value: Any) -> None:
            code = frame.f_code
            if event == "return" and self._session.journal.relative(code.co_filename):
                types = seen.setdefault((code.co_filename, code.co_name), {})
                types.update({name: type_of(each) for name, each in frame.f_locals.items()})

        sys.setprofile(note_types)
        try:
            reply, result = self._call(args)
        finally:
            sys.setprofile(None)
            self._emulator.trace = None
        self._editable = list(self._find_functions(seen))
        self._more_edits = self._candidates()
        found = [(clue, None) for clue in reply.clues if clue.kind == "wrap"]
        if trace.lanes_left > 0:
            found += self._read(trace, dict(zip(names, args, strict=True)), result, reply)
        clues = tuple(finding for finding, _ in found)
        return Reply(reply.faults, clues), tuple(masks for _, masks in found)

    def attempt(self, args: Sequence[Any], number: int) -> tuple[Reply, Any]:
        """Call with this edit, which the clue describes, or with none if `number` is negative.

        Past the last edit, there is no clue.
        """
        if number < 0:
            return self._call(args)
        if number == len(self._edits) and (candidate := next(self._more_edits, None)):
            self._edits.append(candidate)
        if number >= len(self._edits) or time.process_time() > _SECONDS:
            return Reply(), None
        editable, edit = self._edits[number]
        kind = "kernel" if isinstance(editable.target, JITFunction) else "wrapper"
        clue = Finding(kind, edit.bug, editable.file, editable.function.line(edit.node))
        try:
            with self._edited(editable, edit):
                reply, result = self._call(args, edited=True)
        except SyntaxError:
            return Reply((Finding("syntax", ""),), (clue,)), None
        return Reply(reply.faults, (clue,)), result

    def _call(self, args: Sequence[Any], edited: bool = False) -> tuple[Reply, Any]:
        session, result = self._session, None
        shapes, started = str([t.shape for t in tensors_in(args)]), time.process_time()
        limit = 0.1 + 5 * self._seconds.get(shapes, 0.3) if edited else 0
        with session.guarded(), _cpu_limit(limit), PoisonAllocations():
            result = session.unwatched(args)
        if not edited and not session.journal.faults:
            self._seconds[shapes] = time.process_time() - started
        return session.journal.reply(), None if session.journal.faults else result

    def _read(
        self, trace: accesses.Accesses, inputs: dict[str, Any], result: Any, reply: Reply
    ) -> Iterator[tuple[Finding, Any]]:
        tensors = [(name, t, "reads") for name, t in inputs.items() if torch.is_tensor(t)]
        tensors += [("the result", t, "writes") for t in tensors_in(result)]
        strides = {stride for _, tensor, _ in tensors for stride in tensor.stride()}
        for name, tensor, verb in tensors:
            sites = trace.sites(tensor, verb)
            for site in sites:
                if found := accesses.wrong_stride(site, tensor, name, strides):
                    yield found, None
            if not reply.faults and (gap := accesses.left_out(sites, tensor, name, verb)):
                masks = tuple(gap[1].clone() if arg is tensor else None for arg in inputs.values())
                yield gap[0], masks
        for fault in reply.faults:
            for site in trace.at(fault.file, fault.line) if fault.kind == "race" else ():
                if found := accesses.overlap(site):
                    yield found, None
        for each in self._editable:
            f = each.function
            for node, bug in (*loops.overwritten(f), *loops.never_updated(f)):
                if trace.has_loops():
                    yield Finding("accumulate", bug, each.file, f.line(node)), None

    def _find_functions(self, seen: dict[Any, dict[str, Any]]) -> Iterator[_Editable]:
        """Those of the student's top-level functions that ran."""
        for module in list(sys.modules.values()):
            filename = getattr(module, "__dict__", {}).get("__file__") or ""
            if file := self._session.journal.relative(filename):
                for target in map(_unwrapped, list(vars(module).values())):
                    code = getattr(getattr(target, "fn", target), "__code__", None)
                    types = code and seen.pop((code.co_filename, code.co_name), None)
                    if code and types and (definition := _definition(code)):
                        file = self._session.journal.relative(code.co_filename)
                        yield _Editable(file, Function(definition, types), target)

    def _candidates(self) -> Iterator[tuple[_Editable, Edit]]:
        tried = {each.function.source.decode() for each in self._editable}
        for make in _EDITS:
            for each in self._editable:
                if isinstance(each.target, JITFunction) or make in _WRAPPER_EDITS:
                    for edit in make(each.function):
                        if (source := each.function.edited(edit)) not in tried:
                            tried.add(source)
                            yield each, edit

    @contextlib.contextmanager
    def _edited(self, editable: _Editable, edit: Edit) -> Iterator[None]:
        target, source = editable.target, editable.function.edited(edit)
        if isinstance(target, JITFunction):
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
