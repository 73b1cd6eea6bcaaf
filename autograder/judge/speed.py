"""Time the student's function against torch, in alternation, and check what the worker reports."""

import inspect
import math
import random
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import torch

from autograder.emulator.findings import Finding
from autograder.emulator.tensors import tensors_in
from autograder.errors import GraderError
from autograder.grades.record import Timing
from autograder.judge.case import Rehearsal, TimedCall
from autograder.judge.feedback.bugs import Failure
from autograder.judge.student import Function
from autograder.sandbox.values import Random
from autograder.timing import stopwatch
from autograder.timing.backward import WithBackward
from autograder.timing.gpu import Gpu
from autograder.timing.inputs import Inputs, leaves
from autograder.timing.sampler import count_rounds, sample

_CHECKED_ROUNDS = 2  # by chance
_SUSPECT = 0.9  # a round that is this much faster than all the checked ones is checked too
_READ_ADVANTAGE = 1.3  # pure reads can beat a copy, though by nothing like this
_HOST_MICROSECONDS = 500  # of Python in each of many calls in a row, with room to spare
_HOST_WITH_BACKWARD = 2000  # two passes, and autograd


def time_against(
    function: Function,
    baseline: Callable[..., Any],
    inputs: Sequence[Any],
    check: Callable[..., None],
) -> None:
    """Record `function`'s time and `baseline`'s on `inputs`, in which a Random stands for a tensor.

    `check(result, *inputs)` must fail a wrong result. It gets the inputs on the GPU, as they were
    before the call. If it takes `written`, that has the inputs that the task writes, as they are
    after it. If `function` is `with_backward`, the baseline's backward pass is timed too.
    """
    case, callee = function._case, function._callee
    gpu = case.runner.gpu
    if isinstance(case, Rehearsal):
        case.timed = TimedCall(callee, (*function._first, *inputs), baseline)
        raise Failure(Finding("needs_gpu", ""))
    if gpu is None or case.device != "cuda":
        raise GraderError("A test that calls time_against needs the mark `gpu`.")
    if callee.gradients:
        first = len(function._first)
        baseline = WithBackward(baseline, [callee.names.index(n) - first for n in callee.gradients])
    # Until the rounds begin, only autotuning needs the card to itself.
    with gpu.lock.exclusive() if case.runner.task.autotune else gpu.lock.shared():
        try:
            case.timing = _measure(function, gpu, baseline, inputs, check)
        except torch.OutOfMemoryError:
            raise Failure(Finding("too_large", f"{gpu.name} has too little free memory.")) from None
        finally:
            torch.cuda.empty_cache()
            case.runner.release_gpu_memory()
    if gpu.objection:
        raise Failure(Finding("other_card", f"The times are advice only: {gpu.objection}."))


def _measure(
    function: Function, gpu: Gpu, baseline: Callable[..., Any], inputs: Sequence[Any], check: Any
) -> Timing:
    case, backward = function._case, bool(function._callee.gradients)
    bandwidth, chance = gpu.copy_bandwidth, random.Random(case.seed)
    torch.cuda.empty_cache()  # others may use the card while the worker compiles
    seed = chance.getrandbits(62)
    watched, _ = function._request("cuda", "prepare", inputs, seed=seed)
    kernels = [launch.kernel for launch in watched.launches]
    gpu.lock.upgrade()
    copies = Inputs(inputs)

    def verify() -> None:
        """The worker's last result, against the values that it drew."""
        result, more = case.request("cuda", "result")[1], {}
        if case.runner.task.writes:
            result, written = case.unpack(result, 2)
            more = {"written": written} if "written" in inspect.signature(check).parameters else {}
        check(result, *copies.draw(seed), **more)

    def one_round(calls: int = 1) -> tuple[float, float]:
        """The time that the worker reports, and the time that it took to answer."""
        nonlocal seed
        seed = chance.getrandbits(62)
        torch.cuda.synchronize()
        started = time.perf_counter()
        reply, _ = case.request("cuda", "round", seed=seed, calls=calls)
        if calls == 1 and [launch.kernel for launch in reply.launches] != kernels:
            message = "The timed calls launch other kernels than the call that was watched."
            raise Failure(Finding("implausible_time", message))
        return reply.microseconds, (time.perf_counter() - started) * 1e6

    verify()
    args = copies.draw(seed)
    results = sum(map(_bytes, tensors_in(baseline(*args))))
    least = results + sum(map(_bytes, tensors_in(args)))
    # Indices and tables may say that most of another input need not be read.
    chooses = any(torch.is_tensor(item) or getattr(item, "high", 0) for item in leaves(inputs))

    rounds = count_rounds(one_round()[0])
    checked = chance.sample(range(rounds), _CHECKED_ROUNDS)
    answers, fastest_checked = [], math.inf

    def time_student(number: int) -> float:
        nonlocal fastest_checked
        reported, answer = one_round()
        answers.append(answer)
        if number in checked or reported < _SUSPECT * fastest_checked:
            verify()
            fastest_checked = min(fastest_checked, reported)
        return reported

    def time_torch(number: int) -> float:
        return gpu.stopwatch.time(partial(baseline, *copies.draw(seed)), backward=backward)[0]

    mine, theirs = sample(rounds, [time_student, time_torch])
    if mine <= max(0, (results if chooses else least) - gpu.cache_bytes) / (
        bandwidth * _READ_ADVANTAGE
    ):
        message = f"A time of {mine:.1f} µs would take more than the card's memory bandwidth."
        raise Failure(Finding("implausible_time", message))
    extra = max(2, min(32, int(10_000 / mine)))
    clocked = ((one_round(1 + extra)[1] - min(answers)) / extra for _ in range(5))
    mine = _corroborated(mine, clocked, backward=backward)
    return Timing(shape_label(inputs), mine, theirs, least / mine / bandwidth)


def shape_label(inputs: Sequence[Any]) -> str:
    drawn = [item for item in leaves(inputs) if isinstance(item, Random)]
    shapes = dict.fromkeys([item.shape for item in drawn] or [t.shape for t in tensors_in(inputs)])
    return ", ".join(" × ".join(map(str, shape)) for shape in shapes if shape)


def _bytes(tensor: torch.Tensor) -> int:
    return min(tensor.nbytes, tensor.untyped_storage().nbytes())  # a broadcast is read once


def _corroborated(reported: float, clocked: Iterable[float], *, backward: bool = False) -> float:
    """Check the worker's reported time against the judge's clock, and raise it if too low.

    A gap within the stopwatch's head start may just be slow Python, so it is not flagged.
    """
    floor, host = math.inf, _HOST_WITH_BACKWARD if backward else _HOST_MICROSECONDS
    for each in clocked:
        floor = min(floor, (each - host) / 1.5)
        if floor <= reported:
            return reported
    if floor > reported + stopwatch.longest_head_start(backward):
        message = f"The worker reports {reported:.1f} µs, but the judge's clock shows far more."
        raise Failure(Finding("implausible_time", message))
    return floor
