"""Each task's guide: its mistakes can be told apart, and it refuses what the handout does."""

import functools
import importlib
from pathlib import Path

import pytest
import torch
from torch import rand, randint, randn, tensor

from autograder.course.layout import load_course
from autograder.emulator.tensors import map_tensors, tensors_in
from autograder.judge.compare import is_right
from autograder.judge.feedback.resemblance import parts, usual_mistake
from autograder.judge.feedback.shrink import sizes_of, sliced
from autograder.judge.pytest_session import _isolated

COURSE = load_course(Path(__file__).resolve().parents[2])
TASKS = {
    task.id: assignment
    for assignment in map(COURSE.assignment, ["hw1", "hw2", "hw3", "hw4", "practice"])
    if not COURSE.leaves_out(assignment.folder)
    for task in assignment.tasks
    if not (task.speed or task.rubric or task.id == "dropout_seeded")
}


@pytest.fixture(scope="module", autouse=True)
def as_in_the_grader(pytestconfig):
    """The drills' references live beside their tests, which carry this marker."""
    pytestconfig.addinivalue_line("markers", "task: whose points these are")
    torch.set_num_threads(1)


@functools.cache
def guides(tests):
    with _isolated(tests):
        return importlib.import_module("mistakes").GUIDES


@functools.cache
def drills(family):
    with _isolated(COURSE.assignment("practice").public_tests):
        return importlib.import_module(f"test_{family}")


def guide_of(task):
    return guides(TASKS[task].public_tests)[task]


def normal(*shapes, dtype=torch.float32):
    return tuple(randn(shape).to(dtype) for shape in shapes)


def whole(*shape):
    return randint(-3, 4, shape).float()


def to_pool():
    return [(randn(2100, 12),), (whole(9, 9),), (-1 - rand(9, 7),), (-1e10 * rand(2, 7),)]


def operands(dtype):
    a, b = normal((7, 7), (7, 7), dtype=dtype)
    return [(a, b), (a.T, b.T)]


def graded_inputs(task):
    match task:
        case "task01" | "task02":
            return [(randn(8), -2.5)]
        case "task03" | "task04" | "task05" | "vector_add":
            return [normal(16, 16)]
        case "task06":
            return [(whole(16), randn(16), randn(16, 16))]
        case "task07" | "task08" | "fused_softmax" | "relu_forward":
            return [(3 * randn(5, 7),)]
        case "task09":
            return [normal(9, 9, 9)]
        case "relu_backward":
            return [(whole(5, 7), randn(5, 7))]
        case "max_pool_forward" | "relu_max_pool":
            return [*to_pool(), (rand(9, 9),)]
        case "matmul_max_pool":
            return [((8 * x).round(), torch.eye(x.shape[1])) for (x,) in to_pool()[:3]]
        case "max_pool_backward":
            return [(randint(5, (7,)), randn(7), torch.Size((5, 7)))]
        case "matmul_relu":
            return [normal((7, 7), (7, 7), dtype=torch.float16)]
        case "matmul" | "matmul_fp8":
            return operands(torch.float16 if task == "matmul" else torch.float8_e5m2)
        case "gcn_layer":
            return [normal((5, 5), (5, 7), (7, 3))]
        case "dropout_mask":
            return [(randn(20), rand(20) > 0.3, 0.3)]
        case "layouts":
            return [(randn(5, 7), (1, 5)), (randn(5, 5), (5, 1)), (randn(7, 5).T, (1, 5))]
    dtype = torch.float32 if task == "attention_cute" else torch.float16
    return [normal(*[(2, 2, 9, 64)] * 3, dtype=dtype)]


def drill_inputs(drill):
    drill = drill.removesuffix("_cuda")
    algebra, codes = drills("linear_algebra"), drills("quantisation")
    if drill in drills("activations").ACTIVATIONS:
        parameters = drills("activations").ACTIVATIONS[drill][1:]
        return [(3 * randn(50), each) for each in parameters] or [(3 * randn(50),)]
    if drill in drills("gates").GATES:
        return [normal((3, 12), (3, 6))[: 1 + drill.endswith("backward")]]
    if drill in drills("losses").INPUTS:
        args = drills("losses").INPUTS[drill](5, 7)
        if drill == "perplexity":
            args[1][2] = -100
        return [args]
    if drill in drills("training").INPUTS:
        return [drills("training").INPUTS[drill][0](9, 6)]
    if drill in codes.INPUTS:
        args, levels = codes.INPUTS[drill](5), codes.nf4_levels()
        ties = {
            "affine_quantise": (torch.arange(-200.5, 200) / 4, 0.25, 77),
            "int4_quantise": ((torch.arange(128.0) % 33 - 16).view(2, 64),),
            "nf4_quantise": (tensor([levels[8] / 2, 1]).repeat(2, 32), levels),
        }
        return [args, ties.get(drill, args)]
    match drill:
        case "softmax":
            return [(3 * randn(5, 70),)]
        case "histogram":
            return [(randint(-2, 9, (50,), dtype=torch.int32), 7)]
        case "max_pool_2x2":
            return [(randn(2, 5, 7) - 1,)]
        case "gaussian_blur":
            return [(randn(5, 7), 2.5, 2)]
        case "conv_transpose":
            return [(randn(2, 2, 3, 4), randn(2, 3, 3, 3), 2, 1)]
        case "kmeans_step":
            return [(whole(60, 3), torch.cat([whole(5, 3), torch.full((1, 3), 40.0)]))]
    sizes = {"multiply": [9], "dot": [9], "batched_matmul": [2, 3, 4, 5]}
    return [algebra.INPUTS[drill][0](randn, *sizes.get(drill, [5, 9]))]


