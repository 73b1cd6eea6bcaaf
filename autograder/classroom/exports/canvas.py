"""Canvas's "Download Submissions": loose files, each with its owner's id in its name."""

import math
import re
import statistics
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.classroom.exports.handin import Handin, Person, archive_stem, clean_name
from autograder.text import clip

CANVAS_NAME = re.compile(r"(?i)(?:(?:late_)?anon_[a-z\d]+|.+_\d+)_\d+_.")
_ANONYMOUS = re.compile(r"(?i)(late_)?anon_([a-z\d]+)_(\d+)_(.+)")
_NUMBERS = re.compile(r"(?=_(\d+)_(\d+)_(.+))")
# What Canvas adds to a second upload's name, and what a browser or a file manager adds to a copy's.
_COPY = re.compile(
    r"(?i)(?:-\d{1,2}|[ _+]?\(\d{1,3}\)|[ _+](?:-[ _+])?copy(?:[ _+]\d)?)+(?=(?:\.\w+)+$)"
)


@dataclass(frozen=True)
class _Upload:
    owner: Person
    late: bool
    number: int  # Canvas's attachment id, which grows with time
    name: str
    path: Path


def read_canvas(entries: Sequence[Path], user_ids: Collection[str]) -> list[Handin]:
    """`user_ids` are those known to be Canvas's. They settle a name with several readings."""
    readings = [found for path in entries if path.is_file() and (found := _readings(path))]
    sure = [found[0].number for found in readings if len(found) == 1]
    usual = statistics.median(sure) if sure else 0

    def likelihood(upload: _Upload) -> tuple[bool, bool, float]:
        size = math.log(upload.number + 1)
        nearness = -abs(size - math.log(usual + 1)) if usual else size
        return upload.late, upload.owner.canvas_id in user_ids, nearness

    uploads = sorted((max(found, key=likelihood) for found in readings), key=lambda u: u.number)
    owners = {(u.owner.canvas_id or u.owner.anonymous_id, u.owner.name.lower()) for u in uploads}
    if 2 * len(uploads) < len(entries) or len(owners) > len(dict(owners)):
        return []  # the numbers are something else, such as dates
    by_owner = defaultdict(list)
    for upload in uploads:
        by_owner[upload.owner.canvas_id, upload.owner.anonymous_id].append(upload)
    return [_handin(theirs) for theirs in by_owner.values()]


def _readings(path: Path) -> list[_Upload]:
    """A group's name, and a file's, may hold numbers between underscores too."""
    if match := _ANONYMOUS.fullmatch(path.name):
        owner = Person(f"anon-{match[2]}", anonymous_id=match[2])
        return [_Upload(owner, bool(match[1]), int(match[3]), match[4], path)]
    found = []
    for match in _NUMBERS.finditer(path.name, 1):
        name, late = re.subn(r"(?i)(?<=.)_late$", "", path.name[: match.start()])
        owner = Person(clean_name(name), canvas_id=match[1])
        found.append(_Upload(owner, bool(late), int(match[2]), match[3], path))
    return found


def _handin(uploads: Sequence[_Upload]) -> Handin:
    """Its files are in the order of their upload."""
    files: dict[str, tuple[str, Path]] = {}
    notes, replaced = [], []
    for upload in uploads:
        name = upload.name[:1] + _COPY.sub("", upload.name[1:][-200:])
        if earlier := files.pop(archive_stem(name), None):
            name = earlier[0]
            notes.append(clip(f"{upload.path.name} replaces {earlier[1].name}.", 300))
            replaced.append(clip(earlier[1].name, 120))
        files[archive_stem(name)] = name, upload.path
    return Handin(
        (uploads[-1].owner,),
        {name: str(path) for name, path in files.values()},
        late=uploads[-1].late,
        notes=tuple(notes),
        unread=tuple(replaced),
    )
