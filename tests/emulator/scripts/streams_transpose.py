"""Transpose chunks on two streams, with copies to and from pinned memory."""

import torch
import triton
import triton.language as tl
from torch.profiler import ProfilerActivity, profile, record_function


@triton.jit
def transpose_tile(src, dst, height, width, T: tl.constexpr):
    ys = tl.program_id(0) * T + tl.arange(0, T)
    xs = tl.program_id(1) * T + tl.arange(0, T)
    tile = tl.load(src + ys[:, None] * width + xs, mask=(ys[:, None] < height) & (xs < width))
    fits = (xs[:, None] < width) & (ys < height)
    tl.store(dst + xs[:, None] * height + ys, tl.trans(tile), mask=fits)


def transpose(chunk):
    height, width = chunk.shape
    out = torch.empty(width, height, dtype=chunk.dtype, device=chunk.get_device())
    transpose_tile[triton.cdiv(height, 16), triton.cdiv(width, 16)](chunk, out, height, width, 16)
    return out


gpu = torch.get_device_module("cuda")
host = torch.arange(4 * 20 * 35, dtype=torch.int32).view(4, 20, 35).pin_memory()
result = torch.empty(4, 35, 20, dtype=torch.int32, pin_memory=True)
main = gpu.current_stream()
workers = [torch.cuda.Stream(), torch.cuda.Stream(priority=-1)]

with profile(activities=[ProfilerActivity.CPU]) as profiler:
    for index, chunk in enumerate(host):
        stream = workers[index % 2]
        stream.wait_stream(main)
        with torch.cuda.stream(stream), record_function("chunk"):
            assert torch.cuda.current_stream() == stream != torch.cuda.default_stream()
            on_gpu = chunk.cuda(non_blocking=True)
            on_gpu.record_stream(stream)
            result[index].copy_(transpose(on_gpu), non_blocking=True)
        main.wait_event(stream.record_event())
main.synchronize()

print("pinned", host.is_pinned(), result.is_pinned(), "result on", result.device)
print("right", torch.equal(result, host.mT), result[3, -1, -3:])
print("chunks profiled", sum(e.count for e in profiler.key_averages() if e.key == "chunk"))
print("back on the default stream", gpu.current_stream() == gpu.default_stream(), main.device)
