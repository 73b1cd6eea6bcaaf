"""Tell a released notebook that nobody has worked in. This runs on a bare Python 3.8."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

SUFFIX = ".ipynb"
KEY = "autograder"  # in a notebook's metadata


def code_digest(cells: Iterable[Mapping[str, Any]]) -> str:
    """Running a notebook, or editing its text, leaves this as it is."""
    code = ("".join(cell["source"]).strip() for cell in cells if cell["cell_type"] == "code")
    return hashlib.sha256(ascii([text for text in code if text]).encode()).hexdigest()[:24]


def is_untouched(content: bytes) -> bool:
    try:
        notebook = json.loads(content)
        return notebook["metadata"][KEY]["released"] == code_digest(notebook["cells"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return False
