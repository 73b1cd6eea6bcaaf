"""Run a test that has passed again: with each autotune configuration, and with new values."""

import itertools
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
        self._called_twice = self._called_twice or _has_a_repeat(case)
        if case.calls and drew_values and not self._called_twice and self._tries < _TRIES:
            self._tries += 1
            torch.default_generator.manual_seed(case.seed + 1)
            test()
            self._called_twice = _has_a_repeat(case)
        while case.configuration + 1 < min(case.configurations, MOST_CONFIGURATIONS):
            case.configuration += 1
            case.calls.clear()
            torch.default_generator.manual_seed(case.seed)
            test()


def _has_a_repeat(case: Case) -> bool:
    return any(rules_out_remembering(*pair) for pair in itertools.combinations(case.calls, 2))


def rules_out_remembering(one: Call, other: Call) -> bool:
    """The same shapes and scalars, but every result is new. A fixed table may stay as it was."""
    if not _same_form(one, other) or any(map(is_constant, tensors_in(one.args))):
        return False
    return not any(map(same_values, tensors_in(one.result), tensors_in(other.result)))


def follows_its_twin(case: Case) -> bool:
    """Whether the last call failed, after one with the same shapes and scalars had not."""
    *earlier, last = case.calls or [Call(())]
    return last.result is None and any(_same_form(call, last) for call in earlier)


def _same_form(one: Call, other: Call) -> bool:
    names = [""] * len(one.args)
    return one.callee == other.callee and describe(names, one.args) == describe(names, other.args)


def differ_only_in_values(one: Call, other: Call) -> bool:
    """The same shapes and scalars, and new values in every tensor that is not constant."""
    if not _same_form(one, other):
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
