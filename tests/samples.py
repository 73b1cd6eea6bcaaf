"""A right solution of one small task, for tests to change."""

from pathlib import Path

SOLUTIONS = Path(__file__).resolve().parent.parent / "solutions_private" / "hw1_warmups"
FILE = "task02_constant_add_block.py"
RIGHT = (SOLUTIONS / FILE).read_text()


def in_wrapper(*lines):
    """The solution, with these lines first in its wrapper."""
    return RIGHT.replace("    n0 = x", "".join(f"    {line}\n" for line in lines) + "    n0 = x")


def messages(result):
    return "\n".join(check.message for check in result.checks)


def kinds(result):
    return {check.kind for check in result.checks} - {""}
