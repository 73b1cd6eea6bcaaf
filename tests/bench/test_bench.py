"""`autograder bench`. With no GPU it runs on the emulator, whose times mean nothing."""

import csv
import dataclasses
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

from autograder.bench import load
from autograder.bench.agreement import agree, poisoned
from autograder.bench.isolate import ProcessUnusable, isolated
from autograder.bench.results import Cost, Reason, Roofline, Untimed, dimensions
from autograder.course.layout import load_course
from autograder.errors import GraderError

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[2]
TIMED = [each for each in load_course(ROOT).assignments() if each.name.startswith("hw")]

ON_EMULATOR = """
import os, pathlib
os.environ["CUDA_VISIBLE_DEVICES"] = ""
from autograder.script import any_gpu
with any_gpu(pathlib.Path.cwd()):
    import torch
    from autograder.bench import results, runner, sweep
    from autograder.timing import sampler
    from autograder.cli import main
    torch.cuda.get_device_properties().L2_cache_size = 1024
    runner.measure_roofline = lambda: results.Roofline("emulated", 1500.0, 250.0, 120.0)
    sampler.MOST_ROUNDS = sampler.FEWEST_ROUNDS = 1
    sweep.OPTIONS.update(num_warps=(4, 64), num_stages=(3,))
    main()
"""

KERNELS = """
import os, torch, triton, triton.language as tl

@triton.jit
def kernel(x_ptr, out_ptr, n, FACTOR: tl.constexpr, Width: tl.constexpr):
    tl.static_assert(Width <= 512)
    offsets = tl.program_id(0) * Width + tl.arange(0, Width)
    x = tl.load(x_ptr + offsets, mask=offsets < n)
    tl.store(out_ptr + offsets, FACTOR * x, mask=(offsets < n) & (Width != 64))

def double(x):
    out = torch.empty_like(x)
    kernel[(triton.cdiv(len(x), 256),)](x, out, len(x), 2, 256)
    return out

def wrong(x):
    return x if len(x) < 1000 else os._exit(1)

@triton.jit
def stub_kernel(x_ptr):
    raise NotImplementedError("stub")

def stub(x):
    stub_kernel[(1,)](x)

def untouched(x):
    raise NotImplementedError("untouched")
"""

BENCHMARKS = """
import torch
from autograder.bench import Benchmark, own

def vector(n):
    if n > 10**6:
        raise torch.OutOfMemoryError
    return (torch.randn(n),)

PEERS = {"twice": lambda x: own("kernels", "double")(own("kernels", "double")(x)) / 2}
BENCHMARKS = [
    Benchmark("double", vector, lambda x: 2 * x, [600, 10**9], peers=PEERS, flops=lambda n: n),
    *(Benchmark(t, vector, lambda x: 2 * x, [600, 1000]) for t in ("wrong", "stub", "untouched")),
]
"""


