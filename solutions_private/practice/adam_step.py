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
    # BEGIN SOLUTION adam_step
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n
    param = tl.load(param_ptr + offsets, mask=mask, other=0.0)
    grad = tl.load(grad_ptr + offsets, mask=mask, other=0.0)
    m = tl.load(m_ptr + offsets, mask=mask, other=0.0)
    v = tl.load(v_ptr + offsets, mask=mask, other=0.0)
    m = beta1 * m + (1 - beta1) * grad
    v = beta2 * v + (1 - beta2) * grad * grad
    # Under the root, an eps of 1e-8 would act like one of 1e-4, and swamp small gradients.
    update = m / correction1 / (tl.sqrt(v / correction2) + eps)
    tl.store(new_param_ptr + offsets, param - lr * update, mask=mask)
    tl.store(new_m_ptr + offsets, m, mask=mask)
    tl.store(new_v_ptr + offsets, v, mask=mask)
    # END SOLUTION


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
    # BEGIN SOLUTION adam_step
    n = param.numel()
    results = torch.empty_like(param), torch.empty_like(m), torch.empty_like(v)
    corrections = 1 - beta1**step, 1 - beta2**step  # the same for every element
    adam_step_kernel[(triton.cdiv(n, 1024),)](
        param, grad, m, v, *results, lr, beta1, beta2, eps, *corrections, n, BLOCK_SIZE=1024
    )
    return results
    # END SOLUTION
