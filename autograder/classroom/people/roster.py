"""Who is in the class, and which of them handed in what."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from autograder.classroom.exports.handin import Person, name_words, plain_id
from autograder.classroom.people.sheet import read_sheet
from autograder.errors import UsageError

_IDS = ("sis user id", "sid", "student id", "studentid", "student number", "id number", "id")
_EMAILS = ("email", "e mail", "email address", "e mail address")
_LOGINS = ("sis login id", "login", "username")


def read_roster(path: Path) -> list[Person]:
    """Gradescope's roster, Canvas's gradebook, or any table with ids or emails."""
    known = {*_IDS, *_EMAILS, *_LOGINS}
    sheet = read_sheet(path, lambda row: not known.isdisjoint(row), "a column ID or Email")
    from_canvas = bool({"sis user id", "sis login id"} & set(sheet.columns))
    people: dict[str, Person] = {}
    for number, cells in sheet.records():
        canvas_id = cells.pop("id", "") if from_canvas else ""
        parts = _first(cells, ("first name", "firstname")), _first(cells, ("last name", "lastname"))
        login = _first(cells, _LOGINS)
        person = Person(
            name=_first(cells, ("name", "full name", "student", "student name"))
            or " ".join(parts).strip(),
            id=_first(cells, _IDS),
            email=_first(cells, _EMAILS) or (login if "@" in login else ""),
            canvas_id=canvas_id,
            login=login,
            section=cells.get("section", ""),
        )
        if re.fullmatch(r"\d[.,]\d+[eE]\+\d+", person.id):
            raise UsageError(f"{path}, row {number}: a spreadsheet rounded the id to {person.id}.")
        is_staff = cells.get("role", "").lower() in ("instructor", "ta", "teacher", "reader")
        if is_staff or not (person.id or person.email or canvas_id or login):
            continue  # Canvas's "Points Possible" is such a row
        earlier = people.setdefault(person.identity or login, person)
        if replace(earlier, section="") != replace(person, section=""):
            raise UsageError(f"{path}, row {number}: {person.identity} is also {earlier.shown}.")
    if not people:
        raise UsageError(f"{path} lists nobody with an id or an email.")
    return list(people.values())


class Roster:
    def __init__(self, people: Sequence[Person]) -> None:
        self._index: dict[tuple[str, str], set[Person]] = defaultdict(set)
        for person in people:
            labels = (person.id, person.login, person.email, person.email.partition("@")[0])
            for clue in (*_clues(person), *(("label", _label(text)) for text in labels)):
                self._index[clue].add(person)
            self._index["label", _label(person.name)].add(person)

    def find(self, person: Person) -> Person | None:
        """By id or email, which must agree. A file's name, with neither, may be any one column."""
        clues = [clue for clue in _clues(person) if clue[1]]
        if person.canvas_id and ("canvas", plain_id(person.canvas_id)) not in self._index:
            clues.append(("id", plain_id(person.canvas_id)))
        clues = clues or [("label", _label(person.name))]
        found = {match for clue in clues if clue[1] for match in self._index.get(clue, ())}
        return found.pop() if len(found) == 1 else None


def _clues(person: Person) -> list[tuple[str, str]]:
    ids = [("id", plain_id(person.id)), ("canvas", plain_id(person.canvas_id))]
    return [*ids, ("email", person.email.lower())]


def _label(text: str) -> str:
    return " ".join(sorted(name_words(plain_id(text))))


def _first(cells: dict[str, str], columns: Sequence[str]) -> str:
    return next((cells[column] for column in columns if column in cells), "")
