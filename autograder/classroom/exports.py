"""Find the hand-ins in a Gradescope export, a Canvas download, or a plain folder."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import yaml

from autograder.classroom.roster import Person, name_words
from autograder.course import Assignment
from autograder.errors import UsageError
from autograder.intake.submission import SOURCE_SUFFIXES
from autograder.intake.unpack import is_archive, is_clutter
from autograder.text import clip, decode

METADATA = "submission_metadata.yml"

_CANVAS = re.compile(r"(?i)(.+?)(_late)?_(\d+)_(\d+)_(.+)")
_ARCHIVE = r"(?i)(\.tar(-\d+| ?\(\d+\))?)?\.(gz|tgz|zip|bz2|xz|tar|rar|7z)$"
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(?:\.\d+)? ?(?:Z|UTC|([-+]\d\d):?(\d\d))")
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # all values stay text, even the id 0042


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


def find_handins(
    root: Path, assignment: Assignment, pattern: str, out: Path, source: Path
) -> tuple[list[Handin], list[str]]:
    """The hand-ins, and notes on what else is there. `pattern` is the course's hand-in name.

    `source` is what the user named: `root` itself, or the archive that was unpacked there.
    """
    entries = _entries(root, out)
    while len(entries) == 1 and _is_wrapper(entries[0], assignment):
        entries = _entries(entries[0], out)
    notes = [f"Skipped {p.name}: links are not followed." for p in entries if p.is_symlink()]
    entries = [path for path in entries if not path.is_symlink()]
    if metadata := next((path for path in entries if path.name.lower() == METADATA), None):
        handins = _gradescope(metadata, entries)
    else:
        if any(path.name in assignment.kernel_files for path in entries):
            raise UsageError(f"{source} is one submission, not a class. Use `autograder grade`.")
        handins = _canvas(entries)
        taken = {path for handin in handins for path in handin.files.values()}
        rest = [
            p for p in entries if str(p) not in taken and not (handins and _CANVAS.match(p.name))
        ]
        handins += _plain([path for path in rest if _may_be_work(path)], assignment, pattern)
        notes += [
            f"Skipped {p.name}: it is no folder or archive." for p in rest if not _may_be_work(p)
        ]
    if not handins:
        raise UsageError(f"{source} holds no submissions.")
    return handins, [clip(note, 200) for note in notes]


def _entries(folder: Path, out: Path) -> list[Path]:
    names = sorted(name for name in os.listdir(folder) if not is_clutter(name))
    names = [name for name in names if name.lower() not in ("thumbs.db", "desktop.ini")]
    return [folder / name for name in names if folder / name != out]


def _may_be_work(path: Path) -> bool:
    """A damaged archive is still somebody's hand-in."""
    if path.is_dir() or re.search(_ARCHIVE, path.name) or path.suffix.lower() in SOURCE_SUFFIXES:
        return True
    return path.is_file() and os.access(path, os.R_OK) and is_archive(path)


def _is_wrapper(path: Path, assignment: Assignment) -> bool:
    """A lone folder holds the class, unless it is the only student's own."""
    if path.is_symlink() or not path.is_dir():
        return False
    own = {"assignments", assignment.folder.name, *(task.file for task in assignment.tasks)}
    return own.isdisjoint(name.lower() for name in os.listdir(path))


def _gradescope(metadata: Path, entries: Sequence[Path]) -> list[Handin]:
    paths = {path.name: path for path in entries if path != metadata and _may_be_work(path)}
    found = []
    for name, text in _metadata_entries(metadata):
        try:
            handin = _described(yaml.load(text, _Loader))
        except (yaml.YAMLError, LookupError, TypeError, AttributeError, RecursionError):
            continue  # its folder is then graded under its own name
        if path := paths.pop(name, None) or paths.pop(f"{name}.zip", None):
            found.append(replace(handin, files={name: str(path)}))
        else:
            found.append(replace(handin, problem=f"The export has no folder {clip(name, 80)}."))
    for name, path in paths.items():
        note = f"{METADATA} does not say whose {clip(name, 80)} is."
        found.append(Handin((Person(_text(name)),), {name: str(path)}, notes=(note,)))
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
        handins.append(_latest(versions))
    return handins


