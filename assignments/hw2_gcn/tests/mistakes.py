"""Each task's usual mistakes. When a wrong result equals one of them, its sentence is shown."""

import reference
import torch

from autograder.testing import Guide

ANY_SHAPE = "planes rows columns"
NO_RELU = "The ReLU is missing: negative values are kept."
REVERSED = "The ReLU is the wrong way round: it keeps the negative values."


def two_or_more(*args):
    tensors = [arg for arg in args if torch.is_tensor(arg)]
    return all(min(x.shape) >= 2 and x.is_contiguous() for x in tensors)


def rows_exist(indices, grad, shape):
    return two_or_more(indices, grad) and shape[0] >= 2 and indices.max() < shape[0]


def whole_numbers(*args):
    return two_or_more(*args) and all(torch.equal(x, x.round()) for x in args)


def pooling(pooled):
    """The mistakes in finding the maxima of `pooled(*args)`, and their rows."""

    def with_values(values):
        return lambda *args: (values(pooled(*args)), pooled(*args).argmax(0))

    def with_rows(rows):
        return lambda *args: (pooled(*args).amax(0), rows(pooled(*args)))

    return {
        "The maxima are those of the rows, not of the columns.": with_values(lambda x: x.amax(1)),
        "A tie goes to the last row that holds the maximum, and should go to the first.": (
            with_rows(lambda x: len(x) - 1 - x.flip(0).argmax(0))
        ),
        "The indices are offsets in the flattened matrix, where row numbers are asked for.": (
            with_rows(lambda x: x.argmax(0) * x.shape[1] + torch.arange(x.shape[1]))
        ),
        "Every index is 0, whichever row holds the maximum.": with_rows(lambda x: 0 * x.argmax(0)),
    } | {
        f"The indices start again every {tile} rows: they count from the top of a tile.": (
            with_rows(lambda x, tile=tile: x.argmax(0) % tile)
        )
        for tile in (16, 32, 64, 128, 256, 512, 1024)
    }


def floored(x, floor):
    return x.amax(0).clamp(min=floor), x.argmax(0)


def won(indices, shape):
    return torch.arange(shape[0])[:, None] == indices


def scattered(offsets, grad, shape):
    return grad.new_zeros(shape).put_(offsets, grad)


RELU = {
    NO_RELU: lambda x: x,
    REVERSED: lambda x: x.clamp(max=0),
    "Negative values change sign, where they should become 0.": lambda x: x.abs(),
    "Positive values become 1: the result is the comparison, not the value.": lambda x: x > 0,
    "The positive values lose their fractions, as in an integer type.": lambda x: x.relu().trunc(),
}

RELU_BACKWARD = {
    "Where x is exactly zero the gradient passes, and it should be 0.": (
        lambda x, grad: grad * (x >= 0)
    ),
    "The mask is missing: the gradient passes whatever the sign of x.": lambda x, grad: grad,
    "The mask looks at the sign of grad, and should look at that of x.": (
        lambda x, grad: grad.relu()
    ),
    "The mask is reversed: the gradient passes where x is not positive.": (
        lambda x, grad: grad * (x <= 0)
    ),
    "Where x is positive the result is x, and should be grad.": lambda x, grad: x.relu(),
    "Where x is positive the result is 1, and should be grad.": lambda x, grad: x > 0,
    "The gradient is multiplied by the ReLU's value, not by its slope.": (
        lambda x, grad: grad * x.relu()
    ),
    "x and grad have changed places.": lambda x, grad: x * (grad > 0),
    "Negative gradients are dropped too, but only the sign of x should decide.": (
        lambda x, grad: grad.relu() * (x > 0)
    ),
}

ZERO_FLOOR = "Negative maxima become 0, as when the search starts from 0 or masked lanes hold 0."

MAX_POOL = {
    ZERO_FLOOR: lambda x: floored(x, 0),
    "No maximum is below -1e9, but an input can be: the search starts from too high a value.": (
        lambda x: floored(x, -1e9)
    ),
} | pooling(lambda x: x)

