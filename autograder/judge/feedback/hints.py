"""Hints for slips in a wrapper whose error does not say what to mend."""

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
    (
        r"dynamic_func\(\) (missing|takes|got)",
        "",
        "The launch's arguments do not match the kernel's parameters. Compare the two lists.",
    ),
    (
        r"'float' object cannot be interpreted as an integer",
        r"\w\[",
        "The grid holds a float, as `/` gives. Use `triton.cdiv`, which rounds up.",
    ),
    (
        r"KeyError",
        r"lambda \w+:",
        "A grid function's keys are the names of the kernel's parameters, spelt the same.",
    ),
    (
        r"builtin_function_or_method",
        r"\.(stride|size|numel)\b",
        "That is a method: call it, as in `x.stride(0)`.",
    ),
    (r"torch\.Size", "", "`x.size()` and `x.shape` are tuples. `x.numel()` is one integer."),
    (
        r"index out of range|Dimension out of range|values to unpack",
        r"\.(shape|size|stride)\b",
        "This input has another number of axes than the line expects. `[-1]` is always the last.",
    ),
    (
        r"'NoneType'",
        r"\w\[.*\]\(",
        "A launch returns no result. The kernel stores into a tensor that the wrapper allocates.",
    ),
)


def hint_for(finding: Finding, line: str) -> str:
    if finding.kind == "exception":
        for in_error, in_line, hint in _HINTS:
            if re.search(in_error, finding.message) and re.search(in_line, line):
                return hint
    return ""
