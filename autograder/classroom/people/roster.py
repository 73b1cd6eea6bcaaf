"""Who is in the class, and which of them handed in what."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from autograder.classroom.exports.handin import Handin, Person, name_words, plain_id
from autograder.classroom.people import identity
from autograder.classroom.people.sheet import read_sheet, require_unique
from autograder.errors import UsageError
from autograder.text import clip

_IDS = ("sis user id", "sid", "student id", "studentid", "student number", "id number", "id")
_EMAILS = ("email", "e mail", "email address", "e mail address")
_LOGINS = ("sis login id", "login", "username", "login id")
_NAMES = ("name", "full name", "student", "student name")
_GROUPS = ("group", "group name", "team")


def read_roster(path: Path) -> list[Person]:
    """Gradescope's roster, Canvas's gradebook, or any table with ids or emails."""
    known = {*_IDS, *_EMAILS, *_LOGINS, "canvas user id"}
    sheet = read_sheet(path, lambda row: not known.isdisjoint(row), "a column ID or Email")
    require_unique(path, [name for name in sheet.columns if name in {*known, *_NAMES, *_GROUPS}])
    from_canvas = bool({"sis user id", "sis login id"} & set(sheet.columns))
    people: dict[tuple[int, str], Person] = {}
    for number, cells in sheet.records():
        canvas_id = cells.pop("id", "") if from_canvas else cells.get("canvas user id", "")
        parts = _first(cells, ("first name", "firstname")), _first(cells, ("last name", "lastname"))
        login = _first(cells, _LOGINS)
        person = Person(
            name=_first(cells, _NAMES) or " ".join(parts).strip(),
            id=_first(cells, _IDS),
            email=_first(cells, _EMAILS) or (login if "@" in login else ""),
            canvas_id=canvas_id,
            login=login,
            section=cells.get("section", ""),
            group=_first(cells, _GROUPS),
        )
        if re.fullmatch(r"\d[.,]\d+[eE]\+\d+", person.id):
            raise UsageError(f"{path}, row {number}: a spreadsheet rounded the id to {person.id}.")
        is_staff = cells.get("role", "").lower() in ("instructor", "ta", "teacher", "reader")
        is_dummy = not person.id and sorted(name_words(person.name)) == ["student", "test"]
        ids = person.id, canvas_id, person.email, login
        if is_staff or is_dummy or not any(ids):
            continue  # Canvas's "Points Possible" is such a row
        account = next((kind, plain_id(text)) for kind, text in enumerate(ids) if text)
        earlier = people.setdefault(account, person)
        if replace(earlier, section="") != replace(person, section=""):
            raise UsageError(f"{path}, row {number}: {account[1]} is also {earlier.shown}.")
    if not people:
        raise UsageError(f"{path} lists nobody with an id or an email.")
    return list(people.values())


def join_roster(handins: Sequence[Handin], roster: Sequence[Person]) -> list[Handin]:
    """The hand-ins with the roster's names and ids, and an empty one for each absent student."""
    people = list(dict.fromkeys(person for handin in handins for person in handin.people))
    links = {people[i]: j for i, j in identity.link(roster, people).items()}
    absent = dict.fromkeys(sorted(set(range(len(roster))) - set(links.values())))
    groups = defaultdict(list)
    for j, person in enumerate(roster):
        groups[identity.squashed(person.group)].append(j)
    alike = dict(zip(people, identity.lookalikes(roster, people), strict=True))
    joined, unclaimed = [], []
    for handin in handins:
        first, notes, doubts = handin.people[0], list(handin.notes), list(handin.doubts)
        name = identity.squashed(first.name)
        group = groups.get(name, []) if name and not (first.email or handin.people[1:]) else []
        partners = [j for j in group if j in absent]
        for j in partners:
            del absent[j]
        own = [p for p in handin.people if p in links or not partners]
        for person in own:
            if person not in links and not person.anonymous_id:
                notes.append(f"{person.shown} does not match one student of the roster.")
                doubts += [
                    f"{person.shown} counts as somebody else than the roster's "
                    f"{identity.describe(roster[j])}. If they are one person, give the roster "
                    "this hand-in's email or id, in a column `email` or `id`."
                    for j in sorted(alike[person] - set(links.values()))[:3]
                ]
            if person not in links:
                unclaimed.append(person.shown)
            elif not group and _is_a_group(person, roster[links[person]]):
                unclaimed.append(person.shown)
                notes.append(
                    f"{person.shown} looks like a group, and Canvas names one member only. "
                    "Give the roster a column `group`, so that the others share the grade."
                )
        members = [_as_listed(p, roster[links[p]]) if p in links else p for p in own]
        members += [roster[j] for j in partners]
        joined.append(
            replace(handin, people=tuple(members), notes=tuple(notes), doubts=tuple(doubts))
        )
    doubt = f"Their work may be in the hand-in of {clip(', '.join(sorted(unclaimed)), 150)}."
    return [*joined, *(Handin((roster[j],), doubts=(doubt,) if unclaimed else ()) for j in absent)]


def _is_a_group(person: Person, listed: Person) -> bool:
    """Canvas names a group's files after the group."""
    words = [word for word in name_words(listed.name) if word.isascii() and word.isalpha()]
    name = identity.squashed(person.name)
    return bool(person.canvas_id and words) and not any(word in name for word in words)


def _as_listed(person: Person, listed: Person) -> Person:
    """Gradescope knows a student by the email in its own export."""
    return replace(identity.updated(person, listed), email=person.email or listed.email)


def _first(cells: dict[str, str], columns: Sequence[str]) -> str:
    return next((cells[column] for column in columns if column in cells), "")
