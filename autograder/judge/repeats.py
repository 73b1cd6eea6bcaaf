"""Run a test that has passed again: with each autotune configuration, and with new values."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from autograder.emulator.findings import MOST_CONFIGURATIONS
from autograder.emulator.tensors import tensors_in
from autograder.judge.case import Call, Case, describe

_TRIES = 4  # at finding a test whose values are random, but whose shapes and scalars are not


@dataclass
class Repeats:
    """For one task."""

    _tries: int = 0
    _called_twice: bool = False

    def run(self, case: Case, test: Callable[[], None]) -> None:
        drew_values = not torch.equal(torch.get_rng_state(), _fresh_state(case.seed))
        if case.calls and drew_values and not self._called_twice and self._tries < _TRIES:
            self._tries += 1
            first = list(case.calls)
            torch.default_generator.manual_seed(case.seed + 1)
            test()
            pairs = zip(first, case.calls[len(first) :], strict=False)
            self._called_twice = any(differ_only_in_values(*pair) for pair in pairs)
        while case.configuration + 1 < min(case.configurations, MOST_CONFIGURATIONS):
            case.configuration += 1
            case.calls.clear()
            torch.default_generator.manual_seed(case.seed)
            test()


def differ_only_in_values(one: Call, other: Call) -> bool:
    """The same shapes and scalars, and new values in every tensor that is not constant."""
    names = [""] * len(one.args)
    if describe(names, one.args) != describe(names, other.args):
        return False
    pairs = zip(tensors_in(one.args), tensors_in(other.args), strict=True)
    changed = [
        not same_values(a, b) for a, b in pairs if not (is_constant(a) and same_values(a, b))
    ]
    return bool(changed) and all(changed)


def same_values(one: torch.Tensor, other: torch.Tensor) -> bool:
    return one.dtype == other.dtype and torch.equal(one.double(), other.double())


def is_constant(tensor: torch.Tensor) -> bool:
    values = tensor.double().flatten()
    return bool((values == values[:1]).all())


def _fresh_state(seed: int) -> torch.Tensor:
    return torch.Generator().manual_seed(seed).get_state()
