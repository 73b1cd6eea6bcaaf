"""The zip to upload. It holds the hidden tests and the seed, but no solution."""

import io
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path

from autograder.classroom.store.final import FILE, STUDENTS, Final
from autograder.course.layout import Assignment, Course
from autograder.errors import UsageError
from autograder.gradescope import provisional
from autograder.gradescope.on_gpu import GPU_FOLDER, MODAL_FILE
from autograder.release import contents
from autograder.validation import as_json

_TEMPLATES = Path(__file__).with_name("templates")
_SCRIPTS = ("setup.sh", "run_autograder")
_PINS = ("pyproject.toml", "constraints.txt")
_MARGIN_SECONDS = 60  # between our deadline and Gradescope's, past which the score is zero


def bundle(
    course: Course,
    assignment: Assignment,
    finals: Sequence[Final],
    minutes: int,
    gpu: contents.Files,
) -> bytes:
    """`minutes` is the time limit that will be set on Gradescope. `gpu` is for one stage."""
    if other := next((final for final in finals if final.assignment != assignment.name), None):
        raise UsageError(f"These are grades for {other.assignment}, not {assignment.name}.")
    graded = contents.course_for_grading(course, assignment, hidden=True)
    pins = {name: contents.project_file(course, name) for name in _PINS}
    grader = contents.grader() | pins  # which --on reads
    requirements = contents.requirements(course, *["modal"] * (MODAL_FILE in gpu))
    failed = provisional.nothing_judged(assignment, provisional.GRADER_FAILED)
    seconds = str(minutes * 60 - _MARGIN_SECONDS)
    files: dict[str, str | bytes] = {
        **{name: contents.fill(_TEMPLATES / name, seconds=seconds) for name in _SCRIPTS},
        "requirements.txt": "".join(f"{line}\n" for line in requirements),
        "constraints.txt": pins["constraints.txt"],
        "failed.json": json.dumps(provisional.provisional_results(failed), allow_nan=False),
        **{f"grader/{name}": content for name, content in grader.items()},
        **{f"course/{name}": content for name, content in graded.items()},
        **{f"{GPU_FOLDER}/{name}": content for name, content in gpu.items()},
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
