"""Canvas's "Download Submissions": loose files, each with its owner's id in its name."""

import re
from collections.abc import Sequence
from pathlib import Path

from autograder.classroom.exports.handin import Handin, Person, archive_stem, clean_name
from autograder.text import clip

CANVAS_NAME = re.compile(r"(?i)(.+?)(_late)?_(\d+)_(\d+)_(.+)")


def read_canvas(entries: Sequence[Path]) -> list[Handin]:
    matches = [
        (m, path) for path in entries if (m := CANVAS_NAME.fullmatch(path.name)) and path.is_file()
    ]
    owners = {(match[3], match[1].lower()) for match, _ in matches}
    if 2 * len(matches) < len(entries) or len(owners) > len(dict(owners)):
        return []  # the numbers are something else, such as dates
    by_user: dict[str, Handin] = {}
    for match, path in sorted(matches, key=lambda pair: int(pair[0][4])):
        earlier = by_user.get(match[3], Handin(()))
        name = re.sub(r"-\d{1,2}(\.\w+)$", r"\1", match[5])  # a resubmission's mark
        name = next((old for old in earlier.files if archive_stem(old) == archive_stem(name)), name)
        notes = earlier.notes
        if name in earlier.files:
            notes += (clip(f"{path.name} replaces {Path(earlier.files[name]).name}.", 300),)
        person = Person(clean_name(match[1]), canvas_id=match[3])
        files = {**earlier.files, name: str(path)}
        by_user[match[3]] = Handin((person,), files, late=bool(match[2]), notes=notes)
    return list(by_user.values())
