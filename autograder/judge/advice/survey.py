"""Profile each shape that a GPU would time, in a worker of its own."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from autograder.emulator.findings import MOST_CONFIGURATIONS
from autograder.emulator.tensors import tensors_in
from autograder.judge.advice.baseline import Products, products_of
from autograder.judge.case import TimedCall
from autograder.judge.feedback.bugs import Failure
from autograder.judge.speed import shape_label
from autograder.judge.task_runner import TaskRunner
from autograder.sandbox.protocol import Reply
from autograder.sandbox.values import Random
from autograder.timing.inputs import empty, map_leaves

_SECONDS = 30.0  # after which no further autotune configuration is tried


@dataclass(frozen=True)
class Shape:
    label: str
    input_bytes: int
    products: Products  # of the baseline
    replies: tuple[Reply, ...]  # one for each configuration that runs
    complete: bool  # every configuration was tried


def survey(runner: TaskRunner) -> Iterator[Shape]:
    deadline = time.monotonic() + _SECONDS
    with contextlib.closing(runner.twin(_SECONDS)) as twin:
        for call in runner.timed_calls:
            yield _survey(twin, call, deadline)


def _survey(runner: TaskRunner, call: TimedCall, deadline: float) -> Shape:
    args, replies = map_leaves(_blank, call.args), list[Reply]()
    tried, count = 0, 1
    with contextlib.suppress(Failure):
        while tried < min(count, MOST_CONFIGURATIONS) and not (
            replies and time.monotonic() > deadline
        ):
            reply, _ = runner.request("cpu", "profile", args, call.callee, configuration=tried)
            tried, count = tried + 1, max(count, reply.configurations)
            if reply.profiles and not reply.faults:
                replies.append(reply)
    size = sum(tensor.nbytes for tensor in tensors_in(args))
    own = args[call.callee.constructor_arguments : len(call.callee.parameters)]
    products = products_of(call.baseline, own, backward=bool(call.callee.gradients))
    complete = tried >= min(count, MOST_CONFIGURATIONS)
    return Shape(shape_label(call.args), size, products, tuple(replies), complete)


def _blank(item: Any) -> Any:
    return empty(item, "meta") if isinstance(item, Random) else item
