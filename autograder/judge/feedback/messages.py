"""Write the message for a failure: its input, the student's line, what happened, and a hint."""

import dataclasses
from collections.abc import Mapping

from autograder.emulator.findings import Finding
from autograder.judge.feedback.bugs import BugKind, Failure
from autograder.judge.feedback.hints import hint_for
from autograder.judge.feedback.places import quote
from autograder.text import clip


def compose(
    title: str,
    inputs: str,
    finding: Finding,
    kind: BugKind,
    sources: Mapping[str, str],
    command: str,
) -> str:
    if kind.status == "not_started":
        return f"Not started: fill in {finding.file}." if finding.file in sources else kind.summary
    lines = [] if kind.of_file else [f"{title}: {inputs}" if inputs else title]
    lines += [place := quote(finding, sources), clip(finding.message, 900)]
    if hint := hint_for(finding, place) or kind.hint:
        lines.append(f"Hint: {hint}")
    if kind.status == "failed":
        lines.append(command)
    return "\n".join(filter(None, lines))


def redact(finding: Finding, kind: BugKind, failure: Failure) -> Finding:
    """For a hidden test: drop the worker's message, which could disclose the input."""
    message = kind.summary
    if failure.safe_message and failure.safe_message != message:
        message = (
            f"{message} {failure.safe_message}"
            if finding.kind != "values"
            else failure.safe_message
        )
    return dataclasses.replace(finding, message=message)
