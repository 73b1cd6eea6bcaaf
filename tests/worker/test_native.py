"""Tasks in CUDA C++, on the example of docs/cuda-tasks.md."""

import re
import shutil

import pytest
import torch
from samples import ROOT

from autograder.audit import trials
from autograder.audit.mutants import mutate
from autograder.course.cuda import Convention
from autograder.course.layout import load_course
from autograder.emulator.journal import Journal
from autograder.errors import UsageError
from autograder.grades import score
from autograder.worker import native
from autograder.worker.native import build, sanitizer
from autograder.worker.native.build import Built, Refused
from autograder.worker.native.function import Arguments, Function
from autograder.worker.native.reports import Allocation, first_fault

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
slow, gpu = pytest.mark.slow, pytest.mark.gpu

PAGE = (ROOT / "docs/cuda-tasks.md").read_text(encoding="utf-8")
SETTINGS, SOLUTION, TEST = re.findall(r"(?s)```\w+\n(.*?)```", PAGE)

MORE_SETTINGS = """
[[task]]
id = "scale"
title = "In place"
file = "scale.cu"
entry = "scale(x, factor)"
writes = ["x"]
scalars = ["x.numel()", "factor"]
points = 1

[[task]]
id = "speed"
title = "Speed"
file = "row_top.cu"
entry = "row_top(x)"
outputs = ["top: float32[x.shape[0]]", "where: int64[x.shape[0]]"]
scalars = ["x.shape"]
speed = { full = 1, zero = 100 }
points = 1
"""
MORE_TESTS = """
from autograder.testing import Random, time_against

@pytest.mark.task("scale")
def test_scale(student):
    x = torch.randn(5, 70).T
    expected = Expected((x.double() * 0.1).float())
    student.scale(x, 0.1)
    assert_matches(x, expected)

@pytest.mark.gpu
@pytest.mark.task("speed")
def test_speed(student):
    def check(result, x):
        assert_matches(result[0], Expected(x.amax(1)))

    time_against(student.row_top, lambda x: x.max(1), [Random((128, 20_000))], check)
"""
SCALE = """
__global__ void kernel(float* x, long n, double factor) {
  if (threadIdx.x < n) x[threadIdx.x] *= factor;
}
extern "C" void scale(float* x, long n, double factor) { kernel<<<1, 1024>>>(x, n, factor); }
"""
ON_A_STREAM = """static cudaStream_t stream;
  if (!stream) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  kernel<<<(rows + 127) / 128, 128, 0, stream>>>"""


@pytest.fixture
def lab(tmp_path):
    folder = tmp_path / "assignments/lab"
    (folder / "tests").mkdir(parents=True)
    (tmp_path / "course.toml").write_text('version = 1\ntitle = "T"\ncurrent = "lab"\n')
    (folder / "assignment.toml").write_text(f'version = 1\ntitle = "L"\n{SETTINGS}{MORE_SETTINGS}')
    (folder / "tests/test_lab.py").write_text(TEST + MORE_TESTS)
    return load_course(tmp_path).assignment("lab")


@pytest.fixture
def grade(grader, lab):
    def grade(source, task="row_top"):
        files = {lab.select([task])[-1].file: source}
        return trials.run(grader, lab, trials.Trial("wrong", task, "", files))

    return grade


@pytest.fixture
def no_gpu_needed(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (8, 0))
    monkeypatch.setattr(torch.cuda, "synchronize", lambda: None)


def line_of(text):
    return f"row_top.cu:{SOLUTION[: SOLUTION.index(text)].count(chr(10)) + 1} "


@slow
@needs_nvcc
def test_the_example_passes_or_waits_for_a_gpu(grade, grader):
    verdict = grade(SOLUTION)
    assert {check.kind for check in verdict.result.checks} == {"" if grader.gpu else "needs_gpu"}
    assert verdict.was_run == bool(grader.gpu)


@slow
@needs_nvcc
@pytest.mark.parametrize(
    "old, new, kind, words",
    [
        ("best = col", "bets = col", "nvcc", line_of("best = col")),
        ("int64_t", "int", "signature", "takes int* where it is passed `where`, of torch.int64"),
        ("void row_top", "void other", "missing", 'exports no extern "C" row_top'),
    ],
)
def test_what_fails_with_no_gpu(grade, old, new, kind, words):
    verdict = grade(SOLUTION.replace(old, new))
    assert verdict.kind == kind
    assert words in verdict.result.checks[0].message


def test_a_probe_is_the_tests_error(grade, lab):
    text = TEST.replace("student.row_top(x)", "probe(student.row_top, x)")
    (lab.public_tests / "test_lab.py").write_text(text.replace("on_gpu\n", "on_gpu, probe\n"))
    with pytest.raises(UsageError, match="cannot be probed"):
        grade(SOLUTION)


@gpu
@needs_nvcc
def test_a_stray_read_is_found_or_said_to_be_unchecked(grade):
    stray = "if (x[row * cols + cols] == 12345) best = 0;\n  top[row] ="
    verdict = grade(SOLUTION.replace("top[row] =", stray))
    if any("Bounds and races were not checked" in note for note in verdict.result.notes):
        assert score.task_status(verdict.result) == "passed"
        pytest.skip("compute-sanitizer does not run here")
    message = verdict.result.checks[0].message
    assert line_of("top[row] =") in message
    assert "reads x[15], past the end of its 15 elements" in message


@gpu
@needs_nvcc
def test_an_input_is_written_in_place(grade):
    assert score.task_status(grade(SCALE, "scale").result) == "passed"


