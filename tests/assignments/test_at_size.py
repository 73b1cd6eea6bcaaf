"""Bugs that one small call cannot show: those that need a large input, or a second call."""

import contextlib
import itertools
from pathlib import Path

import pytest

from autograder.audit import trials
from autograder.course.layout import load_course
from autograder.judge.case import Case
from autograder.judge.feedback.bugs import Failure
from autograder.judge.repeats import rules_out_remembering
from autograder.judge.student import Function
from autograder.judge.task_runner import TaskRunner
from autograder.submission.locate import Absent, Entry
from autograder.submission.sources import open_submission
from autograder.testing import blank, spot_check

pytestmark = pytest.mark.slow

IMPORTS = "import torch, triton, triton.language as tl\n"

DOUBLE = """
@triton.jit
def kernel(X, OUT, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    j = i
    tl.store(OUT + i, 2 * tl.load(X + j, i < n, 0.0), i < n)

def f(x):
    n = x.numel()
    out = torch.empty_like(x)
    kernel[(triton.cdiv(n, 1024),)](x, out, n, 1024)
    return out
"""

# Each program walks along its own share.
WALK = """
@triton.jit
def kernel(X, OUT, n, B: tl.constexpr):
    share = tl.cdiv(n, tl.num_programs(0) * B) * B
    start = tl.program_id(0) * share
    for done in range(0, share, B):
        i = start + done + tl.arange(0, B)
        tl.store(OUT + i, 2 * tl.load(X + i, i < n, 0.0), i < n)

def f(x):
    out = torch.empty_like(x)
    kernel[(108,)](x, out, x.numel(), 1024)
    return out
"""

TWO_STAGES = """
@triton.jit
def first(X, PARTS, n):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(PARTS + tl.program_id(0), tl.sum(tl.load(X + i, i < n, 0.0)))

@triton.jit
def second(PARTS, OUT, count, B: tl.constexpr):
    i = tl.arange(0, B)
    tl.store(OUT, tl.sum(tl.load(PARTS + i, i < count, 0.0)))

def f(x):
    count = triton.cdiv(x.numel(), 1024)
    parts, out = x.new_empty(count), x.new_empty(())
    first[(count,)](x, parts, x.numel())
    second[(1,)](parts, out, count, triton.next_power_of_2(count))
    return out
"""

AUTOTUNED = "@triton.autotune([triton.Config({}, num_warps=w) for w in (2, 4)], [])\n@triton.jit"
BEFORE, AFTER = "    out = torch.empty_like(x)", "    return out"
SUM = "    tl.store(OUT, tl.sum(tl.load(PARTS + i, i < count, 0.0)))"
COPY = "tl.store(OUT + i, 2 * tl.load(X + i, i < n, 0.0), i < n)"

