"""The usual mistakes in images."""

import torch
from guides import guide
from test_images import conv_transpose, gaussian_blur, max_pool_2x2
from torch.nn import functional as F


def pool(x):
    return F.max_pool2d(x, 2, ceil_mode=True)


def bell(sigma, radius):
    return (-((torch.arange(-radius, radius + 1).double() / sigma) ** 2) / 2).exp()


def gauss(sigma, radius):
    return bell(sigma, radius) / bell(sigma, radius).sum()


def blur(image, weights, mode="replicate"):
    """Along the rows only."""
    padded = F.pad(image[:, None], (len(weights) // 2,) * 2, mode=mode)
    return F.conv1d(padded, weights[None, None])[:, 0]


def blur_twice(image, weights, mode="replicate"):
    return blur(blur(image, weights, mode).T, weights, mode).T


def spread(x, weight, stride, padding):
    return F.conv_transpose2d(x, weight, stride=stride, padding=padding)


def uncropped(x, weight, stride, padding):
    """The top left corner of the result that has no padding."""
    full = spread(x, weight, stride, 0)
    return full[..., : full.shape[2] - 2 * padding, : full.shape[3] - 2 * padding]


def has_a_result(x, weight, stride, padding):
    side = weight.shape[2]
    return padding < side and (min(x.shape[2:]) - 1) * stride + side - 2 * padding >= 1


MAX_POOL = {
    "A window that hangs over an edge counts the missing pixels as 0.": (
        lambda x: pool(F.pad(x, (0, x.shape[2] % 2, 0, x.shape[1] % 2)))
    ),
    "No result is below 0, as when each window's maximum starts from 0.": lambda x: pool(x).relu(),
    "Each window is averaged, where its maximum is asked for.": (
        lambda x: F.avg_pool2d(x, 2, ceil_mode=True)
    ),
    "Each result is its window's minimum, not its maximum.": lambda x: -pool(-x),
    "Only the top row of each window counts.": lambda x: F.max_pool1d(x[:, ::2], 2, ceil_mode=True),
    "The windows are one pixel apart, and should be two.": (
        lambda x: F.max_pool2d(x, 2, 1)[:, : (x.shape[1] + 1) // 2, : (x.shape[2] + 1) // 2]
    ),
}

BLUR = {
    "Pixels outside the image count as 0, and should take the nearest edge's value.": (
        lambda image, sigma, radius: blur_twice(image, gauss(sigma, radius), "constant")
    ),
    "The weights are never scaled to add up to 1.": (
        lambda image, sigma, radius: blur_twice(image, bell(sigma, radius))
    ),
    "The weights' exponent is divided by sigma², and should be by 2 sigma².": (
        lambda image, sigma, radius: blur_twice(image, gauss(sigma / 2**0.5, radius))
    ),
    "sigma is not squared in the weights' exponent.": (
        lambda image, sigma, radius: blur_twice(image, gauss(sigma**0.5, radius))
    ),
    "The image is blurred along its rows only.": (
        lambda image, sigma, radius: blur(image, gauss(sigma, radius))
    ),
    "The image is blurred down its columns only.": (
        lambda image, sigma, radius: blur(image.T, gauss(sigma, radius)).T
    ),
}

CONV_TRANSPOSE = {
    "The weights are flipped along both sides, as in an ordinary convolution.": (
        lambda x, weight, *more: spread(x, weight.flip(2, 3), *more)
    ),
    "The weights' rows and columns, u and v, have changed places.": (
        lambda x, weight, *more: spread(x, weight.mT, *more)
    ),
    "weight is read as if its shape were (O, C, K, K), but it is (C, O, K, K).": (
        lambda x, weight, *more: spread(
            x, weight.reshape(-1, len(weight), *weight.shape[2:]).transpose(0, 1), *more
        )
    ),
    "The padding is never subtracted from row and col, so the result is shifted.": uncropped,
    "Only the first input channel counts.": (
        lambda x, weight, *more: spread(x[:, :1], weight[:1], *more)
    ),
    "Only the last input channel counts.": (
        lambda x, weight, *more: spread(x[:, -1:], weight[-1:], *more)
    ),
}

GUIDES = {
    "max_pool_2x2": guide(max_pool_2x2, "c h w", MAX_POOL),
    "gaussian_blur": guide(gaussian_blur, "h w", BLUR),
    "conv_transpose": guide(conv_transpose, "b c h w, c o k k", CONV_TRANSPOSE, has_a_result),
}
