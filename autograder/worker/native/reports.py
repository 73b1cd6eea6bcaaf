"""Turn what compute-sanitizer prints into a finding. Pure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from autograder.emulator.findings import Finding
from autograder.emulator.journal import Journal
from autograder.text import counted

_ACCESS = re.compile(r"Invalid __(\w+?)__ (\w+) of size (\d+)(?:.+\n)+")
_RACE = re.compile(r"(?i)Error: Race reported between (.+\n)+")
_PLACE = re.compile(r"(?m) in (/.+):(\d+)")
_VERBS = {"read": "reads", "write": "writes"}


@dataclass(frozen=True)
class Allocation:
    name: str
    address: int
    elements: int
    element_size: int


def first_fault(log: str, journal: Journal, tensors: Sequence[Allocation]) -> Finding | None:
    """racecheck's warnings are none: they are about one warp, whose threads often run in step."""
    log = re.sub(r"(?m)^=+ *", "", log)
    if access := _ACCESS.search(log):
        return _invalid_access(access, journal, tensors)
    if race := _RACE.search(log):
        return _race(race[0], journal)
    return None


def _invalid_access(
    access: re.Match[str], journal: Journal, tensors: Sequence[Allocation]
) -> Finding:
    report, space, verb, size = access[0], access[1], _VERBS.get(access[2], "updates"), access[3]
    who, place = "A thread", _place(report, journal)
    if thread := re.search(r"by thread (\(.*?\)) in block (\(.*?\))", report):
        who = f"Thread {thread[1]} of block {thread[2]}".replace(",", ", ")
    if "is misaligned" in report:
        message = f"{who} {verb} {size} bytes at an address that is no multiple of {size}."
        return Finding("misaligned", message, *place)
    what = "outside every allocation" if space == "global" else f"outside its {space} memory"
    found = re.search(r"(?s)(0x\w+) is out of bounds.*nearest allocation at (0x\w+)", report)
    for tensor in tensors:
        if found and tensor.address == int(found[2], 16):
            first = (int(found[1], 16) - tensor.address) // tensor.element_size
            index = first if first < 0 else max(first, tensor.elements)  # a vector may begin inside
            side = "before the start" if index < 0 else "past the end"
            what = f"{tensor.name}[{index}], {side} of its {counted(tensor.elements, 'element')}"
    return Finding("out_of_bounds", f"{who} {verb} {what}.", *place)


def _race(report: str, journal: Journal) -> Finding:
    sides = re.findall(r"(\w+) access at (.*)", report)
    (verb, (file, line)), (other_verb, other) = [
        (_VERBS.get(kind.lower(), "updates"), _place(where, journal)) for kind, where in sides[:2]
    ]
    there = "on this same line" if other == (file, line) else f"at line {other[1]}"
    message = (
        f"One thread {verb} shared memory here, and another {other_verb} that address "
        f"{there if other[1] else 'elsewhere'}, with no barrier between them."
    )
    return Finding("shared_race", message, file, line)


def _place(report: str, journal: Journal) -> tuple[str, int]:
    """The innermost of the student's lines. The access itself may be in one of CUDA's headers."""
    for path, line in _PLACE.findall(report):
        if file := journal.relative(path):
            return file, int(line)
    return "", 0
