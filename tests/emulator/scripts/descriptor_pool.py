"""Column means of a batch of matrices, read through tensor descriptors."""

import torch
import triton
import triton.language as tl


def scratch(size, alignment, stream):
    return torch.empty(size, dtype=torch.int8, device="cuda")


triton.set_allocator(scratch)


@triton.jit
def column_means(x_ptr, out_ptr, rows, cols, R: tl.constexpr, C: tl.constexpr):
    batch, col = tl.program_id(0), tl.program_id(1) * C
    matrix = tl.make_tensor_descriptor(
        x_ptr + batch * rows * cols, shape=[rows, cols], strides=[cols, 1], block_shape=[R, C]
    )
    total = tl.zeros([C], dtype=tl.float32)
    for row in range(0, rows, R):
        total += tl.sum(matrix.load([row, col]), axis=0)
    where = col + tl.arange(0, C)
    tl.store(out_ptr + batch * cols + where, total / rows, mask=where < cols)


def pool(x: torch.Tensor) -> torch.Tensor:
    if x.device.type != "cuda":
        raise ValueError(f"expected a CUDA tensor, got one on {x.device}")
    assert x.data_ptr() % 16 == 0 and x.stride(1) * x.element_size() % 16 == 0
    batch, rows, cols = x.shape
    out = x.new_empty(batch, cols)
    column_means[batch, triton.cdiv(cols, 32)](x, out, rows, cols, R=16, C=32)
    return out


if __name__ == "__main__":
    torch.manual_seed(16)
    x = torch.rand(3, 37, 40).type(torch.cuda.FloatTensor)
    means = pool(x)
    torch.testing.assert_close(means, x.cpu().mean(1), check_device=False)
    print(means[:, -2:])
    try:
        pool(x.cpu())
    except ValueError as error:
        print(error)
