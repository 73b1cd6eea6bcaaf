"""The GPU's random generators: a seed and an offset each, apart from the CPU's generator.

Uniform, normal and integer draws give a real GPU's values. Other distributions, dropout among
them, follow from the seed and the offset too, but through the CPU's algorithms.
"""

import contextlib
import functools
import re
import secrets
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import torch
from torch.utils import _python_dispatch as dispatch

from autograder.emulator import philox
from autograder.emulator.placement import CUDA
from autograder.emulator.tensors import unobserved

_TorchGenerator: Any = torch._C.Generator
_MAY_DRAW = re.compile(
    "rand|normal|uniform|bernoulli|dropout|multinomial|exponential|poisson|cauchy|geometric"
    "|gumbel|rrelu|gamma|dirichlet|binomial|attention|lstm|gru|rnn"
)


class CudaGenerator(_TorchGenerator):
    """A subclass only so that torch's functions accept it."""

    device = CUDA
    resident_threads: ClassVar[int]

    def __new__(cls, seed: int) -> "CudaGenerator":
        return super().__new__(cls)

    def __init__(self, seed: int) -> None:
        self.manual_seed(seed)

    def __reduce__(self) -> tuple[Any, ...]:
        return CudaGenerator, (self._seed,), self._offset or None

    def manual_seed(self, seed: int) -> "CudaGenerator":
        self._seed, self._offset = int(seed) % 2**64, 0
        return self

    def seed(self) -> int:
        return self.manual_seed(secrets.randbits(53)).initial_seed()

    def initial_seed(self) -> int:
        return self._seed

    def get_offset(self) -> int:
        return self._offset

    def set_offset(self, offset: int) -> "CudaGenerator":
        if offset % 4:
            raise RuntimeError("offset must be a multiple of 4")
        self._offset = int(offset)
        return self

    __setstate__ = set_offset

    def get_state(self) -> torch.Tensor:
        return torch.from_numpy(np.array([self._seed, self._offset], np.uint64).view(np.uint8))

    def set_state(self, state: torch.Tensor) -> "CudaGenerator":
        with unobserved():
            self._seed, self._offset = np.frombuffer(state.numpy().tobytes(), np.uint64).tolist()
        return self

    def clone_state(self) -> "CudaGenerator":
        return CudaGenerator(self._seed).set_offset(self._offset)


default = CudaGenerator(torch.initial_seed())


class _AnyGenerator(type):
    def __call__(cls, device: Any = "cpu") -> Any:
        on_gpu = isinstance(device, int) or str(device).startswith("cuda")
        made = _TorchGenerator("cpu" if on_gpu else device)
        if on_gpu:
            made = CudaGenerator(made.initial_seed())
            made.device = torch.device(device)
        return made

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, _TorchGenerator)


class Generator(metaclass=_AnyGenerator):
    """Stands in for `torch.Generator`."""


def drawing(name: str, host: bool | None, given: Any) -> contextlib.AbstractContextManager[None]:
    """Around a call of torch's function `name`, whose result has this place."""
    if not _may_draw(name):
        return contextlib.nullcontext()
    if given is not None and host is not None and host == isinstance(given, CudaGenerator):
        wanted, found = ("cpu", "cuda") if host else ("cuda", "cpu")
        raise RuntimeError(f"Expected a '{wanted}' device type for generator but found '{found}'")
    if isinstance(given, CudaGenerator):
        return _beneath_other_modes(_Draws(given))
    return _beneath_other_modes(_Draws(default)) if host is False else contextlib.nullcontext()


@functools.cache
def _may_draw(name: str) -> bool:
    return bool(_MAY_DRAW.search(name))


@contextlib.contextmanager
def _beneath_other_modes(mode: dispatch.TorchDispatchMode) -> Iterator[None]:
    """They then see one random operator, and not how its values are replaced."""

    def restack(modes: list[Any]) -> None:
        while torch._C._len_torch_dispatch_stack():
            dispatch._pop_mode()
        for each in modes:
            dispatch._push_mode(each)

    others = dispatch._get_current_dispatch_mode_stack()
    if any(hasattr(other, "_mode_key") for other in others):  # torch is tracing, not computing
        yield
        return
    restack([mode, *others])
    try:
        yield
    finally:
        restack(others)


class _Draws(dispatch.TorchDispatchMode):
    supports_higher_order_operators = True

    def __init__(self, generator: CudaGenerator) -> None:
        super().__init__()
        self._generator = generator

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or the first operator imports torch._dynamo, which takes seconds

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, generator = kwargs or {}, self._generator
        if torch.Tag.nondeterministic_seeded not in getattr(func, "tags", ()):
            return func(*args, **kwargs)
        seed, offset = generator.initial_seed(), generator.get_offset()
        source = kwargs.get("generator") or torch.default_generator
        saved = _TorchGenerator.get_state(source)
        _TorchGenerator.manual_seed(source, hash((seed, offset)))
        try:
            result = func(*args, **kwargs)
        finally:
            _TorchGenerator.set_state(source, saved)
        with unobserved():
            if not _draw_as_cuda(generator, func, args, kwargs, result):
                generator.set_offset(offset + 4)
        return result


def _draw_as_cuda(generator: CudaGenerator, func: Any, args: Any, kwargs: Any, out: Any) -> bool:
    """Overwrite `out` with the GPU's values, if it is known how the GPU draws them."""
    name = func.overloadpacket.__name__.removesuffix("_like").rstrip("_")
    named = dict(zip((arg.name for arg in func._schema.arguments), args, strict=False)) | kwargs
    named = {key: value for key, value in named.items() if key not in ("self", "out")}
    if not torch.is_tensor(out) or out.is_complex() or any(map(torch.is_tensor, named.values())):
        return False
    double = out.dtype == torch.float64
    values = np.empty(out.numel(), np.float64 if double else np.float32)
    low, high = named.get("from", named.get("low", 0)), named.get("to", named.get("high"))
    transform: philox.Transform
    if name in ("rand", "uniform"):
        low, high = torch.tensor([low, 1 if high is None else high], dtype=out.dtype).tolist()
        scale, shift, transform = high - low, low, functools.partial(philox.uniform, double=double)
    elif name in ("randn", "normal"):
        scale, shift = named.get("std", 1), named.get("mean", 0)
        transform = functools.partial(philox.normal, double=double)
    elif name in ("randint", "random") and high is not None:
        values = np.empty(out.numel(), np.int64)
        scale, shift, transform = 1, 0, functools.partial(philox.integers, low=low, high=high)
    else:
        return False
    state = generator.initial_seed(), generator.get_offset(), generator.resident_threads
    generator.set_offset(philox.draw(values, transform, *state))
    target: Any = out.detach().permute(sorted(range(out.dim()), key=out.stride, reverse=True))
    target.copy_(torch.as_tensor(values).mul_(scale).add_(shift).view(target.shape))
    if name in ("rand", "uniform"):
        target.masked_fill_(target.eq(high), low)  # from (low, high] to [low, high)
    return True
