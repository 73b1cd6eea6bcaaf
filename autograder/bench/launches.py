"""See or change the launches that a function makes, and what the compiler made of each."""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from triton.runtime.jit import JITFunction

from autograder.bench.results import Resources
from autograder.emulator.cards import A100, CARDS, Card
from autograder.emulator.tensors import tensor_behind, tensors_in

Named = dict[str, Any]  # a launch's grid, options and arguments


@contextlib.contextmanager
def intercepting(
    before: Callable[[Any, Named], None] = lambda kernel, named: None,
    after: Callable[[Any, Named], None] = lambda compiled, named: None,
) -> Iterator[None]:
    """`before` may change what it gets."""
    run = JITFunction.run

    def intercepted(kernel: Any, /, *args: Any, **named: Any) -> Any:
        named.update(zip(kernel.arg_names, args, strict=False))
        if named["warmup"]:
            return run(kernel, **named)
        before(kernel, named)
        compiled = run(kernel, **named)
        after(compiled, {p.name: p.default for p in kernel.params} | named)
        return compiled

    JITFunction.run = intercepted
    try:
        yield
    finally:
        JITFunction.run = run


def tensors_of(named: Named) -> list[torch.Tensor]:
    return list(tensors_in(list(map(tensor_behind, named.values()))))


def resources(call: Callable[[], Any]) -> tuple[Resources, ...]:
    """Of each kernel that the call launches, from the one with the most data in its arguments."""
    found: list[tuple[int, Resources]] = []

    def note(compiled: Any, named: Named) -> None:
        grid = named["grid"](named) if callable(named["grid"]) else named["grid"]
        warps, registers, shared = (
            compiled.metadata.num_warps,
            compiled.n_regs,
            compiled.metadata.shared,
        )
        used = Resources(
            compiled.name,
            int(math.prod(grid)),
            warps,
            registers,
            4 * compiled.n_spills,  # Triton counts words
            shared,
            _this_card().occupancy(warps, registers, shared),
        )
        found.append((sum(tensor.nbytes for tensor in tensors_of(named)), used))

    with intercepting(after=note):
        call()
    found.sort(key=lambda pair: -pair[0])
    return tuple(dict.fromkeys(used for _, used in found))[:8]


def _this_card() -> Card:
    """As far as occupancy goes."""
    device: Any = torch.cuda.get_device_properties()
    threads = device.max_threads_per_multi_processor
    alike = (card for card in CARDS.values() if card.threads_per_multiprocessor == threads)
    return dataclasses.replace(
        next(alike, A100),
        threads_per_multiprocessor=threads,
        shared_memory=device.shared_memory_per_block_optin,
        shared_memory_per_multiprocessor=device.shared_memory_per_multiprocessor,
    )
