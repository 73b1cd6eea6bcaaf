"""autograder init."""

import pytest
from class_course import make_course
from conftest import ROOT

from autograder.classroom.term import edit_toml, set_up
from autograder.course import load_course
from autograder.errors import UsageError


@pytest.fixture
def root(tmp_path):
    make_course(tmp_path)
    (tmp_path / "solutions_private/seed.txt").unlink()
    text = (ROOT / "course.toml").read_text()
    (tmp_path / "course.toml").write_text(edit_toml(edit_toml(text, "current", "lab"), "term", ""))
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


def test_keys_land_in_their_own_tables():
    text = 'gpu = "a # b" # why\n\n# The cluster\n[slurm]\ngpus = "1"'
    text = edit_toml(edit_toml(edit_toml(text, "gpu", "c"), "term", "t"), "late.max_days", 2)
    assert text == (
        'gpu = "c" # why\nterm = "t"\n\n# The cluster\n[slurm]\ngpus = "1"\n'
        "\n[late]\nmax_days = 2\n"
    )


def test_a_slip_in_the_term_s_name_loses_no_seed(root):
    def secret_in(term):
        set_up(load_course(root), {"term": term}, [])
        return load_course(root).secret

    first = secret_in("Fall 2030")
    assert secret_in("fall 2030 ") == first
    assert secret_in("Fall 2003") != first
    assert secret_in("Fall 2030") == first
