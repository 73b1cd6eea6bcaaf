"""The settings of a task in CUDA C++: what they pass, and what is refused."""

import pytest
import torch

from autograder.course import cuda
from autograder.course.cuda import Output
from autograder.course.settings import AssignmentSettings, Task
from autograder.errors import UsageError

X = torch.empty(2, 3, 5, dtype=torch.float16)


def task(**settings):
    return Task(
        **{"id": "t", "title": "", "file": "f.cu", "points": 1, "entry": "f(x, k)"} | settings
    )


def passed(*args, **settings):
    return cuda.convention_of(task(**settings)).bind(args)


def test_with_no_settings_the_result_is_like_the_first_input():
    found = passed(X, X)
    assert list(found.inputs) == ["x", "k"]
    assert found.outputs == [Output("out", "float16", (2, 3, 5))]
    assert [value for _, value in found.scalars] == [2, 3, 5]


def test_outputs_and_scalars_follow_the_arguments():
    outputs = ("a: x.dtype[x.shape[:-1], k + 1]", "b: int64", "c: bool[(x.numel() + 7) // 8]")
    found = passed(X, 4, outputs=outputs, scalars=("x.shape[1:]", "-1 / k", "x.shape[-1] * 2"))
    assert list(found.inputs) == ["x"]
    assert found.outputs == [
        Output("a", "float16", (2, 3, 5)),
        Output("b", "int64", ()),
        Output("c", "bool", (4,)),
    ]
    assert [value for _, value in found.scalars] == [3, 5, -0.25, 10]


def test_a_task_that_writes_in_place_needs_no_output():
    found = passed(X, None, writes=("x",))
    assert not found.outputs and found.inputs["k"] is None


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"outputs": ("out",)}, "Write it like"),
        ({"outputs": ("out: float32[",)}, "syntax"),
        ({"outputs": ("out: float[k]",)}, "A dtype is"),
        ({"outputs": ("out: int32[bins]",)}, "bins is no argument"),
        ({"outputs": ("x: int32[k]",)}, "a name of its own"),
        ({"scalars": ("n = x.numel()",)}, "only its value"),
        ({"scalars": ("print(1)",)}, "is none of"),
        ({"scalars": ("x.shape * 2",)}, "is none of"),
        ({"scalars": ("x.shape[k]",)}, "An axis is a whole number"),
        ({"scalars": ("x",)}, "both as a tensor and as a number"),
        ({"entry": "f()"}, "has no argument"),
        ({"entry": "f(x); g(x)"}, "one function"),
        ({"entry": "F(k)(x)"}, "one function"),
        ({"torch_ops": ("sum",)}, "no torch_ops"),
        ({"file": "f.py", "scalars": ("k",)}, "for a .cu file"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, words):
    with pytest.raises(ValueError, match=words):
        AssignmentSettings(1, "", (task(**settings),))


def test_a_second_task_on_one_function_must_repeat_its_settings():
    with pytest.raises(ValueError, match="both need its outputs and scalars"):
        AssignmentSettings(1, "", (task(scalars=("k",)), task(id="speed")))


@pytest.mark.parametrize(
    "args, settings, words",
    [
        ((X, 3), {}, "k is a number, and no scalar or output uses it"),
        ((X, "sum"), {}, "k must be a tensor"),
        ((None, X), {}, "x must be a tensor"),
        ((X, X), {"scalars": ("k",)}, "k must be a number"),
        ((X, X), {"scalars": ("x.shape[3]",)}, "fewer axes"),
        ((X, 0), {"scalars": ("1 / k",)}, "divides by zero"),
        ((X, 0.5), {"outputs": ("out: int32[k]",)}, "would have the shape"),
    ],
)
def test_a_call_that_does_not_suit_them_is_the_tests_error(args, settings, words):
    with pytest.raises(UsageError, match=words):
        cuda.check_call(task(**settings), args, needs_triton=False)
