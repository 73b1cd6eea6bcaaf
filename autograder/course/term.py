"""Set a course or a new term up, by editing its TOML files in place."""

import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import tomlkit

from autograder.course import settings
from autograder.course.handin_name import handin_name
from autograder.course.layout import Course
from autograder.course.settings import AssignmentSettings, CourseSettings, course_zone
from autograder.errors import UsageError
from autograder.files import fingerprint, write_atomically
from autograder.text import decode

Value = str | float


def set_up(course: Course, values: Mapping[str, Value], dues: Sequence[str]) -> list[str]:
    """`values` is by dotted key of course.toml. Nothing is written unless all of it is valid."""
    path, done = course.root / "course.toml", []
    document = settings.read_document(path)
    for key, value in values.items():
        table, _, name = key.rpartition(".")
        (document.setdefault(table, {}) if table else document)[name] = value
        done.append(f"{key} = {tomlkit.item(value).as_string()}")
    old, new = course.settings, _checked(CourseSettings, document, path)
    course = replace(course, settings=new)
    course.assignment()
    handin_name(new.handin, "student", new.current)
    new_term = bool(old.term) and not settings.same_term(new.term, old.term)
    dates = {}
    for due in dues:
        name, _, when = due.partition("=")
        moment = _moment(when.strip(), due, new.timezone)
        dates[course.assignment(name.strip()).name] = moment
    edits = {path: document} if values else {}
    for assignment in course.assignments(left_out_too=True):
        date = dates.get(assignment.name)
        if date or (new_term and assignment.settings.due):
            file = assignment.folder / "assignment.toml"
            edits[file] = settings.read_document(file)
            if date:
                edits[file]["due"] = date
            else:
                del edits[file]["due"]
            _checked(AssignmentSettings, edits[file], file)
            done.append(
                f"{assignment.name} is due {date}"
                if date
                else f"Removed last term's due date of {assignment.name}"
            )
    if course.secret is None or new_term:
        if course.secret:
            kept = _kept_seed(course, old.term)
            _write_secret(kept, course.secret)
            done.append(f"Kept last term's seed as {kept}")
        if new_term and (kept := _kept_seed(course, new.term)).is_file():
            _write_secret(course.seed_file, decode(kept.read_bytes()).strip())
            done.append(f"Took the seed of {new.term} up again")
        else:
            _write_secret(course.seed_file, secrets.token_hex(16))
            done.append(f"Made the secret seed {course.seed_file}: commit it to your private copy")
    for file, content in edits.items():
        write_atomically(file, content.as_string())
    return done


def _moment(when: str, given: str, zone: str) -> datetime:
    """A deadline lasts to the end of its minute, and a bare date to the end of its day."""
    parts = re.fullmatch(
        r"(\d{4}-\d\d-\d\d)(?:[ T](\d\d?:\d\d)(:\d\d)? ?(Z|[-+]\d\d:\d\d)?)?", when
    )
    try:
        if not parts:
            raise ValueError
        day, clock, seconds, offset = parts.groups("")
        clock = (clock or "23:59").zfill(5) + (seconds or ":59")
        moment = datetime.fromisoformat(f"{day}T{clock}{offset.replace('Z', '+00:00')}")
    except ValueError:
        raise UsageError(f"--due takes HW=YEAR-MONTH-DAY HH:MM, not {given!r}.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=course_zone(zone))


def _checked(kind: type[settings.T], document: tomlkit.TOMLDocument, path: Path) -> settings.T:
    try:
        return settings.validate(kind, document, path)
    except UsageError as error:
        raise UsageError(f"{error} Nothing was changed.") from None


def _kept_seed(course: Course, term: str) -> Path:
    words = term.casefold().split()
    slug = re.sub(r"\W+", "-", " ".join(words))[:60]
    return course.seed_file.with_name(f"seed-{slug}-{fingerprint(words)[:4]}.txt")


def _write_secret(path: Path, secret: str) -> None:
    write_atomically(path, secret + "\n")
    path.chmod(0o640)
