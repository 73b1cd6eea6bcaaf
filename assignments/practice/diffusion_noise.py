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
    raise NotImplementedError("diffusion_noise")


def diffusion_noise_triton(
    x: torch.Tensor, noise: torch.Tensor, alpha_bar: torch.Tensor, t: torch.Tensor
) -> torch.Tensor:
    """out[i] = sqrt(a) * x[i] + sqrt(1 - a) * noise[i], where a = alpha_bar[t[i]].

    x and noise have shape (N, D). alpha_bar has T values from 0 to 1, and t has N elements of
    int64, from 0 to T - 1.
    """
    raise NotImplementedError("diffusion_noise")
