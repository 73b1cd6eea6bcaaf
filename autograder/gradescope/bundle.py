"""The zip to upload. It holds the hidden tests and the seed, but no solution."""

import io
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path

import tomlkit

from autograder.classroom.store.final import FILE, STUDENTS, Final
from autograder.course.layout import Assignment, Course
from autograder.errors import UsageError
from autograder.gradescope import provisional
from autograder.release import contents
from autograder.text import decode
from autograder.validation import as_json

_TEMPLATES = Path(__file__).with_name("templates")
_SCRIPTS = ("setup.sh", "run_autograder")
_MARGIN_SECONDS = 60  # between our deadline and Gradescope's, past which the score is zero


def bundle(course: Course, assignment: Assignment, finals: Sequence[Final], minutes: int) -> bytes:
    """`minutes` is the time limit that will be set on Gradescope."""
    if other := next((final for final in finals if final.assignment != assignment.name), None):
        raise UsageError(f"These are grades for {other.assignment}, not {assignment.name}.")
    project = tomlkit.parse(decode(contents.project_file(course, "pyproject.toml"))).unwrap()[
        "project"
    ]
    failed = provisional.nothing_judged(assignment, provisional.GRADER_FAILED)
    seconds = str(minutes * 60 - _MARGIN_SECONDS)
    files: dict[str, str | bytes] = {
        **{name: contents.fill(_TEMPLATES / name, seconds=seconds) for name in _SCRIPTS},
        "requirements.txt": "".join(f"{line}\n" for line in project["dependencies"]),
        "constraints.txt": contents.project_file(course, "constraints.txt"),
        "failed.json": json.dumps(provisional.provisional_results(failed), allow_nan=False),
        **{f"grader/{name}": content for name, content in contents.grader().items()},
        **{f"course/{name}": content for name, content in _course(course, assignment).items()},
        **{f"grades/{STUDENTS}/{i}/{FILE}": as_json(final) for i, final in enumerate(finals)},
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = (0o100755 if name in _SCRIPTS else 0o100644) << 16
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def is_bundle(path: Path) -> bool:
    """An empty file counts, since nothing is lost by replacing it."""
    try:
        with zipfile.ZipFile(path) as archive:
            return set(_SCRIPTS) <= set(archive.namelist())
    except (zipfile.BadZipFile, OSError):
        return not path.stat().st_size


def _course(course: Course, assignment: Assignment) -> contents.Files:
    private = contents.visible_files(assignment.hidden_tests)
    private += [course.seed_file] if course.secret else []
    return {
        "course.toml": contents.course_settings(course, current=assignment.name),
        **contents.public_half(course, assignment),
        **contents.read_files(private, course.root),
    }
