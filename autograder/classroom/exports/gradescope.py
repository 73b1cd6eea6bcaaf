"""Gradescope's "Export Submissions": a folder for each submission, and one YAML file."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import yaml

from autograder.classroom.exports.handin import (
    Handin,
    Person,
    clean_name,
    latest,
    may_be_work,
)
from autograder.text import clip, decode

METADATA = "submission_metadata.yml"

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
    # Two students may share a name, or a mistyped id. Only the same people can resubmit.
    same: dict[frozenset[Person], list[Handin]] = defaultdict(list)
    handins = []
    for handin in found:
        if all(person.id or person.email for person in handin.people):
            same[frozenset(handin.people)].append(handin)
        else:
            handins.append(handin)
    for versions in same.values():
        versions.sort(key=lambda h: datetime.fromisoformat(h.time).timestamp() if h.time else 0)
        handins.append(latest(versions))
    return handins


def _read_metadata(path: Path) -> Iterator[tuple[str, Handin]]:
    """Each entry is parsed alone: real exports have stray `...` lines between entries."""
    for text in _ENTRY_START.split(_PAST_RESULTS.sub("", decode(path.read_bytes()) + "\n")):
        # The folder of an entry that cannot be read is graded under its own name.
        with contextlib.suppress(
            yaml.YAMLError, LookupError, TypeError, AttributeError, RecursionError
        ):
            # BaseLoader keeps every value as text, even the id 0042.
            for name, entry in next(yaml.load_all(text, yaml.BaseLoader), {}).items():
                yield name, _described(entry)


def _described(entry: dict) -> Handin:
    entry = {key.lstrip(":"): value for key, value in entry.items()}
    people = []
    for submitter in entry["submitters"]:
        values = {k.lstrip(":"): v for k, v in submitter.items() if v not in ("~", "null")}
        people.append(
            Person(*(clean_name(values.get(key, "")) for key in ("name", "sid", "email")))
        )
    if not people or not all(person.identity for person in people):
        raise LookupError
    if stamp := _TIME.fullmatch(str(entry.get("created_at", ""))):
        time = f"{stamp[1]}T{stamp[2]}{stamp[3] or '+00'}:{stamp[4] or '00'}"
        try:
            return Handin(tuple(people), time=datetime.fromisoformat(time).isoformat())
        except ValueError:
            pass
    return Handin(tuple(people), notes=("The time of the hand-in cannot be read.",))
