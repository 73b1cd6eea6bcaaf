"""similarity.csv, and a side-by-side page for each of the top pairs. For staff only."""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import ClassVar

from autograder.classroom.people.sheet import as_csv, safe
from autograder.classroom.reports import pages
from autograder.classroom.reports.caches import file_stamp, load_cache, program_stamp
from autograder.classroom.reports.overview import Similarity, SimilarPair
from autograder.classroom.similarity import folders
from autograder.classroom.similarity.given import Given
from autograder.classroom.similarity.ranking import TOP_PAIRS, Pair, Work, rank
from autograder.classroom.similarity.scoring import IDENTICAL
from autograder.classroom.similarity.traits import Function
from autograder.classroom.store.folder import Store, write_if_changed
from autograder.classroom.store.records import ClassList, Compared, Sources
from autograder.course.layout import Course
from autograder.errors import UsageError
from autograder.files import fingerprint
from autograder.text import clip

FILE, FOLDER = "similarity.csv", "similarity"
_MOST_PLACES, _MOST_NOTES = 6, 20


@dataclass(frozen=True)
class _Cache:
    FILE: ClassVar = "similarity.json"
    seal: str = ""  # of the inputs, of `found`, and of the files that were written
    found: Similarity | None = None
    version: int = 1


def write_similarity(store: Store, course: Course, given: Given, members: ClassList) -> Similarity:
    """Does nothing while the code, the people and the written files are as they were."""
    compared, notes = _compared(store)
    inputs = fingerprint(
        [(k, h.people, file_stamp(store.path(Sources, k))) for k, h in members.handins.items()],
        (compared, notes, given.files, given.assignment.kernel_files, sorted(given.others)),
        (program_stamp(), sys.version),
    )
    cache = load_cache(store, _Cache)
    if cache.found and cache.seal == _seal(store, inputs, cache.found):
        return cache.found
    with ExitStack() as stack:
        works, read = folders.of_class(store, members), []
        names = Counter(folder.name for folder in compared)
        for folder in compared:
            label = folder.name if names[folder.name] == 1 else str(folder)
            try:
                works += folders.of_folder(folder, label, course, given.assignment, stack)
                read.append(str(folder))
            except UsageError as error:
                notes.append(f"{folder} was not compared. {clip(str(error), 300)}")
        pairs, more = rank(works, given)
        listed = [_listed(store, pair, i < TOP_PAIRS) for i, pair in enumerate(pairs)]
    notes += more
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"And {len(notes) - _MOST_NOTES:,} more like these."]
    found = Similarity(tuple(listed), tuple(read), tuple(clip(note, 600) for note in notes))
    kept = {store.out / pair.page for pair in listed}
    for stale in set(store.out.glob(f"{FOLDER}/pair-*.html")) - kept:
        stale.unlink()
    write_if_changed(store.out / FILE, _sheet(listed))
    store.save(_Cache(_seal(store, inputs, found), found))
    return found


def _compared(store: Store) -> tuple[dict[Path, str], list[str]]:
    """The remembered folders with their stamps. None of their troubles stops the grading."""
    try:
        return {p: folders.stamp(p) for p in map(Path, store.load(Compared).folders)}, []
    except UsageError as error:
        return {}, [f"No other folder was compared, so give --compare again. {error}"]


def _seal(store: Store, inputs: str, found: Similarity) -> str:
    written = [FILE, *(pair.page for pair in found.pairs if pair.page)]
    return fingerprint(inputs, found, [file_stamp(store.out / name) for name in written])


def _listed(store: Store, pair: Pair, with_page: bool) -> SimilarPair:
    places = [_place(*match.functions) for match in pair.matches]
    if len(places) > _MOST_PLACES:
        places[_MOST_PLACES:] = [f"and {len(places) - _MOST_PLACES} more"]
    identical = pair.score == IDENTICAL
    where = "Identical files" if identical else "; ".join(places)
    first, second = pair.first, pair.second
    listed = SimilarPair(
        first.name, clip(second.name, 300), _names(first), _names(second), pair.score, where
    )
    if with_page:
        listed = replace(listed, page=f"{FOLDER}/pair-{fingerprint(first.name, second.name)}.html")
        page = pages.side_by_side(listed, pair.matches, first.files(), second.files())
        write_if_changed(store.out / listed.page, page)
    return listed


def _names(work: Work) -> str:
    names = work.name if work.outside else ", ".join(person.shown for person in work.people)
    return clip(names, 300)


def _place(first: Function, second: Function) -> str:
    """As `add.py: kernel`, and `a.py ~ b.py: f ~ g` where the two differ."""
    files = [PurePosixPath(function.file).name for function in (first, second)]
    both = (dict.fromkeys(clip(n, 100) for n in ns) for ns in (files, [first.name, second.name]))
    return ": ".join(filter(None, map(" ~ ".join, both)))


def _sheet(pairs: Sequence[SimilarPair]) -> str:
    rows = [["rank", "score", "first", "second", "first_names", "second_names", "where", "page"]]
    for number, p in enumerate(pairs, 1):
        text = (p.first, p.second, p.first_names, p.second_names, p.where, p.page)
        rows.append([str(number), str(p.score), *map(safe, text)])
    return as_csv(rows)
