"""A mark belongs to the work that was marked, and work that was not read goes before staff."""

import pytest
from class_course import RIGHT
from class_term import CODE, FULL, Term, student

from scripts.sample_class import blank_pdf, tarball, write_files

ONE, TWO = student(1), student(2)
ZEROS = dict.fromkeys(FULL, 0)
WRONG = RIGHT["double.py"].replace("x * 2", "x * 3")


@pytest.fixture
def term(tmp_path, monkeypatch):
    return Term(tmp_path, monkeypatch)


def hand_in(term, files):
    term.gradescope({1: ([ONE], files, 0), 2: ([TWO], RIGHT, 0)})


@pytest.mark.parametrize("run_between", [True, False])
def test_a_zero_for_a_missing_report_waits_once_there_is_one(term, run_between):
    hand_in(term, CODE)
    term.grade()
    term.enter("student-01", ZEROS)
    if run_between:
        term.grade()
        assert term.total(ONE.email) == "90"
    hand_in(term, RIGHT)
    for step in (term.grade, term.restore):
        step()
        term.grade()
        assert term.total(ONE.email) == "pending"
        assert "row 2 of marks.csv: report plots, report text" in term.row(ONE.email)["attention"]
    term.enter("student-01", {"report plots": 6})
    term.confirm(ONE.email)  # the other zero stands
    term.grade()
    assert term.total(ONE.email) == "96"
    hand_in(term, {**RIGHT, "report.pdf": blank_pdf(2)})
    term.grade()
    assert term.total(ONE.email) == "pending"
    term.enter("student-01", {"report plots": 5, "report text": 4})
    term.grade()
    assert (term.total(ONE.email), term.row(ONE.email)["attention"]) == ("99", "")


@pytest.mark.parametrize("emailed", [True, False])
def test_a_zero_for_a_missing_hand_in_waits_once_there_is_one(term, tmp_path, emailed):
    term.gradescope({2: ([TWO], RIGHT, 0)})
    term.with_roster("name,email", *(f"{s.name},{s.email}" for s in (ONE, TWO)))
    term.enter("student-01", {"override total": 0})
    term.grade()
    assert term.total(ONE.email) == "0"
    if emailed:
        write_files(tmp_path / "emailed", CODE)
        term.grade(student=ONE.email, replacement=tmp_path / "emailed", reason="Emailed")
    else:
        hand_in(term, RIGHT)
        term.grade()
    assert term.total(ONE.email) == "pending"
    assert "override total" in term.row(ONE.email)["attention"]


def test_a_mark_typed_in_an_old_copy_is_for_the_old_work(term):
    hand_in(term, CODE)
    term.grade()
    open_in_a_spreadsheet = term.sheet()
    hand_in(term, RIGHT)
    term.grade()
    term.save(open_in_a_spreadsheet)
    term.enter("student-01", ZEROS)
    term.enter("student-02", FULL)
    term.grade()
    assert [term.total(s.email) for s in (ONE, TWO)] == ["pending", "100"]


def test_a_replacement_keeps_the_report_s_marks_and_is_missed_in_a_new_folder(term, tmp_path):
    hand_in(term, {**RIGHT, "double.py": WRONG})
    term.grade()
    term.enter("student-01", FULL)
    write_files(tmp_path, {"double.py": RIGHT["double.py"]})
    mend = {"student": ONE.email, "replacement": tmp_path / "double.py", "reason": "Wrong draft"}
    term.grade(**mend)
    assert term.total(ONE.email) == "100"
    term.restore()
    term.grade()
    assert term.total(ONE.email) == "pending"
    assert "give --replace again" in term.row(ONE.email)["attention"]
    term.grade(**mend)
    assert term.total(ONE.email) == "100"


def canvas(term, *uploads):
    files = [*RIGHT.items(), *uploads]
    term.files({f"one_501_{8000 + i}_{name}": text for i, (name, text) in enumerate(files)})
    term.grade()
    term.enter("one-501", FULL)
    term.grade()
    return term.total("501")


@pytest.mark.parametrize(
    "name", ["double (1).py", "double(2)-1.py", "double+(1).py", "Double copy.py", "double-1.py"]
)
def test_a_later_copy_on_canvas_is_graded(term, name):
    assert canvas(term, (name, WRONG)) == "70"


@pytest.mark.parametrize(
    "upload", [("double_v2.py", WRONG), ("v2.tgz", tarball({"double.py": WRONG}))]
)
def test_a_later_upload_of_another_name_is_not_passed_over_in_silence(term, upload):
    assert canvas(term, upload) == "pending"
    assert f"graded from double.py, and {upload[0]}" in term.row("501")["attention"]


def test_two_parts_are_not_taken_for_two_versions(term):
    parts = {f"one_501_800{i}_part-{i}.tgz": tarball({n: CODE[n]}) for i, n in enumerate(CODE, 1)}
    term.files(parts)
    term.grade()
    term.enter("one-501", ZEROS)
    term.grade()
    assert (
        term.total("501") == "pending"
        and "part-1.tgz was not graded" in term.row("501")["attention"]
    )


@pytest.mark.parametrize(("files", "total"), [({"given.py": "x = 1"}, "pending"), (CODE, "90")])
def test_work_that_cannot_be_read_is_no_zero(term, files, total):
    hand_in(term, {**files, "work.rar": b"Rar!\x1a\x07\x00" + bytes(99)})
    term.grade()
    term.enter("student-01", ZEROS)
    term.grade()
    assert term.total(ONE.email) == total and "work.rar" in term.row(ONE.email)["attention"]


def test_a_stale_zero_stays_so_however_the_sheet_is_rewritten(term):
    hand_in(term, CODE)
    term.grade()
    term.enter("student-01", {**ZEROS, "extension days": "3 h"})
    hand_in(term, RIGHT)
    term.grade()
    term.mark("student")
    assert "left marks.csv: extension days 3 h for student-01; report" in term.grade().notes[-1]
    term.mark("student,report plots,report text", f"{ONE.email},0,0")
    term.grade()
    assert term.total(ONE.email) == "pending"
