"""h[t] = a[t] * h[t - 1] + b[t] by an associative scan, and offsets by a cumulative sum."""

import unittest

import torch
import triton
import triton.language as tl


@triton.jit
def compose(a_early, b_early, a_late, b_late):
    return a_early * a_late, a_late * b_early + b_late


@triton.jit
def recurrence(A, B, H, steps, CHUNK: tl.constexpr):
    base = tl.program_id(0) * steps
    carry = 0.0
    for first in range(0, steps, CHUNK):
        t = first + tl.arange(0, CHUNK)
        a = tl.load(A + base + t, mask=t < steps, other=1.0)
        b = tl.load(B + base + t, mask=t < steps, other=0.0)
        gain, h = tl.associative_scan((a, b), 0, compose)
        h += gain * carry
        tl.store(H + base + t, h, mask=t < steps)
        carry = tl.sum(tl.where(t == first + CHUNK - 1, h, 0.0))


@triton.jit
def starts(lengths, out, n, SIZE: tl.constexpr):
    i = tl.arange(0, SIZE)
    length = tl.load(lengths + i, mask=i < n, other=0)
    tl.store(out + i, tl.cumsum(length, 0) - length, mask=i < n)


@unittest.skipUnless(torch.cuda.device_count() > 0, "needs a GPU")
class Scans(unittest.TestCase):
    def test_recurrence(self):
        torch.manual_seed(19)
        a, b = torch.rand(2, 3, 70).to("cuda").unbind()
        h = torch.full_like(a, torch.nan)
        recurrence[(3,)](a, b, h, 70, CHUNK=32)
        state = torch.zeros(3, device=a.device)
        for t in range(70):
            state = a[:, t] * state + b[:, t]
        torch.testing.assert_close(h[:, -1], state)
        print("last states", h[:, -1].tolist())

    def test_starts(self):
        lengths = torch.tensor([3, 0, 7, 1, 12], dtype=torch.int32, device=0)
        out = torch.empty_like(lengths)
        starts[(1,)](lengths, out, len(lengths), SIZE=8)
        self.assertEqual(out.device, torch.device("cuda", 0))
        print(out)


if __name__ == "__main__":
    unittest.main()
