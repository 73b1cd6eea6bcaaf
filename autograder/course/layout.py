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


@dataclass(frozen=True)
class Assignment:
    folder: Path
    settings: AssignmentSettings

    @property
    def name(self) -> str:
        return _first_word(self.folder)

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

    def assignments(self) -> list[Assignment]:
        return [_load_assignment(folder) for folder in self._folders()]

    def assignment(self, name: str | None = None) -> Assignment:
        """The assignment whose folder has this name or first word; by default the current one."""
        name = name or self.settings.current
        folders = self._folders()
        found = [folder for folder in folders if name.lower() in (folder.name, _first_word(folder))]
        if not found:
            advice = suggest(name, map(_first_word, folders))
            raise UsageError(f"The course in {self.root} has no assignment {name}. {advice}")
        if len(found) > 1:
            raise UsageError(f"Both {found[0].name} and {found[1].name} are called {name}.")
        return _load_assignment(found[0])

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
        places = [*enclosing, PACKAGE.parent, PACKAGE / "_course"]
        root = next((path for path in places if (path / "course.toml").is_file()), Path.cwd())
    if not (root / "course.toml").is_file():
        raise UsageError(f"{root} holds no course.toml. Name the course's folder with --course.")
    return Course(root.resolve(), settings.read(CourseSettings, root / "course.toml"))


def _load_assignment(folder: Path) -> Assignment:
    return Assignment(folder, settings.read(AssignmentSettings, folder / "assignment.toml"))


def _first_word(folder: Path) -> str:
    return folder.name.split("_")[0]
