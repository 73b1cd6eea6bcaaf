"""Find out why a public case failed, by experiments in a worker of their own.

Nothing here is a guess. A fact comes from the trace or from a comparison, and a line is blamed only
if an edit of that line alone makes the public cases pass. The edit itself is not shown.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from autograder.emulator.findings import Finding
from autograder.emulator.tensors import tensors_in
from autograder.judge.case import Call, Case, describe
from autograder.judge.compare import Expected, Mismatch, is_right
from autograder.judge.feedback import resemblance
from autograder.judge.feedback.bugs import Failure
from autograder.judge.feedback.guide import Guide
from autograder.judge.feedback.resemblance import parts
from autograder.judge.feedback.shrink import (
    Args,
    is_basic,
    shrink,
    sizes_of,
    sliced,
    table,
)
from autograder.judge.task_runner import TaskRunner

_SECONDS = 60.0
_MOST_EDITS, _FURTHER_EDITS = 1500, 150
_OF_FORM = ("shape", "axes")
_FAULTS = ("out_of_bounds", "race", "collision", "uninitialised", "changed_input")


@dataclass
class Evidence:
    resembles: str = ""  # the result, in words that give no input away
    relation: str = ""  # of the result to the right one
    traced: list[Finding] = field(default_factory=list)
    causes: list[Finding] = field(default_factory=list)  # lines at which one edit mends the case
    example: str = ""
    basic: bool = False  # it takes neither a long input nor unusual values to fail

    @property
    def names_the_bug(self) -> bool:
        return bool(self.resembles or self.traced or self.causes)


def compare(failure: Failure, call: Call, guide: Guide | None) -> Evidence:
    """What the result alone shows."""
    evidence, results = Evidence(), list(tensors_in(call.result))
    if isinstance(failure, Mismatch) and failure.pattern != "unwritten":
        got, right = failure.result, failure.expected
        part = next((i for i, result in enumerate(results) if _is(result, got)), None)
        if part is not None and guide:
            facts = guide, call.args, part, got, right
            evidence.resembles = resemblance.usual_mistake(*facts)
            evidence.relation = "" if evidence.resembles else resemblance.one_tile(*facts)
        if unchanged := [name for name, arg in call.unchanged.items() if _is(arg, got.cpu())]:
            evidence.relation = f"The call leaves {unchanged[0]} unchanged."
        if part is not None and not (evidence.resembles or evidence.relation):
            evidence.relation = resemblance.relation(call.args, [*call.callee.names], got, right)
    return evidence


def _is(result: torch.Tensor, compared: torch.Tensor) -> bool:
    """Autograd, and writing an input back, hand the test a copy of the result."""
    alike = (result.shape, result.dtype) == (compared.shape, compared.dtype)
    return result is compared or (alike and torch.equal(_finite(result), _finite(compared)))


def _finite(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.double().nan_to_num()


def investigate(
    failure: Failure, case: Case, guide: Guide | None, others: Sequence[Args]
) -> Evidence:
    """`others` has the inputs of the task's other public cases."""
    call, runner = case.calls[-1], case.runner
    evidence = compare(failure, call, guide)
    if isinstance(failure, Mismatch) or failure.finding.kind in (*_FAULTS, *_OF_FORM):
        # The verdict is settled. Whatever stops the experiments, what they found by then stands.
        with contextlib.closing(runner.twin(_SECONDS)) as twin, contextlib.suppress(Exception):
            _Investigation(failure, call, twin, guide, case.configuration, evidence).run(others)
    return evidence


