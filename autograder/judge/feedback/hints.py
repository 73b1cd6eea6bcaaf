"""Hints for slips whose error, from Python or from Triton, does not say what to mend."""

import re

from autograder.emulator.findings import Finding

# Each pattern is looked for in the error's text, and then in the line that it names.
_HINTS = (
    (r"'int' has no len\(\)", r"\w\[", "A grid is a tuple, even with one axis: kernel[(n,)](...)."),
    (r"'function' object is not subscriptable", "", "Does the kernel have `@triton.jit` above it?"),
    (
        r"outside of the scope of a kernel|Did you forget to add @triton\.jit",
        "",
        "A kernel is launched with a grid: kernel[grid](...). And `tl.` functions work only inside "
        "one: the wrapper has `triton.cdiv`.",
    ),
    (r"__pow__", "", "A tile has no `**`. Multiply, or use libdevice's `pow`."),
    (
        r"module 'triton\.language[\w.]*' has no attribute",
        "",
        "Triton has no function of that name there. Build it from those that it has, or look in "
        "`from triton.language.extra import libdevice`.",
    ),
    (
        "",
        r"[<>]=?\s*[\w.]+\s*[&|]\s*\w",
        "`&` binds more tightly than `<`. Put each comparison in parentheses.",
    ),
    (
        "",
        r"tl\.(max|min)\(.*,\s*-?\d+\.\d*\s*\)",
        "tl.max reduces along an axis. To compare element by element, use tl.maximum.",
    ),
)


def hint_for(finding: Finding, line: str) -> str:
    if finding.kind in ("exception", "compile"):
        for in_error, in_line, hint in _HINTS:
            if re.search(in_error, finding.message) and re.search(in_line, line):
                return hint
    return ""