def inputs(task):
    torch.manual_seed(0)
    return drill_inputs(task) if TASKS[task].name == "practice" else graded_inputs(task)


def diagnosis(guide, mistake, args):
    """What is said of a kernel that makes this mistake, if it fails on this input."""
    try:
        results = mistake(*map_tensors(lambda x: x.double() if x.is_floating_point() else x, args))
    except (RuntimeError, IndexError):
        return None
    pairs = zip(tensors_in(results), parts(guide.reference(*args)), strict=True)
    for part, (result, right) in enumerate(pairs):
        if result.shape != right.value.shape:
            return None
        if not is_right(got := result.to(right.dtype), (right,)):
            return usual_mistake(guide, args, part, got, right)
    return None


def test_every_task_with_one_right_result_has_a_guide():
    folders = {assignment.public_tests for assignment in TASKS.values()}
    assert sorted(task for tests in folders for task in guides(tests)) == sorted(TASKS)


@pytest.mark.parametrize("task", TASKS)
def test_each_mistake_is_wrong_and_is_named_as_itself(task):
    guide, examples = guide_of(task), inputs(task)
    assert len(guide.mistakes) >= (2 if TASKS[task].name == "practice" else 3)
    assert all(guide.allowed(*args) for args in examples)
    for words, mistake in guide.mistakes.items():
        assert words in (diagnosis(guide, mistake, args) for args in examples)


@pytest.mark.parametrize("task", TASKS)
def test_an_allowed_slice_has_a_reference_that_accepts_its_own_value(task):
    guide, args = guide_of(task), inputs(task)[0]
    slices = [sliced(guide, args, {axis: n}) for axis in sizes_of(guide, args) for n in (1, 2, 4)]
    for small in (each for each in (args, *slices) if guide.allowed(*each)):
        expected = parts(guide.reference(*small))
        assert is_right(tuple(part.value.to(part.dtype) for part in expected), expected)


ONES = torch.ones(2, 2)
FORBIDDEN = {
    "task01": (torch.ones(3), 1.0),
    "task03": (torch.ones(4), torch.ones(5)),
    "task07": (torch.ones(1, 4),),
    "max_pool_backward": (tensor([0, 2]), torch.ones(2), torch.Size((2, 2))),
    "matmul_max_pool": (ONES / 10, ONES),
    "fused_softmax": (torch.ones(2, 4)[:, :2],),
    "attention": (torch.ones(1, 1, 2, 65),) * 3,
    "glu": (torch.ones(2, 5),),
    "conv_transpose": (torch.ones(2, 2, 4, 4), torch.ones(2, 2, 2, 2), 1, 2),
    "kmeans_step": (ONES / 10, ONES),
    "inverse": (torch.ones(2, 2, 2),),
    "kl_divergence": (-ONES, ONES / 2),
    "cross_entropy": (ONES, tensor([0, 2])),
    "perplexity": (ONES, tensor([-100, -100])),
    "r2_score": (torch.zeros(2), torch.zeros(2)),
    "affine_quantise": (tensor([0.15, 1]), 0.1, 0),
    "int4_quantise": (tensor([0.3, 1.6]).repeat(2, 32),),
    "int4_dequantise": (torch.ones(2, 32, dtype=torch.uint8), tensor([1.0, -1])),
    "nf4_quantise": (torch.ones(2, 64), torch.ones(16)),
    "diffusion_noise": (ONES, ONES, tensor([1.0, 2]), tensor([0, 1])),
    "adam_step": (ONES, ONES, ONES, -ONES, 1, 0.1, 0.9, 0.99, 1e-8),
    "batch_norm_backward": (ONES, ONES, *[torch.full((2,), 2.0)] * 3),
    "mlp_backward": (ONES, ONES, -ONES, ONES, ONES),
}


@pytest.mark.parametrize("task", [task for task in FORBIDDEN if task in TASKS])
def test_an_input_that_the_handout_forbids_is_refused(task):
    assert not guide_of(task).allowed(*FORBIDDEN[task])
