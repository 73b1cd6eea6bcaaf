"""Hand marks, overrides and lateness, applied to stored results."""

import random
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from class_course import RIGHT, Classroom, edit

from autograder.classroom.people import lateness
from autograder.classroom.people.lateness import Deadline, Extension
from autograder.classroom.store.final import load_finals
from autograder.course.settings import Late
from autograder.errors import UsageError
from scripts.sample_class import tarball, write_export, write_files

HEADER = "student,report plots,report text,extension days,override add,override total,reason"
POLICY = "[late]\npercent_per_day = 10\n"


@pytest.fixture
def room(tmp_path):
    room = Classroom(tmp_path, POLICY)
    write_export(room.export, [RIGHT] * 4)
    room.invent_results()
    return room


def totals(room):
    room.grade()
    return [row["total"] for row in room.table().values()]


def test_a_pending_total_is_not_exported(room):
    room.mark(HEADER, "student-01,6,3.5", "student-02,6")
    assert totals(room) == ["99.5", "", "", ""]
    assert list(room.table("canvas.csv")) == ["Points Possible", "student-01"]
    assert [final.pending for final in load_finals(room.out)] == [False, True, True, True]
    pending = [test for test in room.results("student-02")["tests"] if "pending" in test["tags"]]
    assert [test["name"] for test in pending] == ["report: Text"]
    assert "score" not in pending[0]


def test_overrides_and_lateness(room):
    edit(room.assignment, "version = 1", "version = 1\ndue = 2020-04-25T12:00:00-04:00")
    rows = ["student-01,6,4", "student-02,6,4,1,30,,Shared code", "student-03,,,,,77,Agreed"]
    room.mark(HEADER, *rows, "student-04,,,,,ex,Ill")
    assert totals(room) == ["80", "81", "77", "EX"]
    for key in ("student-01", "student-02", "student-03"):
        results = room.results(key)
        assert sum(test["score"] for test in results["tests"]) == results["score"]
    edit(room.course / "course.toml", "= 10", "= 5")
    changes = room.grade().changes
    assert [(c.student, c.old, c.new) for c in changes] == [
        ("student-01", "80", "90"),
        ("student-02", "81", "85.5"),
    ]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffLab;;\r\n\r\nStudent;Report plots (max 6);Report text\r\nstudent-01;5,5;4".encode(),
        "student\treport text\treport plots\nSTUDENT-01 \t4\t5.50\n".encode("utf-16"),
        b"sep=,\nstudent,report plots,report text,notes\n"
        b'student-01@example.edu,"5,5",4,tr\xe8s bien',
    ],
)
def test_marks_are_read_however_saved_and_survive_new_rows(room, content):
    (room.out / "marks.csv").write_bytes(content)
    assert totals(room) == totals(room) == ["99.5", "", "", ""]
    text = (room.out / "marks.csv").read_text()
    assert sum("student-04" in line for line in text.splitlines()) == 1
    assert ("très bien" in text) == (b"bien" in content)


def test_every_faulty_entry_is_named_and_nothing_is_lost(room):
    room.mark(
        HEADER,
        "student-09,1,1",
        "student-01,7,x",
        "student-02,,,,5",
        "student-03,1",
        "student-03,2",
    )
    before = (room.out / "marks.csv").read_bytes()
    with pytest.raises(UsageError) as caught:
        room.grade()
    for text in ("row 2, student-09", "'7', not a number from 0 to 6", "'x'", "reason", "row 6"):
        assert text in str(caught.value)
    assert (room.out / "marks.csv").read_bytes() == before


def test_an_open_quote_does_not_swallow_rows(room):
    room.mark("student,comment", 'student-01,"Good', "student-02,Fine")
    with pytest.raises(UsageError, match="row 2: a quotation mark"):
        room.grade()


def test_marks_wait_for_a_submission_that_left_the_export(room):
    room.mark(HEADER, "student-04,6,4")
    room.grade()
    metadata = room.export / "submission_metadata.yml"
    metadata.write_text(metadata.read_text().partition("submission_104")[0])
    (room.export / "submission_104").rename(room.course / "aside")
    assert "entries for student-04" in " ".join(room.grade().notes)
    assert len(load_finals(room.out)) == 3
    write_export(room.export, [RIGHT] * 4)
    assert totals(room)[3] == "100"


def test_the_report_may_be_left_to_gradescope(tmp_path):
    room = Classroom(tmp_path, 'hand_marking = "gradescope"')
    write_export(room.export, [RIGHT])
    room.invent_results()
    assert totals(room) == ["90"]
    assert room.results("student-01")["extra_data"]["possible"] == 90


def test_canvas_s_late_mark_waits_for_a_number_of_days(tmp_path):
    room = Classroom(tmp_path, f'hand_marking = "gradescope"\n{POLICY}')
    write_files(room.export, {"one_LATE_11_500_work.tar.gz": tarball(RIGHT)})
    room.invent_results()
    assert totals(room) == [""]
    room.mark("student,days late", "11,2")
    assert totals(room) == ["72"]
    assert room.table("canvas.csv")["one"]["ID"] == "11"


def test_a_name_is_never_a_formula(room):
    edit(room.export / "submission_metadata.yml", ":name: student-01", ':name: "=1+1;@x"')
    (room.out / "marks.csv").unlink()
    room.grade()
    for name in ("gradebook.csv", "marks.csv"):
        assert room.table(name)["student-01"]["name"] == "'=1+1;'@x"


@pytest.mark.parametrize(
    ("handed_in", "extension", "days"),
    [
        ("2026-11-01T03:59:00+00:00", 0, 0),
        ("2026-11-01T00:04:00-04:00", 0, 0),  # in the grace period
        ("2026-11-01T00:04:01-04:00", 0, 1),
        ("2026-11-01T23:59:00-05:00", 0, 1),  # that day has 25 hours
        ("2026-11-01T23:59:00-05:00", 1, 0),
        ("2026-11-02T00:10:00-05:00", 1, 1),
    ],
)
def test_days_late(handed_in, extension, days):
    due = datetime.fromisoformat("2026-10-31T23:59:00-04:00")
    deadline = Deadline(due, ZoneInfo("America/New_York"), Late(grace_minutes=5))
    assert deadline.days_late(datetime.fromisoformat(handed_in), Extension(extension)) == days


def test_later_never_earns_more():
    chance, due = random.Random(0), datetime.fromisoformat("2026-03-01T12:00:00+01:00")
    for _ in range(200):
        policy = Late(chance.uniform(0, 100), chance.randrange(90), chance.choice([None, 0, 3]))
        deadline = Deadline(due, ZoneInfo("Europe/Paris"), policy)
        earned = chance.randrange(10001) / 100
        times = sorted(due + timedelta(hours=chance.uniform(-50, 999)) for _ in range(2))
        first, second = (
            lateness.penalty(earned, deadline.days_late(t, Extension()), policy) for t in times
        )
        assert 0 <= first <= second <= earned
