"""Write the message for a failure: its input, the student's line, what happened, and a hint."""

from collections.abc import Mapping
from dataclasses import replace

from autograder.emulator.findings import Finding
from autograder.judge.feedback.bugs import BugKind, Failure
from autograder.judge.feedback.hints import hint_for
from autograder.judge.feedback.investigation import Evidence
from autograder.judge.feedback.places import quote
from autograder.text import clip

_IMPLIED = ("address", "unmasked")  # a cause says more
_PROOF = "One change there makes this case pass."


def compose(
    heading: str,
    finding: Finding,
    kind: BugKind,
    sources: Mapping[str, str],
    commands: str,
    evidence: Evidence,
) -> str:
    """The kind's hint may be a guess, so it gives way to any evidence."""
    if kind.status == "not_started":
        return f"Not started: fill in {finding.file}." if finding.file in sources else kind.summary
    causes = evidence.causes
    said = {cause.message for cause in causes}
    traced = [each for each in evidence.traced if not causes or each.kind not in _IMPLIED]
    seen = [each for each in traced[:1] if each.message not in said]
    if len(causes) > 1:
        seen.append(
            Finding(
                "", "One change at either of these two lines makes this case pass, so check both:"
            )
        )
        seen += causes
    else:
        seen += [replace(cause, message=f"{cause.message} {_PROOF}") for cause in causes]
    facts = [finding, *seen] if finding.file else [*seen, finding]
    lines, quoted = [] if kind.of_file else [heading], ""
    for fact in facts:
        place = quote(fact, sources)
        lines += [place * (place != quoted), clip(fact.message, 900)]
        quoted = place or quoted
    lines += [evidence.resembles, evidence.relation, evidence.example]
    hint = hint_for(finding, quote(finding, sources)) or kind.hint
    if hint and not evidence.names_the_bug:
        lines.append(f"Hint: {hint}")
    if kind.status == "failed":
        lines.append(commands)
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
    return replace(finding, message=message)
