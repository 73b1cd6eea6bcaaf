"""The solutions beside their peers, at many sizes, on a GPU.

python -m benchmarks.speedups [NAME ...]

Each row checks the result, then times both in turn as a grade does. A NAME picks the rows that
start with it, or those of an assignment.
"""

import argparse
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from autograder.bench import Size, load, powers
from autograder.bench.agreement import arguments, is_right
from autograder.bench.measure import Function, time_all, torch_compiled
from autograder.bench.results import MINE, size_text
from autograder.course.layout import load_course
from autograder.timing.gpu import Gpu

CUDNN, COMPILED = "torch, cuDNN", "torch.compile"


@dataclass(frozen=True)
class Row:
    hw: str
    name: str  # of a benchmark
    sizes: Sequence[Size] = ()  # by default the benchmark's
    peers: Sequence[str] = ()  # besides its baseline
    memory: bool = False


ROWS = [
    Row("hw2", "max_pool_forward"),
    Row("hw2", "matmul_relu_float16"),
    Row("hw2", "matmul_relu_float32", [(1024,) * 3, (4096,) * 3, (32768, 256, 256)]),
    Row("hw3", "fused_softmax"),
    Row("hw3", "matmul", range(256, 4097, 128)),
    Row("hw3", "matmul", (6144, 8192)),
    Row("hw3", "matmul_fp8", (4096, 6144, 8192)),
    *(
        Row("hw4", f"{task}_d{d}", powers(10, 14), [CUDNN])
        for task in ("attention", "attention_causal")
        for d in (64, 128)
    ),
    Row("hw5", "layer_norm", (1024, 4096, 8192), [COMPILED]),
    Row("hw5", "rope", (4096,)),
    Row("hw5", "fused_cross_entropy", (32000, 50257, 128256), memory=True),
    *(
        Row("hw5", f"{task}_d{d}", (1024, 4096), [CUDNN])
        for task in ("flash_backward", "flash_backward_causal")
        for d in (64, 128)
    ),
    Row("practice", "batch_norm", (32768,)),
    Row("practice", "batch_norm_backward", (32768,)),
    Row("practice", "mlp_backward", (2048,)),
    Row("practice", "spmv", (1 << 19,)),
    Row("practice", "batched_matmul", (1024,)),
    Row("practice", "inverse", (16384,)),
    Row("practice", "conv_transpose", (256,)),
]


def peak_bytes(function: Function, make: Callable[[], Sequence[Any]]) -> int:
    """With the inputs."""
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    function(*make())
    return torch.cuda.max_memory_allocated() - before


def measure(gpu: Gpu, row: Row) -> None:
    assignment = load_course().assignment(row.hw)
    benchmark = next(each for each in load.benchmarks(assignment) if each.name == row.name)
    tf32 = assignment.select([benchmark.task])[-1].tf32
    torch.set_float32_matmul_precision("high" if tf32 else "highest")
    mine = load.entry_point(assignment, benchmark, assignment.solutions)
    known = {**benchmark.peers, COMPILED: torch_compiled(benchmark.baseline)}
    peers = {benchmark.baseline_name: benchmark.baseline} | {p: known[p] for p in row.peers}
    functions, gains = {MINE: mine, **peers}, []
    for size in row.sizes or benchmark.sizes:
        make = partial(arguments, benchmark, size)
        if not is_right(benchmark, size, mine):
            raise SystemExit(f"{row.name} is wrong at {size_text(size)}")
        for function in functions.values():
            function(*make())  # compiles
        with gpu.lock.exclusive():
            time, *others = time_all(gpu.stopwatch, benchmark, size, functions).values()
        gains.append([other / time for other in others])
        text = ", ".join(f"{name} {gain:.2f}×" for name, gain in zip(peers, gains[-1], strict=True))
        if row.memory:
            share = peak_bytes(mine, make) / peak_bytes(benchmark.baseline, make)
            text += f", {share:.0%} of its peak memory"
        print(f"  {row.name} at {size_text(size)}: {time:.1f} µs; {text}")
    for name, column in zip(peers, zip(*gains, strict=True), strict=True):
        mean, ends = statistics.geometric_mean(column), f"{min(column):.2f}× to {max(column):.2f}×"
        print(f"{row.name} against {name}: {ends}, mean {mean:.3f}×", flush=True)
    torch.cuda.empty_cache()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    names, gpu = tuple(parser.parse_args().names or [""]), Gpu("")
    print(gpu.name)
    for row in ROWS:
        if row.name.startswith(names) or row.hw in names:
            measure(gpu, row)


if __name__ == "__main__":
    main()
