"""A damaged file in a class's folder is made again, or else staff are told what it held."""

import random
import shutil

import pytest
from class_course import RIGHT
from class_term import FULL, Term, student

from autograder.errors import UsageError
from autograder.gradescope.matching import finals_to_carry
from scripts.sample_class import write_files

ONE, TWO = student(1), student(2)
ROSTER = ("name,id,email", *(f"student-0{n},{n},s{n}@example.edu" for n in (1, 2)))


@pytest.fixture
def term(tmp_path, monkeypatch):
    """From an archive. student-02's marks are stale."""
    term = Term(tmp_path, monkeypatch)
    folder = term.export
    for second in (RIGHT, {**RIGHT, "more.py": "x = 1"}):
        term.export = folder
        term.gradescope({1: ([ONE], RIGHT, 0), 2: ([TWO], second, 0)})
        term.export = folder.with_suffix(".zip")
        shutil.make_archive(folder, "zip", folder)
        for row in term.with_roster(*ROSTER).rows:
            term.enter(row.key, FULL)
        term.grade()
    return term


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.slow
def test_any_truncated_file_leaves_the_same_totals(term):
    published = {p: p.read_bytes() for p in term.out.glob("students/student-01/*")}
    log = (term.out / "changes.csv").read_text()
    paths = [p for p in term.out.rglob("*.*") if p.is_file() and p.name != "marks.csv"]
    assert len(paths) > 25
    for path in paths:
        truncate(path)
        term.grade()
        assert [term.total(s.email) for s in (ONE, TWO)] == ["100", "pending"], path
        term.with_roster(*ROSTER)
        assert {p: p.read_bytes() for p in published} == published, path
        assert (term.out / "changes.csv").read_text() == log, path


def test_what_cannot_be_rebuilt_is_said(term, tmp_path):
    write_files(tmp_path, {"double.py": RIGHT["double.py"] + "# mended\n"})
    term.grade(student=ONE.email, replacement=tmp_path / "double.py", reason="Typo")
    for name in (
        "classlist.json",
        "work/student-01/replacements.json",
        "work/student-01/intake.json",
    ):
        truncate(term.out / "store" / name)
    with pytest.raises(UsageError, match="Run grade-class again, which repairs it"):
        finals_to_carry(term.out)
    assert "Give --roster again" in term.grade().notes[0]
    assert (
        term.total(ONE.email) == "pending" and "--replace again" in term.row(ONE.email)["attention"]
    )


@pytest.mark.parametrize("name", ["out/marks.csv", "roster.csv"])
def test_a_mangled_sheet_is_read_or_refused(term, tmp_path, name):
    chance, path, refused = random.Random(0), tmp_path / name, 0
    whole = path.read_bytes()
    for _ in range(20):
        data = bytearray(whole)
        for _ in range(chance.randint(1, 4)):
            data[chance.randrange(len(data))] = chance.choice(b'",;:\n\r\x00\xff =9')
        path.write_bytes(data)
        try:
            term.grade(roster=term.roster)
        except UsageError:
            refused += 1
            assert path.read_bytes() == data
        else:
            assert "100" not in [
                row["total"] for row in term.sheet("gradebook.csv") if row["email"] == TWO.email
            ]
    assert refused < 20
