"""Source files that were saved as relu_kernel.py.txt, relu_kernel.txt or relu_kernel."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import PurePosixPath

from autograder.notebook import magics
from autograder.notebook.cells import notebook_of
from autograder.submission.unread import KERNEL, is_prose, stem_of

_ADDED = re.compile(r"(?i)(\.(?:py|cuh?|ipynb))(?:-\d+| ?\(\d+\))?\.(?:txt|json)$")
_FUNCTION = re.compile(r"(?m)^def (?!main\b|test|_)(\w+)")


def intended_name(path: str) -> str:
    """The name that it would have as a source. Empty if its own name rules that out."""
    pure = PurePosixPath(path)
    if _ADDED.search(path):
        return _ADDED.sub(lambda found: found[1].lower(), path)
    if pure.suffix.lower() in ("", ".txt") and not is_prose(pure.name):
        return pure.with_suffix(".py").as_posix()
    return ""


def unambiguous(found: Mapping[str, Mapping[str, str]], sources: Mapping[str, str]) -> list[str]:
    """The paths to read, of those `found`, each of which comes with the sources that it stands for.

    One that shares its name or a function with a real source may be a draft or a backup. Reading
    it could change a grade, and would change the digest, so a person decides.
    """
    stems = Counter(stem_of(path) for path in (*found, *sources))
    defined = {name for text in sources.values() for name in _FUNCTION.findall(text)}
    return [
        path
        for path, files in found.items()
        if stems[stem_of(path)] == 1
        and all(defined.isdisjoint(_FUNCTION.findall(text)) for text in files.values())
        and any(_is_code(path, name, text) for name, text in files.items())
    ]


def _is_code(path: str, name: str, text: str) -> bool:
    if notebook_of(name) or not name.endswith(".py"):
        return True
    if _ADDED.search(path):
        return bool(_FUNCTION.search(text))
    return bool(KERNEL.search(text)) and not magics.parse(text).error
