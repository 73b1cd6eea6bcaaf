"""Time many kernels for the speed tasks, on a GPU: `python -m benchmarks.kernel_times FOLDER`.

FOLDER holds TASK/NAME/FILE.py. This prints a line of JSON for each kernel, with its share of the
points. Times are taken as a grade's are, but with one check of each shape, and no sandbox.
"""

import functools
import importlib.util
import json
import multiprocessing
import statistics
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from autograder.bench.agreement import agree
from autograder.course.layout import load_course
from autograder.course.settings import Task
from autograder.grades.score import ramp_credit
from autograder.judge.speed import shape_label
from autograder.testing import Random
from autograder.timing.inputs import Inputs
from autograder.timing.sampler import FEWEST_ROUNDS, sample
from autograder.timing.stopwatch import Stopwatch


def flash(*qkv: torch.Tensor) -> torch.Tensor:
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        return torch.nn.functional.scaled_dot_product_attention(*qkv)  # type: ignore[arg-type]


# Each task's baseline, and from a size to its lists of inputs.
TIMED: dict[str, tuple[Callable[..., Any], Callable[[Any], Any]]] = {
    "max_pool_speed": (lambda x: tuple(x.max(0)), lambda size: [[Random(size)]]),
    "vector_add_speed": (torch.add, lambda n: [[Random((n,))] * 2]),
    "fused_softmax_speed": (lambda x: x.softmax(1), lambda n: [[Random((4096, n))]]),
    "matmul_speed": (torch.matmul, lambda n: [[Random((n, n), torch.float16)] * 2]),
    "dropout_seeded_speed": (
        lambda x, p, seed: torch.nn.functional.dropout(x, p),
        lambda n: [[Random((n,)), 0.3, 123]],
    ),
    "attention_speed": (
        flash,
        lambda n: [[Random((4, 16, n, d), torch.float16)] * 3 for d in (64, 128)],
    ),
}


@functools.cache
def task_of(folder: Path) -> Task:
    tasks = (task for each in load_course().assignments() for task in each.tasks)
    return next(task for task in tasks if task.id == folder.parent.name)


def shapes(folder: Path) -> Iterator[tuple[str, Any, Any, Any]]:
    """Each shape's label, the kernel's function, the baseline, and the arguments."""
    task = task_of(folder)
    spec = importlib.util.spec_from_file_location("kernel", folder / task.file)
    assert spec and spec.loader
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    baseline, inputs_for = TIMED[task.id]
    for inputs in (each for size in task.sizes for each in inputs_for(size)):
        yield shape_label(inputs), getattr(module, task.function), baseline, Inputs(inputs).draw(0)


def problem_with(folder: Path) -> str:
    """This also leaves the compiled kernels in Triton's cache."""
    try:
        for label, function, baseline, args in shapes(folder):
            result, expected = function(*args), baseline(*args)
            if "dropout" in folder.parent.name:
                result, expected = result.square().mean(), expected.square().mean()
            if isinstance(expected, tuple):  # ties may be broken otherwise
                result, expected = result[0], expected[0]
            if not agree(result, expected, 1e-2):
                return f"wrong at {label}"
            del args, result, expected
            torch.cuda.empty_cache()
    except Exception as error:
        return repr(error)[:200]
    return ""


def timed(folder: Path, stopwatch: Stopwatch) -> dict[str, Any]:
    def timer(call: Callable[[], Any], number: int) -> float:
        return stopwatch.time(call)[0]

    times, ramp = [], task_of(folder).speed
    for label, *functions, args in shapes(folder):
        calls = [partial(function, *args) for function in functions]
        for call in calls:
            call()  # tunes, and allocates its result
        mine, theirs = sample(FEWEST_ROUNDS, [partial(timer, call) for call in calls])
        times.append((label, round(mine, 1), round(theirs, 1)))
    assert ramp
    share = statistics.fmean(ramp_credit(mine / theirs, ramp) for _, mine, theirs in times)
    return {"share": round(share, 3), "times": times}


def main() -> None:
    top = Path(sys.argv[1])
    folders = sorted((path.parent for path in top.rglob("intent.txt")), key=lambda path: path.name)
    with ProcessPoolExecutor(12, multiprocessing.get_context("spawn")) as pool:
        problems = list(pool.map(problem_with, folders))
    stopwatch = Stopwatch()
    for folder, problem in zip(folders, problems, strict=True):
        row = {"problem": problem} if problem else timed(folder, stopwatch)
        print(json.dumps({"name": folder.relative_to(top).as_posix(), **row}), flush=True)


if __name__ == "__main__":
    main()
