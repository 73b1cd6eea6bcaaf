"""Whether two descriptions are of one person. Pure. An id is compared only with its own kind."""

import dataclasses
import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from autograder.classroom.exports.handin import Person, name_words, plain_id, without_separators

Clue = tuple[str, str]
Rule = tuple[Callable[[Person], Iterable[Clue]], Callable[[Person, Person], bool]]

_IDS = ("canvas_id", "anonymous_id", "email", "login", "id")
_DESCRIBED = ("name", *reversed(_IDS), "upload")


def link(known: Sequence[Person], new: Sequence[Person], *, by_name: bool = True) -> dict[int, int]:
    """For those of `new` who are surely one of `known`, that one's index. No index comes twice.

    The surest clues go first. A clue that fits two people, on either side, links nobody.
    """
    names = {_name(person) for person in known}

    def by_id_alone(one: Person, other: Person) -> bool:
        """Students type their own ids, so the names must not speak against it."""
        mine, theirs = _words(one), _words(other)
        if _differ(one, other, "canvas_id") or (
            _name(one) and _name(one) in names - {_name(other)}
        ):
            return False
        if mine <= theirs or theirs <= mine:
            return True
        numbered = any(char.isdigit() for word in mine ^ theirs for char in word)
        return bool(mine & theirs) and not numbered and not _differ(one, other, "email")

    def one_account(one: Person, other: Person) -> bool:
        return not _differ(one, other, "canvas_id")

    rules: list[Rule] = [(_by(kind), one_account) for kind in _IDS[:-1]]
    if by_name:
        rules += [(_by("upload"), lambda a, b: one_account(a, b) and _same_uploader(a, b))]
        rules += [(_by("id"), lambda a, b: one_account(a, b) and _name(a) == _name(b))]
        rules += [(_mailboxes, lambda a, b: one_account(a, b) and _name(a) == _name(b) != ())]
        rules += [(_by("id"), by_id_alone), (_labels, lambda a, b: _agree(a, b) and _named(a, b))]
    else:
        rules += [(_by("upload"), lambda a, b: _agree(a, b) and _same_uploader(a, b))]
        rules += [(_by("id"), lambda a, b: _agree(a, b) and _name(a) == _name(b))]
    found: dict[int, int] = {}
    for clues, accept in rules:
        if len(found) == len(new):
            break
        index = _index(known, clues)
        fits = {
            i: {
                j for clue in clues(person) for j in index.get(clue, ()) if accept(person, known[j])
            }
            for i, person in enumerate(new)
            if i not in found
        }
        claims = Counter([*found.values(), *(j for each in fits.values() for j in each)])
        found |= {i: min(js) for i, js in fits.items() if len(js) == 1 and claims[min(js)] == 1}
    return found


def lookalikes(known: Sequence[Person], new: Sequence[Person]) -> list[set[int]]:
    """For each of `new`, the indices of those of `known` who share an id, an upload or a name."""

    def ids(person: Person) -> list[Clue]:
        return [clue for kind in (*_IDS, "upload") for clue in _by(kind)(person)]

    by_id, by_label = _index(known, ids), _index(known, _labels)
    return [
        {j for clue in ids(person) for j in by_id.get(clue, ())}
        | {j for c in _labels(person) for j in by_label.get(c, ()) if _named(person, known[j])}
        for person in new
    ]


def have_other_ids(one: Person, other: Person) -> bool:
    return _differ(one, other, "id") or _differ(one, other, "canvas_id")


def could_be_called(person: Person, name: str) -> bool:
    """False only if both are names, with no word in common. Canvas runs its words together."""
    mine, theirs = ([w for w in name_words(text) if w.isalpha()] for text in (person.name, name))
    shared = any(w in "".join(b) for a, b in ((mine, theirs), (theirs, mine)) for w in a)
    return shared or not (mine and theirs and person.ids)


def updated(old: Person, new: Person) -> Person:
    """`new`, with what it leaves blank taken from `old`."""
    return Person(**{field: value or vars(old)[field] for field, value in vars(new).items()})


@functools.lru_cache(1 << 14)
def describe(person: Person) -> str:
    """As marks.csv shows it: `name: student-01, id: 0042`."""
    values = ((field, without_separators(getattr(person, field))) for field in _DESCRIBED)
    return ", ".join(f"{field.replace('_', ' ')}: {value}" for field, value in values if value)


def described(text: str) -> list[Person]:
    """The people of one or more descriptions, with semicolons between them."""
    people = []
    for part in text.split(";"):
        pairs = re.findall(r"(?:^|,) *([a-z ]+): ([^,]+)", part)
        values = {field.replace(" ", "_"): value.strip() for field, value in pairs}
        people.append(Person(**{field: values.get(field, "") for field in _DESCRIBED}))
    return [person for person in people if any(dataclasses.astuple(person))]


def squashed(text: str) -> str:
    return "".join(name_words(plain_id(text)))


def _index(
    people: Sequence[Person], clues: Callable[[Person], Iterable[Clue]]
) -> dict[Clue, set[int]]:
    index = defaultdict(set)
    for i, person in enumerate(people):
        for clue in clues(person):
            index[clue].add(i)
    return index


def _by(kind: str) -> Callable[[Person], list[Clue]]:
    return lambda person: [(kind, value)] if (value := _value(person, kind)) else []


def _mailboxes(person: Person) -> set[Clue]:
    """A login is often what comes before the @."""
    names = (text.lower().partition("@")[0] for text in (person.email, person.login))
    return {("mailbox", name) for name in names if name}


def _value(person: Person, kind: str) -> str:
    value: str = getattr(person, kind)
    return value if kind in ("anonymous_id", "upload") or not value else plain_id(value)


def _differ(one: Person, other: Person, kind: str) -> bool:
    return len({_value(one, kind), _value(other, kind)} - {""}) == 2


def _agree(one: Person, other: Person) -> bool:
    return not any(_differ(one, other, kind) for kind in _IDS)


def _same_uploader(one: Person, other: Person) -> bool:
    """Partners share an upload, and may share a name. An email may move to another domain."""
    mailboxes = {person.email.lower().partition("@")[0] for person in (one, other)} - {""}
    return bool(one.anonymous_id or other.anonymous_id) or (
        len(mailboxes) < 2 and _named(one, other)
    )


def _name(person: Person) -> tuple[str, ...]:
    return tuple(sorted(name_words(person.name)))


def _words(person: Person) -> set[str]:
    return {word for word in _name(person) if len(word) > 1 or word.isdigit()}


@functools.lru_cache(1 << 14)
def _spellings(name: str) -> frozenset[str]:
    """Canvas runs a name together, surname first."""
    words = name_words(plain_id(name))[:12]
    return frozenset("".join(words[i:] + words[:i]) for i in range(len(words)))


def _labels(person: Person) -> set[Clue]:
    """What a file of theirs might be called."""
    ids = (person.id, person.login, person.email, person.email.partition("@")[0])
    return {("label", text) for text in (*_spellings(person.name), *map(squashed, ids)) if text}


def _named(one: Person, other: Person) -> bool:
    """One name, or a file's name that is the other's id, login or email."""
    return bool(_spellings(one.name) & _spellings(other.name)) or any(
        ("label", squashed(a.name)) in _labels(b)
        for a, b in ((one, other), (other, one))
        if not any(getattr(a, kind) for kind in _IDS)
    )