RIGHT = {
    "plain": (DOUBLE,),
    "hashes in int32": (DOUBLE, "2 * tl.load", "((i * 1103515245 >> 16) & 1) * tl.load"),
    "loads by a hash": (
        DOUBLE, "j = i", "j = i\n    h = i * 1103515245", "OUT + i, 2 * tl.load(X + j, i < n",
        "OUT + i, 2 * tl.load(X + j, (i < n) & ((h > 0) | (h <= 0))",
    ),
    "wraps, and wraps back": (DOUBLE, "j = i", "j = i * 65537 - i * 65536"),
    "permutes its blocks by a product": (
        DOUBLE, "tl.program_id(0) * B", "(tl.program_id(0) * 1103515245 & n // B - 1) * B",
    ),
    "wraps in masked lanes": (
        DOUBLE, "j = i", "j, k = i, tl.arange(0, 64)\n    tl.load(X + k * (n * 8), k < 1, 0.0)",
    ),
    "has twice the programs that it needs": (DOUBLE, "cdiv(n, 1024)", "cdiv(n, 512)"),
    "leaves three programs in four idle": (
        DOUBLE, "cdiv(n, 1024)", "cdiv(n, 256)", "tl.program_id(0) * B",
        "tl.program_id(0) // 4 * B + tl.program_id(0) % 4 * n",
    ),
    "has a descriptor": (
        DOUBLE, "tl.load(X + j, i < n, 0.0)",
        "tl.make_tensor_descriptor(X, [n], [1], [B]).load([tl.program_id(0) * B])",
    ),
    "is autotuned": (DOUBLE, "@triton.jit", AUTOTUNED),
    "has autotuning reset and restore its result": (
        DOUBLE, "@triton.jit", AUTOTUNED,
        "[])", "[], reset_to_zero=['OUT'], restore_value=['OUT'])",
    ),
    "prints, copies, casts and zero-fills": (
        DOUBLE, BEFORE, "    print(x, f'{x}')\n    x = x.double()\n    out = torch.zeros_like(x)",
    ),
    "leaves its last block to a copy": (
        DOUBLE, "    kernel[(triton.cdiv(n, 1024),)](x, out, n, 1024)",
        "    kernel[(n // 1024 - 1,)](x, out, n, 1024)\n    last = x.new_empty(1024)\n"
        "    kernel[(1,)](x[-1024:].clone(), last, 1024, 1024)\n    out[-1024:] = last",
    ),
    "compares with torch": (DOUBLE, AFTER, "    assert torch.equal(out, x.clone())\n" + AFTER),
    "reads offsets from a table": (
        DOUBLE, "X, OUT", "T, X, OUT", "j = i", "j = tl.load(T + i, i < n, 1) - 1",
        "](x, out", "](torch.arange(1, n + 1, device=x.device), x, out",
    ),
    "walks": (WALK,),
    "counts down a mask while its offsets follow the loop": (
        WALK, "    for done", "    left = n - start\n    for done",
        COPY, COPY.replace("i < n", "tl.arange(0, B) < left") + "\n        left -= B",
    ),
    "moves its pointers while its mask follows the loop": (
        WALK, "    for done", "    at = start + tl.arange(0, B)\n    for done",
        COPY, COPY.replace("+ i,", "+ at,") + "\n        at += B",
    ),
    "stores in steps that are skipped, and once more at the end": (
        WALK, "range(0, share, B)", "range(0, 4 * share, B)", "+ done +", "+ (done - B) // 4 +",
        COPY, f"if done % (4 * B) == B:\n            {COPY}\n"
        f"    if start < n:\n        i = start + tl.arange(0, B)\n        {COPY}",
    ),
    "walks in a while loop": (
        WALK, "    for done in range(0, share, B):\n", "    done = 0\n    while done < share:\n",
        COPY, COPY + "\n        done += B",
    ),
    "iterates until a value that zeros never reach": (
        DOUBLE, "j = i", "j, s = i, tl.abs(tl.load(X))\n    while s < 1:\n        s *= 2",
    ),
    "sums in two stages": (TWO_STAGES,),
    "walks along its partial sums": (
        TWO_STAGES, "triton.next_power_of_2(count)", "256", SUM,
        "    total = 0.0\n    for _ in range(0, count, B):\n"
        "        total += tl.sum(tl.load(PARTS + i, i < count, 0.0))\n        i += B\n"
        "    tl.store(OUT, total)",
    ),
    "takes its blocks by ticket": (
        DOUBLE, "X, OUT", "T, X, OUT", "tl.program_id(0)", "tl.atomic_add(T, 1)",
        "](x, out", "](x.new_zeros(1, dtype=torch.int32), x, out",
    ),
}  # fmt: skip

