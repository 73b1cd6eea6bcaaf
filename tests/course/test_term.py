"""autograder init."""

import re

import pytest
from class_course import make_course
from samples import ROOT

from autograder.course.layout import load_course
from autograder.course.term import set_up
from autograder.errors import UsageError


@pytest.fixture
def root(tmp_path):
    make_course(tmp_path)
    (tmp_path / "solutions_private/seed.txt").unlink()
    text = re.sub(
        r"(?m)^leave_out = \[[^]]*\]", "leave_out = []", (ROOT / "course.toml").read_text()
    )
    (tmp_path / "course.toml").write_text(
        re.sub(r'(?m)^term = .*\ncurrent = "\w+"', 'term = ""\ncurrent = "lab"', text)
    )
    return tmp_path


def comments(root):
    return [line.partition("# ")[2] for line in (root / "course.toml").read_text().splitlines()]


def test_a_first_term_and_the_next(root, autograder):
    before = comments(root)
    done = autograder(
        *("init", "--course", root, "--term", 'Fall "30"', "--timezone", "America/New_York"),
        *(
            "--due",
            "lab=2030-10-01",
            "--gpu",
            "A100",
            "--slurm-account",
            "cs1",
            "--late-percent",
            7.5,
        ),
    )
    assert done.returncode == 0, done.stderr
    course = load_course(root)
    chosen, secret = course.settings, course.secret
    assert (chosen.term, chosen.gpu, chosen.slurm.account) == ('Fall "30"', "A100", "cs1")
    assert chosen.late.percent_per_day == 7.5
    assert course.assignment().settings.due.isoformat() == "2030-10-01T23:59:59-04:00"
    assert len(secret) == 32
    assert secret not in done.stdout
    assert comments(root) == before

    set_up(course, {"term": chosen.term}, ["lab=2030-12-01 9:00"])
    assert course.secret == secret
    assert course.assignment().settings.due.isoformat() == "2030-12-01T09:00:59-05:00"

    set_up(course, {"term": "Spring"}, [])
    assert course.secret != secret
    assert course.assignment().settings.due is None
    assert [path.read_text().strip() for path in root.glob("*/seed-fall*")] == [secret]


@pytest.mark.parametrize(
    ("values", "dues", "named"),
    [
        ({"timezone": "Mars/Base"}, [], "Mars/Base"),
        ({"current": "hw9"}, [], "hw9"),
        ({"handin": "../{name}"}, [], "handin"),
        ({"late.percent_per_day": 150.0}, [], "percent_per_day"),
        ({}, ["lab=01/02/2030"], "YEAR-MONTH-DAY"),
        ({}, ["lab=2030-02-30"], "2030-02-30"),
    ],
)
def test_a_mistake_changes_nothing(root, values, dues, named):
    before = {path: path.read_bytes() for path in root.rglob("*.t*")}
    with pytest.raises(UsageError, match=named):
        set_up(load_course(root), {"term": "Fall", **values}, dues)
    assert {path: path.read_bytes() for path in root.rglob("*.t*")} == before


def test_keys_land_in_their_own_tables(root):
    head = 'version = 1\ntitle = "T"\ncurrent = "lab"\n'
    (root / "course.toml").write_text(f'{head}gpu = "a # b" # why\n\n[slurm]\ngpus = "2"')
    set_up(load_course(root), {"gpu": "c", "term": "t", "late.percent_per_day": 2.0}, [])
    chosen = load_course(root).settings
    assert (chosen.term, chosen.slurm.gpus, chosen.late.percent_per_day) == ("t", "2", 2)
    assert 'gpu = "c" # why' in (root / "course.toml").read_text()


def test_a_slip_in_the_term_s_name_loses_no_seed(root):
    def secret_in(term):
        set_up(load_course(root), {"term": term}, [])
        return load_course(root).secret

    first = secret_in("Fall 2030")
    assert secret_in("fall 2030 ") == first
    assert secret_in("Fall 2003") != first
    assert secret_in("Fall 2030") == first
