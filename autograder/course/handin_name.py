"""The name of a hand-in, from the course's pattern. This runs on a bare Python 3.8."""

from __future__ import annotations

import contextlib
import getpass
import re
import subprocess
import unicodedata

from autograder.errors import UsageError


def handin_name(pattern: str, name: str | None, assignment: str) -> str:
    """The archives' name without a suffix. The student's name defaults to git's, or the login."""
    who = _slug(name if name is not None else _own_name())
    if not who:
        raise UsageError("Say who you are: make submit NAME=lastname-firstname")
    stem = pattern.replace("{name}", who).replace("{assignment}", assignment)
    stem = re.sub(r"\.(tar\.gz|tgz|zip)$", "", stem)
    if not re.fullmatch(r"\w[\w.+ -]{0,199}", stem):
        raise UsageError(
            f"The hand-in cannot be called {stem[:220]!r}. `handin` in course.toml may hold "
            "{name}, {assignment}, letters, digits, dots and dashes: 200 characters in all."
        )
    return stem


def _own_name() -> str:
    with contextlib.suppress(OSError):
        asked = subprocess.run(["git", "config", "user.name"], capture_output=True, check=False)
        if asked.stdout.strip():
            return asked.stdout.decode(errors="replace")
    try:
        return getpass.getuser()
    except (OSError, KeyError, ImportError):
        return ""


def _slug(name: str) -> str:
    letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    plain = unicodedata.normalize("NFC", "".join(letters)).lower()
    return "-".join(re.findall(r"\w+", re.sub("['’]", "", plain)))
