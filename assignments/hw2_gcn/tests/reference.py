"""Each task's answer. ReLU and pooling only choose among their inputs, so they must be exact."""

import torch

from autograder.testing import Expected, U, blank, fail, probe

HALF = 2.0**-11  # float16's unit roundoff
TF32 = 2.0**-10  # tensor cores may cut an operand off, rather than round it


def relu(x):
    return Expected(x.relu())


def relu_backward(x, grad):
    return Expected(torch.where(x > 0, grad, 0))


def max_pool(x):
    values, indices = torch.max(x, dim=0)  # of equal values, torch gives the first
    return Expected(values, name="values"), Expected(indices, dtype=torch.int64, name="indices")


def max_pool_backward(indices, grad, shape):
    return Expected(torch.zeros(shape).scatter_(0, indices[None], grad[None]))


def matmul_relu(a, b):
    """A float32 sum of K terms, of exact float16 products or of TF32 ones, then one rounding."""
    value, magnitude = a.double() @ b.double(), a.double().abs() @ b.double().abs()
    bound = 2 * (len(b) + 4) * U * magnitude
    if a.dtype == torch.float16:
        return Expected(value.relu(), bound + 2 * HALF * value.abs() + 2.0**-24, a.dtype)
    return Expected(value.relu(), bound + 2.1 * TF32 * magnitude)


def gcn_layer(a, h, w):
    a, h, w = a.double(), h.double(), w.double()
    share = 4.2 * TF32 + 2 * (len(h) + len(w) + 4) * U
    return Expected((a @ h @ w).relu(), share * (a.abs() @ h.abs() @ w.abs()))


def integers(*shape, high, dtype=torch.float32):
    """Whole numbers of both signs and never zero, so that every term of a sum counts."""
    return (torch.randint(1, high + 1, shape) * (2 * torch.randint(2, shape) - 1)).to(dtype)


def exactly(expected):
    """For whole numbers so small that neither TF32 nor the result's dtype rounds them."""
    return Expected(expected.value, 0.0, expected.dtype)


def require_fused(used, *, launches, result, intermediate):
    """Beside a result of that many elements, nothing as large as `intermediate` is allocated."""
    if used.launches > launches:
        fail("fusion", f"The function makes {used.launches} launches, and may make {launches}.")
    if [size for size in used.buffers if size >= intermediate] not in ([], [result]):
        fail("fusion", "The function allocates a buffer for an intermediate result.")


def require_fused_matmul(student, dtype):
    """Every test of matmul_relu starts here, or the given matmul and a ReLU would pass it."""
    used = probe(student.matmul_relu, blank(1024, 64, dtype=dtype), blank(64, 512, dtype=dtype))
    require_fused(used, launches=1, result=1024 * 512, intermediate=1024 * 512)
