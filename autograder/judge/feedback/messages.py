"""Write the message for a failure: its input, the student's line, what happened, and a hint."""

import dataclasses
from collections.abc import Mapping, Sequence

from autograder.emulator.findings import Finding
from autograder.judge.feedback.bugs import BugKind, Failure
from autograder.judge.feedback.hints import hint_for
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


def quote(finding: Finding, sources: Mapping[str, str]) -> str:
    """The place and text of the finding's line, from the judge's own copy of the file."""
    lines = sources.get(finding.file, "").split("\n")
    if finding.file not in sources or not 0 < finding.line <= len(lines):
        return ""
    return clip(f"{finding.file}:{finding.line}   {lines[finding.line - 1].strip()}", 240)


def skipped_statements(skipped: Sequence[Finding], sources: Mapping[str, str]) -> str:
    """The first few are quoted, and the rest go by their lines."""
    known = [finding for finding in skipped if quote(finding, sources)]
    lines = [quote(finding, sources) for finding in known[:5]]
    if known[5:]:
        lines.append(", ".join(f"{clip(each.file, 80)}:{each.line}" for each in known[5:]))
    heading = "These top-level statements were skipped, as demos or for want of a module:"
    return "\n".join([heading, *lines])
