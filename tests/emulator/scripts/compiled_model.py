"""torch.compile around a model that calls a Triton softmax."""

import torch
import torch._dynamo
import triton
import triton.language as tl

torch._dynamo.config.cache_size_limit = 16
torch.set_float32_matmul_precision("highest")


@triton.jit
def softmax_rows(scores, probs, length, WIDTH: tl.constexpr):
    start = tl.program_id(0) * length
    lane = tl.arange(0, WIDTH)
    s = tl.load(scores + start + lane, mask=lane < length, other=-1e30)
    e = tl.exp(s - tl.max(s, 0))
    tl.store(probs + start + lane, e / tl.sum(e, 0), mask=lane < length)


def softmax(scores):
    probs = torch.empty_like(scores)
    softmax_rows[(scores.size(0),)](scores, probs, scores.size(1), WIDTH=64)
    return probs


@torch.compile(fullgraph=True, dynamic=False)
def entropy(scores, temperature):
    p = softmax(scores / temperature)
    return -(p * p.log()).sum(-1)


class Router(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("keys", torch.randn(50, 8))

    def forward(self, x):
        return softmax((x[:, None, :] * self.keys).sum(-1)).amax(-1)


torch.manual_seed(10)
router = torch.compile(Router().cuda(), mode="default")
x, scores = torch.randn(4, 8).cuda(), torch.randn(3, 50).cuda()
with torch.no_grad():
    print("entropy", entropy(scores, 0.5))
    print("top share", router(x).tolist())
print("state", list(router.state_dict()), router._orig_mod.keys.device)
torch.compiler.reset()
