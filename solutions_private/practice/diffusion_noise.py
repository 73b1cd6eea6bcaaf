"""Diffusion noising: take each sample straight to its own time step.

Hint: one load gives the address of the next. The schedule may hold exactly 1 and exactly 0.

Run the tests with: make test HW=practice TASK=diffusion_noise
"""

import torch
import triton
import triton.language as tl


@triton.jit
def diffusion_noise_kernel(
    x_ptr, noise_ptr, alpha_bar_ptr, t_ptr, out_ptr, d, BLOCK_SIZE: tl.constexpr
):
    """Each program handles BLOCK_SIZE elements of one sample."""
    # BEGIN SOLUTION diffusion_noise
    row = tl.program_id(0)
    cols = tl.program_id(1) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    offsets, mask = row * d + cols, cols < d
    a = tl.load(alpha_bar_ptr + tl.load(t_ptr + row))  # one scalar serves the whole block
    x = tl.load(x_ptr + offsets, mask=mask, other=0.0)
    noise = tl.load(noise_ptr + offsets, mask=mask, other=0.0)
    tl.store(out_ptr + offsets, tl.sqrt(a) * x + tl.sqrt(1 - a) * noise, mask=mask)
    # END SOLUTION


def diffusion_noise_triton(
    x: torch.Tensor, noise: torch.Tensor, alpha_bar: torch.Tensor, t: torch.Tensor
) -> torch.Tensor:
    """out[i] = sqrt(a) * x[i] + sqrt(1 - a) * noise[i], where a = alpha_bar[t[i]].

    x and noise have shape (N, D). alpha_bar has T values from 0 to 1, and t has N elements of
    int64, from 0 to T - 1.
    """
    # BEGIN SOLUTION diffusion_noise
    n, d = x.shape
    out = torch.empty_like(x)
    grid = (n, triton.cdiv(d, 1024))
    diffusion_noise_kernel[grid](x, noise, alpha_bar, t, out, d, BLOCK_SIZE=1024)
    return out
    # END SOLUTION
