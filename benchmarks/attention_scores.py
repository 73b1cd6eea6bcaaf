"""The attention solution's time as its scores spread out, on a GPU.

python -m benchmarks.attention_scores
"""

from dataclasses import replace
from functools import partial

import torch

from autograder.bench import Benchmark, load
from autograder.bench.agreement import is_right
from autograder.bench.measure import time_all
from autograder.course.layout import load_course
from autograder.timing.gpu import Gpu

N, DEVIATIONS = 4096, (1, 2, 3, 4, 8)


def inputs(usual: Benchmark, deviation: int, n: int) -> list[torch.Tensor]:
    q, k, v = usual.inputs(n)
    return [deviation * q, k, v]


def main() -> None:
    gpu, assignment = Gpu(""), load_course().assignment("hw4")
    benchmarks = {each.name: each for each in load.benchmarks(assignment)}
    print(gpu.name)
    for d in (64, 128):
        usual, times = benchmarks[f"attention_d{d}"], list[float]()
        mine = load.entry_point(assignment, usual, assignment.solutions)
        for deviation in DEVIATIONS:
            wider = replace(usual, inputs=partial(inputs, usual, deviation))
            if not is_right(wider, N, mine):
                raise SystemExit(f"{usual.name} is wrong at a deviation of {deviation}")
            with gpu.lock.exclusive():
                times += time_all(gpu.stopwatch, wider, N, {"": mine}).values()
            share = times[-1] / times[0]
            print(f"d = {d}, deviation {deviation}: {times[-1]:.0f} µs, {share:.2f} of the first")


if __name__ == "__main__":
    main()
