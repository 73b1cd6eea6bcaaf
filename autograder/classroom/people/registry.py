"""Everybody whom a class folder has seen, and the keys that stand for them.

A person has a number that never changes. A key stands for one set of people for good: when a
partner joins, the pair gets a new key, and entries under the old one still reach its owner.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from autograder.classroom.exports.handin import Person, name_words, plain_id
from autograder.classroom.people import identity
from autograder.classroom.store.records import ClassList


class Registry:
    def __init__(self, earlier: ClassList) -> None:
        self.people = dict(earlier.people)
        self.owners = dict(earlier.owners)
        self._preferred = [key for key, handin in earlier.handins.items() if handin.files]
        self._preferred += earlier.handins

    @property
    def latest(self) -> list[Person]:
        return [seen[-1] for seen in self.people.values()]

    def restore(self, rows: Iterable[tuple[str, Sequence[Person]]]) -> None:
        """Learn the keys and people of a marks.csv that comes from another folder."""
        rows = list(rows)
        numbers = {identity.describe(p): n for n, seen in self.people.items() for p in seen}
        strangers = [p for _, people in rows for p in people if identity.describe(p) not in numbers]
        strangers, known = list(dict.fromkeys(strangers)), list(self.people)
        links = identity.link(self.latest, strangers)
        for i, person in enumerate(strangers):
            number = known[links[i]] if i in links else self._next_number()
            self.people[number] = (person, *self.people.get(number, ()))
            numbers[identity.describe(person)] = number
        taken = set(map(plain_id, self.owners))
        ids = {text for seen in self.people.values() for person in seen for text in person.ids}
        # A second row for people who have one here is a copy, and its label is no key of theirs.
        copies = {tuple(people) for label, people in rows if plain_id(label) in taken}
        for label, people in (row for row in rows if tuple(row[1]) not in copies):
            key = label.lower()
            is_key = 0 < len(key) < 120 and key == "-".join(name_words(key))
            if people and is_key and plain_id(key) not in taken and plain_id(key) not in ids:
                self.owners[key] = tuple(numbers[identity.describe(person)] for person in people)
                taken.add(plain_id(key))

    def recognise(self, people: Sequence[Person]) -> list[int]:
        """The numbers of today's people, who are all different."""
        known, latest = list(self.people), self.latest
        links = identity.link(latest, people)
        numbers = []
        for i, person in enumerate(people):
            numbers.append(number := known[links[i]] if i in links else self._next_number())
            seen = self.people.get(number, ())
            now = identity.updated(seen[-1], person) if seen else person
            self.people[number] = (*(old for old in seen if old != now), now)
        # One of today's people may prove that two earlier ones were the same.
        rest = sorted(set(range(len(known))) - set(links.values()))
        today = [self.people[number][-1] for number in numbers]
        for i, j in identity.link(today, [latest[k] for k in rest], by_name=False).items():
            self._merge(known[rest[i]], numbers[j])
        return numbers

    def keys_for(self, groups: Mapping[tuple[int, ...], Person]) -> list[str]:
        """A key for each set of people. A new one is named after the person beside it."""
        order = [*self._preferred, *self.owners]
        keys = {frozenset(self.owners[key]): key for key in reversed(order)}
        taken = set(map(plain_id, self.owners))
        stems = {g: _stem(first, len(g)) for g, first in groups.items() if frozenset(g) not in keys}
        counts = Counter(stems.values())
        for group, stem in stems.items():
            if counts[stem] > 1 or plain_id(stem) in taken:  # a number would depend on the order
                first = groups[group]
                more = name_words(first.email.partition("@")[0] or first.upload)
                stem = "-".join([stem, *more])[:100].strip("-")
            key, copy = stem, 1
            while plain_id(key) in taken:
                key = f"{stem}-{(copy := copy + 1)}"
            taken.add(plain_id(key))
            keys[frozenset(group)] = key
        self.owners |= {keys[frozenset(group)]: group for group in groups}
        return [keys[frozenset(group)] for group in groups]

    def _next_number(self) -> int:
        return next(reversed(self.people), 0) + 1

    def _merge(self, old: int, number: int) -> None:
        if not any({old, number} <= set(group) for group in self.owners.values()):
            self.people[number] = (*self.people[old], *self.people[number])
            self.people[old] = (Person(),)  # its number is never used again
            self.owners = {
                key: tuple(number if n == old else n for n in group)
                for key, group in self.owners.items()
            }


def _stem(first: Person, people: int) -> str:
    words = name_words(first.shown)
    if first.name:
        words += name_words(first.id or first.canvas_id)
    stem = "-".join(words)[:50].strip("-") or "student"
    return f"{stem}-group" if people > 1 else stem
