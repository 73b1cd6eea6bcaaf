"""From a failure and the clues around it to the likeliest bug, and a message that names it."""

import dataclasses
from collections.abc import Mapping

import torch

from autograder.judge.case import Case
from autograder.judge.compare import Mismatch
from autograder.judge.hints import hint_for
from autograder.judge.kinds import KINDS, Failure
from autograder.protocol import Finding
from autograder.text import clip
from autograder.wire import tensors_in

_GEOMETRY = ("out_of_bounds", "unwritten", "collision", "illegal_access")


def diagnose(failure: Failure, case: Case, suspect: str) -> Finding:
    """`suspect` is the bug that this test was written to expose, if the easier tests passed."""
    finding, clues = failure.finding, case.clues
    if KINDS[finding.kind].of_file or KINDS[finding.kind].status != "failed":
        return finding
    if "not_started" in clues and finding.kind != "outside_triton":  # the kernel's body is empty
        return clues["not_started"]
    for kind in ("outside_triton", "copied_input", "hidden_work"):
        if kind in clues:
            return clues[kind]
    if _repeats_itself(case):
        return Finding("remembered", "New inputs got the result of the call before.")
    if suspect in ("axes", "strides") and finding.kind in _GEOMETRY:
        return dataclasses.replace(finding, kind=suspect)
    if not isinstance(failure, Mismatch) or finding.kind != "values":
        return finding

    not_finite = "NaN" in failure.discreet or "infinite" in failure.discreet
    explanations = [
        ("uninitialised", "uninitialised", True),
        ("trial_runs", "trial_runs", "common factor" in failure.discreet),
        ("no_axis", "no_axis", True),
        ("narrow_sum", "precision", True),
        ("narrowed", "precision", not case.narrow_inputs or suspect == "precision"),
        ("mask_by_product", "mask_by_product", not_finite and "overflow" in clues),
        ("overflow", "overflow", not_finite and suspect != "initial_max"),
        ("padding", "padding", suspect == "padding"),
    ]
    for name, kind, applies in explanations:
        if applies and (clue := clues.get(name)):
            return Finding(kind, f"{clue.message}\n{finding.message}", clue.file, clue.line)
    return dataclasses.replace(finding, kind=suspect or "values")


def compose(
    title: str, inputs: str, finding: Finding, sources: Mapping[str, str], command: str
) -> str:
    kind = KINDS[finding.kind]
    if kind.status == "not_started":
        return f"Not started: fill in {finding.file}." if finding.file in sources else kind.summary
    lines = [] if kind.of_file else [f"{title}: {inputs}" if inputs else title]
    lines += [place := quote(finding, sources), clip(finding.message, 900)]
    if hint := hint_for(finding, place) or kind.hint:
        lines.append(f"Hint: {hint}")
    if kind.status == "failed":
        lines.append(command)
    return "\n".join(filter(None, lines))


def discreetly(finding: Finding, failure: Failure) -> Finding:
    """For a hidden test. The worker's words could spell the input out, so none are kept."""
    message = KINDS[finding.kind].summary
    if failure.discreet and failure.discreet != message:
        message = f"{message} {failure.discreet}" if finding.kind != "values" else failure.discreet
    return dataclasses.replace(finding, message=message)


def quote(finding: Finding, sources: Mapping[str, str]) -> str:
    """The place and text of the finding's line, from the judge's own copy of the file."""
    lines = sources.get(finding.file, "").split("\n")
    if finding.file not in sources or not 0 < finding.line <= len(lines):
        return ""
    return clip(f"{finding.file}:{finding.line}   {lines[finding.line - 1].strip()}", 240)


def _repeats_itself(case: Case) -> bool:
    if len(case.results) < 2:
        return False
    before, after = (list(tensors_in(result)) for result in case.results[-2:])
    return len(before) == len(after) > 0 and all(
        a.dtype == b.dtype and torch.equal(a, b) for a, b in zip(before, after, strict=True)
    )