MAX_POOL_BACKWARD = {
    "Every row gets the gradient, where only the one that won should.": (
        lambda indices, grad, shape: grad.expand(shape)
    ),
    "The row that won gets 1, and should get its column's gradient.": (
        lambda indices, grad, shape: won(indices, shape)
    ),
    "The gradient goes to every row but the one that won.": (
        lambda indices, grad, shape: ~won(indices, shape) * grad
    ),
    "The gradient of column c lands at [c, indices[c]]: row and column have changed places.": (
        lambda indices, grad, shape: (won(indices, shape) * grad).T.reshape(shape)
    ),
    "The indices are taken for offsets in the flattened result, but they are row numbers.": (
        lambda indices, grad, shape: scattered(indices, grad, shape)
    ),
    "The result's rows are taken to be N elements long, but they have C.": (
        lambda indices, grad, shape: scattered(
            indices * shape[0] + torch.arange(shape[1]), grad, shape
        )
    ),
    "The gradient is looked up by the row that won, and should be by the column.": (
        lambda indices, grad, shape: won(indices, shape) * grad[indices]
    ),
}

MATMUL_RELU = {
    NO_RELU: lambda a, b: a @ b,
    REVERSED: lambda a, b: (a @ b).clamp(max=0),
    "The ReLU is applied to a and b, not to their product.": lambda a, b: a.relu() @ b.relu(),
    "The product is b @ a, not a @ b.": lambda a, b: (b @ a).relu(),
    "a is read transposed: its two strides have changed places.": lambda a, b: (a.T @ b).relu(),
    "b is read transposed: its two strides have changed places.": lambda a, b: (a @ b.T).relu(),
    "a and b are multiplied element by element, not as matrices.": lambda a, b: (a * b).relu(),
}

GCN_LAYER = {
    NO_RELU: lambda a, h, w: a @ h @ w,
    "The ReLU is applied to a @ h, and not to the final product.": (
        lambda a, h, w: (a @ h).relu() @ w
    ),
    "The ReLU is applied to h @ w, and not to the final product.": (
        lambda a, h, w: a @ (h @ w).relu()
    ),
    "a @ h goes through a ReLU too, where only the final product should.": (
        lambda a, h, w: ((a @ h).relu() @ w).relu()
    ),
    "a is left out, so no node sees its neighbours.": lambda a, h, w: (h @ w).relu(),
    "a is read transposed.": lambda a, h, w: (a.T @ h @ w).relu(),
    "w is read transposed.": lambda a, h, w: (a @ h @ w.reshape(-1, len(w)).T).relu(),
}

RELU_MAX_POOL = {
    "The ReLU is missing: a column with nothing positive gets a negative maximum.": (
        lambda x: (x.amax(0), x.relu().argmax(0))
    ),
    "The rows are chosen before the ReLU, which makes a column with nothing positive one tie.": (
        lambda x: floored(x, 0)
    ),
} | pooling(torch.relu)

MATMUL_MAX_POOL = {ZERO_FLOOR: lambda a, b: floored(a @ b, 0)} | pooling(torch.mm)

GUIDES = {
    "relu_forward": Guide(reference.relu, ANY_SHAPE, RELU, two_or_more),
    "relu_backward": Guide(
        reference.relu_backward, f"{ANY_SHAPE}, {ANY_SHAPE}", RELU_BACKWARD, two_or_more
    ),
    "max_pool_forward": Guide(reference.max_pool, "n c", MAX_POOL, two_or_more),
    "max_pool_backward": Guide(
        reference.max_pool_backward, "c, c, n c", MAX_POOL_BACKWARD, rows_exist
    ),
    "matmul_relu": Guide(reference.matmul_relu, "m k, k n", MATMUL_RELU, two_or_more),
    "relu_max_pool": Guide(
        lambda x: reference.max_pool(x.relu()), "n c", RELU_MAX_POOL, two_or_more
    ),
    "gcn_layer": Guide(reference.gcn_layer, "n n, n f, f g", GCN_LAYER, two_or_more),
    "matmul_max_pool": Guide(
        lambda a, b: reference.max_pool(a @ b), "m k, k n", MATMUL_MAX_POOL, whole_numbers
    ),
}
