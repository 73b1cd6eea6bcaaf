"""Extensions, each assignment's policy, extra credit, and a term's slip days."""

import csv
import random
import shutil
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from class_course import RIGHT, edit
from class_term import DUE, FULL, POLICY, Term, student

from autograder.classroom.people.lateness import Deadline
from autograder.classroom.scheduling.class_job import Request
from autograder.classroom.store.final import Submitter
from autograder.classroom.term import read_term
from autograder.course.layout import load_course
from autograder.course.settings import Late
from autograder.errors import UsageError
from autograder.gradescope.due_dates import with_own_due_dates
from autograder.gradescope.matching import finals_to_carry, split_groups

ONE, TWO = student(1), student(2)
NEW_YORK = Deadline(
    datetime.fromisoformat("2030-11-02T23:59:59-04:00"), ZoneInfo("America/New_York"), Late()
)


@pytest.fixture
def term(tmp_path, monkeypatch):
    return Term(tmp_path, monkeypatch)


def marked(term, uploads):
    term.gradescope(uploads)
    for row in term.grade().rows:
        term.enter(row.key, FULL)
    return term.grade()


@pytest.mark.parametrize(
    "cell",
    [
        *("0.125", "0,125", "3h", "3 Hours", "2 h 56 min", "176m", "2030-10-02 02:55"),
        *("until 2030-10-02T2:55Z", "10/2/2030 2:55:00 AM", "02.10.30 02:55"),
    ],
)
def test_an_extension_is_exact(term, cell):
    marked(term, {1: ([ONE], RIGHT, 2 + 55 / 60), 2: ([TWO], RIGHT, 3.01)})
    for key in ("student-01", "student-02"):
        term.enter(key, {"extension days": cell})
    assert [row.exported for row in term.grade().rows] == ["100", "90"]


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("11/12/2030", "either of two dates"),
        ("2029-11-05", "year after the due date"),
        ("2030-13-45", "year after the due date"),
        ("400 days", "more than 366 days"),
        ("soon", "is not like"),
    ],
)
def test_a_doubtful_extension_is_refused(cell, words):
    with pytest.raises(ValueError, match=words):
        NEW_YORK.read_extension(cell)


def test_hours_go_by_a_stopwatch_and_days_by_the_clocks():
    for cell, end in [
        ("2.5h", "01:29:59-05:00"),
        ("1 day", "23:59:59-05:00"),
        ("2030-11-03", "23:59:59-05:00"),
    ]:
        extension, end = NEW_YORK.read_extension(cell), datetime.fromisoformat(f"2030-11-03T{end}")
        assert [NEW_YORK.days_late(end + timedelta(seconds=s), extension) for s in (0, 1)] == [0, 1]
    assert NEW_YORK.days_entered(2, NEW_YORK.read_extension("2030-11-03")) == 1


def test_any_cell_is_an_extension_or_is_refused():
    chance, read = random.Random(0), 0
    parts = ["2030", "11", "3", "-", "/", " ", ":", "59", "h", "d", "pm", ".", "z", "+99:00", "0"]
    for _ in range(3000):
        try:
            extension = NEW_YORK.read_extension(
                "".join(chance.choices(parts, k=chance.randint(1, 9)))
            )
        except ValueError:
            continue
        read += 1
        assert NEW_YORK.days_late(NEW_YORK.due, extension) == 0
    assert read > 50


def test_an_extension_for_one_member(term):
    (group,) = marked(term, {1: ([ONE, TWO], RIGHT, 30)}).rows
    term.enter(group.key, {"extension days": 2}, member=TWO.email)
    term.grade()
    assert [term.total(s.email) for s in (ONE, TWO)] == ["80", "100"]
    assert [row["Small steps"] for row in term.sheet("canvas.csv")[1:]] == ["80", "100"]
    assert split_groups(term.out) == [group.key] and len(finals_to_carry(term.out)) == 2
    term.enter(group.key, {"report text": 1}, member=TWO.email)
    with pytest.raises(UsageError, match="for the whole group"):
        term.grade()


def test_gradescope_s_own_due_date_comes_with_the_export(term):
    later = (DUE + timedelta(days=2)).isoformat()
    real = {":results": {"score": 0, "extra_data": {"due_dates": {ONE.email: later}}}}
    printed = f"\n  extra_data:\n    due_dates:\n      {TWO.email}: '{later}'\n"
    forged = {":results": {"output": printed, "tests": [{"output": printed}]}}
    overview = marked(term, {1: ([ONE], RIGHT, 30, real), 2: ([TWO], RIGHT, 30, forged)})
    assert [row.exported for row in overview.rows] == ["100", "80"]


