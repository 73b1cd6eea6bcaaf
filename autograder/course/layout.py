"""A course on disk: its assignments, tests, solutions and secret seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.course import settings
from autograder.course.settings import AssignmentSettings, CourseSettings, Task
from autograder.errors import UsageError
from autograder.files import PACKAGE
from autograder.text import decode, suggest

PRIVATE = "solutions_private"
HIDDEN_TESTS = "hidden_tests"
# A wheel's public half of the course, with the files that a release copies from a checkout.
BUNDLED = PACKAGE / "_course"


@dataclass(frozen=True)
class Assignment:
    folder: Path
    settings: AssignmentSettings

    @property
    def name(self) -> str:
        return first_word(self.folder)

    @property
    def tasks(self) -> tuple[Task, ...]:
        return self.settings.task

    @property
    def public_tests(self) -> Path:
        return self.folder / "tests"

    @property
    def hidden_tests(self) -> Path:
        return self.folder / HIDDEN_TESTS

    @property
    def solutions(self) -> Path:
        return self.folder.parent.parent / PRIVATE / self.folder.name

    @property
    def kernel_files(self) -> list[str]:
        """The files that students fill in."""
        return list(dict.fromkeys(task.file for task in self.tasks if task.entry))

    @property
    def templates(self) -> list[str]:
        """The files in which students write answers. Nobody types in a PDF: that is a hand-in."""
        names = dict.fromkeys(task.file for task in self.tasks if task.rubric)
        there = (name for name in names if (self.folder / name).is_file())
        return [name for name in there if not name.lower().endswith(".pdf")]

    def select(self, ids: Sequence[str]) -> tuple[Task, ...]:
        """The tasks with these ids and those that they require; all of them for no ids."""
        known = [task.id for task in self.tasks]
        for task_id in ids:
            if task_id not in known:
                advice = self._home_of(task_id) or suggest(task_id, known)
                raise UsageError(f"{self.name} has no task {task_id}. {advice}")
        wanted = set(ids or known)
        for task in reversed(self.tasks):
            if task.id in wanted:
                wanted.update(task.requires)
        return tuple(task for task in self.tasks if task.id in wanted)

    def _home_of(self, task_id: str) -> str:
        for path in sorted(self.folder.parent.glob("*/assignment.toml")):
            other = _load_assignment(path.parent)
            if any(task.id == task_id for task in other.tasks):
                return f"It belongs to {other.name}: with make, add HW={other.name}."
        return ""


@dataclass(frozen=True)
class Course:
    root: Path
    settings: CourseSettings

    @property
    def seed_file(self) -> Path:
        return self.root / PRIVATE / "seed.txt"

    @property
    def secret(self) -> str | None:
        """The seed of the hidden tests, once `autograder init` has made one."""
        if not self.seed_file.is_file():
            return None
        return decode(self.seed_file.read_bytes()).strip() or None

    def assignments(self, *, left_out_too: bool = False) -> list[Assignment]:
        folders = self._folders()
        for name in self.settings.leave_out:  # or a typo would release the assignment
            if not any(_is_called(folder, name) for folder in folders):
                advice = suggest(name, map(first_word, folders))
                raise UsageError(f"course.toml: leave_out has {name!r}, no assignment. {advice}")
        wanted = (folder for folder in folders if left_out_too or not self.leaves_out(folder))
        return [_load_assignment(folder) for folder in wanted]

    def assignment(self, name: str | None = None) -> Assignment:
        """The assignment whose folder has this name or first word; by default the current one.

        One that the course leaves out is found only by its name.
        """
        wanted, folders = name or self.settings.current, self._folders()
        found = [folder for folder in folders if _is_called(folder, wanted)]
        if not found:
            advice = suggest(wanted, (first_word(f) for f in folders if not self.leaves_out(f)))
            raise UsageError(f"The course in {self.root} has no assignment {wanted}. {advice}")
        if len(found) > 1:
            raise UsageError(f"Both {found[0].name} and {found[1].name} are called {wanted}.")
        if not name and self.leaves_out(found[0]):
            raise UsageError(
                f"course.toml leaves out its current assignment, {wanted}. "
                "Choose another with `autograder init --current HW`."
            )
        return _load_assignment(found[0])

    def leaves_out(self, folder: Path) -> bool:
        return any(_is_called(folder, name) for name in self.settings.leave_out)

    def _folders(self) -> list[Path]:
        return sorted(path.parent for path in self.root.glob("assignments/*/assignment.toml"))


def load_course(root: Path | None = None, *, distrust: Path | None = None) -> Course:
    """The course in `root`; by default the enclosing checkout, or else the wheel's public half.

    Tests run unconfined, so a course inside `distrust` (a submission) is never taken by default.
    """
    if root is None:
        enclosing = [Path.cwd(), *Path.cwd().parents]
        if distrust is not None:
            enclosing = [path for path in enclosing if not path.is_relative_to(distrust.resolve())]
        places = [*enclosing, PACKAGE.parent, BUNDLED]
        root = next((path for path in places if (path / "course.toml").is_file()), Path.cwd())
    if not (root / "course.toml").is_file():
        raise UsageError(f"{root} holds no course.toml. Name the course's folder with --course.")
    return Course(root.resolve(), settings.read(CourseSettings, root / "course.toml"))


def grader_file(name: str) -> bytes:
    """A file from outside the package, in the checkout or the wheel that this program runs from."""
    for root in (BUNDLED, PACKAGE.parent):
        if (root / name).is_file():
            return (root / name).read_bytes()
    raise UsageError(f"The grader in {PACKAGE.parent} has no {name}. Restore or reinstall it.")


def _load_assignment(folder: Path) -> Assignment:
    return Assignment(folder, settings.read(AssignmentSettings, folder / "assignment.toml"))


def first_word(folder: Path) -> str:
    return folder.name.split("_")[0]


def _is_called(folder: Path, name: str) -> bool:
    return name.lower() in (folder.name, first_word(folder))
