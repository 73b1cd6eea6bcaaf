"""Exports and rosters as they really arrive."""

import gzip
import io
import random
import resource
import shutil
import tarfile
import zipfile

import pytest
from class_course import RIGHT, Classroom

from autograder.classroom import workflow
from autograder.classroom.exports.handin import Person
from autograder.classroom.people.roster import read_roster
from autograder.classroom.scheduling.class_job import ClassJob
from autograder.classroom.store.records import ClassList, Intake, Sources
from autograder.errors import UsageError
from autograder.submission.unpack import Limits, unpack
from scripts.sample_class import blank_pdf, tarball, write_export, write_files

METADATA = """\
---
submission_1:
  :submitters:
  - :name: Stüdent One
    :sid: '0042'
    :email: one@example.edu
  :created_at: 2026-04-26 17:34:00.861687000 -08:00
  :history:
  - :created_at: 2020-01-01 00:00:00 Z
...
submission_2:
  :submitters:
  - :name: Student Two
    :sid: 7
    :email: two@example.edu
  - :name: Student Three
    :sid:
    :email: THREE@example.edu
  :created_at: 2026-04-26 17:34:00 Z
submission_3:
  :submitters: [broken
submission_4:
  :submitters:
  - :name: Student Four
  :created_at: 2026-04-26 17:34:00 Z
"""


@pytest.fixture
def room(tmp_path):
    return Classroom(tmp_path)


def read(room, **options):
    """Each key's hand-in, intake and sources."""
    job = ClassJob(room.request())
    workflow.prepare(job, workflow.ClassOptions(**options), print)
    load = job.store.load
    return {
        key: (handin, load(Intake, key), load(Sources, key).files)
        for key, handin in load(ClassList).handins.items()
    }


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def gradescope():
    files = {f"submission_{n}/work/{name}": data for n in (1, 3) for name, data in RIGHT.items()}
    files["submission_2/work.zip"] = zipped(
        {"inner.tar.gz": tarball(RIGHT), "__MACOSX/._add.py": "x"}
    )
    files["submission_metadata.yml"] = METADATA
    return {f"assignment_9_export/{name}": data for name, data in files.items()}


@pytest.mark.parametrize("packing", [None, zipped, tarball])
def test_a_gradescope_export(room, packing):
    if packing:
        room.export.write_bytes(packing(gradescope()))
    else:
        write_files(room.export, gradescope())
    found = read(room)
    assert list(found) == [
        "student-four",
        "student-one-0042",
        "student-two-7-group",
        "submission-3",
    ]
    one, group = found["student-one-0042"], found["student-two-7-group"]
    assert one[0].people == (
        Person("Stüdent One", "0042", "one@example.edu", upload="submission_1"),
    )
    assert one[0].time == "2026-04-26T17:34:00-08:00"
    assert [person.id for person in group[0].people] == ["7", ""]
    assert one[1].digest == group[1].digest != ""
    assert "no folder submission_4" in found["student-four"][1].problem
    assert "whose" in found["submission-3"][0].notes[0]
    assert (room.out / "reports/student-two-7-group-report.pdf").read_bytes() == RIGHT["report.pdf"]


def test_a_canvas_download(room):
    files = {
        "one_11_500_add.py": "old",
        "one_11_501_add-1.py": RIGHT["add.py"],
        "one_11_502_double.py": RIGHT["double.py"],
        "two_LATE_12_503_work.tar-1.gz": tarball(RIGHT),
        "two_12_400_work.tar.gz": tarball({"add.py": "old"}),
    }
    room.export.write_bytes(zipped(files))
    found = read(room)
    assert found["one-11"][2] == {name: RIGHT[name] for name in ("add.py", "double.py")}
    assert found["one-11"][1].digest == found["two-12"][1].digest
    assert [handin.late for handin, *_ in found.values()] == [False, True]


def test_a_plain_folder(room):
    files = {
        "student-01-lab.tar.gz": tarball({"add.py": "old"}),
        "Student-01-LAB (1).tar.gz": tarball(RIGHT),
        "student-02/.git/config": "",
        "student-02/assignments/lab_small/ADD.PY": RIGHT["add.py"],
        "student-03-lab.tar.gz": tarball(RIGHT)[:200],
        "student-04-lab.rar": "Rar!",
        "notes.txt": "",
    }
    write_files(room.export / "wrapper", files)
    found = read(room)
    assert list(found) == [f"student-0{n}" for n in (1, 2, 3, 4)]
    assert found["student-01"][2]["add.py"] == RIGHT["add.py"]
    assert [bool(intake.problem) for _, intake, _ in found.values()] == [False, False, True, True]


def test_numbers_in_names_do_not_merge_students(room):
    write_files(room.export, {f"{name}_2026_01_lab.zip": zipped(RIGHT) for name in "ab"})
    write_files(
        room.export, {f"{name}.zip": zipped(RIGHT) for name in ("rené", "rene", "s-1", "s-2")}
    )
    assert len(read(room)) == 6


