"""Autograd, written inputs, allowed operators and other arguments, on a course of one task each."""

import shutil
from types import SimpleNamespace

import pytest
import torch
from samples import ROOT

from autograder.audit.mutants import mutate
from autograder.course.layout import load_course
from autograder.errors import GraderError, UsageError
from autograder.grades import score
from autograder.judge.feedback.bugs import Failure
from autograder.judge.student import Function
from autograder.magic.history import History
from autograder.notebook.as_python import read_cells
from autograder.notebook.cells import read_notebook
from autograder.sandbox.protocol import Callee
from autograder.submission.locate import Entry, locate
from autograder.submission.notebooks import work
from autograder.submission.sources import open_submission
from autograder.testing import Expected, assert_matches

COURSE = ROOT / "tests/fixtures/vocabulary"
SAVE, LOAD = "ctx.save_for_backward(x, w)", "x, w = ctx.saved_tensors"
IN_PLACE = "product(x, x.new_full((1,), 2), out=x)"


@pytest.fixture
def grade(grader, tmp_path):
    """Grade a task after replacing texts, each in the first of the course's files that has it."""

    def run(task, *edits):
        course = shutil.copytree(COURSE, tmp_path / "course")
        paths = [
            path for path in sorted(course.rglob("*.*"), reverse=True) if path.suffix != ".pyc"
        ]
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            path = next(path for path in paths if old in path.read_text())
            path.write_text(path.read_text().replace(old, new))
        assignment = load_course(course).assignment()
        with open_submission(assignment.solutions) as submission:
            return grader.grade(assignment, submission, [task]).tasks[-1]

    return run


@pytest.mark.parametrize(
    "task, edits",
    [
        *((task, ()) for task in ("scale", "layer", "double", "codec")),
        ("double", (IN_PLACE, f"return {IN_PLACE}")),
        ("scale", ("product(dy, x).sum(0)", "torch.sum(product(dy.contiguous(), x), 0)")),
        (
            "scale",
            (
                '["sum"]',
                '["matmul"]',
                "product(dy, x).sum(0)",
                "x.new_ones(len(x)) @ product(dy, x)",
            ),
        ),
    ],
)
def test_right_code_passes(grade, task, edits):
    result = grade(task, *edits)
    assert score.task_status(result) == "passed", [check.message for check in result.checks]


@pytest.mark.parametrize(
    "task, edits, kind, words",
    [
        ("scale", ("return product(dy, w),", "return dy,"), "values", "dx lacks the weight."),
        ("scale", ("return product(dy, w),", "return None,"), "shape", "not None"),
        ("scale", ("return product(dy, w),", "return dy * w,"), "outside_triton", "`mul`"),
        ("scale", ('torch_ops = ["sum"]', ""), "outside_triton", "`sum`"),
        ("scale", ("*a.stride(),", "a.shape[1], 1,"), "out_of_bounds", "is expanded"),
        ("scale", ("product(dy, w),", "product(dy, w, dy),"), "changed_input", "grad_output"),
        ("scale", (SAVE, "Scale.last = x, w", LOAD, "x, w = Scale.last"), "values", "dw"),
        ("scale", (SAVE, "ctx.kept = x.clone(), w", LOAD, "x, w = ctx.kept"), "values", "131072 b"),
        ("scale", (LOAD, "1 / 0"), "exception", "kinds.py:29"),
        ("scale", (LOAD, "raise NotImplementedError"), "not_started", "Not started"),
        (
            "layer",
            ("Scale.apply(x, self.weight)", "product(x, self.weight)"),
            "exception",
            "grad_fn",
        ),
        ("layer", ("self.weight", "self.gain"), "missing", "no parameter weight"),
        ("double", (IN_PLACE, "return product(x, x.new_full((1,), 2))"), "values", "wrong"),
        ("double", (IN_PLACE, "x.mul_(2)"), "outside_triton", "`mul_`"),
        ("double", ("a * b, mask=cols < n", "a * b, mask=cols <= n"), "changed_input", "between"),
        ("double", ("row * a0", "(row + 1) % 3 * a0"), "race", "Program"),
        ("double", ('writes = ["x"]', ""), "changed_input", "input x"),
        ("codec", ("def decode", "def undo"), "missing", "decode"),
        ("codec", ("(1,), -1)", "(1,), 1)"), "values", "in decode, y is 3 × 5 of float64"),
    ],
)
def test_wrong_code_fails_and_is_told_why(grade, task, edits, kind, words):
    failed = next(check for check in grade(task, *edits).checks if check.status != "passed")
    assert (failed.kind, words in failed.message) == (kind, True), failed.message


