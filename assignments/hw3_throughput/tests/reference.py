"""Each task's answer in float64, with the bound that rounding can reach."""

import torch

from autograder.testing import Expected, U, assert_form, assert_matches, blank, fail, probe

HALF = 2.0**-11  # float16's unit roundoff
SIGMAS = 7  # a sound generator passes each statistical check all but once in 10^11 times
SIGMAS_AT_ANY_DISTANCE = SIGMAS + 0.5  # a little more, for trying so many


def vector_add(x, y):
    return Expected(x.double() + y, 4 * U * (x.abs() + y.abs()))


def softmax(x):
    """An exponent's absolute error is the weight's relative one; the rest allows for the sum."""
    x = x.double()
    weights, largest = x.softmax(1), x.amax(1, keepdim=True).abs()
    share = U * (4 * x.abs() + 8 * largest + 2 * x.shape[1] + 1024)
    return Expected(weights, weights * share + 2.0**-30)


def require_one_read(student):
    """Every softmax test starts here, since reading a row once is the task."""
    x = blank(4, 12672)
    reads = probe(student.fused_softmax, x, whole=True).bytes_read / x.nbytes
    if reads > 1.5:
        fail("wasted_work", f"The kernels read each row about {reads:.0f} times.")


def matmul(a, b):
    """A float32 sum of K exact products, rounded to float16.

    The 8-bit tensor cores of recent cards keep only about 14 bits of the sum.
    """
    share = 2.0**-10 if a.element_size() == 1 else 2 * (len(b) + 4) * U
    a, b = a.double(), b.double()
    value = a @ b
    bound = share * (a.abs() @ b.abs()) + 2 * HALF * value.abs() + 2.0**-24
    return Expected(value, bound, torch.float16)


def exact_matmul(a, b):
    """For whole numbers whose sums float16 can hold."""
    return Expected(a.double() @ b.double(), 0.0, torch.float16)


def laid_out(x, layout):
    """x as "rows", "columns", "padded" with NaN between the elements, or one row "broadcast"."""
    if layout == "broadcast":
        return x[:1].clone().expand(x.shape)
    if layout == "padded":
        room = torch.full((len(x) + 1, 2 * x.shape[1] + 3), torch.nan).to(x.dtype)
        return room[1:, 1:-2:2].copy_(x)
    return x.T.contiguous().T if layout == "columns" else x


def dropout(x, keep, p):
    """p is rounded to float32, and 1 - p magnifies that error."""
    value = x.double() * keep / (1 - p)
    return Expected(value, 8 * U / (1 - p) * value.abs())


def kept(result, x, p):
    """Which elements a seeded dropout kept, once their values and their number are checked."""
    assert_form(result, x.shape, torch.float32)
    keep = (result.to(x.device) != 0) | (x == 0)
    assert_matches(result, dropout(x, keep, p))
    dropped, expected = int((~keep).sum()), p * len(x)
    if (
        len(x) > 1000
        and 0 < dropped < len(x)
        and (keep[1:] != keep[:-1]).sum() < expected * (1 - p) / 4
    ):
        fail("random", "Long runs of neighbours are kept or dropped together.")
    if len(x) > 1000 and abs(dropped - expected) > SIGMAS * (expected * (1 - p)) ** 0.5:
        fail("rate", f"{dropped / len(x):.1%} of the elements are dropped, not {p:.1%}.")
    return keep


def require_no_pattern(keep, p):
    """The choices at each distance from one another must be uncorrelated."""
    n = len(keep)
    z = (keep.double() - (1 - p)) / (p * (1 - p)) ** 0.5
    sums = torch.fft.irfft(torch.fft.rfft(z, 2 * n).abs() ** 2)[1 : n // 2]
    scores = sums.abs() / torch.arange(n - 1, n - n // 2, -1) ** 0.5
    if scores.max() > SIGMAS_AT_ANY_DISTANCE:
        distance = 1 + int((scores > SIGMAS_AT_ANY_DISTANCE).byte().argmax())
        fail("random", f"The choices repeat: elements {distance} apart are correlated.")


def require_unrelated(first, second, p):
    """The choices of two seeds, side by side and shifted by any distance."""
    n = len(first)
    a, b = (torch.fft.rfft(keep.double() - (1 - p)) for keep in (first, second))
    scores = torch.fft.irfft(a * b.conj(), n).abs() / (p * (1 - p) * n**0.5)
    if scores.max() > SIGMAS_AT_ANY_DISTANCE:
        shift = min(int(scores.argmax()), n - int(scores.argmax()))
        moved = f", moved by {shift}" if shift else ""
        fail("random", f"Another seed makes the same choices{moved}, or related ones.")