def test_one_damaged_member_spoils_one_submission(room):
    files = {f"student-0{n}/add.py": f"# number {n}\n{RIGHT['add.py']}" for n in (1, 2, 3)}
    room.export.write_bytes(zipped(files).replace(b"number 2", b"number X"))
    assert [bool(intake.problem) for _, intake, _ in read(room).values()] == [False, True, False]


def test_links_and_escapes_are_noted(room, tmp_path):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        link = tarfile.TarInfo("student-01/double.py")
        link.type, link.linkname = tarfile.SYMTYPE, str(room.course / "solutions_private/seed.txt")
        for member in (link, tarfile.TarInfo("../escape.py"), tarfile.TarInfo("student-01/add.py")):
            archive.addfile(member)
    room.export.write_bytes(content.getvalue())
    handin, _, sources = read(room)["student-01"]
    assert list(sources) == ["add.py"]
    assert "links" in handin.notes[0]
    assert "outside" in ClassJob(room.request()).store.load(ClassList).notes[0]
    assert not list(tmp_path.rglob("escape.py"))


def test_an_archive_nested_too_deep_is_refused_alone(room):
    content = tarball(RIGHT)
    for _ in range(5):
        content = zipped({"again.zip": content})
    write_files(room.export, {"student-01.zip": content, "student-02.zip": zipped(RIGHT)})
    found = read(room)
    assert "archives inside archives" in found["student-01"][1].problem
    assert found["student-02"][1].code


@pytest.mark.parametrize(
    "limits", [Limits(members=2), Limits(declared_bytes=99), Limits(kept_bytes=99)]
)
def test_limits(tmp_path, limits):
    (tmp_path / "work.zip").write_bytes(zipped(RIGHT))
    with pytest.raises(UsageError, match="is refused"):
        unpack(tmp_path / "work.zip", tmp_path / "into", limits)


def test_huge_claims_are_refused_in_little_memory(room, autograder):
    member, header = tarfile.TarInfo("add.py"), tarfile.TarInfo("header")
    member.size, header.size, header.type = 20 << 30, 4 << 30, tarfile.XHDTYPE
    for number, info in enumerate((member, header), 1):
        content = gzip.compress(info.tobuf(tarfile.GNU_FORMAT) + bytes(1 << 20))
        write_files(room.export, {f"student-0{number}.tar.gz": content})
    cap = (512 << 20, 512 << 20)
    done = autograder(
        *room.arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, cap)
    )
    assert done.returncode == 0, done.stderr
    assert ["is refused" in row["attention"] for row in room.table().values()] == [True, True]


def test_reports_are_counted(room):
    reports = [blank_pdf(2), blank_pdf(3), b"not a PDF"]
    write_export(room.export, [*({**RIGHT, "report.pdf": pdf} for pdf in reports), {"add.py": ""}])
    assert [intake.concerns for _, intake, _ in read(room).values()] == [
        (),
        ("report.pdf has 3 pages, and may have 2.",),
        ("report.pdf cannot be read as a PDF.",),
        (),
    ]
    room.invent_results()
    missing = ["There is no report.pdf." in row.concerns for row in room.grade().rows]
    assert missing == [False, False, False, True]


def test_the_roster_joins_and_lists_the_rest(room, tmp_path):
    write_files(room.export, gradescope())
    roster = "Name;SID;Email\nOne, S.;42;other@example.edu\nThree;3;three@example.edu\nFive;5;\n"
    write_files(tmp_path, {"roster.csv": f"Class list\n\n{roster}"})
    room.invent_results(roster=tmp_path / "roster.csv")
    rows = {row.key: row for row in room.grade().rows}  # the roster is remembered
    assert rows["five-5"].state == "missing"
    assert rows["student-one-0042"].names == "One, S."
    assert rows["student-two-7-group"].people[1].id == "3"
    assert rows["student-two-7-group"].concerns == (
        "Student Two does not match one student of the roster.",
    )


def test_canvas_s_gradebook_is_a_roster(tmp_path):
    text = "Student,ID,SIS User ID,SIS Login ID,Section\n  Points Possible,,,,\nOne,11,0042,one,A\n"
    (tmp_path / "roster.csv").write_text(text, encoding="utf-16")
    assert read_roster(tmp_path / "roster.csv") == [Person("One", "0042", "", "11", "one", "A")]


def test_a_key_outlasts_a_change_of_name(room):
    write_files(room.export, gradescope())
    before = list(read(room))
    renamed = METADATA.replace("Stüdent One", "Another Name")
    write_files(room.export, {"assignment_9_export/submission_metadata.yml": renamed})
    assert list(read(room)) == before


def test_mangled_metadata_loses_no_folder(room):
    chance = random.Random(0)
    write_files(room.export, {f"submission_{n}/add.py": "" for n in (1, 2, 3, 4)})
    for _ in range(25):
        text = list(METADATA)
        for _ in range(4):
            text[chance.randrange(len(text))] = chance.choice(":-[{&*!'\n 9")
        write_files(room.export, {"submission_metadata.yml": "".join(text)})
        shutil.rmtree(room.out, ignore_errors=True)
        assert sum(bool(sources) for *_, sources in read(room).values()) == 4
