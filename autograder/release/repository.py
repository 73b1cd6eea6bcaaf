"""Write the students' repository, or bring an earlier release of it up to date."""

import ast
import dataclasses
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from autograder import validation
from autograder.course.layout import Assignment, Course
from autograder.errors import UsageError
from autograder.files import fingerprint, make_folder, write_atomically, write_json
from autograder.notebook.released import SUFFIX
from autograder.release import contents
from autograder.release.leaks import find_leaks
from autograder.text import decode

MANIFEST, VERSION = ".release.json", 1
_NEVER_COMMITTED = {".git", ".venv", "__pycache__", "out"}


@dataclass(frozen=True)
class Manifest:
    """What a release wrote, so that the next one removes nothing else."""

    version: int = VERSION
    assignments: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    templates: dict[str, str] = field(default_factory=dict)  # written questions' fingerprints

    def __post_init__(self) -> None:
        if any(Path(name).is_absolute() or ".." in Path(name).parts for name in self.files):
            raise ValueError("it names a file outside the release.")


@dataclass(frozen=True)
class Release:
    assignments: tuple[str, ...]
    current: str
    notes: tuple[str, ...]


def write_release(course: Course, names: Sequence[str], out: Path) -> Release:
    """Assignments that are out already stay: dropping one would clash with students' commits."""
    earlier = _earlier_release(out)
    named = [course.assignment(name) for name in names] or course.assignments()
    wanted = {assignment.name for assignment in named} | set(earlier.assignments)
    assignments = [course.assignment(name) for name in sorted(wanted)]
    if not assignments:
        raise UsageError(f"{course.root} has no assignments to release.")
    for assignment in assignments:
        _require_in_course(course, assignment, earlier)
        _require_tests(assignment)
    current = course.settings.current.lower().split("_")[0]
    current = current if current in wanted else (named or assignments)[-1].name
    files = contents.student_repository(course, assignments, current)
    kept = _released_notebooks(files, earlier, out)
    files |= kept
    if leaks := find_leaks(course, _added_by_hand(out, earlier) | files):
        raise UsageError("\n  ".join(("Nothing was released, because:", *leaks)))
    notes = [note for one in assignments for note in _notes(one, files, out)]
    notes += [
        f"{name} stays as first released, since students work in it. To renew it, delete it there."
        for name in kept
    ]
    templates = [_released_name(one, name) for one in assignments for name in one.templates]
    fingerprints = {name: _fingerprint(files[name]) for name in templates}
    _write(files, Manifest(VERSION, tuple(sorted(wanted)), templates=fingerprints), earlier, out)
    return Release(tuple(sorted(wanted)), current, tuple(notes))


def unanswered(course: Course, assignment: Assignment, packed: contents.Files) -> list[str]:
    """In a students' repository: the written questions' files that are still as released."""
    try:
        released = validation.load_stored(Manifest, course.root / MANIFEST).templates
    except UsageError:
        return []
    return [
        name
        for name in assignment.templates
        if name in packed
        and released.get(_released_name(assignment, name)) == _fingerprint(packed[name])
    ]


def _released_name(assignment: Assignment, name: str) -> str:
    return (Path("assignments", assignment.folder.name) / name).as_posix()


def _fingerprint(content: bytes) -> str:
    """White space does not count, since git and editors change it."""
    return fingerprint(b"".join(content.split()))


def _require_in_course(course: Course, assignment: Assignment, earlier: Manifest) -> None:
    if course.leaves_out(assignment.folder):
        problem = f"course.toml has {assignment.name} in leave_out"
        if assignment.name in earlier.assignments:
            problem += ", but students have it already. Take it off that list, or use a new folder"
        raise UsageError(f"Nothing was released: {problem}.")


def _require_tests(assignment: Assignment) -> None:
    """One task without any would stop `make test` for the whole assignment."""
    texts = (decode(path.read_bytes()) for path in assignment.public_tests.glob("*.py"))
    words = {word for text in texts for word in re.findall(r"\w+", text)}
    for task in assignment.tasks:
        if task.entry and task.id not in words:
            raise UsageError(
                f"Nothing was released: {task.id} has no test in {assignment.public_tests}."
            )


