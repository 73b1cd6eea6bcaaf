"""A new assignment that works as it stands, and a course around it if there is none yet."""

import contextlib
import importlib.metadata
import json
import os
import re
import string
from pathlib import Path

from autograder import __version__
from autograder.course.layout import HIDDEN_TESTS, PRIVATE, first_word, grader_file
from autograder.course.stubs import make_stub
from autograder.errors import UsageError
from autograder.files import write_atomically

TEMPLATES = Path(__file__).with_name("templates")
DISTRIBUTION = "triton-course-autograder"

_TASK, _KERNEL_FILE = "axpy", "axpy.py"
_MAKE_TARGETS = "help setup test watch debug run show bench submit doctor demo check audit"
# The Makefile takes `make NAME` for a mistake, and the other names mean something in a course.
_RESERVED = {*_MAKE_TARGETS.split(), "primer", "tests", HIDDEN_TESTS, PRIVATE}


def write_assignment(root: Path, folder: str) -> list[str]:
    """Returns the paths that it wrote, from `root`. It writes nothing if the name is taken."""
    _require_good_name(folder)
    _require_free_name(root, folder)
    files = _assignment_files(folder)
    if not os.path.lexists(root / "course.toml"):
        course = _course_files(first_word(Path(folder)))
        files = {name: course[name] for name in course if not os.path.lexists(root / name)} | files
    try:
        for name, text in files.items():
            write_atomically(root / name, text)
    except OSError as error:
        raise UsageError(f"Cannot write {root / name}: {error.strerror}.") from error
    return list(files)


def grader_requirement() -> str:
    """For pip: this very version, from where it was installed."""
    origin = {}
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        recorded = importlib.metadata.distribution(DISTRIBUTION).read_text("direct_url.json")
        origin = json.loads(recorded or "{}")
    if vcs := origin.get("vcs_info"):
        return f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return origin.get("url", f"{DISTRIBUTION}=={__version__}")


def _require_good_name(folder: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", folder) or len(folder) > 60:
        raise UsageError(
            f"{folder[:80]!r} cannot name an assignment. Use up to 60 lower-case letters, digits "
            "and single underscores, and start with a letter."
        )
    if taken := _RESERVED & {folder, first_word(Path(folder))}:
        raise UsageError(f"{min(taken)} means something else in a course. Choose another name.")


def _require_free_name(root: Path, folder: str) -> None:
    name = first_word(Path(folder))
    for path in (f"assignments/{folder}", f"{PRIVATE}/{folder}", f"handouts/{folder}.md"):
        if os.path.lexists(root / path):
            raise UsageError(f"{root / path} exists already. Choose another name.")
    for other in sorted(root.glob("assignments/*/assignment.toml")):
        if first_word(other.parent).lower() == name:
            raise UsageError(
                f"Commands call an assignment by its first word, and {other.parent.name} is "
                f"{name} already. Choose another first word."
            )


def _assignment_files(folder: str) -> dict[str, str]:
    name, _, topic = folder.partition("_")
    title = (topic or name).replace("_", " ").capitalize()
    values, public = {"folder": folder, "name": name, "title": title}, f"assignments/{folder}"
    solution = _fill(_KERNEL_FILE, **values)
    paths = ("assignment.toml", "benchmarks.py", "tests/reference.py", "tests/test_public.py")
    return {
        **{f"{public}/{path}": _fill(Path(path).name, **values) for path in paths},
        f"{public}/{HIDDEN_TESTS}/test_hidden.py": _fill("test_hidden.py", **values),
        f"{public}/{_KERNEL_FILE}": make_stub(solution, _KERNEL_FILE, [_TASK]),
        f"{PRIVATE}/{folder}/{_KERNEL_FILE}": solution,
        f"handouts/{folder}.md": _fill("handout.md", **values),
    }


def _course_files(current: str) -> dict[str, str]:
    pins = grader_file("constraints.txt").decode().partition("# For `make check`")[0]
    return {
        "course.toml": _fill("course.toml", name=current),
        "requirements.txt": _fill("requirements.txt", pin=grader_requirement()),
        "constraints.txt": pins,
        ".gitignore": grader_file(".gitignore").decode(),
        "README.md": _fill("README.md"),
    }


def _fill(template: str, **values: str) -> str:
    text = (TEMPLATES / f"{template}.txt").read_text(encoding="utf-8")
    return string.Template(text).substitute(values)
