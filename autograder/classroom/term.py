"""Set a course or a new term up, by editing its TOML files in place."""

import json
import re
import secrets
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from autograder import settings
from autograder.classroom.late import course_zone
from autograder.classroom.store import fingerprint
from autograder.course import Course
from autograder.errors import UsageError
from autograder.files import write_atomically
from autograder.publish.pack import handin_name
from autograder.settings import AssignmentSettings, CourseSettings
from autograder.text import decode

Value = str | int | float | datetime | None

_VALUE = r"""("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^#\n]*[^#\s])"""


def set_up(course: Course, values: Mapping[str, Value], dues: Sequence[str]) -> list[str]:
    """`values` is by dotted key of course.toml. Nothing is written unless all of it is valid."""
    path, done = course.root / "course.toml", []
    text = decode(path.read_bytes())
    for key, value in values.items():
        text = edit_toml(text, key, value)
        done.append(f"{key} = {_written(value)}")
    old, new = course.settings, _checked(CourseSettings, text, path)
    course = replace(course, settings=new)
    course.assignment()
    handin_name(new.handin, "student", new.current)
    new_term = bool(old.term) and not settings.same_term(new.term, old.term)
    dates = {}
    for due in dues:
        name, _, when = due.partition("=")
        moment = _moment(when.strip(), due, new.timezone)
        dates[course.assignment(name.strip()).name] = moment
    edits = {path: text} if values else {}
    for assignment in course.assignments():
        date = dates.get(assignment.name)
        if date or (new_term and assignment.settings.due):
            file = assignment.folder / "assignment.toml"
            edits[file] = edit_toml(decode(file.read_bytes()), "due", date)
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
        write_atomically(file, content)
    return done


def edit_toml(text: str, dotted: str, value: Value) -> str:
    """Set a key, or remove it for None, and leave every comment and all else as it is."""
    table, _, key = dotted.rpartition(".")
    text = text if text.endswith("\n") else text + "\n"
    start = 0
    if table:
        heading = re.search(rf"(?m)^[ \t]*\[\s*{table}\s*\].*\n", text)
        if not heading:
            return edit_toml(f"{text}\n[{table}]\n", dotted, value)
        start = heading.end()
    following = re.compile(r"(?m)^[ \t]*\[\[?\s*[\w.]+\s*\]").search(text, start)
    end = following.start() if following else len(text)
    line = re.compile(rf"(?m)^([ \t]*{key}[ \t]*=[ \t]*){_VALUE}(.*\n)").search(text, start, end)
    if line:
        comment = line[3].lstrip() if "#" in line[3] else ""
        changed = comment if value is None else line[1] + _written(value) + line[3]
        return text[: line.start()] + changed + text[line.end() :]
    if value is None:
        return text
    # After the table's last value: comments below that belong to the next table.
    filled = list(re.compile(r"(?m)^[ \t]*[^#\s].*\n").finditer(text, start, end))
    place = filled[-1].end() if filled else start
    return f"{text[:place]}{key} = {_written(value)}\n{text[place:]}"


def _written(value: Value) -> str:
    if isinstance(value, datetime):
        return value.isoformat()
    return f"{value:g}" if isinstance(value, float) else json.dumps(value, ensure_ascii=False)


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


def _checked(kind: type[settings.T], text: str, path: Path) -> settings.T:
    with tempfile.NamedTemporaryFile() as draft:
        draft.write(text.encode(errors="replace"))
        draft.flush()
        try:
            return settings.read(kind, Path(draft.name))
        except UsageError as error:
            cause = str(error).replace(draft.name, str(path))
            raise UsageError(f"{cause} Nothing was changed.") from None


def _kept_seed(course: Course, term: str) -> Path:
    words = term.casefold().split()
    slug = re.sub(r"\W+", "-", " ".join(words))[:60]
    return course.seed_file.with_name(f"seed-{slug}-{fingerprint(words)[:4]}.txt")


def _write_secret(path: Path, secret: str) -> None:
    write_atomically(path, secret + "\n")
    path.chmod(0o640)
