"""The submissions to compare: a class's own, and those in the folders that --compare names."""

import functools
import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from autograder.classroom.exports.discover import find_handins
from autograder.classroom.exports.handin import may_be_work
from autograder.classroom.similarity.ranking import Work
from autograder.classroom.store.folder import Store
from autograder.classroom.store.records import ClassList, Compared, Sources
from autograder.course.layout import Assignment, Course
from autograder.errors import UsageError
from autograder.files import fingerprint, walk
from autograder.submission.sources import SOURCE_SUFFIXES, open_submission
from autograder.submission.unpack import is_archive, is_clutter, unpack_export

MOST_IN_FOLDER, _MOST_FILES = 5000, 200_000


def remember(store: Store, named: Sequence[str], source: Path) -> None:
    """They replace the folders named before. An empty name adds none, and so forgets those."""
    folders = dict.fromkeys(Path(name).resolve() for name in named if name)
    for folder in folders:
        if not os.access(folder, os.R_OK):
            raise UsageError(f"--compare: there is no readable folder {folder}.")
        if not (folder.is_dir() or (folder.is_file() and is_archive(folder))):
            raise UsageError(f"--compare: {folder} is not a folder, or a zip or tar archive.")
        if any(p.is_relative_to(folder) or folder.is_relative_to(p) for p in (store.out, source)):
            raise UsageError(f"--compare: {folder} overlaps this class's own submissions or --out.")
        stamp(folder)
    if named:
        store.save(Compared(tuple(map(str, folders))))


def stamp(folder: Path) -> str:
    """Changes when any file in the folder does."""
    paths, store = [folder], Store(folder)
    for parent, folders, files in walk(store.folder if _is_class(folder) else folder):
        folders[:] = [name for name in folders if not is_clutter(name)]
        paths += [Path(parent, name) for name in files]
        if len(paths) > _MOST_FILES:
            raise UsageError(f"--compare: {folder} has over {_MOST_FILES:,} files.")
    found = []
    for path in sorted(paths):
        with suppress(OSError):
            status = path.lstat()
            found.append((str(path), status.st_size, status.st_ctime_ns))
    return fingerprint(found)


def of_class(store: Store, members: ClassList, label: str = "") -> list[Work]:
    def files(key: str) -> Mapping[str, str]:
        return store.load(Sources, key).files

    return [
        Work(label + key, handin.people, functools.partial(files, key), outside=bool(label))
        for key, handin in members.handins.items()
        if store.path(Sources, key).exists()
    ]


def of_folder(
    folder: Path, label: str, course: Course, assignment: Assignment, stack: ExitStack
) -> list[Work]:
    """An archive stays unpacked for as long as `stack` is open."""
    if not os.access(folder, os.R_OK):
        raise UsageError("It is gone, or cannot be read.")
    if _is_class(folder):
        works = of_class(Store(folder), Store(folder).load(ClassList), f"{label}/")
    else:
        root = folder
        if not folder.is_dir():
            root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            unpack_export(folder, root)
        works = _handins(root, label, course, assignment)
    if len(works) > MOST_IN_FOLDER:
        raise UsageError(f"It has over {MOST_IN_FOLDER:,} submissions.")
    return works


def _is_class(folder: Path) -> bool:
    return os.path.isfile(Store(folder).path(ClassList))


def _handins(root: Path, label: str, course: Course, assignment: Assignment) -> list[Work]:
    try:
        handins, _ = find_handins(root, assignment, course.settings.handin, root, root, ())
    except UsageError:  # it is no class: perhaps one person's solutions
        if not any(name.endswith(SOURCE_SUFFIXES) for *_, names in walk(root) for name in names):
            raise UsageError("It holds no source files.") from None
        return [Work(label, (), functools.partial(_read, {"": str(root)}), outside=True)]
    works, loose = [], dict[str, str]()
    for handin in handins:
        name = ", ".join(person.shown for person in handin.people)
        if name in handin.files and name.endswith(SOURCE_SUFFIXES):
            loose |= handin.files  # files that are nobody's hand-in go together
        else:
            files = functools.partial(_read, handin.files)
            works.append(Work(f"{label}/{name}", handin.people, files, outside=True))
    if loose:
        works.append(Work(label, (), functools.partial(_read, loose), outside=True))
    return works


def _read(paths: Mapping[str, str]) -> dict[str, str]:
    """A report beside the code is passed over."""
    sources: dict[str, str] = {}
    for path in map(Path, paths.values()):
        try:
            if may_be_work(path):
                with open_submission(path) as submission:
                    sources |= submission.sources
        except (PermissionError, FileNotFoundError) as error:
            raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    return sources
