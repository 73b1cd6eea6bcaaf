"""All that is compared of one submission: the traits of its own code, in compact arrays."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from autograder.classroom.similarity import dataflow, tokens
from autograder.classroom.similarity.parsing import parse
from autograder.classroom.similarity.traits import Function, Traits, View
from autograder.files import fingerprint

MOST_TEXT = 200_000  # characters of one submission
_MOST_IN_FILE, _MOST_FILES, _MOST_TRAITS = 100_000, 200, 60_000


@dataclass(frozen=True)
class Profile:
    """The arrays have an entry for each trait on each line."""

    functions: tuple[Function, ...]
    traits: NDArray[np.int64]
    parts: NDArray[np.int32]  # the function's index * len(View) + the view
    lines: NDArray[np.int32]
    digest: str  # of the files' text, whatever their names; empty if nothing in them is work
    whole: bool  # nothing was left out for its size


def traits_in(files: Mapping[str, str]) -> set[int]:
    found = (views for name, text in files.items() for _, views in _functions(name, text))
    return {trait for views in found for traits in views.values() for trait, _ in traits}


def profile(files: Mapping[str, str], given: Set[int]) -> Profile:
    """`files` are the submission's own, the most important first."""
    functions: list[Function] = []
    entries: list[tuple[int, int, int]] = []
    read, room, seen = 0, MOST_TEXT, False
    for name, text in list(files.items())[:_MOST_FILES]:
        part = text[: min(room, _MOST_IN_FILE)]
        room, read = room - len(part), read + (part == text)
        for function, views in _functions(name, part):
            if len(entries) > _MOST_TRAITS:
                room = read = 0
                break
            seen = True
            # A stub with a new comment, or in a new layout, is still a stub.
            if any(trait not in given for trait, _ in views[View.COMPUTATION]):
                entries += [
                    (trait, len(functions) * len(View) + view, line)
                    for view, traits in views.items()
                    for trait, line in traits
                    if trait not in given
                ]
                functions.append(function)
    table = np.array(entries, np.int64).reshape(-1, 3)
    parts, lines = table[:, 1].astype(np.int32), table[:, 2].astype(np.int32)
    worked = functions or (files and not seen)
    digest = fingerprint(sorted(files.values())) if worked else ""
    return Profile(tuple(functions), table[:, 0].copy(), parts, lines, digest, read == len(files))


def _functions(name: str, text: str) -> Iterator[tuple[Function, dict[View, Traits]]]:
    lines = text.split("\n")
    if not name.endswith((".py", ".ipynb")):
        views = tokens.traits(text, tokens.CUDA)
        views[View.COMPUTATION] = views.pop(View.PHRASES)  # the nearest that it has to one
        yield Function(name, "", ((1, len(lines)),)), views
        return
    written: dict[tuple[int, int], dict[View, Traits]] = {}
    for function, views in dataflow.functions(name, parse(text)).items():
        for span in function.spans:
            if span not in written:
                code = "\n".join(lines[span[0] - 1 : span[1]])
                written[span] = tokens.traits(code, tokens.PYTHON, span[0])
            for view, traits in written[span].items():
                views.setdefault(view, set()).update(traits)
        yield function, views
