"""One test case, and the proxy through which it calls the student's function."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from autograder.emulator.findings import Finding
from autograder.emulator.tensors import tensors_in
from autograder.errors import GraderError
from autograder.grades.record import Timing
from autograder.judge.feedback.bugs import WARNINGS, Failure
from autograder.judge.task_runner import PROBES, TaskRunner
from autograder.sandbox.protocol import Device, Reply
from autograder.sandbox.values import Random
from autograder.text import counted

# Of several faults, the one that explains the others.
_FIRST = ("not_started", "patched", "hidden_work", "autotune", "outside_triton")


@dataclass
class Call:
    args: tuple[Any, ...]
    result: Any = None  # until it has returned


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

    def request(self, device: Device, do: str, args: Any = None, **more: Any) -> tuple[Reply, Any]:
        if args is not None:
            self.inputs = describe(self.runner.task.parameters, args)
            self.narrow_inputs = any(tensor.element_size() < 4 for tensor in tensors_in(args))
        more = {"configuration": self.configuration, **more}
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


class Rehearsal(Case):
    """Runs a GPU's test with no GPU, only as far as learning the inputs that it would time."""

    timed: Sequence[Any] | None = None

    def request(self, device: Device, do: str, args: Any = None, **more: Any) -> tuple[Reply, Any]:
        raise Failure(Finding("needs_gpu", ""))


class Function:
    """Calling it calls the student's function in a worker, and gives back CPU tensors."""

    def __init__(self, case: Case) -> None:
        self._case = case

    def __call__(self, *args: Any) -> Any:
        self._case.calls.append(call := Call(args))
        _, call.result = self._case.request(self._case.device, "call", args)
        return call.result


class Student:
    """Its one attribute is the task's entry point."""

    def __init__(self, case: Case) -> None:
        setattr(self, case.runner.task.function, Function(case))
        self._task = case.runner.task

    def __getattr__(self, name: str) -> Function:
        if name.startswith("__"):
            raise AttributeError(name)
        raise GraderError(f"A test of {self._task.id} calls {name}, not {self._task.entry}.")


def describe(names: Sequence[str], args: Sequence[Any]) -> str:
    if len(names) != len(args):
        raise GraderError(f"A test passes {len(args)} arguments for ({', '.join(names)}).")
    return ", ".join(f"{name} {_describe(arg)}" for name, arg in zip(names, args, strict=True))


def _describe(arg: Any) -> str:
    if not isinstance(arg, torch.Tensor | Random):
        return f"is {tuple(arg) if isinstance(arg, torch.Size) else arg}"
    words = f"is {' × '.join(map(str, arg.shape)) or 'a scalar'}"
    if len(arg.shape) == 1:
        words = f"has {counted(arg.shape[0], 'element')}"
    if arg.dtype != torch.float32:
        words += f" of {str(arg.dtype).removeprefix('torch.')}"
    if isinstance(arg, torch.Tensor) and not arg.is_contiguous():
        words += f" with strides {arg.stride()}"
    return words
