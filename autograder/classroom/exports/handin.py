"""A hand-in and its submitters, and what the readers of every kind of export share."""

import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from autograder.submission.sources import SOURCE_SUFFIXES
from autograder.submission.unpack import is_archive
from autograder.text import clip

ARCHIVE_SUFFIX = r"(?i)(\.tar(-\d+| ?\(\d+\))?)?\.(gz|tgz|zip|bz2|xz|tar|rar|7z|zst|tzst)$"


@dataclass(frozen=True)
class Person:
    name: str = ""
    id: str = ""
    email: str = ""
    canvas_id: str = ""
    login: str = ""
    section: str = ""

    @property
    def identity(self) -> str:
        return plain_id(self.id or self.canvas_id) or self.email.lower() or self.name.casefold()

    @property
    def shown(self) -> str:
        return self.name or self.email or self.id or self.canvas_id or self.login


def plain_id(text: str) -> str:
    """Spreadsheets drop an id's leading zeros, and may give it decimals."""
    return re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", text.strip().lower())


def name_words(text: str) -> list[str]:
    """Without accents or letter case."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", "".join(letters).casefold())


@dataclass(frozen=True)
class Handin:
    people: tuple[Person, ...]
    files: dict[str, str] = field(default_factory=dict)  # paths, by the student's names for them
    time: str = ""  # ISO, with its offset
    late: bool = False  # Canvas says that much, and not by how long
    notes: tuple[str, ...] = ()  # for staff
    problem: str = ""  # why it cannot be graded

    @property
    def identity(self) -> str:
        return " + ".join(sorted(person.identity for person in self.people))


def may_be_work(path: Path) -> bool:
    """A damaged archive is still somebody's hand-in."""
    if (
        path.is_dir()
        or re.search(ARCHIVE_SUFFIX, path.name)
        or path.suffix.lower() in SOURCE_SUFFIXES
    ):
        return True
    return path.is_file() and os.access(path, os.R_OK) and is_archive(path)


def latest(versions: Sequence[Handin]) -> Handin:
    *earlier, last = versions
    if not earlier:
        return last
    names = ", ".join(name for handin in earlier for name in handin.files)
    note = clip(f"Graded {', '.join(last.files)}, and not the earlier {names}.", 300)
    return replace(last, notes=(*last.notes, note))


def archive_stem(name: str) -> str:
    return re.sub(ARCHIVE_SUFFIX, "", name).lower()


def clean_name(name: str) -> str:
    return clip(unicodedata.normalize("NFC", name).strip(), 200)
