"""Check y += a * x, then time it in the usual ways. The times go to stderr."""

import sys
import time

import torch
import triton
import triton.language as tl
from triton.testing import Benchmark, do_bench, do_bench_cudagraph, perf_report

torch.set_default_device("cuda")


@triton.jit
def axpy_kernel(a, x_ptr, y_ptr, out_ptr, n_elements, BLOCK_SIZE: tl.constexpr = 1024):
    idx = BLOCK_SIZE * tl.program_id(0) + tl.arange(0, BLOCK_SIZE)
    valid = idx < n_elements
    x = tl.load(x_ptr + idx, mask=valid, cache_modifier=".cg")
    tl.store(out_ptr + idx, tl.fma(a, x, tl.load(y_ptr + idx, mask=valid)), mask=valid)


def axpy(a, x, y):
    out = torch.empty(len(x))
    axpy_kernel[(triton.cdiv(len(x), 1024),)](a, x, y, out, len(x))
    return out


@perf_report(
    Benchmark(
        x_names=["n"],
        x_vals=[1000, 4000],
        line_arg="who",
        line_vals=["triton", "torch"],
        line_names=["Triton", "Torch"],
        plot_name="axpy",
        args={},
    )
)
def bandwidth(n, who):
    x, y = torch.rand(n), torch.rand(n)
    fn = (lambda: axpy(2.0, x, y)) if who == "triton" else (lambda: torch.add(y, x, alpha=2.0))
    times = do_bench(fn, warmup=2, rep=5, quantiles=[0.5, 0.8, 0.2])
    return tuple(12 * n / ms / 1e6 for ms in times)


x, y = torch.linspace(-1, 1, 3000), torch.arange(3000.0).sqrt()
out = axpy(0.25, x, y)
print(out.device, out[::1000].tolist(), out.mean().item())

if "--table" in sys.argv:  # Triton needs pandas for this
    bandwidth.run(print_data=True)
for who in bandwidth.benchmarks.line_vals:
    print(who, "GB/s", bandwidth.fn(4000, who), file=sys.stderr)
print("graph", 1 / do_bench_cudagraph(lambda: axpy(2.0, x, y), rep=2), file=sys.stderr)

start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
began = time.perf_counter()
start.record()
for _ in range(3):
    with torch.cuda.nvtx.range("axpy"):
        out = axpy(0.25, x, out)
stop.record()
stop.synchronize()
print("calls per ms", 3 / start.elapsed_time(stop), time.perf_counter() - began, file=sys.stderr)
print("after three more", out[-1].item(), stop.query())
