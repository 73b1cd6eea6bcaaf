"""Slips that would replace or publish a class's grades by mistake."""

import errno
import fcntl
import shutil

import pytest
from class_course import RIGHT, Classroom, edit

from autograder.classroom.store.folder import Store
from autograder.classroom.store.records import Replacements
from autograder.errors import GraderError, UsageError
from autograder.gradescope.matching import finals_to_carry
from scripts.sample_class import tarball, write_files

MARKS = ("student,report plots,report text", "student-01,6,4", "student-02,5,4")


@pytest.fixture
def room(tmp_path):
    room = Classroom(tmp_path, 'term = "Fall 2030"\n')
    code = {name: text for name, text in RIGHT.items() if name.endswith(".py")}
    files = {f"student-0{n}.tar.gz": tarball(code if n == 2 else RIGHT) for n in range(1, 5)}
    write_files(room.export, files)
    room.invent_results()
    room.mark(*MARKS)
    room.grade()
    return room


SLIPS = {
    "hidden tests": lambda room: shutil.rmtree(room.assignment.parent / "hidden_tests"),
    "grades of Fall 2030": lambda room: edit(room.course / "course.toml", "Fall", "Spring"),
    "3 of the 4": lambda room: [path.unlink() for path in sorted(room.export.iterdir())[1:]],
    "had entries": lambda room: (room.out / "marks.csv").unlink(),
}


@pytest.mark.parametrize("words, slip", SLIPS.items(), ids=SLIPS)
def test_a_slip_is_refused_and_changes_nothing(room, words, slip):
    slip(room)
    before = {path: path.read_bytes() for path in room.out.rglob("*.*")}
    with pytest.raises(UsageError, match=words):
        room.grade()
    assert {path: path.read_bytes() for path in room.out.rglob("*.*")} == before


def test_marks_can_start_afresh_and_a_term_be_respelled(room):
    edit(room.course / "course.toml", "Fall 2030", "fall  2030")
    room.mark("student")
    assert {row.state for row in room.grade().rows} == {"pending"}


def test_grades_are_not_carried_ahead_of_their_marks(room):
    room.mark(*MARKS, "student-03,1,1")
    with pytest.raises(UsageError, match="Run grade-class again"):
        finals_to_carry(room.out)
    room.grade()
    assert [final.pending for final in finals_to_carry(room.out)] == [False, False, False, True]


def test_the_zip_never_replaces_another_file(room, autograder):
    export = room.export / "student-01.tar.gz"
    before = export.read_bytes()
    done = autograder("gradescope", "lab", "--course", room.course, "--out", export)
    assert done.returncode == 2 and "not an autograder's zip" in done.stderr
    assert export.read_bytes() == before


def test_an_absence_is_no_resubmission(room, tmp_path):
    roster, handin = tmp_path / "roster.csv", room.export / "student-01.tar.gz"
    roster.write_text("name,email\n" + "".join(f"student-0{n},{n}@example.edu\n" for n in (1, 2)))
    away = handin.rename(tmp_path / handin.name)
    room.grade(roster=roster)
    away.rename(handin)
    room.grade()
    assert room.table()["student-01"]["total"] == "100"
    assert room.table()["student-01"]["attention"] == ""


def test_a_late_report_needs_only_its_marks(room, tmp_path):
    assert room.table()["student-02"]["attention"] == ""
    write_files(tmp_path, {"late.pdf": RIGHT["report.pdf"]})
    with pytest.raises(UsageError, match=r"enter its points in marks\.csv"):
        room.grade(student="student-02", replacement=tmp_path / "late.pdf", reason="Emailed")


@pytest.mark.slow
def test_a_replacement_s_reason_can_be_corrected(room, tmp_path):
    write_files(tmp_path, {"double.py": RIGHT["double.py"] + "# mended\n"})
    for reason in ("Wrong darft", "Wrong draft"):
        room.grade(student="student-01", replacement=tmp_path / "double.py", reason=reason)
    assert len(Store(room.out).load(Replacements, "student-01").made) == 1
    assert "Wrong draft" in room.results("student-01")["output"]


def test_a_store_that_cannot_be_locked_is_not_used(tmp_path, monkeypatch):
    def no_locks(*args):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", no_locks)
    with pytest.raises(GraderError, match="No locks available"), Store(tmp_path).locked():
        pass
