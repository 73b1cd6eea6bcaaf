"""From submissions to a short list of pairs, the most alike first."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from autograder.classroom.exports.handin import Person, plain_id
from autograder.classroom.similarity.given import Given
from autograder.classroom.similarity.profile import Profile, profile, traits_in
from autograder.classroom.similarity.scoring import Comparison, Match
from autograder.errors import UsageError
from autograder.text import clip

MOST_PAIRS, TOP_PAIRS, _NEAREST, _LOWEST_SCORE = 1000, 50, 5, 10


@dataclass(frozen=True)
class Work:
    """A submission. Its files are read on demand, since a class's would not fit in memory."""

    name: str  # in the class, its key
    people: tuple[Person, ...]
    files: Callable[[], Mapping[str, str]]
    outside: bool = False  # from a folder to compare against


@dataclass(frozen=True)
class Pair:
    first: Work  # always of the class
    second: Work
    score: int
    matches: list[Match]  # with their lines, in the top pairs


def rank(works: Sequence[Work], given: Given) -> tuple[Iterable[Pair], list[str]]:
    """Each submission with its nearest few, and notes on what could not be compared."""
    if len(works) < 2:
        return [], []
    works = sorted(works, key=lambda work: work.outside)
    common, notes = traits_in(given.files), list[str]()
    comparison = Comparison([_profile(work, given, common, notes) for work in works])
    scores = comparison.scores()
    for group in _partners(works):
        scores[np.ix_(group, group)] = 0
    chosen = {
        (min(i, j), max(i, j))
        for i, work in enumerate(works)
        if not work.outside
        for j in np.argsort(-scores[i], kind="stable")[:_NEAREST].tolist()
        if scores[i, j] >= _LOWEST_SCORE
    }
    order = sorted(chosen, key=lambda pair: (-scores[pair], pair))[:MOST_PAIRS]
    pairs = (
        Pair(
            works[i], works[j], round(float(scores[i, j])), comparison.matches(i, j, n < TOP_PAIRS)
        )
        for n, (i, j) in enumerate(order)
    )
    return pairs, notes


def _profile(work: Work, given: Given, common: set[int], notes: list[str]) -> Profile:
    try:
        found = profile(given.own_files(work.files()), common)
    except UsageError as error:
        notes.append(f"{work.name} was not compared. {clip(str(error), 300)}")
        return profile({}, common)
    if not found.whole:
        notes.append(f"{work.name} is very large, so only a part of it was compared.")
    return found


def _partners(works: Sequence[Work]) -> list[list[int]]:
    """The submissions that share a person. An id is compared only with ids of its kind."""
    groups = defaultdict(list)
    for i, work in enumerate(works):
        for person in work.people:
            for kind, value in enumerate((person.id, person.email, person.canvas_id)):
                if value.strip():
                    groups[kind, plain_id(value)].append(i)
    return [group for group in groups.values() if len(group) > 1]
