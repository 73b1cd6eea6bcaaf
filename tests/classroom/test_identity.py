"""Marks stay with their people, however the exports change."""

import shutil

import pytest
from class_course import RIGHT
from class_term import FULL, Student, Term, student

from autograder.classroom.exports.handin import Person
from autograder.classroom.people import identity
from autograder.classroom.people.roster import read_roster
from autograder.errors import UsageError
from scripts.sample_class import tarball

ONE, TWO, THREE = map(student, (1, 2, 3))
WORK = tarball(RIGHT)
CANVAS = (
    "Student,ID,SIS User ID,SIS Login ID,Section,Current Score,Current Score",
    "Points Possible,,,,,,",
    '"One, Student",501,0041,one,A,,',
    '"Two, Student",502,0042,two,A,,',
    '"Student, Test",999,,f00d,A,,',
)
BY_SCHOOL_ID = ("name,id", "Student One,502", "Student Two,501")  # not Canvas's numbers


@pytest.fixture
def term(tmp_path, monkeypatch):
    return Term(tmp_path, monkeypatch)


def marked(term, *students):
    """Each hands in alone, and gets a mark of their own: 91, 92 and so on."""
    term.gradescope({i: ([each], RIGHT, 0) for i, each in enumerate(students, 1)})
    term.grade()
    for i, each in enumerate(students, 1):
        term.enter(term.row(each.email)["student"], {"report plots": i, "report text": 0})
    term.grade()


@pytest.mark.parametrize("roster", [CANVAS, BY_SCHOOL_ID])
@pytest.mark.parametrize(
    ("entry", "total"), [({"extension days": 3}, "100"), ({"override total": "EX"}, "EX")]
)
def test_a_missing_student_keeps_what_was_granted(term, roster, entry, total):
    term.files({"onestudent_501_8001_lab.tar.gz": WORK})
    two = term.with_roster(*roster).rows[-1]
    assert two.state == "missing"
    term.enter(two.key, entry)
    term.grade()
    (term.export / "twostudent_LATE_502_8002_lab.tar.gz").write_bytes(WORK)
    term.grade()
    term.enter(two.key, {**FULL, "days late": 3})
    assert len(term.grade().rows) == len(term.sheet()) == 2
    assert term.total(two.names) == total


def test_all_ids_appear_at_once(term):
    marked(term, ONE, TWO, THREE)
    term.gradescope({i: ([student(i, sid=f"00{i}")], RIGHT, 0) for i in (3, 2, 1)})
    term.grade()
    assert [term.total(f"00{i}") for i in (1, 2, 3)] == ["91", "92", "93"]
    assert len(term.sheet()) == 3


def test_a_partner_joins_and_leaves(term):
    marked(term, ONE, TWO)
    times = term.run_times()
    term.gradescope({1: ([THREE, ONE], RIGHT, 0), 2: ([TWO], RIGHT, 0)})
    term.grade()
    assert term.total(ONE.email) == term.total(THREE.email) == "91"
    key = term.row(ONE.email)["student"]
    assert term.run_times()[key, "speed"] == times["student-01", "speed"]
    term.enter(key, {"report plots": 5})
    term.grade()
    assert term.total(ONE.email) == "pending"
    assert "differ in `report plots`" in term.row(ONE.email)["attention"]
    term.enter(key, {"report plots": ""})
    term.gradescope({1: ([ONE], RIGHT, 0), 2: ([TWO], RIGHT, 0)})
    term.grade()
    assert term.total(ONE.email) == "91"


@pytest.mark.parametrize("label", ["student-03", THREE.email])
def test_an_excuse_does_not_spread_to_a_later_partner(term, label):
    marked(term, ONE)
    term.with_roster("name,email", *(f"{s.name},{s.email}" for s in (ONE, THREE)))
    term.enter(label, {"override total": "EX"})
    term.gradescope({1: ([THREE, ONE], RIGHT, 0)})
    for _ in range(2):
        term.grade()
        assert [term.total(s.email) for s in (ONE, THREE)] == ["91", "EX"]


