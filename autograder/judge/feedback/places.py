"""Name and quote a line of the student's code."""

from collections.abc import Mapping, Sequence

from autograder.emulator.findings import Finding
from autograder.text import clip


def line_name(file: str, line: int, sources: Mapping[str, str]) -> str:
    """For a mention inside a message."""
    return f"line {line}"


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
