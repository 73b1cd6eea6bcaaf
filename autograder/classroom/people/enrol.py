"""Build the class list: give each hand-in a lasting key, and match it to the roster."""

import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from autograder.classroom.exports.discover import find_handins
from autograder.classroom.exports.handin import Handin, Person, name_words, plain_id
from autograder.classroom.people.roster import Roster, read_roster
from autograder.classroom.store.folder import Store
from autograder.classroom.store.records import ClassList, Export
from autograder.course.layout import Assignment, Course
from autograder.errors import UsageError
from autograder.files import fingerprint
from autograder.submission.unpack import is_archive, is_clutter, unpack_export


def enrol(
    store: Store, course: Course, assignment: Assignment, source: Path, roster: Path | None
) -> ClassList:
    """With no `roster`, the last run's is used."""
    earlier = store.load(ClassList)
    people = tuple(read_roster(roster)) if roster else earlier.roster
    root, export = _opened(store, source)
    found, notes = find_handins(root, assignment, course.settings.handin, store.out, source)
    found, strays = _with_skipped(found, root, export)
    keys, handins = dict(earlier.keys), {}
    taken = {plain_id(key) for key in keys.values()}
    for handin, identity in _distinct([*found, *_absent(found, people)]):
        if identity not in keys:
            keys[identity] = _new_key(handin, taken)
            taken.add(plain_id(keys[identity]))
        handins[keys[identity]] = handin
    handins = dict(sorted(handins.items()))
    if people:
        index = Roster(people)
        handins = {key: _joined(handin, index) for key, handin in handins.items()}
    return ClassList(
        assignment.name,
        handins,
        keys,
        people,
        (*notes, *strays),
        earlier.round,
        course.settings.term,
        assignment.hidden_tests.is_dir(),
    )


def find_student(members: ClassList, wanted: str) -> str:
    """The key of the one hand-in that a key, an id, an email or a name stands for."""
    if wanted in members.handins:
        return wanted
    found = [
        key
        for key, handin in members.handins.items()
        for p in handin.people
        if plain_id(wanted)
        in map(plain_id, filter(None, (p.id, p.canvas_id, p.email, p.login, p.name)))
    ]
    if len(set(found)) != 1:
        advice = f"Choose from: {', '.join(found)}." if found else "gradebook.csv lists them."
        raise UsageError(f"{wanted!r} is not exactly one student of this class. {advice}")
    return found[0]


def _opened(store: Store, source: Path) -> tuple[Path, Export]:
    if source.is_dir():
        inside = [path for path in source.iterdir() if not is_clutter(path.name)]
        if len(inside) != 1 or not inside[0].name.endswith(("_export.zip", "submissions.zip")):
            return source, Export()
        source = inside[0]
    if not source.is_file() or not is_archive(source):
        raise UsageError(f"{source} is not a folder, or a zip or tar archive.")
    root, export = store.folder / "export", store.load(Export)
    stamp = fingerprint(source, source.stat().st_size, source.stat().st_ctime_ns)
    if export.stamp != stamp or not root.is_dir():
        store.save(Export())
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir(parents=True)
        skipped, lost = unpack_export(source, root)
        store.save(export := Export(stamp, skipped, tuple(lost)))
    return root, export


def _with_skipped(
    handins: list[Handin], root: Path, export: Export
) -> tuple[list[Handin], list[str]]:
    """Give each note on the class's archive to the hand-in that it is about, if there is one."""
    owners = {path: i for i, handin in enumerate(handins) for path in handin.files.values()}
    strays, lost = [], set(export.lost)
    for name, note in export.skipped.items():
        places = (root / name, *(root / name).parents)
        i = next((owners[str(place)] for place in places if str(place) in owners), None)
        if i is None:
            strays.append(note)
        elif name in lost:
            handins[i] = replace(handins[i], problem=note)
        elif len(handins[i].notes) < 10:
            handins[i] = replace(handins[i], notes=(*handins[i].notes, note))
    return handins, strays[:20]


def _absent(handins: Sequence[Handin], people: Sequence[Person]) -> list[Handin]:
    index = Roster(people)
    present = {index.find(person) for handin in handins for person in handin.people}
    return [Handin((person,)) for person in people if person not in present]


def _distinct(handins: Sequence[Handin]) -> Iterable[tuple[Handin, str]]:
    """Where two share an identity, their emails or their files tell them apart."""
    counts = Counter(handin.identity for handin in handins)
    for handin in handins:
        emails = [person.email for person in handin.people if person.email]
        more = [*emails, *handin.files] if counts[handin.identity] > 1 else []
        yield handin, " ".join([handin.identity, *more])


def _new_key(handin: Handin, taken: set[str]) -> str:
    first, *others = handin.people
    words = name_words(first.shown)
    if first.name:
        words += name_words(first.id or first.canvas_id)
    stem = "-".join(words)[:50].strip("-") or "student"
    key = stem = stem + ("-group" if others else "")
    copy = 1
    while plain_id(key) in taken:
        key = f"{stem}-{(copy := copy + 1)}"
    return key


def _joined(handin: Handin, roster: Roster) -> Handin:
    people, notes = [], list(handin.notes)
    for person in handin.people:
        if match := roster.find(person):
            # Gradescope knows a student by the email in its own export.
            people.append(
                replace(
                    match,
                    name=match.name or person.name,
                    email=person.email or match.email,
                    id=match.id or person.id,
                    canvas_id=match.canvas_id or person.canvas_id,
                )
            )
        else:
            people.append(person)
            if handin.files or handin.problem:
                notes.append(f"{person.shown} does not match one student of the roster.")
    return replace(handin, people=tuple(people), notes=tuple(notes))
