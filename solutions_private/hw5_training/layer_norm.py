"""LayerNorm and its gradients, as a function that autograd can differentiate.

Run the tests with: make test HW=hw5 TASK=layer_norm (or layer_norm_speed)
"""

import torch
import triton
import triton.language as tl


@triton.jit
def _normalise_kernel(
    x_ptr, weight_ptr, bias_ptr, y_ptr, mean_ptr, rstd_ptr, M, N, eps,
    ROWS: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Normalise ROWS whole rows, and note each one's mean and 1 / √(variance + eps).

    You may change the arguments of both kernels.
    """
    # BEGIN SOLUTION layer_norm
    rows, cols = tl.program_id(0) * ROWS + tl.arange(0, ROWS), tl.arange(0, BLOCK)
    is_row, is_col = rows < M, cols < N
    cells, inside = rows[:, None] * N + cols[None, :], is_row[:, None] & is_col[None, :]
    x = tl.load(x_ptr + cells, mask=inside, other=0.0).to(tl.float32)
    weight = tl.load(weight_ptr + cols, mask=is_col, other=0.0).to(tl.float32)
    bias = tl.load(bias_ptr + cols, mask=is_col, other=0.0).to(tl.float32)

    mean = tl.sum(x, axis=1) / N
    # The padding was 0, but would be -mean from here on, and would count in the variance.
    centred = tl.where(inside, x - mean[:, None], 0.0)
    rstd = tl.rsqrt(tl.sum(centred * centred, axis=1) / N + eps)
    tl.store(y_ptr + cells, centred * rstd[:, None] * weight + bias, mask=inside)
    tl.store(mean_ptr + rows, mean, mask=is_row)
    tl.store(rstd_ptr + rows, rstd, mask=is_row)
    # END SOLUTION


@triton.jit
def _gradients_kernel(
    x_ptr, weight_ptr, mean_ptr, rstd_ptr, dy_ptr, dx_ptr, partial_ptr, M, N, dy_row, dy_col,
    ROWS: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Write dx for a share of the rows, ROWS at a time, and that share's part of dw and db."""
    # BEGIN SOLUTION layer_norm
    program, cols = tl.program_id(0), tl.arange(0, BLOCK)
    is_col = cols < N
    weight = tl.load(weight_ptr + cols, mask=is_col, other=0.0).to(tl.float32)
    dw = tl.zeros((BLOCK,), dtype=tl.float32)
    db = tl.zeros((BLOCK,), dtype=tl.float32)
    # Few programs run at once, so each hides the memory's delay by loading its next rows early.
    for first in tl.range(program * ROWS, M, tl.num_programs(0) * ROWS, num_stages=3):
        rows = first + tl.arange(0, ROWS)
        is_row = rows < M
        cells, inside = rows[:, None] * N + cols[None, :], is_row[:, None] & is_col[None, :]
        # Every sum below has dy as a factor, so its zeros keep the padding out of all of them.
        dy_cells = rows[:, None] * dy_row + cols[None, :] * dy_col
        dy = tl.load(dy_ptr + dy_cells, mask=inside, other=0.0).to(tl.float32)
        x = tl.load(x_ptr + cells, mask=inside, other=0.0).to(tl.float32)  # once more
        mean = tl.load(mean_ptr + rows, mask=is_row, other=0.0)[:, None]
        rstd = tl.load(rstd_ptr + rows, mask=is_row, other=0.0)[:, None]

        x_hat, g = (x - mean) * rstd, dy * weight
        through_mean = tl.sum(g, axis=1)[:, None] / N
        through_variance = tl.sum(g * x_hat, axis=1)[:, None] / N
        tl.store(dx_ptr + cells, rstd * (g - through_mean - x_hat * through_variance), mask=inside)
        dw += tl.sum(dy * x_hat, axis=0)
        db += tl.sum(dy, axis=0)
    tl.store(partial_ptr + program * N + cols, dw, mask=is_col)
    tl.store(partial_ptr + (tl.num_programs(0) + program) * N + cols, db, mask=is_col)
    # END SOLUTION


class LayerNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, eps: float):
        """x is (M, N), and weight and bias are (N,): contiguous, all float32 or all bfloat16."""
        # BEGIN SOLUTION layer_norm
        M, N = x.shape
        y = torch.empty_like(x)
        mean, rstd = x.new_empty((2, M), dtype=torch.float32)
        block = triton.next_power_of_2(N)
        rows = max(1, 2048 // max(block, 64))
        _normalise_kernel[(triton.cdiv(M, rows),)](
            x, weight, bias, y, mean, rstd, M, N, eps, rows, block
        )
        ctx.save_for_backward(x, weight, mean, rstd)
        return y
        # END SOLUTION

    @staticmethod
    def backward(ctx, dy: torch.Tensor):
        """Return dx, dw, db, and None for eps. dy has any strides, 0 included."""
        # BEGIN SOLUTION layer_norm
        x, weight, mean, rstd = ctx.saved_tensors
        M, N = x.shape
        block = triton.next_power_of_2(N)
        rows, warps = (8192 // block, 16) if block > 2048 else (4096 // max(block, 64), 4)
        # Each program leaves partial sums behind, so give each several steps, and launch no more
        # than one for each multiprocessor.
        card = torch.cuda.get_device_properties(x.device)
        programs = min(triton.cdiv(M, 4 * rows), card.multi_processor_count)
        dx, partial = torch.empty_like(x), x.new_empty((2, programs, N), dtype=torch.float32)
        _gradients_kernel[(programs,)](
            x, weight, mean, rstd, dy, dx, partial, M, N, *dy.stride(), rows, block,
            num_warps=warps,
        )  # fmt: skip
        dw, db = partial.sum(1).to(x.dtype)
        return dx, dw, db, None
        # END SOLUTION
