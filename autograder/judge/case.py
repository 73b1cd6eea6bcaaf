"""One test case, and its requests to the worker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from autograder.course import cuda
from autograder.emulator.findings import Finding
from autograder.emulator.tensors import tensors_in
from autograder.errors import GraderError, UsageError
from autograder.grades.record import Timing
from autograder.judge.feedback.bugs import WARNINGS, Failure
from autograder.judge.task_runner import PROBES, TaskRunner
from autograder.sandbox.protocol import Callee, Device, Reply
from autograder.sandbox.values import Random, unsendable
from autograder.text import counted

# Of several faults, the one that explains the others.
_FIRST = ("not_started", "patched", "hidden_work", "autotune", "outside_triton")
_HOLDERS = torch.Tensor | Random | tuple | list
_SENDABLE = "Use tensors, numbers, strings, dtypes, None, and tuples of these."


@dataclass
class Call:
    args: tuple[Any, ...]
    result: Any = None  # until it has returned
    callee: Callee = field(default=Callee("", ()), kw_only=True)
    unchanged: dict[str, torch.Tensor] = field(default_factory=dict)  # inputs that it may write


@dataclass(frozen=True)
class TimedCall:
    callee: Callee
    args: tuple[Any, ...]
    baseline: Callable[..., Any]


@dataclass
class Case:
    runner: TaskRunner
    device: Device
    seed: int
    inputs: str = ""  # of the last call, in words
    clues: dict[str, Finding] = field(default_factory=dict)
    narrow_inputs: bool = False
    calls: list[Call] = field(default_factory=list)
    probing: bool = False  # whether the request that failed was a probe
    timing: Timing | None = None
    configuration: int = 0  # which one autotuning chooses
    configurations: int = 1  # the most different ones that a call has met
    graphs: int = 0  # that the worker keeps for backward passes

    def describe(self, callee: Callee, args: Sequence[Any]) -> None:
        self.inputs = describe(callee.names, args)
        if len(self.runner.task.callees) > 1:
            self.inputs = f"in {callee.name}, {self.inputs}"
        self.narrow_inputs = any(tensor.element_size() < 4 for tensor in tensors_in(args))

    def request(
        self, device: Device, do: str, args: Any = None, callee: Callee | None = None, **more: Any
    ) -> tuple[Reply, Any]:
        """Without `callee`, the request goes on from an earlier one."""
        if callee:
            self.describe(callee, args)
            if (task := self.runner.task).file.endswith(".cu"):
                cuda.check_call(task, args, do in PROBES or bool(callee.gradients))
        more = {"configuration": self.configuration, "callee": callee, **more}
        question = f"{do} {self.inputs} {more}"
        if question in self.runner.probes:
            reply, value = self.runner.probes[question], None
        else:
            reply, value = self.runner.request(device, do, args, **more)
        if do in PROBES:
            self.runner.probes[question] = reply
        if do != "probe":
            self.configurations = max(self.configurations, reply.configurations)
        self.runner.skipped = reply.skipped
        self.clues = {clue.kind: clue for clue in reply.clues}
        for kind in WARNINGS.keys() & self.clues.keys():
            self.runner.warnings.setdefault(kind, self.clues[kind])
        self.probing = do in PROBES and bool(reply.faults)
        if reply.faults:
            first = [fault for kind in _FIRST for fault in reply.faults if fault.kind == kind]
            raise Failure((first or reply.faults)[0])
        return reply, value

    def unpack(self, value: Any, count: int) -> tuple[Any, ...]:
        """A reply that should have this many parts."""
        if not isinstance(value, tuple) or len(value) != count:
            raise Failure(Finding("garbled", "The result cannot be read: the reply is garbled."))
        return value


class Rehearsal(Case):
    """Runs a GPU's test with no GPU, only as far as learning the inputs that it would time."""

    timed: TimedCall | None = None

    def request(self, *args: Any, **more: Any) -> tuple[Reply, Any]:
        raise Failure(Finding("needs_gpu", ""))


def describe(names: Sequence[str], args: Sequence[Any]) -> str:
    if len(names) != len(args):
        raise GraderError(f"A test passes {len(args)} arguments for ({', '.join(names)}).")
    for name, arg in zip(names, args, strict=True):
        if problem := unsendable(arg):
            raise UsageError(
                f"A test passes {problem} as {name}, which cannot be sent. {_SENDABLE}"
            )
    return ", ".join(map(_named, names, args))


def _named(name: str, arg: Any) -> str:
    if isinstance(arg, tuple | list) and any(isinstance(each, _HOLDERS) for each in arg):
        return ", ".join(_named(f"{name}[{index}]", each) for index, each in enumerate(arg))
    return f"{name} {_describe(arg)}"


def _describe(arg: Any) -> str:
    if not isinstance(arg, torch.Tensor | Random):
        return f"is {tuple(arg) if isinstance(arg, torch.Size) else arg!r}"
    words = f"is {' × '.join(map(str, arg.shape)) or 'a scalar'}"
    if len(arg.shape) == 1:
        words = f"has {counted(arg.shape[0], 'element')}"
    if arg.dtype != torch.float32:
        words += f" of {str(arg.dtype).removeprefix('torch.')}"
    strides = arg.strides if isinstance(arg, Random) else not arg.is_contiguous() and arg.stride()
    return f"{words} with strides {strides}" if strides else words
