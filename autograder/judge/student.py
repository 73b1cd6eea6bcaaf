"""The proxies through which a test calls the student's code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from autograder.emulator.tensors import copy_with_layout, map_tensors, tensors_in
from autograder.errors import GraderError, UsageError
from autograder.judge.case import Call, Case
from autograder.judge.compare import Results
from autograder.sandbox.protocol import Callee, Device, Reply
from autograder.text import suggest
from autograder.timing.backward import as_tuple


@dataclass(frozen=True)
class Function:
    """Calling it calls the student's function in a worker, and gives back CPU tensors.

    As in torch, it changes the inputs that it writes, and its results can be differentiated.
    """

    _case: Case
    _callee: Callee
    _first: tuple[Any, ...] = ()  # a module's constructor's arguments

    def __call__(self, *args: Any, **named: Any) -> Any:
        rest = self._callee.names[len(self._first) + len(args) :]
        if named and set(named) != set(rest):
            raise UsageError(f"A test names {', '.join(named)}, not {', '.join(rest)}.")
        args = (*self._first, *args, *(named[name] for name in rest if named))
        leaves = [tensor for tensor in tensors_in(args) if tensor.requires_grad]
        if leaves and torch.is_grad_enabled() and not self._callee.gradients:
            return _ThroughWorker.apply(self, args, *leaves)
        return self._with_names(self._call(args).result)

    apply = __call__

    def _with_names(self, result: Any) -> Any:
        """Gradients come last in a tuple, and a C function's outputs are all of it."""
        outputs = self._case.runner.task.outputs
        names = [f"the output `{each.partition(':')[0].strip()}`" for each in outputs]
        names += [f"the gradient of {name}" for name in self._callee.gradients]
        if not names or not isinstance(result, tuple):
            return result
        named = Results(result)
        named.names = dict(enumerate(names, len(result) - len(names)))
        return named

    def _request(self, device: Device, do: str, args: Any, **more: Any) -> tuple[Reply, Any]:
        return self._case.request(device, do, (*self._first, *args), self._callee, **more)

    def _call(self, args: Sequence[Any], **more: Any) -> Call:
        case, writes = self._case, self._case.runner.task.writes
        call = Call(map_tensors(_unchanging if writes else _detached, args), callee=self._callee)
        case.calls.append(call)
        _, value = case.request(case.device, "call", call.args, self._callee, **more)
        call.result = self._written_back(value, args)
        for name, before, after in zip(self._callee.names, call.args, args, strict=False):
            if name in writes and torch.is_tensor(before) and torch.equal(before, after.cpu()):
                call.unchanged[name] = before
        return call

    def _written_back(self, value: Any, args: Sequence[Any]) -> Any:
        """The result. The worker sends it with the inputs that the task may write."""
        if not (writes := self._case.runner.task.writes):
            return value
        result, written = self._case.unpack(value, 2)
        named = zip(self._callee.names, args, strict=False)
        targets = list(tensors_in([arg for name, arg in named if name in writes]))
        for target, new in zip(targets, self._case.unpack(written, len(targets)), strict=True):
            if getattr(new, "shape", None) == target.shape and not torch.equal(target, new):
                target.data.copy_(new)
        return result


class _ThroughWorker(torch.autograd.Function):
    """The worker keeps the call's graph under a number, and runs its backward pass when asked."""

    @staticmethod
    def forward(ctx: Any, function: Function, args: Sequence[Any], *leaves: torch.Tensor) -> Any:
        case, named = function._case, zip(function._callee.names, args, strict=False)
        ctx.set_materialize_grads(False)
        ctx.function, ctx.args, ctx.graph = function, args, case.graphs
        ctx.names = tuple(n for n, arg in named if any(t.requires_grad for t in tensors_in(arg)))
        case.graphs += 1
        wanted = [tensor.requires_grad for tensor in tensors_in(args)]
        ctx.call = function._call(args, graph=ctx.graph, requires_grad=wanted)
        if isinstance(ctx.call.result, tuple):
            return tuple(_detached(each) for each in ctx.call.result)
        return _detached(ctx.call.result)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor | None) -> tuple[Any, ...]:
        function, case = ctx.function, ctx.function._case
        upstream = gradients if isinstance(ctx.call.result, tuple) else gradients[0]
        callee = replace(function._callee, gradients=ctx.names)
        case.calls.append(call := Call((*ctx.call.args, upstream), callee=callee))
        case.describe(callee, call.args)
        _, value = case.request(case.device, "backward", (upstream,), None, graph=ctx.graph)
        found = case.unpack(function._written_back(value, ctx.args), len(ctx.needs_input_grad) - 2)
        call.result = (*as_tuple(ctx.call.result), *found)
        return None, None, *found


class Student:
    """Its attributes are the task's entry points."""

    def __init__(self, case: Case) -> None:
        self._task = case.runner.task
        for callee in self._task.callees:
            function = Function(case, callee)
            setattr(self, callee.name, _constructor(function) if callee.is_module else function)

    def __getattr__(self, name: str) -> Function:
        if name.startswith("__"):
            raise AttributeError(name)
        raise GraderError(f"A test of {self._task.id} calls {name}, not {self._task.entry}.")


def with_backward(function: Function, *names: str) -> Function:
    """`function` and its backward pass as one call, which can also be probed and timed.

        y, dx, dw = with_backward(student.scale, "x", "w")(x, w, dy)

    It takes the result's gradient last. The gradients come in the order of the arguments.
    """
    known = function._callee.parameters
    if unknown := [name for name in names or [""] if name not in known]:
        raise UsageError(f"with_backward needs arguments' names. {suggest(unknown[0], known)}")
    gradients = tuple(name for name in known if name in names)
    return replace(function, _callee=replace(function._callee, gradients=gradients))


def _constructor(function: Function) -> Callable[..., Function]:
    return lambda *args: replace(function, _first=args)


def _detached(value: Any) -> Any:
    return value.detach() if isinstance(value, torch.Tensor) else value


def _unchanging(tensor: torch.Tensor) -> torch.Tensor:
    return copy_with_layout(tensor.detach(), "cpu")
