"""A call that is replayed from a plan must mean what it does to Triton's front end."""

import torch
import triton
import triton.language as tl

from autograder.emulator import plans


@triton.jit
def equal_constants(out_ptr):
    i = tl.arange(0, 2)
    large = i + 2**24
    tl.store(out_ptr + i, (large + 1 - large).to(tl.float32))
    tl.store(out_ptr + 2 + i, large + 1.0 - large)  # in float32, where 2**24 + 1 rounds


@triton.jit
def repeated_operand(out_ptr):
    i = tl.arange(0, 2)
    twice = i + i
    tl.store(out_ptr + i, twice + i)


@triton.jit
def keywords(out_ptr):
    i = tl.arange(0, 2)
    first, second = i + 10, i + 20
    tl.store(out_ptr + i, tl.where(i == 0, x=first, y=second))
    tl.store(out_ptr + 2 + i, tl.where(i == 0, y=first, x=second))


@triton.jit
def square(x_ptr):
    i = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    x = tl.load(x_ptr + i)
    tl.store(x_ptr + i, tl.dot(x, x))


def output(kernel, size):
    out = torch.zeros(size, device="cuda")
    kernel[(2,)](out)
    return out.tolist()


def test_an_integer_and_an_equal_float_have_different_plans(emulate):
    assert emulate(lambda: output(equal_constants, 4))[0] == [1, 1, 0, 0]


def test_constants_that_python_takes_for_equal_have_different_keys():
    constants = [0, False, 0.0, -0.0, (0,), (False,), "int32", tl.int32]
    assert len(set(map(plans._constant_key, constants))) == len(constants)


def test_a_plan_made_for_one_tensor_twice_takes_two(emulate):
    assert emulate(lambda: output(repeated_operand, 2))[0] == [0, 3]


def test_keywords_in_another_order_have_another_plan(emulate):
    assert emulate(lambda: output(keywords, 4))[0] == [10, 21, 20, 11]


def test_a_new_default_precision_is_noticed(emulate):
    def corners():
        found = []
        for precision in ("tf32", "ieee"):
            triton.knobs.language.fp32_default = precision
            x = torch.eye(16, device="cuda") * (1 + 2**-12)
            square[(1,)](x)
            found.append(x[0, 0].item())
        return found

    rounded, exact = emulate(corners)[0]
    assert rounded == 1 < exact


def test_later_programs_skip_the_front_end(emulate):
    def runs():
        output(repeated_operand, 2)
        plans.TritonSemantic.add = None  # this is a fork
        return output(repeated_operand, 2)

    assert emulate(runs)[0] == [0, 3]