@pytest.mark.parametrize("roster", [(), ("name,id", "student-01,1", "student-02,2")])
def test_a_classmate_mistypes_the_same_id(term, roster):
    marked(term, student(1, sid="1"), student(2, sid="2"))
    term.gradescope({i: ([student(i, sid="1")], RIGHT, 0) for i in (2, 1)})
    term.with_roster(*roster) if roster else term.grade()
    assert term.total(ONE.email) == "91"
    assert term.total(TWO.email) == ("pending" if roster else "92")
    assert "gives the id 1, as somebody else does" in term.row(TWO.email)["attention"]
    imported = {row["SIS User ID"]: row["Small steps"] for row in term.sheet("canvas.csv")}
    assert imported.get("1") == ("91" if roster else None)


def test_an_absent_classmate_s_id_does_not_make_one_that_classmate(term):
    term.gradescope({1: ([student(2, sid="1")], RIGHT, 0)})
    term.with_roster("name,id", "student-01,1", "student-02,2")
    term.enter(term.row(TWO.email)["student"], FULL)
    term.grade()
    assert term.total("student-01") == "missing" and term.total(TWO.email) == "pending"
    assert "somebody else than the roster's" in term.row(TWO.email)["attention"]


@pytest.mark.parametrize("emails", [("a@example.edu", "b@example.edu"), ("", "")])
@pytest.mark.parametrize("run_first", [False, True])
def test_namesakes_keep_their_marks_in_a_new_folder(term, emails, run_first):
    uploads = {i: ([Student("student-01", email)], RIGHT, 0) for i, email in enumerate(emails)}
    term.gradescope({0: uploads[0]})
    term.grade()
    term.gradescope(uploads)
    for i, row in enumerate(term.grade().rows):
        term.enter(row.key, {"report plots": i, "report text": 0})
    term.grade()
    backup = term.sheet()
    assert backup[0]["who"] != backup[1]["who"]
    term.gradescope(dict(reversed(uploads.items())))
    term.restore()
    if run_first:
        (term.out / "marks.csv").unlink()
        term.grade()
        term.save(backup)
    totals = {row.people[0].upload: row.exported for row in term.grade().rows}
    assert totals == {"submission_0": "90", "submission_1": "91"}


def test_a_key_that_is_now_a_namesake_s_is_refused(term):
    marked(term, ONE)
    backup = term.sheet()
    shutil.rmtree(term.out)
    term.gradescope({7: ([student(1, email="other@example.edu")], RIGHT, 0)})
    term.grade()
    term.save(backup)
    with pytest.raises(UsageError, match="`student` and `who` are different people"):
        term.grade()


def test_entries_for_a_lookalike_who_has_gone_hold_the_total(term):
    marked(term, ONE, TWO)
    term.enter("student-01", {"extension days": 2})
    term.gradescope({7: ([student(1, email="new@example.edu")], RIGHT, 30), 2: ([TWO], RIGHT, 0)})
    term.grade()
    term.enter(term.row("new@example.edu")["student"], FULL)
    term.grade()
    assert "Row 2 of marks.csv has entries for somebody like" in term.row("student-01")["attention"]
    assert term.total("student-01") == "pending"
    term.confirm("student-01")
    term.grade()
    assert term.total("student-01") == "80"


def test_a_student_in_two_submissions_has_no_total(term):
    term.gradescope({1: ([ONE], RIGHT, 0), 2: ([ONE, TWO], RIGHT, 0)})
    for row in term.grade().rows:
        term.enter(row.key, FULL)
    assert {row.state for row in term.grade().rows} == {"pending"}
    assert "more than one submission" in term.row(TWO.email)["attention"]


def test_marks_made_anonymously_follow_to_the_names(term):
    term.files({"anon_aB3dE_8001_lab.tar.gz": WORK, "LATE_anon_12345_8002_07_lab.tar.gz": WORK})
    overview = term.with_roster(*CANVAS)
    assert "2 anonymous hand-ins" in overview.notes[0]
    term.enter("anon-ab3de", FULL)
    term.enter("anon-12345", {**FULL, "days late": 2})
    term.enter(term.row("0042")["student"], {"extension days": 1})
    term.grade()
    assert len(term.sheet("canvas.csv")) == 1  # Points Possible
    anonymous = {path.name: WORK for path in term.export.iterdir()}
    named = {"onestudent_501_8001_lab.tar.gz": WORK, "twostudent_LATE_502_8002_07_lab.tar.gz": WORK}
    for files in (named, anonymous):
        term.files(files)
        term.grade()
        imported = {row["ID"]: row["Small steps"] for row in term.sheet("canvas.csv")[1:]}
        assert imported == {"501": "100", "502": "90"}


