"""Name the likeliest bug, from a failure and the clues that were seen with it."""

import dataclasses

from autograder.emulator.findings import Finding
from autograder.emulator.tensors import tensors_in
from autograder.judge.case import Call, Case
from autograder.judge.compare import Mismatch
from autograder.judge.feedback.bugs import BUG_KINDS, Failure
from autograder.judge.repeats import (
    differ_only_in_values,
    follows_its_twin,
    is_constant,
    same_values,
)

_GEOMETRY = ("out_of_bounds", "unwritten", "collision", "illegal_access")


def diagnose(failure: Failure, case: Case, suspect: str) -> Finding:
    """`suspect` is the bug that this test was written to expose, if the easier tests passed."""
    finding, clues = failure.finding, case.clues
    first_guess = BUG_KINDS.get(finding.kind, BUG_KINDS["values"])
    if first_guess.of_file or first_guess.status != "failed":
        return finding
    if "not_started" in clues and finding.kind != "outside_triton":  # the kernel's body is empty
        return clues["not_started"]
    for kind in ("outside_triton", "copied_input", "hidden_work", "cuda_error"):
        if kind in clues:
            return clues[kind]
    cached = finding.kind in ("no_launch", "outside_triton") and follows_its_twin(case)
    if cached or _repeats_itself(case):
        return Finding("remembered", "New inputs got the result of an earlier call.")
    if suspect in ("axes", "strides") and finding.kind in _GEOMETRY:
        return dataclasses.replace(finding, kind=suspect)
    if not isinstance(failure, Mismatch) or finding.kind != "values":
        return finding

    not_finite = failure.pattern == "not_finite"
    explanations = [
        ("uninitialised", "uninitialised", True),
        ("trial_runs", "trial_runs", failure.pattern == "factor"),
        ("no_axis", "no_axis", True),
        ("narrow_sum", "precision", True),
        ("narrowed", "precision", not case.narrow_inputs or suspect == "precision"),
        ("mask_by_product", "mask_by_product", not_finite and "overflow" in clues),
        ("overflow", "overflow", not_finite and suspect != "initial_max"),
    ]
    for name, kind, applies in explanations:
        if applies and (clue := clues.get(name)):
            return Finding(kind, f"{clue.message}\n{finding.message}", clue.file, clue.line)
    return dataclasses.replace(finding, kind=suspect or "values")


def _repeats_itself(case: Case) -> bool:
    """The last call gave an earlier one's result, although only a cache could explain that."""
    *earlier, last = case.calls or [Call(())]
    results = list(tensors_in(last.result))
    if all(result.numel() > 1 and is_constant(result) for result in results):
        return False
    return any(
        len(before := list(tensors_in(call.result))) == len(results)
        and all(map(same_values, before, results))
        and differ_only_in_values(call, last)
        for call in earlier
    )
