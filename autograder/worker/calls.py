"""A test's own calls, and the backward passes that it may ask for later."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from autograder.emulator.tensors import copy_with_layout, map_tensors, tensors_in
from autograder.sandbox.protocol import UPSTREAM, Callee, Reply
from autograder.timing.backward import backward
from autograder.worker.session import Session


@dataclass(frozen=True)
class _Graph:
    callee: Callee
    args: Sequence[Any]
    result: Any
    call_number: int


class Calls:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._graphs: dict[int, _Graph] = {}

    def answer(self, request: dict[str, Any], args: Sequence[Any]) -> tuple[Reply, Any]:
        self._session.choose(request)
        if request["do"] == "backward":
            return self._reply(lambda: self._backward(self._graphs[request["graph"]], args[0]))
        return self.call(args, request.get("graph"), request.get("requires_grad", ()))

    def call(
        self, args: Sequence[Any], graph: int | None = None, requires_grad: Sequence[bool] = ()
    ) -> tuple[Reply, Any]:
        """The graph is kept under the number `graph`. Each test case counts from 0."""
        session = self._session
        if graph == 0:
            self._graphs.clear()

        def forward() -> Any:
            inputs = self._on_card(args)
            for tensor, wanted in zip(tensors_in(inputs), requires_grad, strict=False):
                tensor.requires_grad_(wanted)
            result = session.watched(inputs)
            if graph is not None:
                self._graphs[graph] = _Graph(session.callee, inputs, result, session.call_number)
            return session.with_written(result, inputs)

        return self._reply(forward)

    def _backward(self, graph: _Graph, upstream: Any) -> Any:
        session, upstream = self._session, self._on_card(upstream)
        session.callee = graph.callee

        def run() -> Any:
            with session.running([upstream]):
                return backward(graph.result, upstream, graph.args, keep=True)

        inputs = {**session.named(graph.args), UPSTREAM: upstream}
        return session.with_written(session.watch(inputs, run, graph.call_number), graph.args)

    def _reply(self, call: Callable[[], Any]) -> tuple[Reply, Any]:
        journal, value = self._session.journal, None
        with self._session.guarded():
            value = map_tensors(_snapshot, call())
        return journal.reply(), None if journal.faults else value

    def _on_card(self, value: Any) -> Any:
        if self._session.job.device == "cpu":
            return map_tensors(torch.Tensor.detach, value)  # no longer views, for autograd
        return map_tensors(lambda tensor: copy_with_layout(tensor, "cuda").detach(), value)


def _snapshot(tensor: torch.Tensor) -> torch.Tensor:
    """With its strides, unless it is a small view of a large buffer."""
    if tensor.untyped_storage().nbytes() > 4 * tensor.nbytes + (1 << 20) or not tensor.numel():
        return tensor.detach().clone()
    return copy_with_layout(tensor.detach(), str(tensor.device))