def _earlier_release(out: Path) -> Manifest:
    if (out / MANIFEST).is_file():
        return validation.load_stored(Manifest, out / MANIFEST)
    if out.is_dir() and any(path.name not in (".git", ".DS_Store") for path in out.iterdir()):
        raise UsageError(f"{out} is neither empty nor an earlier release. Choose another folder.")
    return Manifest()


def _released_notebooks(files: contents.Files, earlier: Manifest, out: Path) -> contents.Files:
    """Those that would change. Git cannot merge a change into a notebook that has been run."""
    names = [name for name in earlier.files if name.endswith(SUFFIX) and (out / name).is_file()]
    released = {name: (out / name).read_bytes() for name in names if name in files}
    return {name: content for name, content in released.items() if content != files[name]}


def _added_by_hand(out: Path, earlier: Manifest) -> contents.Files:
    """They stay, and would be pushed with the rest."""
    paths = []
    for place, folders, names in os.walk(out):
        folders[:] = [name for name in folders if name not in _NEVER_COMMITTED]
        paths += [Path(place, name) for name in names]
    named = {path.relative_to(out).as_posix(): path for path in paths if path.is_file()}
    return {name: path.read_bytes() for name, path in named.items() if name not in earlier.files}


def _notes(assignment: Assignment, files: contents.Files, out: Path) -> list[str]:
    notes = []
    if contents.handout_path(assignment) not in files:
        notes.append(f"{assignment.name} has no handout: {contents.handout_path(assignment)}.")
    for path in sorted(assignment.folder.glob("*.*")):
        name = _released_name(assignment, path.name)
        if name not in files:
            if not path.name.startswith("."):
                notes.append(
                    f"{name} is left out. Delete it if it is the stub of a task that is gone. "
                    "If students need it, list it in `given` in assignment.toml."
                )
        elif path.name not in (*assignment.kernel_files, *assignment.templates):
            continue
        elif (out / name).is_file() and (out / name).read_bytes() != files[name]:
            notes.append(f"{name} has changed. Students who edited it may have to merge by hand.")
    for file in dict.fromkeys(task.file for task in assignment.tasks if task.rubric):
        if file not in assignment.templates and not file.lower().endswith(".pdf"):
            name = _released_name(assignment, file)
            notes.append(f"There is no {name}, so students get no file to write their answers in.")
    name = _released_name(assignment, "benchmarks.py")
    known = {task.id for task in assignment.tasks}
    if stale := sorted(_benchmarked(files.get(name, b"")) - known):
        notes.append(
            f"{name} names what is no task ({', '.join(stale)}), so `make bench` will fail. "
            "Mend the file, or delete it."
        )
    return notes


def _benchmarked(source: bytes) -> set[str]:
    """The task ids that a benchmarks.py spells out. Running it would take torch."""
    try:
        nodes = ast.walk(ast.parse(source))
    except (SyntaxError, ValueError):
        return set()
    ids = set()
    for node in nodes:
        match node:
            case ast.Call(ast.Name("Benchmark"), [ast.Constant(str(task)), *_], keywords):
                if not any(each.arg in ("function", None) for each in keywords):
                    ids.add(task)
    return ids


def _write(files: contents.Files, manifest: Manifest, earlier: Manifest, out: Path) -> None:
    def record(paths: set[str]) -> None:
        listed = dataclasses.replace(manifest, files=tuple(sorted(paths)))
        write_json(out / MANIFEST, dataclasses.asdict(listed))

    make_folder(out)
    record({*earlier.files, *files})  # first, so that an interrupted release can be run again
    try:
        for name in set(earlier.files) - set(files):
            (out / name).unlink(missing_ok=True)
        for name, content in files.items():
            path = out / name
            if not path.is_file() or path.read_bytes() != content:
                write_atomically(path, content)
            if name.startswith("slurm/"):
                path.chmod(0o755)
    except OSError as error:
        raise UsageError(f"Cannot write {error.filename}: {error.strerror}.") from error
    record(set(files))