@dataclass
class _Investigation:
    failure: Failure
    call: Call
    runner: TaskRunner
    guide: Guide | None
    configuration: int
    evidence: Evidence

    def run(self, others: Sequence[Args]) -> None:
        args, guide = self.call.args, self.guide
        reply, masks = self._request("examine", args)
        for clue, unread in zip(
            reply.clues, masks if isinstance(masks, tuple) else (), strict=False
        ):
            of_form = self.failure.finding.kind in _OF_FORM and not isinstance(
                self.failure, Mismatch
            )
            if not of_form and (unread is None or self._matters(unread)):
                self.evidence.traced.append(clue)
        trials: list[tuple[Args, Any]] = [(args, self._expected())]
        if guide and self._fails(args):
            small = shrink(guide, args, self._fails)
            self.evidence.example = self._example(small)
            self.evidence.basic = is_basic(guide, small)
            trials[:0] = [(each, guide.reference(*each)) for each in (small, *self._ragged(small))]
        if any(trials[-1][1]) and not self.evidence.resembles:
            self._find_causes(trials, others if guide else ())

    def _request(self, do: str, args: Args, **more: Any) -> Any:
        callee = self.call.callee
        return self.runner.request(
            "cpu", do, args, callee, configuration=self.configuration, **more
        )

    def _expected(self) -> tuple[Expected | None, ...]:
        """The guide's reference, with the test's own for the part that failed."""
        results, failure = list(tensors_in(self.call.result)), self.failure
        known: list[Expected | None] = [None] * len(results)
        if self.guide:
            known = [*parts(self.guide.reference(*self.call.args))]
        if isinstance(failure, Mismatch):
            pairs = zip(results, known, strict=False)
            known = [failure.expected if _is(result, failure.result) else e for result, e in pairs]
        return tuple(known)

    def _matters(self, unread: Any) -> bool:
        """Whether the right result depends on elements that were never read, or never written."""
        args, guide = self.call.args, self.guide
        if not any(map(torch.is_tensor, unread)):
            return isinstance(self.failure, Mismatch) and self.failure.pattern in (
                "unwritten",
                "zero",
            )
        if not guide:
            return any(mask.all() for mask in tensors_in(unread))
        right = parts(guide.reference(*args))
        for change in (
            lambda x: x.double().abs() * 2 + 1,
            lambda x: x.flatten().roll(1).view_as(x),
        ):
            changed = [
                torch.where(mask, change(arg).to(arg.dtype), arg) if torch.is_tensor(mask) else arg
                for arg, mask in zip(args, unread, strict=False)
            ]
            with contextlib.suppress(RuntimeError, IndexError):  # such as an index out of range
                other = parts(guide.reference(*changed))
                if any(
                    not torch.equal(a.value, b.value) for a, b in zip(right, other, strict=True)
                ):
                    return True
        return False

    def _fails(self, args: Args) -> bool:
        """In the way that the case did."""
        assert self.guide
        if not self.guide.allowed(*args):
            return False
        reply, result = self._request("attempt", args, edit=-1)
        if self.failure.finding.kind in _FAULTS:
            return any(fault.kind == self.failure.finding.kind for fault in reply.faults)
        return not reply.faults and not is_right(result, parts(self.guide.reference(*args)))

    def _ragged(self, small: Args) -> Iterator[Args]:
        """A middling input whose axes all differ, on which a wrong edit is unlikely to pass."""
        assert self.guide
        args, least = self.call.args, sizes_of(self.guide, small)
        for number, (name, size) in enumerate(sizes_of(self.guide, args).items()):
            length = min(size - number - 1, least[name] + 4 + 2 * number)
            shorter = sliced(self.guide, args, {name: max(length, least[name])})
            args = shorter if self.guide.allowed(*shorter) else args
        yield args

    def _example(self, args: Args) -> str:
        assert self.guide
        names, result = self.call.callee.names, self._request("attempt", args, edit=-1)[1]
        heading = f"The smallest input that fails: {describe(names, args)}"
        if not isinstance(self.failure, Mismatch):
            return f"{heading}."
        rows = [(name, arg) for name, arg in zip(names, args, strict=True) if torch.is_tensor(arg)]
        for got, right in zip(tensors_in(result), parts(self.guide.reference(*args)), strict=False):
            if not is_right(got, (right,)):
                rows += [("expected", right.value), ("got", got)]
                break
        return f"{heading}\n{table(rows)}"

    def _find_causes(self, trials: list[tuple[Args, Any]], others: Sequence[Args]) -> None:
        """Two lines that disagree can be mended at either, so go on after a `loose` edit."""
        causes, last = self.evidence.causes, _MOST_EDITS
        for edit in range(_MOST_EDITS):
            if edit > last or len(causes) > 1:
                return
            for args, expected in trials:
                reply, result = self._request("attempt", args, edit=edit)
                if not reply.clues:
                    return
                cause = reply.clues[0]
                known = any((each.file, each.line) == (cause.file, cause.line) for each in causes)
                if known or reply.faults or not is_right(result, parts(expected)):
                    break
            else:
                if all(self._holds(edit, args) for args in others):
                    causes.append(cause)
                    last = edit + _FURTHER_EDITS * (cause.kind == "loose")

    def _holds(self, edit: int, args: Args) -> bool:
        """On another case. A fault of another kind that was there before is a second bug."""
        assert self.guide
        reply, result = self._request("attempt", args, edit=edit)
        if not reply.faults:
            return is_right(result, parts(self.guide.reference(*args)))
        before = self._request("attempt", args, edit=-1)[0].faults
        return isinstance(self.failure, Mismatch) and before == reply.faults
