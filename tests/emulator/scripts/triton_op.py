"""SwiGLU as a torch.library.triton_op, which torch.compile can see through."""

import torch
import triton
import triton.language as tl
from torch.library import triton_op, wrap_triton


@triton.jit
def swiglu_kernel(gate, up, out, size, STEP: "tl.constexpr"):
    at = STEP * tl.program_id(axis=0) + tl.arange(0, STEP)
    live = at < size
    g = tl.load(gate + at, mask=live)
    tl.store(out + at, g * tl.sigmoid(g) * tl.load(up + at, mask=live), mask=live)


@triton.jit
def swiglu_grad_kernel(gate, up, grad, dgate, dup, size, STEP: "tl.constexpr"):
    at = STEP * tl.program_id(axis=0) + tl.arange(0, STEP)
    live = at < size
    g = tl.load(gate + at, mask=live)
    d = tl.load(grad + at, mask=live)
    s = tl.sigmoid(g)
    tl.store(dup + at, d * g * s, mask=live)
    tl.store(dgate + at, d * tl.load(up + at, mask=live) * s * (1 + g * (1 - s)), mask=live)


@triton_op("glu::forward", mutates_args={})
def swiglu(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    out, n = torch.empty_like(gate), gate.numel()
    wrap_triton(swiglu_kernel)[lambda meta: (triton.cdiv(n, meta["STEP"]),)](gate, up, out, n, 128)
    return out


@triton_op("glu::backward", mutates_args={})
def swiglu_grad(
    gate: torch.Tensor, up: torch.Tensor, grad: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    dgate, dup, n = torch.empty_like(gate), torch.empty_like(up), gate.numel()
    launch = wrap_triton(swiglu_grad_kernel)[(triton.cdiv(n, 128),)]
    launch(gate, up, grad.contiguous(), dgate, dup, n, STEP=128)
    return dgate, dup


swiglu.register_autograd(
    lambda ctx, grad: swiglu_grad(*ctx.saved_tensors, grad),
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
)

accelerator = torch.accelerator.current_accelerator()
torch.manual_seed(9)
gate, up = (torch.randn(5, 70).to(accelerator).requires_grad_() for _ in range(2))
out = swiglu(gate, up)
out.sum().backward()
torch.accelerator.synchronize()
print(accelerator, torch.accelerator.current_device_index(), out.device)
print("out", out.square().sum().item())
print("grads", gate.grad.square().sum().item(), up.grad.square().sum().item())
