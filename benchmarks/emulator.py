"""Time the emulator beside Triton's own interpreter: `python -m benchmarks.emulator [ROUNDS]`.

Each runs in a process of its own, and they take turns at launches of many small programs. A figure
is the median CPU time of a launch, for each program, after a first launch that compiles. Exits
with 1 if the emulator is not twice as fast, by the geometric mean.

The emulator is set up as for `autograder run`, with every check on. The grader's worker runs the
same code with another policy: its inputs are read-only, so loads from them need no race check.
"""

# mypy: allow-untyped-defs

import contextlib
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import torch
import triton
import triton.language as tl

from autograder.emulator.cards import A100
from autograder.standalone.emulation import Emulation

TARGET = 2.0
PROGRAMS = 128
BLOCK = 128
SIZE = PROGRAMS * BLOCK - 5  # the last program is partly masked


@triton.jit
def copy(x_ptr, y_ptr, out_ptr, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out_ptr + i, tl.load(x_ptr + i, i < n), i < n)


@triton.jit
def vector_add(x_ptr, y_ptr, out_ptr, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = i < n
    x = tl.load(x_ptr + i, mask=mask)
    y = tl.load(y_ptr + i, mask=mask)
    tl.store(out_ptr + i, x + y, mask=mask)


@triton.jit
def tile_2d(x_ptr, y_ptr, out_ptr, n, BLOCK: tl.constexpr):
    rows = tl.program_id(0) // 8 * 8 + tl.arange(0, 8)
    columns = tl.program_id(0) % 8 * 16 + tl.arange(0, 16)
    mask = (rows[:, None] < n // BLOCK) & (columns[None, :] < BLOCK)
    x = tl.load(x_ptr + rows[:, None] * BLOCK + columns[None, :], mask, 0.0)
    tl.store(out_ptr + columns[None, :] * BLOCK + rows[:, None], x, mask)


@triton.jit
def row_softmax(x_ptr, y_ptr, out_ptr, n, BLOCK: tl.constexpr):
    start, columns = tl.program_id(0) * BLOCK, tl.arange(0, BLOCK)
    x = tl.load(x_ptr + start + columns, columns < 100, float("-inf"))
    powers = tl.exp(x - tl.max(x, 0))
    tl.store(out_ptr + start + columns, powers / tl.sum(powers, 0), columns < 100)


@triton.jit
def leaky_relu(x):
    return tl.where(x > 0, x, 0.01 * x)


@triton.jit
def helper_loop(x_ptr, y_ptr, out_ptr, n, BLOCK: tl.constexpr):
    total = tl.zeros([32], tl.float32)
    for start in range(0, BLOCK, 32):
        i = tl.program_id(0) * BLOCK + start + tl.arange(0, 32)
        total += leaky_relu(tl.load(x_ptr + i, i < n, 0.0))
    tl.store(out_ptr + tl.program_id(0), tl.sum(total))


@triton.jit
def small_dot(x_ptr, y_ptr, out_ptr, n, BLOCK: tl.constexpr):
    side = tl.arange(0, 16)
    i = tl.program_id(0) * 256 + side[:, None] * 16 + side[None, :]
    tl.store(out_ptr + i, tl.dot(tl.load(x_ptr + i), tl.load(y_ptr + i), input_precision="ieee"))


@triton.jit
def atomics(x_ptr, y_ptr, out_ptr, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(out_ptr + i % 16, tl.load(x_ptr + i, i < n, 0.0), i < n)


KERNELS = ["copy", "vector_add", "tile_2d", "row_softmax", "helper_loop", "small_dot", "atomics"]
_running: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext


def emulate() -> None:
    global _running
    _running = Emulation(A100).emulator.running


def launch(kernel: str, device: str) -> tuple[float, np.ndarray]:
    """CPU seconds for each program, and the result."""
    inputs = torch.randn(2, PROGRAMS * 256, generator=torch.Generator().manual_seed(0))
    with _running():
        x, y, out = (row.clone().to(device) for row in (*inputs, torch.zeros(PROGRAMS * 256)))
        start = time.process_time()
        globals()[kernel][(PROGRAMS,)](x, y, out, SIZE, BLOCK)
        return (time.process_time() - start) / PROGRAMS, out.cpu().numpy()


def start(interpret: str, setup: Callable[[], object]) -> ProcessPoolExecutor:
    """A new process, since Triton reads TRITON_INTERPRET as it is imported."""
    os.environ.update(TRITON_INTERPRET=interpret, OMP_NUM_THREADS="1")
    process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    process.submit(setup).result()
    return process


def main(rounds: int) -> float:
    ratios = []
    with start("1", os.getpid) as interpreter, start("0", emulate) as emulator:
        print(f"Triton {triton.__version__}, CPU microseconds for each program")
        print(f"{'kernel':14}{'interpreter':>12}{'emulator':>10}{'ratio':>8}")
        for kernel in KERNELS:
            times = []
            for _ in range(1 + rounds):
                theirs, expected = interpreter.submit(launch, kernel, "cpu").result()
                ours, result = emulator.submit(launch, kernel, "cuda").result()
                times.append((theirs, ours))
            np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-4)
            theirs, ours = map(statistics.median, zip(*times[1:], strict=True))
            ratios.append(theirs / ours)
            print(f"{kernel:14}{theirs * 1e6:12.0f}{ours * 1e6:10.0f}{ratios[-1]:8.2f}")
    mean = statistics.geometric_mean(ratios)
    print(f"{'geometric mean':36}{mean:8.2f}")
    return mean


if __name__ == "__main__":
    sys.exit(int(main(int(sys.argv[1]) if sys.argv[1:] else 5) < TARGET))
