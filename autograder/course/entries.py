"""A task's `entry` setting: the functions, autograd functions and modules that its tests call."""

import keyword
import re

from autograder.sandbox.protocol import Callee

SEPARATOR = "; "
_ENTRY = re.compile(r"\s*(\w+)(?:\.apply)?(?:\(([\w, ]*)\))?\(([\w, ]*)\)\s*")


def joined(entry: object) -> object:
    """The setting may be a list, and is kept as one text."""
    is_list = isinstance(entry, list) and all(isinstance(each, str) for each in entry)
    return SEPARATOR.join(entry) if is_list else entry  # type: ignore[arg-type]


def parse(entry: str, weights: tuple[str, ...]) -> list[Callee]:
    callees = [_parse_one(each, weights) for each in entry.split(SEPARATOR) if entry]
    if len({callee.name for callee in callees}) < len(callees):
        raise ValueError(f"entry names a function twice: {entry!r}.")
    if weights and not any(callee.is_module for callee in callees):
        raise ValueError('weights are a module\'s, so entry must read like "Scale(size)(x)".')
    return callees


def _parse_one(entry: str, weights: tuple[str, ...]) -> Callee:
    if not (found := _ENTRY.fullmatch(entry)):
        raise ValueError(f'entry must read like "add(x, y)", not {entry!r}.')
    name, constructor, arguments = found.groups()
    first, names = (tuple(re.findall(r"\w+", part or "")) for part in (constructor, arguments))
    if not name.isidentifier() or keyword.iskeyword(name):
        raise ValueError(f"no function can be called {name}.")
    if constructor is None:
        callee = Callee(name, names)
    else:
        callee = Callee(name, first + names + weights, True, len(first), len(weights))
    if len(set(callee.parameters)) < len(callee.parameters):
        raise ValueError(f"{entry!r} has two arguments of one name. Give names alone, no types.")
    return callee
