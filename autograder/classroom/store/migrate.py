"""Bring a class list of version 1 up to date. It had a key for each hand-in, and no people."""

from dataclasses import replace

from autograder.classroom.exports.handin import Person, upload_of
from autograder.classroom.store.records import ClassList


def migrated(old: ClassList) -> ClassList:
    if old.version > 1:
        return old
    numbers: dict[object, int] = {}
    people: dict[int, tuple[Person, ...]] = {}

    def number(account: object, person: Person) -> int:
        if account not in numbers:
            numbers[account] = len(numbers) + 1
            people[numbers[account]] = (person,)
        return numbers[account]

    owners = {
        key: tuple(
            number(p if p.ids else (key, i), replace(p, upload=upload_of(handin.files)))
            for i, p in enumerate(handin.people)
        )
        for key, handin in old.handins.items()
    }
    # Of those who had left the export, only one id, email or name was kept.
    on_canvas = any(p.canvas_id and not p.id for h in old.handins.values() for p in h.people)
    for text, key in old.keys.items():
        if key not in owners:
            owners[key] = tuple(
                number((key, part), _from_text(part, on_canvas)) for part in text.split(" + ")
            )
    return replace(old, keys={}, people=people, owners=owners, version=ClassList.version)


def _from_text(text: str, on_canvas: bool) -> Person:
    if email := next((word for word in text.split() if "@" in word), ""):
        return Person(email=email)
    return Person(canvas_id=text) if on_canvas and text.isdigit() else Person(text)
