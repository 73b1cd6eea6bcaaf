"""The practice set is complete: every drill has its handout row, its hint and its benchmark."""

import csv
import json
import re
import shutil
import subprocess
import sys

import pytest

from autograder.audit.variants import load_variants
from autograder.bench import load

# The emulator stays in a process once it is there, so this gets one of its own.
AGREEMENT = """
import json, os
os.environ["CUDA_VISIBLE_DEVICES"] = ""
from autograder.course.layout import load_course
from autograder.script import any_gpu
practice = load_course().assignment("practice")
with any_gpu(practice.solutions):
    from autograder.bench import agreement, load
    verdicts = {}
    for each in load.benchmarks(practice):
        if each.task.endswith("_cuda"):
            continue
        size = 128 if each.axis == "elements" or each.task == "spmv" else 3
        function = load.entry_point(practice, each, practice.solutions)
        verdicts[each.task] = agreement.is_right(each, size, function)
print(json.dumps(verdicts))
"""


@pytest.fixture
def practice(course):
    return course.assignment("practice")


@pytest.fixture
def drills(practice):
    return sorted(task.id for task in practice.tasks)


def test_each_drill_is_a_point_in_a_family_with_no_hidden_tests(practice):
    assert all(task.points == 1 and task.family for task in practice.tasks)
    for task in practice.tasks:
        in_cuda = task.file.endswith(".cu")
        assert task.function == (task.id if in_cuda else f"{task.id}_triton")
        assert task.id.endswith("_cuda") == in_cuda
    assert not practice.hidden_tests.exists()


def test_the_handout_says_once_what_each_drill_teaches_and_takes(course, drills):
    handout = (course.root / "handouts/practice.md").read_text(encoding="utf-8")
    handout = handout.partition("## Examples")[0]
    assert sorted(re.findall(r"(?m)^\| `(\w+)` \| [^|]+ \| [^|]+ \|$", handout)) == drills


def test_each_stub_has_a_hint_and_its_command(practice):
    for task in practice.tasks:
        stub = (practice.folder / task.file).read_text(encoding="utf-8")
        assert "\nHint: " in stub and f"make test HW=practice TASK={task.id}\n" in stub, task.id


def test_the_known_wrong_kernels_still_fit_their_drills(practice, drills):
    wrong = load_variants(practice).wrong
    assert wrong and {variant.task for variant in wrong} <= set(drills)
    for variant in wrong:
        variant.apply(practice)  # raises if the solution has drifted from the edit


def test_each_drill_has_a_benchmark(practice, drills):
    assert sorted(benchmark.task for benchmark in load.benchmarks(practice)) == drills


@pytest.mark.slow
def test_each_baseline_does_the_same_job_as_the_solution(course, drills):
    command = [sys.executable, "-B", "-c", AGREEMENT]
    run = subprocess.run(command, cwd=course.root, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, run.stderr
    in_triton = [drill for drill in drills if not drill.endswith("_cuda")]
    assert json.loads(run.stdout.splitlines()[-1]) == dict.fromkeys(in_triton, True)


@pytest.mark.gpu
@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_bench_times_a_drill_in_cuda(autograder, practice, tmp_path):
    choice = ["practice", "--task=histogram_cuda", f"--out={tmp_path}"]
    run = autograder("bench", *choice, f"--from={practice.solutions}")
    assert run.returncode == 0, run.stderr
    rows = list(csv.DictReader((tmp_path / "histogram_cuda.csv").read_text().splitlines()))
    assert rows and all(row["microseconds"] for row in rows), run.stdout
