"""What grade-class writes about similar submissions, and when."""

import shutil

import nbformat
import pytest
from class_course import RIGHT, Classroom, edit

from autograder.classroom.reports import similar
from autograder.errors import UsageError
from scripts.sample_class import tarball, write_export, write_files

OWN = {"add.py": "def add(x):\n    return x.clone().add_(1)\n"}
CODE = {name: text for name, text in RIGHT.items() if name.endswith(".py")}


def graded(folder, submissions, **options):
    room = Classroom(folder)
    write_export(room.export, submissions)
    room.invent_results(**options)
    room.grade()
    return room


def pairs(room):
    return [(r["first"], r["second"], r["score"]) for r in room.table("similarity.csv").values()]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_identical_hand_ins_are_listed_for_staff_alone(tmp_path):
    room = graded(tmp_path, [RIGHT, OWN, RIGHT])
    assert pairs(room)[0] == ("student-01", "student-03", "100")
    assert "2 submissions have the same code" in room.grade().similarity.attention[0]
    assert room.table()["student-01"]["attention"] == ""
    for content in contents(room.out / "students/student-01").values():
        assert not any(word in content for word in (b"student-03", b"imilar", b"<script"))


def test_a_rerun_skips_the_work_and_rebuilds_what_is_damaged(tmp_path, monkeypatch):
    room = graded(tmp_path, [RIGHT, RIGHT])
    before = contents(room.out)
    with monkeypatch.context() as patch:
        patch.delattr(similar, "rank")
        patch.delattr(similar.pages, "code")
        room.grade()
    names = ["similarity.csv", "store/similarity.json", "store/code_pages.json"]
    for name in [*names, room.table("similarity.csv")["1"]["page"], "code/student-01.html"]:
        path = room.out / name
        for damage in (path.unlink, lambda path=path: path.write_bytes(before[path][:40])):
            damage()
            room.grade()
            assert path.read_bytes() == before[path]
    edit(room.out / "store/similarity.json", '"score": 100', '"score": 10')
    assert room.grade().similarity.pairs[0].score == 100


def test_new_work_replaces_the_pages_of_the_old(tmp_path):
    room = graded(tmp_path, [CODE, CODE])
    shutil.rmtree(room.export)
    write_export(room.export, [CODE, {"add.py": "def add(y):\n    return ~y\n"}])
    room.invent_results()
    room.grade()
    assert pairs(room) == [] and not list(room.out.glob("similarity/*"))
    assert "~y" in (room.out / "code/student-02.html").read_text()


@pytest.mark.parametrize("kind", ["class", "export", "archive", "solutions", "loose", "notebook"])
def test_other_folders_are_compared_but_not_with_each_other(tmp_path, kind):
    folder = tmp_path / "old"
    if kind == "class":
        folder = graded(folder, [OWN, RIGHT, RIGHT]).out
    elif kind == "export":
        write_export(folder, [OWN, RIGHT, RIGHT])
    elif kind == "archive":
        folder.write_bytes(tarball({"a.tar.gz": tarball(CODE), "b.tar.gz": tarball(CODE)}))
    elif kind == "notebook":
        cells = [nbformat.v4.new_code_cell(text) for text in ["!pip list", *CODE.values()]]
        write_files(folder, {"a.ipynb": nbformat.writes(nbformat.v4.new_notebook(cells=cells))})
    else:
        write_files(folder, {("my_" if kind == "loose" else "") + n: t for n, t in CODE.items()})
    before = contents(tmp_path / "old")
    room = graded(tmp_path, [RIGHT], compare=(str(folder),))
    found = [(first, second.split("/")[0], int(score) > 50) for first, second, score in pairs(room)]
    assert found[0] == ("student-01", folder.name, True)
    assert {first for first, _, _ in found} == {"student-01"}
    assert contents(tmp_path / "old") == before


def test_a_compared_folder_is_watched_and_can_be_forgotten(tmp_path):
    write_files(tmp_path / "old", {"a/add.py": "", "b.zip": "damaged"})
    room = graded(tmp_path, [RIGHT], compare=(str(tmp_path / "old"),))
    assert pairs(room) == [] and "old/b was not compared" in room.grade().similarity.notes[0]
    write_files(tmp_path / "old", {f"=1+1/{name}": text for name, text in CODE.items()})
    assert room.grade().similarity.pairs[0].second == "old/=1+1"
    shutil.rmtree(tmp_path / "old")
    assert "It is gone" in room.grade().similarity.notes[0]
    (room.out / "store/compared.json").write_text("{")
    assert "give --compare again" in room.grade().similarity.notes[0]
    assert room.grade(compare=("",)).similarity.notes == ()


def test_a_wrong_folder_is_refused(tmp_path):
    room = graded(tmp_path, [RIGHT])
    for folder, cause in [
        (tmp_path / "none", "no readable folder"),
        (room.course / "course.toml", "not a folder"),
        *((path, "overlaps") for path in (room.out, room.export, tmp_path)),
    ]:
        with pytest.raises(UsageError, match=cause):
            room.grade(compare=(str(folder),))


@pytest.mark.slow
def test_the_command_takes_several_folders(tmp_path, autograder):
    room = graded(tmp_path, [RIGHT])
    write_files(tmp_path, {f"{f}/old/{name}": text for f in "ab" for name, text in CODE.items()})
    done = autograder(*room.arguments, *(f"--compare={tmp_path / f}/old" for f in "ab"))
    assert done.returncode == 0 and "3 submissions have the same code" in done.stdout
    assert [second for _, second, _ in pairs(room)] == [f"{tmp_path / f}/old" for f in "ab"]
