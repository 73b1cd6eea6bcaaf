"""A fused Adam step: four reads and three writes, in one kernel.

Hint: the bias corrections are plain numbers, which the wrapper may work out in Python. With tiny
gradients it matters where eps goes.

Run the tests with: make test HW=practice TASK=adam_step
"""

import torch
import triton
import triton.language as tl


@triton.jit
def adam_step_kernel(
    param_ptr,
    grad_ptr,
    m_ptr,
    v_ptr,
    new_param_ptr,
    new_m_ptr,
    new_v_ptr,
    lr,
    beta1,
    beta2,
    eps,
    correction1,
    correction2,
    n,
    BLOCK_SIZE: tl.constexpr,
):
    """Each program handles BLOCK_SIZE consecutive elements."""
    raise NotImplementedError("adam_step")


def adam_step_triton(
    param: torch.Tensor,
    grad: torch.Tensor,
    m: torch.Tensor,
    v: torch.Tensor,
    step: int,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """(new_param, new_m, new_v), as new tensors. All have one shape; v >= 0 and step >= 1.

    Both betas are at least 0 and below 1, and eps is at least 1e-8.
    new_m = beta1 * m + (1 - beta1) * grad
    new_v = beta2 * v + (1 - beta2) * grad²
    m_hat = new_m / (1 - beta1^step)
    v_hat = new_v / (1 - beta2^step)
    new_param = param - lr * m_hat / (sqrt(v_hat) + eps)
    """
    raise NotImplementedError("adam_step")
