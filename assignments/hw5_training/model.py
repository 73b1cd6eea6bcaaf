"""A small transformer that predicts the next word, on your kernels or on torch's. Given."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

HEAD, EPS, IGNORE = 64, 1e-5, -100


@dataclass(frozen=True)
class Sizes:
    vocabulary: int = 1 << 15
    width: int = 512
    layers: int = 4
    batch: int = 16
    length: int = 1024


def heads_of(qkv: Tensor, length: int) -> tuple[Tensor, ...]:
    """q, k and v, as views of a projection's result, which has a row for each token."""
    return qkv.view(len(qkv) // length, length, 3, -1, HEAD).permute(2, 0, 3, 1, 4).unbind()


class OnTorch:
    def layer_norm(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return functional.layer_norm(x, weight.shape, weight, bias, EPS)

    def attention(self, qkv: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        def rotated(x: Tensor) -> Tensor:
            a, b = x.chunk(2, -1)
            return torch.cat([a * cos - b * sin, b * cos + a * sin], -1).to(x.dtype)

        q, k, v = heads_of(qkv, len(cos))
        return functional.scaled_dot_product_attention(rotated(q), rotated(k), v, is_causal=True)

    def backward(self, logits: Tensor, targets: Tensor, count: int) -> Tensor:
        """Run the whole backward pass, and return the mean of the `count` losses that count."""
        losses = functional.cross_entropy(logits, targets, ignore_index=IGNORE, reduction="none")
        loss = losses.float().sum() / count
        loss.backward()
        return loss.detach()


class OnTriton:
    def __init__(self) -> None:
        from flash_attention import Attention
        from fused_cross_entropy import cross_entropy_
        from layer_norm import LayerNorm
        from rope import rope_

        class Rope(torch.autograd.Function):
            @staticmethod
            def forward(ctx, qkv: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
                rope_(*heads_of(qkv, len(cos))[:2], cos, sin)
                ctx.mark_dirty(qkv)  # autograd cannot see that a kernel has changed it
                ctx.save_for_backward(cos, sin)
                return qkv

            @staticmethod
            def backward(ctx, gradient: Tensor) -> tuple[Tensor, None, None]:
                cos, sin = ctx.saved_tensors
                gradient = gradient.clone(memory_format=torch.contiguous_format)
                rope_(*heads_of(gradient, len(cos))[:2], cos, -sin)
                return gradient, None, None

        self._norm, self._rope, self._attention = LayerNorm.apply, Rope.apply, Attention.apply
        self._cross_entropy = cross_entropy_

    def layer_norm(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return self._norm(x, weight, bias, EPS)

    def attention(self, qkv: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        return self._attention(*heads_of(self._rope(qkv, cos, sin), len(cos)), True)

    def backward(self, logits: Tensor, targets: Tensor, count: int) -> Tensor:
        losses = self._cross_entropy(logits.detach(), targets, IGNORE, 1 / count)
        logits.backward(logits.detach())  # by now it holds its own gradient
        return losses.sum() / count


KINDS = {"torch": OnTorch, "triton": OnTriton}


class Transformer(nn.Module):
    """The weights are kept in float32, since bfloat16 would lose small updates."""

    def __init__(self, sizes: Sizes, ops: OnTorch | OnTriton) -> None:
        super().__init__()
        self.ops, width = ops, sizes.width
        self.embedding = _weights(sizes.vocabulary, width)
        self.unembedding = _weights(width, sizes.vocabulary)
        shapes = [(width, 3 * width), (width, width), (width, 4 * width), (4 * width, width)]
        self.layers = nn.ModuleList(
            nn.ParameterList(_weights(*shape) for shape in shapes) for _ in range(sizes.layers)
        )
        self.gains = nn.Parameter(torch.ones(2 * sizes.layers + 1, width))
        self.biases = nn.Parameter(torch.zeros_like(self.gains))
        angles = torch.outer(torch.arange(sizes.length), 1e4 ** -(torch.arange(0, HEAD, 2) / HEAD))
        self.register_buffer("cos", angles.cos())
        self.register_buffer("sin", angles.sin())

    def forward(self, words: Tensor) -> Tensor:
        """From words of shape (batch, length) to logits, with a row for each of them."""
        norms = zip(self.gains.bfloat16(), self.biases.bfloat16(), strict=True)
        x = functional.embedding(words.flatten(), self.embedding).bfloat16()
        for layer in self.layers:
            to_qkv, to_out, up, down = (weight.bfloat16() for weight in layer)
            qkv = self.ops.layer_norm(x, *next(norms)) @ to_qkv
            heads = self.ops.attention(qkv, self.cos, self.sin)
            x = x + heads.transpose(1, 2).reshape_as(x) @ to_out
            x = x + functional.gelu(self.ops.layer_norm(x, *next(norms)) @ up) @ down
        return self.ops.layer_norm(x, *next(norms)) @ self.unembedding.bfloat16()


def _weights(rows: int, columns: int) -> nn.Parameter:
    return nn.Parameter(0.02 * torch.randn(rows, columns))
