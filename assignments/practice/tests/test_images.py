"""Images."""

from functools import partial

import torch
from drills import MATRICES, cases, check_at_size, checker, each, sum_of_products, task, twin, whole
from torch import rand, randn
from torch.nn import functional as F

from autograder.testing import Expected, U, blank, on_gpu


def max_pool_2x2(x):
    return Expected(F.max_pool2d(x, 2, ceil_mode=True))


def gaussian_blur(image, sigma, radius):
    """Besides the sums, a weight is off by a few U of its exponent."""
    exponents = (torch.arange(-radius, radius + 1).double() / sigma) ** 2 / 2
    weights = (-exponents).softmax(0)
    padded = F.pad(image[None], (radius,) * 4, mode="replicate")
    blur = partial(F.conv2d, weight=weights.outer(weights)[None, None])
    roundings = 2 * len(weights) ** 2 + 16 * exponents.max() + 64
    return Expected(blur(padded)[0], roundings * U * blur(padded.abs())[0])


def conv_transpose(x, weight, stride, padding):
    convolve = partial(F.conv_transpose2d, stride=stride, padding=padding)
    return sum_of_products(convolve, x, weight, weight[:, 0].numel())


check = checker(max_pool_2x2, gaussian_blur, conv_transpose)


def layer(shape, o, k, stride, padding, fill=randn):
    return fill(*shape), fill(shape[1], o, k, k), stride, padding


# The maker of the inputs; the sizes to try; one for a GPU.
INPUTS = {
    "max_pool_2x2": (
        lambda *shape: (randn(shape),),
        [(2, 8, 8), (3, 70, 6), (2, 10, 262)],
        (5, 1001, 515),
    ),
    "gaussian_blur": (
        lambda h, w, sigma, radius: (randn(h, w), sigma, radius),
        [(9, 9, 1.0, 2), (70, 5, 0.6, 1), (5, 131, 2.5, 3)],
        (301, 515, 2.0, 5),
    ),
    "conv_transpose": (
        layer,
        [
            ((2, 2, 3, 3), 2, 2, 2, 0),
            ((2, 3, 4, 5), 19, 2, 1, 0),
            ((2, 2, 13, 7), 3, 3, 2, 1),
            ((2, 19, 2, 131), 2, 2, 2, 1),
        ],
        ((3, 19, 37, 70), 35, 4, 2, 1),
    ),
}


@each([*INPUTS, "gaussian_blur_cuda"])
@cases("large", [False, on_gpu(True)])
def test_values(student, drill, large):
    """Square images, tall ones and wide ones"""
    make, sizes, gpu_size = INPUTS[twin(drill)]
    for size in [gpu_size] if large else [sizes[0], *sizes]:
        check(student, drill, *make(*size))


@task("max_pool_2x2", suspect="padding")
def test_odd_sides(student):
    """Odd sides, where every pixel is negative"""
    for shape in [(2, 7, 10), (2, 6, 5), (3, 3, 3)]:
        check(student, "max_pool_2x2", -1e4 * rand(shape))


@task("max_pool_2x2")
def test_negative_zero(student):
    """Windows whose largest value is -0.0"""
    x = -1 - rand(2, 6, 6)
    x[:, ::3, ::3] = -0.0
    check(student, "max_pool_2x2", x)


@each(["gaussian_blur", "gaussian_blur_cuda"])
def test_wide_radius(student, drill):
    """A radius that reaches past both edges at once"""
    check(student, drill, 100 + 10 * randn(3, 5), 4.0, 8)


@task("conv_transpose")
def test_gaps(student):
    """Whole numbers, with a stride that leaves gaps, and with one under a wide kernel"""
    for k, stride, padding in [(2, 3, 0), (5, 2, 0)]:
        check(student, "conv_transpose", *layer((2, 2, 2, 3), 3, k, stride, padding, whole))


LARGEST = {
    "max_pool_2x2": [(blank(64, 2048, 2048),), (blank(1024, 512, 512),)],
    "gaussian_blur": [(blank(*shape), 2.0, 8) for shape in MATRICES],
    "conv_transpose": [
        layer(shape, 64, 5, 3, 0, blank) for shape in [(64, 64, 64, 64), (2, 64, 256, 256)]
    ],
}


@each(INPUTS, weight=0.5)
def test_largest(student, drill):
    """The largest sizes"""
    check_at_size(student, drill, LARGEST[drill])
