"""What bench says of each launch, and --profile."""

import shutil

import pytest

from autograder.bench import Benchmark, tables
from autograder.bench.results import MINE, Cost, Resources, Roofline, SizeResult, label_for
from autograder.bench.runner import BenchPlan, BenchRunner
from autograder.errors import UsageError
from autograder.remote.commands import _require_bench_file


def test_the_csv_has_a_row_for_each_launch_and_can_come_back():
    first = Resources("pool", 432, 8, 255, 96, 4096, 0.125)
    second = Resources("merge", 512, 4, 16, 0, 0, 1.0)
    rows = [
        SizeResult((64, 32), Cost(1), {MINE: 1.0}, (first, second)),
        SizeResult((128, 32), Cost(1), {}),
    ]
    text = tables.launches_csv(rows, Roofline("Card A", 1, 1, 1))
    assert text.splitlines() == [
        "size,kernel,programs,warps,registers,spilled_bytes,shared_bytes,occupancy,card,version",
        "64x32,pool,432,8,255,96,4096,0.125,Card A,1",
        "64x32,merge,512,4,16,0,0,1.0,Card A,1",
    ]
    _require_bench_file("pool_launches.csv", text.encode())


@pytest.mark.parametrize("file, label", [("add.py", "Triton"), ("add.cu", "CUDA")])
def test_the_student_s_column_is_named_for_its_language(file, label):
    rows = [SizeResult(64, Cost(1), {label_for(file): 1.0, "torch": 2.0})]
    table = tables.times_table(Benchmark("add", tuple, sum), rows, Roofline("Card A", 1, 1, 1))
    assert (table.columns[1].header, table.columns[4].footer) == (f"{label}\nµs", "(2.00×)")


def test_a_missing_ncu_is_named_before_any_timing(course, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *args, **kwargs: None)
    hw1 = course.assignment("hw1")
    plan = BenchPlan(hw1, tmp_path, tmp_path / "out", False, False, profile=True)
    with pytest.raises(UsageError, match="needs Nsight Compute's ncu"):
        BenchRunner(plan).all([])
    assert not plan.out.exists()
