"""The emulator against a real GPU's answers. differential/record.py says how to renew those."""

import re

import numpy as np
import pytest
import triton.language as tl
from emulator.differential.case import Case, Result
from emulator.differential.compare import difference
from emulator.differential.emulate import emulate
from emulator.differential.families import FAMILIES, all_cases, family
from emulator.differential.fixture import INSTALLED, Fixture

from autograder.emulator.findings import Finding

# What the emulator leaves to a GPU, as patterns of the cases' names. It must say so for each.
PENDING = [
    r"tl\.inline_asm_elementwise",
    r"libdevice\.add_rz",  # stands for the library's rarer functions
    # A subnormal operand, of which these functions make something erratic.
    r"libdevice\.(r?cbrt|ldexp|logb|nextafter|normcdfinv|pow)\(.* float32:(edges|left)(?!.*normal)",
    r"libdevice\.erfcinv\((?!.*normal)",
    # NaN between opposite bounds on sm_90, where the answer depends on what the compiler can see.
    r"tl\.clamp\(x, -2\.0, 2\.0, .*NONE.* sm_90",
]
NOT_OPERATIONS = {
    "a type": "block_type const constexpr_type dtype tensor_descriptor",
    "what `:` stands for in an index": "slice",
}


@pytest.fixture(scope="module")
def answers():
    return Fixture.load().answers()


def is_pending(case):
    return any(re.match(pattern, case.name) for pattern in PENDING)


def disagreement(case, expected, outcome):
    if is_pending(case):
        said_so = isinstance(outcome, Finding) and "Unsupported: " in outcome.message
        return None if said_so and outcome.kind == "unsupported" else "it is not pending"
    if isinstance(outcome, Finding):
        return outcome.message
    return difference(case, expected, outcome) if case.defined else None


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_the_emulator_gives_the_gpus_answers(name, answers):
    cases = [case for case in family(name) if answers[case.digest] is not None]
    outcomes = emulate(cases)
    found = {c.name: disagreement(c, answers[c.digest], outcomes[c.name]) for c in cases}
    wrong = [f"{name}\n    {how}" for name, how in found.items() if how]
    assert not wrong, f"{len(wrong)} of {len(cases)} disagree:\n" + "\n".join(wrong[:20])


def test_this_triton_compiles_every_case(answers):
    if refused := [case.name for case in all_cases() if answers[case.digest] is None]:
        pytest.skip(f"Triton {INSTALLED} refuses {len(refused)} cases, such as {refused[0]}")


def test_the_fixture_is_for_these_cases():
    digests = {case.digest for case in all_cases()}
    assert len(digests) == len({case.name for case in all_cases()}) == len(all_cases())
    assert set(Fixture.load().answers()) == digests, "The cases have changed: record them again."


def test_thousands_of_kernels_are_compared(answers):
    compiled = [case for case in all_cases() if answers[case.digest] is not None]
    assert sum(case.defined and not is_pending(case) for case in compiled) >= 3000


def test_every_operation_has_a_case(answers):
    sources = "\n".join(case.source for case in all_cases() if answers[case.digest] is not None)
    public = {name for name in tl.__all__ if callable(getattr(tl, name))}
    unused = public - set(re.findall(r"\btl\.(\w+)", sources))
    unused -= set(" ".join(NOT_OPERATIONS.values()).split())
    refused = "\n".join(case.source for case in all_cases() if answers[case.digest] is None)
    removed = {"make_block_ptr"} if "tl.make_block_ptr" in refused else set()  # a stub remains
    assert unused == removed


@pytest.mark.parametrize(
    ("gpu", "emulated", "ulps", "same"),
    [
        (np.nan, -np.nan, 0, True),
        (0.0, -0.0, 4, False),
        (1.0, 1 + 2**-23, 0, False),
        (1.0, 1 + 2**-22, 2, True),
        (1.0, 1 + 2**-21, 2, False),
        (np.inf, 3.4e38, 8, False),
        (1.0, np.nan, 8, False),
    ],
)
def test_the_comparison(gpu, emulated, ulps, same):
    one, other = (
        [Result("float32", (0, 1), np.array([value], np.float32).view(np.uint32))]
        for value in (gpu, emulated)
    )
    assert (difference(Case("x", ulps=ulps), one, other) is None) == same