def _metadata_entries(path: Path) -> Iterator[tuple[str, str]]:
    """Each entry's submitters and time. The rest, every past result, can run to many megabytes."""
    name, indent, wanted = "", "", False
    kept: list[str] = []
    with path.open("rb") as file:
        ordinary = b"\0" not in (head := file.read(4096)) and b"\n" in head
        file.seek(0)
        for line in map(decode, file) if ordinary else decode(file.read()).split("\n"):
            line = line.rstrip()
            if top := re.fullmatch(r"""['"]?(\w[^:'"]*)['"]?:""", line):
                yield name, "\n".join(kept)
                name, kept, indent, wanted = top[1], [], "", False
            elif line.startswith(" "):
                if key := re.match(r"""( +)['"]?:?(\w+)['"]?:""", line):
                    indent = indent or key[1]
                    wanted = key[2] in ("submitters", "created_at") if key[1] == indent else wanted
                if wanted:
                    kept.append(line)
    yield name, "\n".join(kept)


def _described(entry: dict) -> Handin:
    entry = {key.lstrip(":"): value for key, value in entry.items()}
    people = []
    for submitter in entry["submitters"]:
        values = {k.lstrip(":"): v for k, v in submitter.items() if v not in ("~", "null")}
        people.append(Person(*(_text(values.get(key, "")) for key in ("name", "sid", "email"))))
    if not people or not all(person.identity for person in people):
        raise LookupError
    if stamp := _TIME.fullmatch(str(entry.get("created_at", ""))):
        time = f"{stamp[1]}T{stamp[2]}{stamp[3] or '+00'}:{stamp[4] or '00'}"
        try:
            return Handin(tuple(people), time=datetime.fromisoformat(time).isoformat())
        except ValueError:
            pass
    return Handin(tuple(people), notes=("The time of the hand-in cannot be read.",))


def _canvas(entries: Sequence[Path]) -> list[Handin]:
    matches = [
        (m, path) for path in entries if (m := _CANVAS.fullmatch(path.name)) and path.is_file()
    ]
    owners = {(match[3], match[1].lower()) for match, _ in matches}
    if 2 * len(matches) < len(entries) or len(owners) > len(dict(owners)):
        return []  # the numbers are something else, such as dates
    by_user: dict[str, Handin] = {}
    for match, path in sorted(matches, key=lambda pair: int(pair[0][4])):
        earlier = by_user.get(match[3], Handin(()))
        name = re.sub(r"-\d{1,2}(\.\w+)$", r"\1", match[5])  # a resubmission's mark
        name = next((old for old in earlier.files if _stem(old) == _stem(name)), name)
        notes = earlier.notes
        if name in earlier.files:
            notes += (clip(f"{path.name} replaces {Path(earlier.files[name]).name}.", 300),)
        person = Person(_text(match[1]), canvas_id=match[3])
        files = {**earlier.files, name: str(path)}
        by_user[match[3]] = Handin((person,), files, late=bool(match[2]), notes=notes)
    return list(by_user.values())


def _plain(entries: Sequence[Path], assignment: Assignment, pattern: str) -> list[Handin]:
    """A name is a resubmission only if it adds (2) or -2 to the course's pattern or a suffix."""
    form = re.escape(_stem(pattern).replace("{assignment}", assignment.name))
    form = form.replace(re.escape("{name}"), "(?P<who>.+)", 1).replace(r"\-", "[-_ ]")
    versions: dict[str, list[tuple[int, Handin]]] = defaultdict(list)
    for path in entries:
        name = _text(path.name)
        who = re.sub(r" ?\(\d+\)$", "", re.sub(_ARCHIVE, "", name))
        copy = re.search(r"(?:\.tar-|\()(\d{1,4})\)?(?:\.\w+)*$", name)
        version = int(copy[1]) if copy else 0
        fit = re.fullmatch(form + r"(?:[-_ ]v?(?P<copy>\d{1,2}))??", who, re.I)
        if fit and "who" in fit.groupdict() and not form.endswith(".+)"):
            who, version = fit["who"], version or int(fit["copy"] or 0)
        handin = Handin((Person(who or name),), {name: str(path)})
        # Names that differ in accents or case may be two people, unless one is a numbered copy.
        versions["-".join(name_words(who))].append((version, handin))
    handins = []
    for found in versions.values():
        if len(dict(found)) == len(found):
            handins.append(_latest([handin for _, handin in sorted(found, key=lambda v: v[0])]))
        else:
            note = "Several hand-ins have nearly this name. Remove any that should not count."
            handins += [replace(handin, notes=(note,)) for _, handin in found]
    return handins


def _latest(versions: Sequence[Handin]) -> Handin:
    *earlier, last = versions
    if not earlier:
        return last
    names = ", ".join(name for handin in earlier for name in handin.files)
    note = clip(f"Graded {', '.join(last.files)}, and not the earlier {names}.", 300)
    return replace(last, notes=(*last.notes, note))


def _stem(name: str) -> str:
    return re.sub(_ARCHIVE, "", name).lower()


def _text(name: str) -> str:
    return clip(unicodedata.normalize("NFC", name).strip(), 200)
