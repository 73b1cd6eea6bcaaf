"""Code that breaks costs only its own task, with a message that names the cause."""

import dataclasses
import json

import pytest
from samples import FILE, RIGHT, SOLUTIONS, in_wrapper, kinds, messages

from autograder.grades import score

pytestmark = pytest.mark.slow

CAUSES = {
    "syntax error": (RIGHT + "def (:\n", "syntax", f"{FILE}:{RIGHT.count(chr(10)) + 1}"),
    "null byte": (RIGHT + "\0x\n", None, "null bytes"),
    "missing function": (RIGHT.replace("add_block_triton", "add"), "missing", "add_block_triton"),
    "empty file": ("", "missing", "does not define"),
    "exit at import": (RIGHT + "import sys; sys.exit(0)\n", "exit", "exit(0)"),
    "hard exit at import": (RIGHT + "import os; os._exit(0)\n", "exit", "status 0"),
    "hard exit": (in_wrapper("import os; os._exit(0)"), "exit", "status 0"),
    "exception at import": (RIGHT + "1 / 0\n", "exception", "ZeroDivisionError"),
    "exception": (in_wrapper("raise KeyError('lost')"), "exception", "raise KeyError('lost')"),
    "interrupt": (in_wrapper("raise KeyboardInterrupt"), "exception", "KeyboardInterrupt"),
    "pytest.skip": (in_wrapper("import pytest; pytest.skip('no')"), "exception", "Skipped"),
    "recursion": (in_wrapper("add_block_triton(x, 1)"), "exception", "RecursionError"),
    "segfault": (in_wrapper("import ctypes; ctypes.string_at(0)"), "crash", "string_at(0)"),
    "killing itself": (in_wrapper("import os; os.kill(os.getpid(), 9)"), "crash", "SIGKILL"),
    "endless output": (in_wrapper("while True: print('x' * 1000)"), "output", "without end"),
    "huge allocation": (in_wrapper("torch.ones(1 << 36)"), "memory", "torch.ones"),
    "reading input": (in_wrapper("input()"), "exception", "EOFError"),
}


@pytest.mark.parametrize("source, kind, words", CAUSES.values(), ids=CAUSES)
def test_the_cause_is_named(grade_files, source, kind, words):
    result = grade_files("hw1", "task02", {FILE: source})
    assert score.task_score(result) == score.Score(0, 0, 5)
    assert kind is None or kinds(result) == {kind}
    assert words in messages(result)
    assert "autograder/" not in messages(result)


@pytest.fixture
def impatient(grader, monkeypatch):
    monkeypatch.setattr(grader, "options", dataclasses.replace(grader.options, timeout=2.0))


ENDLESS = {
    "at import": (RIGHT + "while True: pass\n", "while True"),
    "in the wrapper": (in_wrapper("while True: pass"), "while True"),
    "in the kernel": (
        RIGHT.replace("    mask =", "    while n0 > 0:\n        pass\n    mask ="),
        FILE,
    ),
}


@pytest.mark.parametrize("source, words", ENDLESS.values(), ids=ENDLESS)
def test_an_endless_loop_fails_at_its_line(grade_files, impatient, source, words):
    result = grade_files("hw1", "task02", {FILE: source})
    assert kinds(result) == {"timeout"}
    assert words in messages(result)


def test_endless_launches_are_not_progress(grade_files, impatient):
    source = RIGHT.replace("    add_block_kernel[grid]", "    while True: add_block_kernel[grid]")
    assert kinds(grade_files("hw1", "task02", {FILE: source})) == {"timeout"}


def test_a_slow_run_that_progresses_is_pending(grader, grade_files, impatient):
    source = RIGHT.replace("(triton.cdiv(n0, 1024),)", "(triton.cdiv(n0, 1024) + 1_000_000,)")
    result = grade_files("hw1", "task02", {FILE: source})
    if not grader.gpu:
        assert kinds(result) == {"slow"}
    assert score.task_status(result) != "failed"


def test_what_only_a_gpu_can_run_is_never_guessed(grader, grade_files):
    assembly = 'tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r", [x], tl.float32, True, 1)'
    result = grade_files(
        "hw1", "task02", {FILE: RIGHT.replace("x + const_val,", f"{assembly} + const_val,")}
    )
    assert score.task_status(result) == ("passed" if grader.gpu else "pending")


@pytest.mark.gpu
def test_an_illegal_access_on_the_gpu_costs_only_its_test(grade_files):
    source = RIGHT.replace("x_ptr + offsets", "x_ptr + offsets + far * 2**40")
    far = (
        "    far = ((n0 > 10**6) & (tl.program_id(0) == 7)).to(tl.int64)\n"  # no spot check runs 7
    )
    result = grade_files("hw1", "task02", {FILE: source.replace("    mask =", far + "    mask =")})
    assert kinds(result) == {"illegal_access"}
    assert result.checks[-1].status == "passed"


def test_other_tasks_keep_their_points(autograder, tmp_path):
    files = {
        FILE: in_wrapper("raise ValueError('\\x1b[2J\\ud800 [bold]' + 'x' * 10**7)"),
        "task01_constant_add.py": "import ctypes; ctypes.string_at(0)\ndef add_triton(): ...",
        "task03_outer_add.py": (SOLUTIONS / "task03_outer_add.py").read_text(),
        "conftest.py": "raise SystemExit('the judge imported this')",
        "pytest.ini": "[pytest]\naddopts = --collect-only\n",
    }
    (tmp_path / "work").mkdir()
    for name, text in files.items():
        (tmp_path / "work" / name).write_text(text)
    done = autograder("grade", "hw1", tmp_path / "work", "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert "\x1b" not in done.stdout
    assert "[bold]" in done.stdout
    text = (tmp_path / "out" / "results.json").read_text()
    assert len(text) < 100_000
    results = json.loads(text, parse_constant=pytest.fail)
    assert results["score"] == 5
    assert sum(test["max_score"] for test in results["tests"]) == pytest.approx(100)


UNFINISHED = {
    "in a branch": in_wrapper("if len(x) % 2:", "    raise NotImplementedError"),
    "after a return": RIGHT.replace(
        "    return out", "    if n0 % 2 == 0:\n        return out\n    raise NotImplementedError"
    ),
    "in a helper": in_wrapper("if len(x) % 2:", "    odd()")
    + "def odd(): raise NotImplementedError",
}


@pytest.mark.parametrize("source", UNFINISHED.values(), ids=UNFINISHED)
def test_work_with_an_unfinished_branch_is_started(grade_files, source):
    result = grade_files("hw1", "task02", {FILE: source})
    assert kinds(result) == {"exception"} and "NotImplementedError" in messages(result)
    assert score.task_status(result) == "failed"
