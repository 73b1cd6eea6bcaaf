"""A persistent float16 product: a fixed number of programs share out the tiles."""

import torch
import triton
import triton.language as tl


def is_cuda():
    return triton.runtime.driver.active.get_current_target().backend == "cuda"


def describe_launch(grid, kernel, args):
    return {"name": f"{kernel.name}[{args['M']}x{args['N']}x{args['K']}]"}


@triton.jit(launch_metadata=describe_launch)
def persistent(A, B, C, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    across = tl.cdiv(N, BN)
    for tile in tl.range(tl.program_id(0), tl.cdiv(M, BM) * across, tl.num_programs(0)):
        m = tile // across * BM + tl.arange(0, BM)
        n = tile % across * BN + tl.arange(0, BN)
        m = tl.max_contiguous(tl.multiple_of(m, BM), BM)
        total = tl.zeros((BM, BN), dtype=tl.float32)
        for step in range(tl.cdiv(K, BK)):
            k = step * BK + tl.arange(0, BK)
            a = tl.load(A + m[:, None] * K + k, mask=(m[:, None] < M) & (k < K), other=0.0)
            b = tl.load(B + k[:, None] * N + n, mask=(k[:, None] < K) & (n < N), other=0.0)
            total = tl.dot(a, b, total)
        inside = (m[:, None] < M) & (n < N)
        tl.store(C + m[:, None] * N + n, total.to(C.dtype.element_ty), mask=inside)


def matmul(a, b):
    assert is_cuda() and torch.cuda.get_device_capability()[0] >= 7
    (M, K), N = a.shape, b.shape[1]
    sms = torch.cuda.get_device_properties("cuda").multi_processor_count
    limits = triton.runtime.driver.active.utils.get_device_properties(a.device.index)
    assert limits["multiprocessor_count"] == sms and limits["max_shared_mem"] >= 48 * 1024
    c = torch.empty((M, N), device=a.device, dtype=a.dtype)
    tiles = {"BM": 32, "BN": 32, "BK": 32, "num_stages": 2}
    kernel = persistent[(min(sms, 5),)](a, b, c, M, N, K, **tiles)
    assert kernel.metadata.shared <= limits["max_shared_mem"]
    return c


torch.manual_seed(3)
a = torch.randn(100, 160).half().cuda()
b = torch.randn(160, 112).half().cuda()
c = matmul(a, b)
print("matches torch:", torch.allclose(c, a @ b, atol=5e-2, rtol=1e-2))
print("mean size", c.float().abs().mean().item(), "corner", c[-1, -2:].cpu().tolist())
