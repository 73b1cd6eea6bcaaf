"""Gradescope's "Export Submissions": a folder for each submission, and one YAML file."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import yaml

from autograder.classroom.exports.handin import (
    Handin,
    Person,
    clean_name,
    may_be_work,
)
from autograder.text import clip, decode

METADATA = "submission_metadata.yml"
DUE_DATES = "due_dates"  # in results.json's extra_data: each submitter's own, by email

_MALFORMED = (yaml.YAMLError, LookupError, TypeError, AttributeError, ValueError, RecursionError)
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(?:\.\d+)? ?(?:Z|UTC|([-+]\d\d):?(\d\d))")
_ENTRY_START = re.compile(r"""(?m)^(?=['"]?\w[^:'"\n]*['"]?:[ \t]*$)""")
# Every earlier autograder output, which is nearly all of the file and would take minutes to parse.
_PAST_RESULTS = re.compile(r"""(?m)^( +)['"]?:?(?:results|history)['"]?:.*\n(?:\1[ -].*\n| *\n)*""")


def read_gradescope(metadata: Path, entries: Sequence[Path]) -> list[Handin]:
    paths = {path.name: path for path in entries if path != metadata and may_be_work(path)}
    found = []
    for name, handin in _read_metadata(metadata):
        if path := paths.pop(name, None) or paths.pop(f"{name}.zip", None):
            found.append(replace(handin, files={name: str(path)}))
        else:
            found.append(replace(handin, problem=f"The export has no folder {clip(name, 80)}."))
    for name, path in paths.items():
        note = f"{METADATA} does not say whose {clip(name, 80)} is."
        found.append(Handin((Person(clean_name(name)),), {name: str(path)}, notes=(note,)))
    return found


def _read_metadata(path: Path) -> Iterator[tuple[str, Handin]]:
    """Each entry is parsed alone: real exports have stray `...` lines between entries."""
    for text in _ENTRY_START.split(decode(path.read_bytes()) + "\n"):
        # The folder of an entry that cannot be read is graded under its own name.
        with contextlib.suppress(*_MALFORMED):
            # BaseLoader keeps every value as text, even the id 0042.
            entries = yaml.load_all(_PAST_RESULTS.sub("", text), yaml.BaseLoader)
            for name, entry in next(entries, {}).items():
                yield name, replace(_described(entry), due_dates=_due_dates(text))


def _due_dates(entry: str) -> dict[str, str]:
    """What stage 1 left in the results' `extra_data`. Text from students is indented further."""
    for block in _PAST_RESULTS.finditer(entry):
        heading, _, body = block[0].partition("\n")
        indent = " " * (len(body) - len(body.lstrip(" ")))
        extra = re.search(rf"(?m)^{indent}:?extra_data:\n(?:{indent} .*\n)+", body)
        if "results" in heading and extra:
            with contextlib.suppress(*_MALFORMED):
                (data,) = yaml.load(extra[0], yaml.BaseLoader).values()
                dates = {email: datetime.fromisoformat(d) for email, d in data[DUE_DATES].items()}
                return {email: date.isoformat() for email, date in dates.items() if date.tzinfo}
    return {}


def _described(entry: dict) -> Handin:
    entry = {key.lstrip(":"): value for key, value in entry.items()}
    people = []
    for submitter in entry["submitters"]:
        values = {k.lstrip(":"): v for k, v in submitter.items() if v not in ("~", "null")}
        people.append(
            Person(*(clean_name(values.get(key, "")) for key in ("name", "sid", "email")))
        )
    if not people or not all(person.shown for person in people):
        raise LookupError
    if stamp := _TIME.fullmatch(str(entry.get("created_at", ""))):
        time = f"{stamp[1]}T{stamp[2]}{stamp[3] or '+00'}:{stamp[4] or '00'}"
        try:
            return Handin(tuple(people), time=datetime.fromisoformat(time).isoformat())
        except ValueError:
            pass
    return Handin(tuple(people), notes=("The time of the hand-in cannot be read.",))
