"""ReLU, forward and backward. You write the two kernels; the rest is given.

Run the tests with: make test HW=hw2 TASK=relu_forward (or relu_backward)
"""

from typing import Any

import torch
import triton
import triton.language as tl

RELU_BLOCK_SIZE = 1024


@triton.jit
def _relu_kernel_forward(in_ptr, out_ptr, n_elements, BLOCK_SIZE: tl.constexpr):
    """out[i] = max(in[i], 0). Each program handles BLOCK_SIZE consecutive elements."""
    # BEGIN SOLUTION relu_forward
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n_elements
    x = tl.load(in_ptr + offsets, mask=mask, other=0.0)
    tl.store(out_ptr + offsets, tl.maximum(x, 0.0), mask=mask)
    # END SOLUTION


@triton.jit
def _relu_kernel_backward(in_ptr, out_ptr, grad_ptr, n_elements, BLOCK_SIZE: tl.constexpr):
    """out[i] = grad[i] where in[i] > 0, and 0 elsewhere. `in` is the forward pass's input."""
    # BEGIN SOLUTION relu_backward
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n_elements
    x = tl.load(in_ptr + offsets, mask=mask, other=0.0)
    grad = tl.load(grad_ptr + offsets, mask=mask, other=0.0)
    tl.store(out_ptr + offsets, tl.where(x > 0, grad, 0.0), mask=mask)
    # END SOLUTION


def _relu_triton_forward(x: torch.Tensor) -> torch.Tensor:
    x = x.contiguous()
    out = torch.empty_like(x)
    grid = (triton.cdiv(x.numel(), RELU_BLOCK_SIZE),)
    _relu_kernel_forward[grid](x, out, x.numel(), BLOCK_SIZE=RELU_BLOCK_SIZE)
    return out


def _relu_triton_backward(x: torch.Tensor, grad: torch.Tensor) -> torch.Tensor:
    x, grad = x.contiguous(), grad.contiguous()  # autograd may pass an expanded gradient
    out = torch.empty_like(x)
    grid = (triton.cdiv(x.numel(), RELU_BLOCK_SIZE),)
    _relu_kernel_backward[grid](x, out, grad, x.numel(), BLOCK_SIZE=RELU_BLOCK_SIZE)
    return out


class _Relu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor) -> torch.Tensor:
        ctx.save_for_backward(x)
        return _relu_triton_forward(x)

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> torch.Tensor:
        return _relu_triton_backward(ctx.saved_tensors[0], grad)


def custom_relu(x: torch.Tensor) -> torch.Tensor:
    return _Relu.apply(x)


if __name__ == "__main__":
    from autograder.script import main

    main(__file__, forward="relu_forward", backward="relu_backward")