def test_a_group_s_download_reaches_its_partners(term):
    term.files({"team_1_501_8001_lab.tar.gz": WORK})
    term.with_roster(*CANVAS)
    assert "a column `group`" in term.row("0041")["attention"]
    term.enter(term.row("0041")["student"], FULL)
    term.enter(term.row("0042")["student"], {"override total": 0})
    term.grade()
    assert term.total("0042") == "pending"
    assert "may be in the hand-in of team_1" in term.row("0042")["attention"]
    term.enter(term.row("0042")["student"], {"override total": ""})
    term.with_roster(CANVAS[0] + ",Group", *(f"{line},Team 1" for line in CANVAS[2:4]))
    assert term.total("0041") == term.total("0042") == "100"


@pytest.mark.parametrize(
    ("names", "owners"),
    [
        (["team_1_501_8001_lab.zip", "team_2_502_8002_lab.zip"], ["501", "502"]),
        (["team_1_2_LATE_501_8001_3_lab.zip"], ["501"]),
        (
            ["one_501_8001_07_lab.zip", "two_502_8002_20301001_1_lab.zip", "x_5_7990_a.zip"],
            ["501", "502", "5"],
        ),
    ],
)
def test_numbers_in_a_group_s_name_or_a_file_s(term, names, owners):
    term.files(dict.fromkeys(names, WORK))
    assert [row.people[0].canvas_id for row in term.grade().rows] == owners


def test_canvas_s_test_student_is_nobody(term):
    term.roster.write_text("\n".join(CANVAS))
    assert [person.canvas_id for person in read_roster(term.roster)] == ["501", "502"]


@pytest.mark.parametrize(
    ("known", "new", "same"),
    [
        (Person("One", id="501"), Person("Two", canvas_id="501"), False),
        (Person("One", id="0042"), Person("42"), True),
        (Person("One, Student B", id="1"), Person("onestudentb", canvas_id="9"), True),
        (Person("One", canvas_id="8"), Person("one", canvas_id="9"), False),
        (Person("student-01", "1", "a@x"), Person("student-02", "1", "b@x"), False),
        (Person("student-01", "1", "a@x"), Person("student-01", "1", "b@x"), True),
        (Person("student-01", "1", "a@x"), Person("renamed", "2", "A@x"), True),
        (Person("One, S", "1", login="s1"), Person("S One", "7", "s1@x"), True),
        (Person(), Person(), False),
    ],
)
def test_who_is_the_same_person(known, new, same):
    assert bool(identity.link([known], [new])) == bool(identity.link([new], [known])) == same


@pytest.mark.parametrize("label", ["2", "9177", TWO.email, "student-02-2"])
def test_a_copied_row_does_not_reach_the_student_it_was_copied_from(term, label):
    marked(term, student(1, sid="1"), student(2, sid="2"))
    rows = term.sheet()
    term.save([*rows, {**rows[0], "student": label, "extra credit": 5}])
    with pytest.raises(UsageError, match="different people"):
        term.grade()


def test_a_row_whose_name_is_not_its_id_s_is_refused(term):
    marked(term, student(1, sid="2"))
    term.enter("2", {"name": "Somebody Absent", "override total": 0})
    with pytest.raises(UsageError, match="that is student-01's"):
        term.grade()


def test_staff_are_told_that_a_member_s_id_means_the_group(term):
    term.gradescope({1: ([ONE, TWO], RIGHT, 0)})
    term.grade()
    term.enter(TWO.email, {"override total": "EX"})
    term.grade()
    assert "fill in `member`" in term.row(ONE.email)["attention"]


def test_lateness_outlasts_a_change_to_a_plain_folder(term):
    term.gradescope({1: ([ONE], RIGHT, 5)})
    term.grade()
    term.enter("student-01", FULL)
    term.files({"student-01.tar.gz": WORK})
    assert [term.grade().rows[0].exported for _ in range(2)] == ["90", "90"]