@gpu
@needs_nvcc
def test_work_on_another_stream_is_timed(grade):
    sources = SOLUTION, SOLUTION.replace("kernel<<<(rows + 127) / 128, 128>>>", ON_A_STREAM)
    plain, aside = (grade(text, "speed").result.checks[0].timings[0] for text in sources)
    assert aside.student_us > 0.8 * plain.student_us


@slow
@needs_nvcc
def test_a_call_passes_each_type_and_guards_each_tensor(tmp_path, monkeypatch, no_gpu_needed):
    """With host code and the CPU's memory."""
    (tmp_path / "f.cu").write_text(
        'extern "C" void f(float* x, void* none, double* out, long big, float half, bool stray) {'
        "  out[0] = big + double(half) * x[1] + !none; x[1] = 7; if (stray) out[1] = 0; }"
    )
    settings = ["out: float64"], ["big", "1 / 2", "stray"], ["x"]
    convention = Convention(["x", "none", "big", "stray"], *settings)
    function = Function(Journal(str(tmp_path)), "f.cu", "f", convention)
    monkeypatch.setattr(function.built.library, "autograder_last_error", lambda: 0, raising=False)

    x = torch.tensor([[1.0, 2], [3, 4]]).T
    arguments = function.arguments([x, None, 1 << 40, False], "cpu")
    native.run_guarded(function, arguments)
    assert (arguments.result.item(), x.tolist()) == ((1 << 40) + 2.5, [[1, 7], [2, 4]])
    with pytest.raises(Refused, match="writes outside out"):
        native.run_guarded(function, function.arguments([x, None, 0, True], "cpu"))
    with pytest.raises(Refused, match="takes int64_t where it is passed `big`"):
        function.arguments([x, None, 0.5, False], "cpu")


@slow
@needs_nvcc
def test_cutlass_is_needed_only_by_a_file_that_includes_it(tmp_path, monkeypatch, no_gpu_needed):
    monkeypatch.setattr(build, "_cutlass_headers", lambda: None)
    (tmp_path / "f.cu").write_text("#include <cute/tensor.hpp>\n")
    with pytest.raises(Refused, match="CuTe's headers are not installed") as refusal:
        build.build(Journal(str(tmp_path)), "f.cu", "f", with_signature=False)
    assert refusal.value.finding.kind == "no_compiler"


@pytest.mark.parametrize(
    "script, elements, kind",
    [
        ("exit 0", 4, None),
        (None, 4, "no_sanitizer"),
        ("exit 1", 4, "sanitizer_failed"),
        ("sleep 60", 4, "sanitizer_failed"),
        ("exit 0", sanitizer.MOST_BYTES, "sanitizer_skipped"),
    ],
)
def test_a_check_that_cannot_run_leaves_a_warning(tmp_path, monkeypatch, script, elements, kind):
    program = tmp_path / "compute-sanitizer"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setattr(sanitizer, "_find_program", lambda: str(program) if script else "")
    monkeypatch.setattr(sanitizer, "_SECONDS_PER_CALL", 0.2 if script == "sleep 60" else 30)
    journal = Journal(str(tmp_path))
    checker = sanitizer.Sanitizer(Built(None, b"", "f", ("f.cu", 1)), journal, timed=False)
    checker.check(Arguments([("x", torch.empty(elements))], [], []))
    assert not journal.faults and list(journal.clues) == ([kind] if kind else [])


# As CUDA 13.0's compute-sanitizer prints them, with shorter names.
STRAY_READ = """\
========= Invalid __global__ read of size 4 bytes
=========     at kernel(const float *, long)+0x170 in /files/f.cu:24
=========     by thread (44,0,0) in block (1,0,0)
=========     Access to 0x7fd94c801ab0 is out of bounds
=========     and is 1 bytes after the nearest allocation at 0x7fd94c801600 of size 1,200 bytes
"""
STRAY_ATOMIC = """\
========= Invalid __shared__ atomic of size 4 bytes
=========     at atomicAdd(int *, int)+0x710 in /cuda/include/device_atomic_functions.hpp:107
=========     by thread (2,0,0) in block (0,0,0)
=========     Access to 0xffff67c0 is out of bounds
=========         Device Frame: kernel(const int *, long)+0x710 in /files/f.cu:24
"""
RACE = """\
========= Error: Race reported between Write access at kernel(float *)+0x410 in /files/f.cu:24
=========     and Read access at kernel(float *)+0x430 in /files/f.cu:34 [4608 hazards]
"""


@pytest.mark.parametrize(
    "log, kind, words",
    [
        (STRAY_READ, "out_of_bounds", "(1, 0, 0) reads y[300], past the end of its 300 elements"),
        (STRAY_ATOMIC, "out_of_bounds", "updates outside its shared memory"),
        (
            RACE,
            "shared_race",
            "writes shared memory here, and another reads that address at line 34",
        ),
    ],
    ids=["read", "atomic", "race"],
)
def test_a_report_names_the_students_line(log, kind, words):
    found = first_fault(log, Journal("/files"), [Allocation("y", 0x7FD94C801600, 300, 4)])
    assert (found.kind, found.file, found.line) == (kind, "f.cu", 24)
    assert words in found.message


def test_a_hazard_within_a_warp_is_no_fault():
    assert first_fault(RACE.replace("Error", "Warning"), Journal("/files"), []) is None


def test_mutants_stay_inside_the_solution_and_out_of_loops():
    source = (
        "a < b;\n// BEGIN SOLUTION t\nfor (;i < n;) if (j < n) __syncthreads();\n// END SOLUTION"
    )
    assert [mutant.after for mutant in mutate(source, "f.cu", "t", ())] == [
        "for (;i < n;) if (j < n) ;",
        "for (;i < n;) if (j <= n) __syncthreads();",
    ]
