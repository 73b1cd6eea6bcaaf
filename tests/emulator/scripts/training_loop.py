"""Train a small classifier with a fused cross-entropy loss."""

import torch
import triton
import triton.language as tl
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

device = torch.device("cuda" if torch.cuda.is_available() else "cpu")


@triton.jit
def cross_entropy(logits, labels, losses, grads, classes, ROWS: tl.constexpr, C: tl.constexpr):
    r = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    c = tl.arange(0, C)[None, :]
    z = tl.load(logits + r[:, None] * classes + c, mask=c < classes, other=-float("inf"))
    z -= tl.max(z, axis=1, keep_dims=True)
    log_p = z - tl.log(tl.sum(tl.exp(z), axis=1, keep_dims=True))
    chosen = c == tl.load(labels + r)[:, None]
    tl.store(losses + r, -tl.sum(tl.where(chosen, log_p, 0.0), axis=1))
    tl.store(grads + r[:, None] * classes + c, tl.exp(log_p) - chosen, mask=c < classes)


class FusedCrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(ctx, logits, labels):
        rows, classes = logits.shape
        losses = torch.empty(rows, device=logits.device)
        ctx.grads = torch.empty_like(logits)
        width = triton.next_power_of_2(classes)
        cross_entropy[(rows // 8,)](logits, labels, losses, ctx.grads, classes, ROWS=8, C=width)
        return losses

    @staticmethod
    def backward(ctx, upstream):
        return ctx.grads * upstream[:, None], None


torch.manual_seed(7)
torch.cuda.manual_seed_all(7)
torch.backends.cudnn.benchmark = True
features = torch.randn(64, 12)
data = TensorDataset(features, features[:, :5].argmax(1))
loader = DataLoader(data, batch_size=16, pin_memory=True)
model = nn.Sequential(nn.Linear(12, 32), nn.BatchNorm1d(32), nn.Tanh(), nn.Linear(32, 5)).to(device)
optimiser = torch.optim.AdamW(model.parameters(), lr=0.03, fused=True)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, T_max=3)

for epoch in range(3):
    running = torch.zeros((), device=device)
    for x, y in loader:
        x, y = x.to(device, non_blocking=True), y.to(device, non_blocking=True)
        loss = FusedCrossEntropy.apply(model(x), y).mean()
        optimiser.zero_grad(set_to_none=True)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimiser.step()
        running += loss.detach()
    schedule.step()
    print(f"epoch {epoch} loss {running.item() / len(loader):.4f}")

last = model[-1].weight
print("on", last.device, last.grad.device, optimiser.state[last]["exp_avg"].device)
with torch.inference_mode():
    print("norm of the last layer", model.cpu()[-1].weight.norm().item(), last.device)
