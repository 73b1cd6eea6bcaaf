"""A linear layer with a fused GELU: tiles in grouped order, chosen by the autotuner."""

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

CONFIGS = [
    triton.Config({"TM": tm, "TN": tn, "TK": 32, "GROUP": 2}, num_warps=warps, num_stages=2)
    for tm, tn, warps in [(32, 32, 2), (64, 32, 4), (128, 128, 8)]
]


def drop_large_tiles(configs, named_args, **kwargs):
    return [c for c in configs if c.kwargs["TM"] <= named_args["rows"]]


@triton.jit
def gelu(x):
    return 0.5 * x * (1 + libdevice.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


@triton.autotune(
    CONFIGS, key=["rows", "outs", "ins"], prune_configs_by={"early_config_prune": drop_large_tiles}
)
@triton.heuristics({"WHOLE_K": lambda a: a["ins"] % a["TK"] == 0})
@triton.jit
def linear_kernel(
    x_ptr,
    w_ptr,
    bias_ptr,
    y_ptr,
    rows,
    outs,
    ins,
    ACTIVATION: tl.constexpr,
    TM: tl.constexpr,
    TN: tl.constexpr,
    TK: tl.constexpr,
    GROUP: tl.constexpr,
    WHOLE_K: tl.constexpr,
):
    down, across = tl.cdiv(rows, TM), tl.cdiv(outs, TN)
    pid = tl.program_id(0)
    tile_m, tile_n = tl.swizzle2d(pid // across, pid % across, down, across, GROUP)
    m = tile_m * TM + tl.arange(0, TM)
    n = tile_n * TN + tl.arange(0, TN)
    k = tl.arange(0, TK)
    xs = x_ptr + (m % rows)[:, None] * ins + k[None, :]
    ws = w_ptr + (n % outs)[None, :] * ins + k[:, None]
    acc = tl.zeros((TM, TN), tl.float32)
    for left in range(ins, 0, -TK):
        if WHOLE_K:
            x, w = tl.load(xs), tl.load(ws)
        else:
            x = tl.load(xs, mask=k[None, :] < left, other=0.0)
            w = tl.load(ws, mask=k[:, None] < left, other=0.0)
        acc += tl.dot(x, w)
        xs += TK
        ws += TK
    if bias_ptr is not None:
        acc += tl.load(bias_ptr + n, mask=n < outs)[None, :]
    if ACTIVATION == "gelu":
        acc = gelu(acc)
    keep = (m < rows)[:, None] & (n < outs)[None, :]
    tl.store(y_ptr + m[:, None] * outs + n[None, :], acc.to(tl.float16), mask=keep)


def linear(x, weight, bias=None, activation=""):
    (rows, ins), outs = x.shape, len(weight)
    y = x.new_empty((rows, outs))

    def grid(meta):
        return (triton.cdiv(rows, meta["TM"]) * triton.cdiv(outs, meta["TN"]),)

    linear_kernel[grid](x, weight, bias, y, rows, outs, ins, activation)
    return y


torch.manual_seed(5)
layer = torch.nn.Linear(72, 80).half().cuda().requires_grad_(False)
x = torch.randn(90, 72).to(device="cuda", dtype=torch.float16)
y = linear(x, layer.weight, layer.bias, "gelu")
expected = torch.nn.functional.gelu(layer(x), approximate="tanh")
triton.testing.assert_close(y, expected, atol=1e-2, rtol=0)
print("tuned:", linear_kernel.best_config in CONFIGS[:2])
print("row sums", y.sum(1, dtype=torch.float32)[::30].tolist())
