"""Build the class list: find the hand-ins, match them to the roster, and give each its key."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from autograder.classroom.exports.discover import find_handins
from autograder.classroom.exports.handin import (
    ATTACHMENT,
    Handin,
    Person,
    latest,
    plain_id,
    upload_of,
)
from autograder.classroom.people import identity, marks
from autograder.classroom.people.registry import Registry
from autograder.classroom.people.roster import join_roster, read_roster
from autograder.classroom.store.export import open_export, with_skipped
from autograder.classroom.store.folder import Store
from autograder.classroom.store.records import ClassList
from autograder.course.layout import Assignment, Course
from autograder.errors import UsageError
from autograder.text import counted


def enrol(
    store: Store, course: Course, assignment: Assignment, source: Path, roster: Path | None
) -> ClassList:
    """With no `roster`, the last run's is used."""
    earlier = store.load(ClassList)
    listed = tuple(read_roster(roster)) if roster else earlier.roster
    registry = Registry(earlier)
    registry.restore(marks.people_in(store.out / marks.FILE))
    root, export = open_export(store, source)
    canvas_ids = {plain_id(person.canvas_id) for person in (*listed, *registry.latest)}
    found, notes = find_handins(
        root, assignment, course.settings.handin, store.out, source, canvas_ids
    )
    found, strays = with_skipped(found, root, export)
    found = _with_known_names(_one_description_each(found), registry.latest)
    if anonymous := sum(bool(h.people[0].anonymous_id) for h in found):
        notes.append(
            f"canvas.csv leaves out {counted(anonymous, 'anonymous hand-in')}. Once Canvas shows "
            "names, download again and grade into this folder: the marks will follow."
        )
    exported = {tuple(handin.files.values()): handin.people[0] for handin in found if handin.files}
    found = _one_handin_each(join_roster(found, listed) if listed else found)
    people = list(dict.fromkeys(person for handin in found for person in handin.people))
    numbers = dict(zip(people, registry.recognise(people), strict=True))
    firsts = [exported.get(tuple(handin.files.values()), handin.people[0]) for handin in found]
    groups = [tuple(numbers[person] for person in handin.people) for handin in found]
    keys = registry.keys_for(dict(zip(groups, firsts, strict=True)))
    found = [_with_time(h, earlier.handins.get(key)) for key, h in zip(keys, found, strict=True)]
    return replace(
        earlier,
        assignment=assignment.name,
        handins=dict(sorted(zip(keys, _with_clashes(found, listed), strict=True))),
        people=registry.people,
        owners=registry.owners,
        roster=listed,
        notes=(*notes, *strays),
        term=course.settings.term,
        hidden_tests=assignment.hidden_tests.is_dir(),
    )


def find_student(members: ClassList, wanted: str) -> str:
    """The key of the one hand-in that a key, an id, an email or a name stands for."""
    if wanted in members.handins:
        return wanted
    found = [
        key
        for key, handin in members.handins.items()
        if not set(members.owners.get(wanted, ())).isdisjoint(members.owners[key])
        or any(person.answers_to(wanted) for person in handin.people)
    ]
    if len(found) != 1:
        advice = f"Choose from: {', '.join(found)}." if found else "gradebook.csv lists them."
        raise UsageError(f"{wanted!r} is not exactly one student of this class. {advice}")
    return found[0]


def _one_description_each(handins: Sequence[Handin]) -> list[Handin]:
    """Somebody who is named on several hand-ins becomes the same `Person` on each."""

    def account(person: Person) -> object:
        typed = person.id and (plain_id(person.id), person.name)
        return person.canvas_id or person.email.lower() or typed or person

    people: dict[object, Person] = {}
    for handin in sorted(handins, key=_time):
        for person in handin.people:
            people[account(person)] = identity.updated(people.get(account(person), person), person)
    return [
        replace(handin, people=tuple(dict.fromkeys(people[account(p)] for p in handin.people)))
        for handin in handins
    ]


def _with_known_names(handins: list[Handin], known: Sequence[Person]) -> list[Handin]:
    """An anonymous upload may have been downloaded with its name before."""
    named = {p.upload: p for p in known if p.canvas_id and p.upload}
    return [
        replace(h, people=(replace(named[h.people[0].upload], anonymous_id=""),))
        if h.people[0].anonymous_id and h.people[0].upload in named
        else h
        for h in handins
    ]


def _one_handin_each(handins: Sequence[Handin]) -> list[Handin]:
    """Of several from the same people, the latest counts."""
    versions: dict[frozenset[Person], list[Handin]] = defaultdict(list)
    for handin in sorted(handins, key=_time):
        versions[frozenset(handin.people)].append(handin)
    found = []
    for same in versions.values():
        handin = latest(same)
        if same[1:] and not all(each.time for each in same):
            doubt = "It is not known which of several hand-ins is the latest."
            handin = replace(handin, doubts=(*handin.doubts, doubt))
        found.append(handin)
    return found


def _with_time(handin: Handin, earlier: Handin | None) -> Handin:
    """A plain folder has no times, which makes nobody punctual. Canvas's files do tell."""
    tells = handin.time or not handin.files or upload_of(handin.files).startswith(ATTACHMENT)
    if tells or not earlier or not (earlier.time or earlier.late):
        return handin
    note = "This export has no times, so lateness is as an earlier export had it."
    return replace(handin, time=earlier.time, late=earlier.late, notes=(*handin.notes, note))


def _with_clashes(handins: Sequence[Handin], roster: Sequence[Person]) -> list[Handin]:
    """An id that two people give is kept only by the one whom the roster gives it to."""
    appearances = Counter(person for handin in handins for person in handin.people)
    ids = Counter(plain_id(person.id) for person in appearances if person.id)
    listed = Counter((plain_id(person.id), person.name) for person in roster)
    claimed = Counter((plain_id(person.id), person.name) for person in appearances)
    found = []
    for handin in handins:
        people, notes, doubts = [], list(handin.notes), list(handin.doubts)
        for person in handin.people:
            if appearances[person] > 1:
                doubts.append(f"{person.shown} has more than one submission: remove the others.")
            pair = plain_id(person.id), person.name
            if ids[pair[0]] > 1 and not (listed[pair] and claimed[pair] == 1):
                notes.append(f"{person.shown} gives the id {person.id}, as somebody else does.")
                person = replace(person, id="")
            people.append(person)
        found.append(
            replace(handin, people=tuple(people), notes=tuple(notes), doubts=tuple(doubts))
        )
    return found


def _time(handin: Handin) -> float:
    return datetime.fromisoformat(handin.time).timestamp() if handin.time else 0
