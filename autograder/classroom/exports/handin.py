"""A hand-in and its submitters, and what the readers of every kind of export share."""

import os
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from autograder.submission.sources import SOURCE_SUFFIXES
from autograder.submission.unpack import is_archive
from autograder.text import clip

ATTACHMENT = "attachment "  # before the number of an upload to Canvas
ARCHIVE_SUFFIX = r"(?i)(\.tar(-\d+| ?\(\d+\))?)?\.(gz|tgz|zip|bz2|xz|tar|rar|7z|zst|tzst)$"


@dataclass(frozen=True)
class Person:
    name: str = ""
    id: str = ""
    email: str = ""
    canvas_id: str = ""
    login: str = ""
    section: str = ""
    anonymous_id: str = ""  # Canvas's, while it hides names
    upload: str = ""  # the export's name for what they handed in, which tells namesakes apart
    group: str = ""  # as the roster has it

    @property
    def ids(self) -> set[str]:
        """What a row of marks.csv may call them by."""
        return {plain_id(text) for text in (self.id, self.email, self.canvas_id) if text}

    @property
    def shown(self) -> str:
        return self.name or self.email or self.id or self.canvas_id or self.login

    @property
    def is_anonymous(self) -> bool:
        return bool(self.anonymous_id) and not self.ids

    def answers_to(self, text: str) -> bool:
        named = sorted(name_words(text)) == sorted(name_words(self.name)) != []
        return named or plain_id(text) in {*self.ids, plain_id(self.login)} - {""}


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
    doubts: tuple[str, ...] = ()  # about whose it is; they keep its total from being final
    unread: tuple[str, ...] = ()  # uploads that a later one of a like name has replaced
    due_dates: dict[str, str] = field(default_factory=dict)  # Gradescope's, by lower-case email


def upload_of(files: Mapping[str, str]) -> str:
    """Canvas's number for the last of these files, or else that file's name."""
    name = Path([*files.values()][-1]).name if files else ""
    own = [*files][-1] if files else ""
    numbers = re.findall(r"(?=_(\d+)_)", name) if name != own else []
    # The student's own name for the file may have numbers too.
    numbers = numbers[: len(numbers) - len(re.findall(r"(?=_\d+_)", f"_{own}"))]
    return ATTACHMENT + numbers[-1] if numbers else without_separators(clean_name(name))


def without_separators(text: str) -> str:
    return " ".join(re.sub("[,;]", " ", text).split())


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