WRONG = {
    "scales an offset up and down": ("wrap", DOUBLE, "j = i", "j = i * 65536 // 65536"),
    "wraps, and stays in bounds": ("wrap", DOUBLE, "j = i", "j = tl.abs(i << 16 >> 16)"),
    "wraps in its mask": ("wrap", DOUBLE, "i < n", "i * 256 < n * 256"),
    "has int16 offsets": ("wrap", DOUBLE, "j = i", "j = i.to(tl.int16)"),
    "has uint16 offsets": ("wrap", DOUBLE, "j = i", "j = i.to(tl.uint16).to(tl.int32)"),
    "wraps late in a loop": ("wrap", WALK, "+ done +", "+ done * 16384 // 16384 +"),
    "has float32 offsets": ("out_of_bounds", DOUBLE, "j = i", "j = (i + 0.5).to(tl.int32)"),
    "caps its grid": ("ceiling", DOUBLE, "triton.cdiv(n, 1024)", "min(triton.cdiv(n, 1024), 4096)"),
    "caps an autotuned grid at half": (
        "ceiling", DOUBLE, "@triton.jit", AUTOTUNED, "(n, 1024),", "(min(n, 2**23), 1024),",
    ),
    "caps its grid over zeros": (
        "ceiling", DOUBLE, "empty_like", "zeros_like", "(n, 1024),", "(min(n, 2**20), 1024),",
    ),
    "caps the length in its mask": ("ceiling", DOUBLE, "out, n,", "out, min(n, 2**20),"),
    "caps its grid over a copy": (
        "ceiling", DOUBLE, "torch.empty_like(x)", "x = x.clone()", "(n, 1024),", "(2**20, 1024),",
    ),
    "reads round a ring": ("ceiling", DOUBLE, "j = i", "j = i % 2**20"),
    "caps its loop": ("ceiling", WALK, "range(0, share, B)", "range(0, min(share, 64 * B), B)"),
    "has a grid too long for its axis": (
        "resources", DOUBLE, "id(0)", "id(1)", "[(triton", "[(1, triton", "1024", "128",
    ),
    "has a block as long as the input": ("compile", DOUBLE, "1024", "triton.next_power_of_2(n)"),
    "asserts a smaller size": ("exception", DOUBLE, BEFORE, "    assert n < 2**20\n" + BEFORE),
    "turns to torch": (
        "outside_triton", DOUBLE, BEFORE, "    if n > 2**20:\n        return x.abs()\n" + BEFORE,
    ),
    "has scratch of a fixed size": ("out_of_bounds", TWO_STAGES, "empty(count)", "empty(4096)"),
    "has a second stage of a fixed size": (
        "ceiling", TWO_STAGES, "triton.next_power_of_2(count)", "8192",
    ),
}  # fmt: skip


@pytest.fixture
def verdict(grader, course):
    """The kind of fault that a spot check finds in `source`, after pairs of edits."""
    task = course.assignment("hw1").select(["task07"])[-1]  # any whose one parameter is x

    def check(source, *edits):
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            assert old in source
            source = source.replace(old, new)
        files = {"kernel.py": IMPORTS + source}
        runner = TaskRunner(task, Entry("kernel.py", "f"), files, grader.launcher, [], 60, None)
        function = Function(Case(runner, "cpu", 0), task.callees[0])
        with contextlib.closing(runner):
            try:
                spot_check(function, blank(1 << 24), reads_all=True)
            except Failure as failure:
                return failure.finding
        return None

    return check


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_kernel_passes(verdict, name):
    assert verdict(*RIGHT[name]) is None


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_kernel_fails_at_a_line(verdict, name):
    kind, *kernel = WRONG[name]
    finding = verdict(*kernel)
    assert finding and finding.kind == kind, finding
    assert finding.line


def triton_tasks():
    for assignment in load_course(Path(__file__).resolve().parents[2]).assignments():
        for task in assignment.tasks:
            if task.file.endswith(".py") and not task.speed:
                yield pytest.param(assignment, task, id=task.id)


@pytest.mark.parametrize("assignment, task", list(triton_tasks()))
def test_each_task_is_called_twice_with_new_values(grader, assignment, task):
    repeats = []

    def on_case(case, title, error):
        pairs = itertools.combinations(case.calls, 2)
        if error is None and any(rules_out_remembering(*pair) for pair in pairs):
            repeats.append(title)
            case.runner.entry = Absent("missing", "The other tests need not run.")

    with (
        open_submission(assignment.solutions) as submission,
        grader.auditing(0, first_failure_only=True),
    ):
        grader.grade_task(assignment, submission, task, {}, on_case=on_case)
    assert repeats


@pytest.mark.parametrize(
    "name", ["remembers a result for each length and constant", "ignores its constant"]
)
def test_only_remembering_is_named_remembering(grader, course, name):
    hw1 = course.assignment("hw1")
    trial = next(each for each in trials.plan(hw1, ["task02"], 1) if each.name == name)
    result = trials.run(grader, hw1, trial).result
    assert {check.kind for check in result.checks if check.status == "failed"} == {trial.kind}