@pytest.mark.parametrize(("days", "total"), [(-1, 82), (0, 82), (1, 92), (5, 102)])
def test_stage_2_applies_a_due_date_that_came_later(term, days, total):
    marked(term, {1: ([ONE], RIGHT, 30)})
    term.enter("student-01", {"extra credit": 2})
    term.grade()
    due_dates = {ONE.email: (DUE + timedelta(days=days)).isoformat()}
    results = with_own_due_dates(
        term.results("student-01"), [Submitter(email=ONE.email)], due_dates
    )
    assert results["score"] == sum(test["score"] for test in results["tests"]) == total
    assert results["output"].startswith(f"Small steps: {total} / 100\n")
    assert results["visibility"] == "after_published"


def test_an_assignment_s_own_policy(term):
    term.assignment.write_text(term.assignment.read_text() + "\n[late]\nmax_days = 2\n")
    overview = marked(term, {1: ([ONE], RIGHT, 30), 2: ([TWO], RIGHT, 50)})
    assert [row.exported for row in overview.rows] == ["80", "0"]


def test_a_task_for_extra_credit(term):
    edit(term.assignment, "points = 30", "points = 30\noptional = true\nextra_credit = true")
    marked(term, {1: ([ONE], RIGHT, 0)})
    assert [row["Small steps"] for row in term.sheet("canvas.csv")] == ["70", "100"]
    results = term.results("student-01")
    assert (
        sum(test["max_score"] for test in results["tests"])
        == results["extra_data"]["possible"]
        == 70
    )


class Assignments(Term):
    """Three that are alike, with the due dates in another order than the names."""

    def __init__(self, folder, monkeypatch):
        super().__init__(folder, monkeypatch, POLICY + "slip_days = 3\nmax_slip_days = 2\n")
        self.folder = folder
        for name, seconds in (("a", "59"), ("b", "58"), ("c", "57")):
            copy = shutil.copytree(self.assignment.parent, self.course / f"assignments/{name}_lab")
            edit(copy / "assignment.toml", "Small steps", name.upper())
            edit(copy / "assignment.toml", "23:59:59", f"23:59:{seconds}")

    def use(self, name):
        self.name, self.out = name, self.folder / name
        return self

    def request(self):
        return Request(str(self.course), self.name, str(self.export), str(self.out), "cpu")

    def read(self):
        term = read_term(load_course(self.course), [self.folder / name for name in "abc"])
        return term, [row[5:] for row in csv.reader(term.canvas_import().splitlines())]


def test_slip_days_are_spent_in_the_order_of_the_due_dates(tmp_path, monkeypatch, autograder):
    term = Assignments(tmp_path, monkeypatch)
    marked(term.use("c"), {1: ([ONE], RIGHT, 60), 2: ([TWO], RIGHT, 30)})
    term.enter("student-02", {"override total": "EX"})
    marked(term.use("b"), {1: ([student(2, sid="2"), student(1, sid="1")], RIGHT, 30)})
    marked(term.use("a"), {1: ([student(1, name="renamed")], RIGHT, 5), 2: ([TWO], RIGHT, 5)})
    out = tmp_path / "term.csv"
    done = autograder(
        "gradebook", *(tmp_path / n for n in "abc"), "--out", out, "--course", term.course
    )
    assert done.returncode == 0, done.stderr
    assert out.read_text().splitlines() == [
        "Student,ID,SIS User ID,SIS Login ID,Section,C,B,A",
        "Points Possible,,,,,100,100,100",
        "renamed,,1,s1@example.edu,,90,90,90",
        "student-02,,2,s2@example.edu,,EX,100,100",
    ]
    assert "s1@example.edu,b,final,2,1,90" in (tmp_path / "term-details.csv").read_text()
    term.use("c").enter("student-01", {"report text": ""})
    joined, cells = term.read()
    assert (
        cells[2:] == [["EX", "100", "100"]]
        and "slip days left are not known" in joined.students[0].attention[1]
    )


@pytest.mark.parametrize("name", ["student-01", "nickname"])
def test_a_student_who_may_have_two_rows_gets_no_slip_days_twice(tmp_path, monkeypatch, name):
    term = Assignments(tmp_path, monkeypatch)
    other = student(1, name=name, email="new@example.edu")
    for assignment, who in zip("abc", (ONE, ONE, other), strict=True):
        marked(term.use(assignment), {1: ([who], RIGHT, 30 * (assignment != "a") - 1)})
    joined, cells = term.read()
    assert cells[2:] == [["", "", "100"]]
    assert all("May be the same person" in each.attention[0] for each in joined.students)
