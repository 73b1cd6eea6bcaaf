"""assignment.toml as instructors type it."""

import random

import pytest

from autograder.course import settings
from autograder.errors import UsageError

VERSION_1 = """\
version = 1
title = "Größe"
given = ["helper.py"]

[[task]]
id = "one"
title = "One"
file = "one.py"
entry = "one(x, y)"
aliases = ["uno"]
points = 5
tf32 = true
copies = false
family = "Firsts"

[[task]]
id = "fast"
title = "Fast"
file = "one.py"
entry = "one(x, y)"
points = 2.5
requires = ["one"]
speed = { full = 1.25, zero = 4 }
autotune = false
optional = true

[[task]]
id = "report"
title = "Report"
file = "report.pdf"
points = 3
max_pages = 2
rubric = [{ id = "all", title = "All", points = 3 }]
"""


@pytest.fixture
def read(tmp_path):
    def run(data):
        (tmp_path / "assignment.toml").write_bytes(data.encode() if isinstance(data, str) else data)
        return settings.read(settings.AssignmentSettings, tmp_path / "assignment.toml")

    return run


def test_version_1_opens_however_it_was_saved(read):
    clean = read(VERSION_1)
    assert [task.points for task in clean.task] == [5, 2.5, 3]
    assert (clean.task[0].function, clean.task[0].parameters) == ("one", ["x", "y"])
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        assert read(VERSION_1.replace("\n", "\r\n").encode(encoding)) == clean


@pytest.mark.parametrize(
    "old, new, words",
    [
        ("points = 5", "ponts = 5", "task no. 1: unknown key 'ponts'. Did you mean points?"),
        ("points = 5", 'points = "5"', "points must be a finite number"),
        ("points = 5", "points = nan", "points must be a finite number"),
        ("points = 5", "points = -1", "cannot be negative"),
        ('id = "fast"', 'id = "one"', "two tasks have the id one"),
        ('["one"]', '["two"]', "no earlier task"),
        ("zero = 4", "zero = 1", "0 < full < zero"),
        ("points = 3 }", "points = 2 }", "does not add up"),
        ('"report.pdf"', '"../report.pdf"', "plain file name"),
        ("version = 1", "version = 2", "update the autograder"),
        ("version = 1", "", "'version' is missing"),
    ],
)
def test_a_mistake_is_named(read, old, new, words):
    with pytest.raises(UsageError) as caught:
        read(VERSION_1.replace(old, new))
    assert words in str(caught.value)


def test_no_typing_slip_is_a_crash(read):
    chance, refused = random.Random(0), 0
    for _ in range(500):
        place = chance.randrange(len(VERSION_1))
        try:
            read(
                VERSION_1[:place]
                + chance.choice(['"', "[", "", "\n", "0", "."])
                + VERSION_1[place + 1 :]
            )
        except UsageError:
            refused += 1
    assert refused > 250
