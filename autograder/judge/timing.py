"""Time the student's function against torch, turn about, and check what the worker reports."""

import math
import random
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import torch

from autograder import stopwatch
from autograder.errors import GraderError
from autograder.judge.case import Case, Function
from autograder.judge.gpu import Gpu
from autograder.judge.kinds import Failure
from autograder.protocol import Finding
from autograder.record import Timing
from autograder.wire import Random, tensors_in

_FEWEST_ROUNDS, _MICROSECONDS_PER_SHAPE = 7, 100_000
_CHECKED_ROUNDS = 2  # by chance
_SUSPECT = 0.9  # a round that is this much faster than all the checked ones is checked too
_READ_ADVANTAGE = 1.3  # pure reads can beat a copy, though by nothing like this
_HOST_MICROSECONDS = 500  # of Python in each of many calls in a row, with room to spare


def time_against(
    function: Function,
    baseline: Callable[..., Any],
    inputs: Sequence[Any],
    check: Callable[..., None],
) -> None:
    """Record `function`'s time and `baseline`'s on `inputs`, in which a Random stands for a tensor.

    `check(result, *inputs)` must fail a wrong result. It gets the inputs on the GPU.
    """
    case = function._case
    gpu = case.runner.gpu
    if gpu is None or case.device != "cuda":
        raise GraderError("A test that calls time_against needs the mark `gpu`.")
    with gpu.turns.alone():
        try:
            case.timing = _measure(case, gpu, baseline, inputs, check)
        except torch.OutOfMemoryError:
            raise Failure(Finding("too_large", f"{gpu.name} has too little free memory.")) from None
        finally:
            torch.cuda.empty_cache()
            case.runner.release_gpu_memory()
    if gpu.objection:
        raise Failure(Finding("other_card", f"The times are advice only: {gpu.objection}."))


def _measure(
    case: Case, gpu: Gpu, baseline: Callable[..., Any], inputs: Sequence[Any], check: Any
) -> Timing:
    bandwidth, chance = gpu.copy_bandwidth, random.Random(case.seed)
    torch.cuda.empty_cache()  # others may use the card while the worker compiles
    seed = chance.getrandbits(62)
    watched, _ = case.request("cuda", "prepare", inputs, seed=seed)
    kernels = [launch.kernel for launch in watched.launches]
    copies = stopwatch.Inputs(inputs)

    def verify() -> None:
        """The worker's last result, against the values that it drew."""
        check(case.request("cuda", "result")[1], *copies.draw(seed))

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
    least = sum(tensor.nbytes for tensor in tensors_in((args, baseline(*args))))

    rounds = int(_MICROSECONDS_PER_SHAPE / max(1, one_round()[0]))
    rounds = max(_FEWEST_ROUNDS, min(stopwatch.MOST_ROUNDS, rounds))
    checked = chance.sample(range(rounds), _CHECKED_ROUNDS)
    student, torch_times, answers, fastest_checked = [], [], [], math.inf
    for number in range(rounds):
        reported, answer = one_round()
        student.append(reported)
        answers.append(answer)
        if number in checked or reported < _SUSPECT * fastest_checked:
            verify()
            fastest_checked = min(fastest_checked, reported)
        torch_times.append(gpu.stopwatch.time(partial(baseline, *copies.draw(seed)))[0])

    mine = _trimmed_mean(student)
    if mine <= max(0, least - gpu.cache_bytes) / (bandwidth * _READ_ADVANTAGE):
        message = f"A time of {mine:.1f} µs would take more than the card's memory bandwidth."
        raise Failure(Finding("implausible_time", message))
    extra = max(2, min(32, int(10_000 / mine)))
    mine = _corroborated(mine, ((one_round(1 + extra)[1] - min(answers)) / extra for _ in range(5)))
    shapes = dict.fromkeys(item.shape for item in inputs if isinstance(item, Random))
    label = ", ".join(" × ".join(map(str, shape)) for shape in shapes)
    return Timing(label, mine, _trimmed_mean(torch_times), least / mine / bandwidth)


def _trimmed_mean(times: Sequence[float]) -> float:
    """Times can fall into two groups, between which a median would jump."""
    cut = (len(times) + 3) // 5
    return statistics.fmean(sorted(times)[cut : len(times) - cut])


def _corroborated(reported: float, clocked: Iterable[float]) -> float:
    """The reported time, or the least that the judge's own times for a call leave possible.

    A gap that the head start could hide may be slow Python, so it is charged without a flag.
    """
    floor = math.inf
    for each in clocked:
        floor = min(floor, (each - _HOST_MICROSECONDS) / 1.5)
        if floor <= reported:
            return reported
    if floor > reported + stopwatch.LONGEST_HEAD_START:
        message = f"The worker reports {reported:.1f} µs, but the judge's clock shows far more."
        raise Failure(Finding("implausible_time", message))
    return floor