@pytest.mark.parametrize(
    "edits, words",
    [
        (("float64, None)", "float64, {})"), "test_codec: A test passes a dict as nothing, which"),
        (('"decode(y)"', '"encode(y)"'), "names a function twice"),
        (('"decode(y)"', '"decode(y: int)"'), "entry must read like"),
        (('"decode(y)"]', '"decode(y)"]\ntorch_ops = ["summ"]'), "'summ', which is no operator"),
        (('writes = ["x"]', 'writes = ["y"]'), "double writes y, which is no argument"),
        (("Layer(width)(x)", "layer(x)"), "weights are a module's"),
        (('"kinds.py"', '"kinds.txt"'), "must end in .py or .cu"),
    ],
)
def test_a_task_that_cannot_work_is_refused_in_one_line(grade, edits, words):
    with pytest.raises(UsageError, match=r"\A[^\n]*\Z") as error:
        grade("codec", *edits)
    assert words in str(error.value)


def test_an_unnamed_result_is_told_by_its_position():
    one = torch.ones(3)
    with pytest.raises(Failure, match="In result 2 of 2, every"):
        assert_matches((one, one), (Expected(one), Expected(2 * one)))
    with pytest.raises(Failure, match="should return a tuple of 2, but"):
        assert_matches(one, (Expected(one), Expected(one)))


@pytest.mark.parametrize(
    "outputs, gradients, words",
    [((), ("x",), "the gradient of x"), (("a: float32", "b: float32"), (), "the output `b`")],
)
def test_gradients_and_a_c_function_s_outputs_have_names(outputs, gradients, words):
    case = SimpleNamespace(runner=SimpleNamespace(task=SimpleNamespace(outputs=outputs)))
    function, one = Function(case, Callee("f", ("x",), gradients=gradients)), torch.ones(3)
    with pytest.raises(Failure, match=f"In {words}, every"):
        assert_matches(function._with_names((one, one)), (Expected(one), Expected(2 * one)))


def test_a_written_input_that_stays_as_it_was_is_named(grade):
    edits = IN_PLACE, "product(x, x.new_full((1,), 2))", "whole, Expected(expected)"
    (check,) = grade("double", *edits, "whole[:, 2:7], Expected(expected[:, 2:7])").checks
    assert "The call leaves x unchanged." in check.message and "copy" not in check.message


@pytest.mark.parametrize("line", ["a, b = randn(2, 3, 5).unbind()", "task = pytest.mark.task"])
def test_an_error_in_a_test_shows_only_the_course_s_frames(grade, line):
    with pytest.raises(GraderError, match="NameError: name 'oops'") as error:
        grade("codec", line, "oops")
    assert str(error.value).count('File "') == 1 and "test_public.py" in str(error.value)


CLASS = "class Scale:\n    def forward(ctx, x):\n        {}\n"
WORKED, STUB = CLASS.format("return torch.zeros(1)"), CLASS.format("raise NotImplementedError")


def test_the_audit_mutates_methods():
    body = "# BEGIN SOLUTION scale\n        return torch.zeros(1)\n        # END SOLUTION"
    (mutant,) = mutate(CLASS.format(body), "kinds.py", "scale", ())
    assert mutant.change == "empty for zeros"


def test_a_notebook_treats_a_class_as_it_does_a_function():
    def work_after(*cells, ids):
        history = History()
        for count, cell in enumerate(cells, 1):
            history.add(cell, count, str(count) if ids else None)
        text = read_notebook("a.ipynb", history.notebook())["a.ipynb"]
        return work(read_cells(text), "Scale", ()), text

    code, older = work_after(WORKED, ids=True)[0], CLASS.format("return 1")
    assert code
    assert not work_after(STUB, ids=True)[0]
    assert work_after(older, WORKED, STUB, ids=True)[0] == code
    assert "return 1" not in work_after(older, WORKED, ids=False)[1]


def test_a_class_is_found_in_a_renamed_file_that_does_not_parse():
    tasks = load_course(COURSE).assignment().tasks
    assert locate(tasks[0], tasks, {"mine.py": f"{WORKED}(("}) == Entry("mine.py", "Scale")


@pytest.mark.gpu
@pytest.mark.parametrize("task", ["scale_speed", "lookup_speed"])
def test_backward_passes_and_structured_inputs_are_timed(grade, task):
    (check,) = grade(task).checks
    assert check.status == "passed", check.message
    assert check.timings[0].student_us > 0 < check.timings[0].torch_us
