"""What a student reads about a failure, and what a hidden test keeps to itself."""

import pytest
import torch
from class_course import KERNEL, edit, make_course
from samples import FILE, RIGHT, in_wrapper, messages

from autograder.course.layout import load_course
from autograder.emulator.poison import poison
from autograder.grades import score
from autograder.judge.compare import Expected, assert_matches
from autograder.judge.feedback.bugs import Failure, bug_kinds
from autograder.submission.sources import Submission


def test_a_failure_has_its_input_line_cause_and_commands(grade_files):
    result = grade_files("hw1", "task02", {FILE: RIGHT.replace(", mask=mask, other=0.0", "")})
    message = next(check.message for check in result.checks if check.status == "failed")
    assert message.split("\n") == [
        "A length that is not a multiple of the block: x has 200 elements, const_val is 10.0",
        f"{FILE}:18   x = tl.load(x_ptr + offsets)",
        "Program 0 reads x[200] to x[1023], past the end of its 200 elements.",
        "This load has no mask, so the lanes past the edge take part too. "
        "One change there makes this case pass.",
        "The smallest input that fails: x has 2 elements, const_val is 10.0.",
        "See it: make show HW=hw1 TASK=task02",
        "Run it again: make test HW=hw1 TASK=task02",
    ]


@pytest.mark.parametrize(
    "source", [in_wrapper("x = x.clone()"), RIGHT.replace("return out", "return out.clone()")]
)
def test_a_copy_is_not_taken_for_a_tensor_that_no_kernel_touches(grade_files, source):
    result = grade_files("hw1", "task02", {FILE: source.replace("x + const_val", "x * 0")})
    assert score.task_status(result) == "failed" and "No kernel ever" not in messages(result)


def test_a_hidden_input_reaches_staff_only(grade_files):
    source = in_wrapper("print('length', len(x))", "if len(x) == 10_007: raise ValueError(len(x))")
    result = grade_files("hw1", "task02", {FILE: source.replace("10_007", "10_000 + 7")})
    (failed,) = [check for check in result.checks if check.status == "failed"]
    assert failed.hidden
    assert "ValueError: 10007" in failed.staff_message
    shown = messages(result) + "".join(result.notes)
    assert "raised an exception" in shown
    assert "10007" not in shown.replace(",", "")


def test_a_missing_other_is_a_warning_only(grade_files):
    result = grade_files("hw1", "task02", {FILE: RIGHT.replace(", other=0.0", "")})
    assert score.task_status(result) == "passed"
    assert "other=" in result.notes[0]


def test_work_outside_triton_is_flagged(grade_files):
    result = grade_files(
        "hw1", "task02", {FILE: RIGHT.replace("return out", "return x + const_val")}
    )
    assert all(check.flagged for check in result.checks)
    assert "torch's `add`" in messages(result)


@pytest.mark.slow
def unwritten(x):
    fresh = torch.empty_like(x)
    poison(fresh)
    fresh[:-9] = x[:-9]
    return fresh


PATTERNS = {
    "only the last rows are never written": unwritten,
    "only one column is wrong": lambda x: (
        x + (torch.arange(40) == 7) * torch.arange(1, 41)[:, None]
    ),
    "only the last column is wrongly zero": lambda x: x * (torch.arange(40) < 39),
    "transposed": lambda x: x.T.contiguous(),
    "every element is NaN": lambda x: x * torch.nan,
    "off by one common factor": lambda x: 2 * x,
    "wrong by a small amount": lambda x: x.half().float(),
    "should be torch.float32": lambda x: x.double(),
    "should have shape (40, 40)": lambda x: x[1:],
    "should be a tensor, not None": lambda x: None,
}


@pytest.mark.parametrize("words, spoil", PATTERNS.items(), ids=PATTERNS)
def test_the_pattern_of_an_error_is_put_into_words(words, spoil):
    x = torch.randn(40, 40, generator=torch.Generator().manual_seed(0))
    assert_matches(x, Expected(x.double(), 1e-7))
    with pytest.raises(Failure) as caught:
        assert_matches(spoil(x), Expected(x.double(), 1e-7))
    assert words in str(caught.value)


SLIPS = {
    "A grid is a tuple": ("(triton.cdiv(n0, 1024),)", "triton.cdiv(n0, 1024)"),
    "`@triton.jit` above it": ("@triton.jit\n", ""),
    "launched with a grid": ("add_block_kernel[grid]", "add_block_kernel"),
    "A tile has no `**`": ("x + const_val, mask", "x**1 + const_val, mask"),
    "Triton has no `tl.tanh`": ("x + const_val, mask", "tl.tanh(x), mask"),
    "use `tl.maximum`": ("x + const_val, mask", "tl.max(x, 0.0), mask"),
}


@pytest.mark.parametrize("hint, edit", SLIPS.items(), ids=SLIPS)
def test_a_slip_with_an_obscure_error_gets_its_own_hint(grade_files, hint, edit):
    result = grade_files("hw1", "task02", {FILE: RIGHT.replace(*edit)})
    assert hint in " ".join(messages(result).split())


def test_an_assignment_defines_its_own_kind_of_bug(tmp_path, grader):
    root = make_course(tmp_path / "course")
    lab = root / "assignments/lab_small"
    with (lab / "assignment.toml").open("a") as file:
        file.write('[[bug]]\nid = "tripled"\nsummary = "Too much."\nhint = "Count to two."\n')
    edit(lab / "tests/test_public.py", 'task("double")', 'task("double", suspect="tripled")')
    files = {"double.py": KERNEL.format(name="double", formula="x * 3")}
    submission = Submission(tmp_path / "work", tmp_path / "work", files, ())
    (check,) = grader.grade(load_course(root).assignment(), submission, ["double"]).tasks[0].checks
    assert check.kind == "tripled" and "Hint: Count to two." in check.message


def test_a_hint_speaks_the_task_s_language(course):
    settings = course.assignment("hw1").settings
    assert "tl." in bug_kinds(settings, "add.py")["illegal_access"].hint
    assert "tl." not in bug_kinds(settings, "add.cu")["illegal_access"].hint
