"""Write what only staff read: the class page, each submission's code, and what is similar."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

from autograder.classroom.reports import pages
from autograder.classroom.reports.caches import file_stamp, load_cache, program_stamp
from autograder.classroom.reports.overview import Overview
from autograder.classroom.reports.similar import write_similarity
from autograder.classroom.similarity.given import Given
from autograder.classroom.store.folder import Store, write_if_changed
from autograder.classroom.store.records import Change, ClassList, Sources
from autograder.course.layout import Assignment, Course
from autograder.errors import UsageError
from autograder.files import fingerprint


@dataclass(frozen=True)
class _CodePages:
    FILE: ClassVar = "code_pages.json"
    seals: dict[str, str] = field(default_factory=dict)  # by key: of a page and its inputs
    version: int = 1


def write_staff_pages(
    store: Store,
    course: Course,
    assignment: Assignment,
    members: ClassList,
    overview: Overview,
    log: Sequence[Change],
) -> Overview:
    """Returns the overview with its similar pairs."""
    given = Given(course, assignment)
    code = _write_code(store, given, overview)
    overview = replace(overview, similarity=write_similarity(store, course, given, members))
    write_if_changed(store.out / "index.html", pages.index(overview, log, code))
    return overview


def _write_code(store: Store, given: Given, overview: Overview) -> dict[str, str]:
    """Returns the page of each key that has source files."""
    earlier, seals, links = load_cache(store, _CodePages).seals, {}, {}
    common = fingerprint(program_stamp(), given.files, overview.title)
    for row in (row for row in overview.rows if row.folder == row.key):  # a group may have more
        path = store.out / _page_of(row.key)
        inputs = (common, row.names, file_stamp(store.path(Sources, row.key)))
        if earlier.get(row.key) != fingerprint(inputs, file_stamp(path)):
            try:
                files = store.load(Sources, row.key).files
            except UsageError:  # the similarity's notes say so
                files = {}
            if files:
                page = pages.code(overview.title, row, files, given.own_files(files))
                write_if_changed(path, page)
            else:
                path.unlink(missing_ok=True)
        seals[row.key] = fingerprint(inputs, file_stamp(path))
        if path.exists():
            links[row.key] = _page_of(row.key)
    gone = {store.out / _page_of(key) for key in earlier.keys() - seals.keys()}
    for path in gone.intersection(store.out.glob(_page_of("*"))):
        path.unlink()
    store.save(_CodePages(seals))
    return links


def _page_of(key: str) -> str:
    return f"code/{key}.html"
