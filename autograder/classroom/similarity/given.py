"""What the course gave out, which says nothing about who worked with whom."""

import functools
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from autograder.course.layout import HIDDEN_TESTS, Assignment, Course
from autograder.files import PACKAGE
from autograder.submission.sources import SOURCE_SUFFIXES, read_source

_CODE_BLOCK = re.compile(r"^```(python|py|cuda|cpp|c\+\+)\n(.*?)^```", re.S | re.M)


class Given:
    def __init__(self, course: Course, assignment: Assignment) -> None:
        self.assignment = assignment
        self.others = {p.name for p in assignment.folder.parent.iterdir() if p != assignment.folder}
        self.files = {
            path.relative_to(assignment.folder).as_posix(): read_source(path.read_bytes())
            for path in sorted(assignment.folder.rglob("*"))
            if path.suffix in SOURCE_SUFFIXES and path.is_file()
            if not path.is_relative_to(assignment.folder / HIDDEN_TESTS)
        }
        for handout in sorted(course.root.glob("handouts/*.md")):
            for i, (language, code) in enumerate(
                _CODE_BLOCK.findall(read_source(handout.read_bytes()))
            ):
                self.files[f"{handout.name}/{i}{'.py' if language[0] == 'p' else '.cu'}"] = code

    def own_files(self, files: Mapping[str, str]) -> dict[str, str]:
        """Without what is unchanged, or belongs elsewhere. Those that solve tasks come first."""
        given = set(self.files.values())
        functions = [f"def {task.function}(" for task in self.assignment.tasks if task.entry]
        own = [
            name
            for name, text in files.items()
            if text.strip() and text not in given and not self._belongs_elsewhere(name)
        ]

        def rank(name: str) -> tuple[bool, bool, str]:
            expected = PurePosixPath(name).name in self.assignment.kernel_files
            return not expected, not any(each in files[name] for each in functions), name

        return {name: files[name] for name in sorted(own, key=rank)}

    def _belongs_elsewhere(self, name: str) -> bool:
        """A whole repository also has the other assignments, and this package."""
        *folders, file = PurePosixPath(name).parts or ("",)
        if file in self.assignment.kernel_files:
            return False
        in_other = "assignments" in folders and not self.others.isdisjoint(folders)
        return in_other or f"/{name}".endswith(_course_programs())


@functools.cache
def _course_programs() -> tuple[str, ...]:
    paths = (Path("/", path.relative_to(PACKAGE.parent)) for path in PACKAGE.rglob("*.py"))
    return (*map(str, paths), "/scripts/environment.py", "/conftest.py")