def read(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The output and the folder of one run with a sweep, on a small course of its own."""
    root = tmp_path_factory.mktemp("course")
    folder = root / "assignments" / "one_small"
    folder.mkdir(parents=True)
    (root / "course.toml").write_text('version = 1\ntitle = "Test"\ncurrent = "one"\n')
    tasks = "".join(
        f'[[task]]\nid = "{t}"\ntitle = "{t}"\nfile = "kernels.py"\nentry = "{t}(x)"\npoints = 1\n'
        for t in ("double", "wrong", "stub", "untouched")
    )
    (folder / "assignment.toml").write_text(f'version = 1\ntitle = "Test"\n{tasks}')
    (folder / "benchmarks.py").write_text(BENCHMARKS)
    (folder / "kernels.py").write_text("raise SystemExit")
    (root / "solved").mkdir()
    (root / "solved" / "kernels.py").write_text(KERNELS)
    command = [sys.executable, "-c", ON_EMULATOR, "bench", "--sweep", "--from", "solved"]
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout, root / "out" / "bench" / "one"


def test_a_whole_run(finished):
    """One test, so that parallel workers do not each repeat the run."""
    output, out = finished
    rows = read(out / "double.csv")
    assert [(row["size"], row["contender"], row["note"]) for row in rows] == [
        ("600", "Triton", ""),
        ("600", "torch", ""),
        ("600", "twice", ""),
        ("1000000000", "Triton", "too large for the card"),
    ]
    assert float(rows[0]["rate"]) == pytest.approx(600e-6 / float(rows[0]["microseconds"]), 1e-4)

    mine = [row for row in read(out / "wrong.csv") if row["contender"] == "Triton"]
    assert [(row["microseconds"], row["note"]) for row in mine] == [
        ("", "wrong result"),
        ("", "crashed"),
    ]
    assert "make test HW=one TASK=wrong" in output
    assert "Not started, so not timed: stub, untouched." in output

    swept = read(out / "double_sweep.csv")
    assert all(bool(row["microseconds"]) != bool(row["note"]) for row in swept)
    notes = {(int(row["Width"]), int(row["num_warps"])): row["note"] for row in swept}
    assert {width: note for (width, warps), note in notes.items() if warps == 4} == {
        64: "wrong result",  # it stores nothing
        128: "",  # right only because the fixed grid was made to follow
        256: "",
        512: "",
        1024: "does not compile",
    }
    assert notes[256, 64] == "does not fit"
    assert "Not varied, as the result goes wrong: FACTOR" in output

    (launch,) = read(out / "double_launches.csv")
    assert [launch[key] for key in ("size", "kernel", "programs", "warps")] == [
        "600",
        "kernel",
        "3",
        "4",
    ]
    assert not (out / "wrong_launches.csv").exists()

    assert sorted(path.name for path in out.glob("*.png")) == ["double.png", "double_sweep.png"]
    assert (out / "double.png").read_bytes().startswith(b"\x89PNG")


def test_no_gpu(autograder, tmp_path):
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    done = autograder("bench", "hw1", "--out", tmp_path / "out", env=environment)
    assert done.returncode == 3
    assert "Timing needs an NVIDIA GPU" in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "arguments, message",
    [(["--task", "task7"], "no benchmark task7"), (["--from", "tests"], "none of hw1's files")],
)
def test_bad_usage(autograder, arguments, message):
    done = autograder("bench", "hw1", *arguments)
    assert done.returncode == 2
    assert message in done.stderr


def test_a_speed_task_stands_for_what_it_requires(course):
    found = load.benchmarks(course.assignment("hw2"), ["max_pool_speed"])
    assert [benchmark.task for benchmark in found] == ["max_pool_forward"]


@pytest.mark.parametrize("assignment", TIMED, ids=lambda assignment: assignment.name)
def test_every_graded_size_is_timed(assignment):
    for task in (task for task in assignment.tasks if task.speed):
        for benchmark in load.benchmarks(assignment, [task.id]):
            assert task.sizes and set(task.sizes) <= set(benchmark.sizes)


@pytest.mark.parametrize("assignment", TIMED, ids=lambda assignment: assignment.name)
def test_benchmarks_fit_their_tasks(assignment):
    benchmarks = load.benchmarks(assignment)
    assert len({benchmark.name for benchmark in benchmarks}) == len(benchmarks)
    tasks = {task.id: task for task in assignment.tasks}
    for benchmark in benchmarks:
        size = dimensions(benchmark.sizes[0])
        with torch.device("meta"):
            args = benchmark.inputs(*size)
        given = len(args) - bool(benchmark.backward)
        assert benchmark.function or given == len(tasks[benchmark.task].parameters)
        assert not benchmark.flops or benchmark.flops(*size) > 0


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_steps_outlive_a_crash_a_hang_and_a_ruined_process():
    def ruin():
        raise ProcessUnusable(Untimed(Reason.ILLEGAL_ACCESS))

    def work(steps):
        return [
            steps.run("first", os.getpid),
            steps.run("outer", lambda: [steps.run("inner", lambda: os._exit(1))]),
            steps.run("hang", lambda: time.sleep(60), seconds=0.2),
            steps.run("ruin", ruin),
            steps.run("last", os.getpid),
        ]

    shown = []
    first, [inner], hang, ruined, last = isolated(work, shown.append)
    assert [inner.reason, hang.reason, ruined.reason] == [
        Reason.CRASHED,
        Reason.TIMED_OUT,
        Reason.ILLEGAL_ACCESS,
    ]
    assert first != last
    assert shown.count("first") == 1
    with pytest.raises(GraderError, match="ZeroDivisionError"):
        isolated(lambda steps: 1 / 0, shown.append)


def test_agreement():
    x = torch.tensor([100.0, 1.0])
    assert agree((x + 0.05, x.long()), (x, x.long()), 1e-3)
    assert not agree(x + 0.2, x, 1e-3)
    assert not agree(x.long() + 1, x.long(), 0.5)
    assert not agree(x[None], x, 1e-3)
    assert not agree(x, (x, x), 1e-3)
    assert not agree(poisoned(torch.empty_like)(x), x, 1e30)
    assert not torch.are_deterministic_algorithms_enabled()


def test_the_roof_is_the_lower_of_two():
    card = Roofline("card", gbps=1000, float16_tflops=200, tf32_tflops=100)
    assert Cost(10**6).roof(card) == pytest.approx(1000)
    product = Cost(10**6, flops=10**7, float32=False)
    assert product.roof(card) == pytest.approx(10)
    assert dataclasses.replace(product, flops=10**9).roof(card) == 200
    assert dataclasses.replace(product, flops=10**9, float32=True).roof(card) == 100


@pytest.mark.gpu
def test_solutions_on_a_gpu(autograder, course, tmp_path):
    solutions = course.assignment("hw2").solutions
    done = autograder("bench", "hw2", "--task=relu_forward", "--from", solutions, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert all(float(row["microseconds"]) > 0 for row in read(tmp_path / "relu_forward.csv"))
