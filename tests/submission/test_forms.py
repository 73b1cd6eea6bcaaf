"""Work in unusual forms is read, or else named."""

import gzip
import io
import json
import os
import tarfile

import py7zr
import pytest
from packings import PACKERS, seven_zipped, tarred, zipped, zstd
from samples import FILE, RIGHT

from autograder.errors import UsageError
from autograder.files import remove_tree
from autograder.submission.sources import MOST_UNREAD, open_submission
from autograder.submission.unpack import Limits, unpack, unpack_export
from scripts.sample_class import blank_pdf, write_files

STEM = FILE.removesuffix(".py")
GIVEN = {"given.py": "def twin(x):\n    return x\n"}
DOCX = zipped({"[Content_Types].xml": "<Types/>", "word/document.xml": "<w/>"})
LFS = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
NOTEBOOK = json.dumps({"cells": [{"cell_type": "code", "source": RIGHT}]})


@pytest.fixture
def opened(tmp_path, course):
    hw1 = course.assignment("hw1").tasks

    def read(files, tasks=hw1):
        remove_tree(tmp_path / "work")
        write_files(tmp_path / "work", files)
        with open_submission(tmp_path / "work", tasks) as submission:
            return submission

    return read


@pytest.mark.parametrize("form", PACKERS)
def test_an_archive_is_read_under_any_name(opened, form):
    files = {"é/empty.py": "", f"é/{FILE}": RIGHT, ".git/x": "skipped", "z.py": "z = 1\n"}
    for name in (f"work.{form}", "work", "work.docx"):
        found = opened({name: PACKERS[form](files)})
        assert found.sources == {f"{name}/{n}": text for n, text in files.items() if ".py" in n}
        assert not found.notes


@pytest.mark.parametrize("suffix, compress", [("gz", gzip.compress), ("zst", zstd.compress)])
def test_one_compressed_file_is_read(opened, suffix, compress):
    found = opened({f"{FILE}.{suffix}": compress(RIGHT.encode())})
    assert found.sources == {f"{FILE}.{suffix}/{FILE}": RIGHT}


@pytest.mark.parametrize("name", [f"{FILE}.txt", f"{FILE}-1.TXT", f"{STEM}.txt", STEM])
def test_a_source_with_another_extension_is_read(opened, tmp_path, name):
    found = opened({**GIVEN, name: RIGHT.encode("utf-16")})
    assert found.digest == opened({**GIVEN, FILE: RIGHT}).digest
    assert (found.notes, found.unread) == ((f"Read {name} as {FILE}.",), ())
    write_files(tmp_path, {name: RIGHT})
    with open_submission(tmp_path / name) as alone:
        assert alone.sources == {FILE: RIGHT}


def test_a_notebook_that_a_browser_renamed_is_read(opened):
    assert RIGHT.strip() in opened({"hw1.ipynb.json": NOTEBOOK}).sources["hw1.ipynb"]


@pytest.mark.parametrize("name", [f"{FILE}.txt", f"old/{STEM}.txt", "draft.txt", "draft.py.txt"])
def test_a_draft_beside_the_source_is_only_named(opened, name):
    found = opened({FILE: RIGHT, name: RIGHT + "# older\n"})
    assert (found.sources, found.unread) == ({FILE: RIGHT}, (name,))


def test_of_two_misnamed_copies_neither_is_chosen(opened):
    found = opened({f"{FILE}.txt": RIGHT, f"{STEM}.txt": RIGHT + "#"})
    assert not found.sources
    assert len(found.unread) == 2


def test_clutter_is_neither_read_nor_named(opened):
    clutter = dict.fromkeys(["README", "README.txt", "notes.txt", "README.md", "report.md"], RIGHT)
    clutter |= dict.fromkeys(["report.pdf", "speed.pdf", "student-01-hw1.pdf"], blank_pdf(1))
    clutter |= dict.fromkeys([f"{STEM}.png", f"{STEM}.csv", f"{STEM}.txt", "Makefile"], "1,2\n")
    clutter |= dict.fromkeys(["given.py~", "given.pyc", "__pycache__/a.pyc", "a.html"], "x")
    clutter |= {"report.docx": DOCX, "times.xlsx": DOCX, "weights.pt": LFS, "requirements.txt": ""}
    clutter |= {"data.csv.gz": gzip.compress(b"1,2"), "run": "def go():\n    pass\n"}
    clutter |= {"slurm-1.out": RIGHT, f"{STEM}_report.pdf": blank_pdf(1)}
    found = opened({**GIVEN, **clutter})
    assert (found.sources, found.notes, found.unread) == (GIVEN, (), ())


def damaged_at(data, place):
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


UNREAD = {
    "work.rar": b"Rar!\x1a\x07\x01\x00 and so on",
    "rar renamed.dat": b"Rar!\x1a\x07\x01\x00 and so on",
    "empty.zip": b"",
    "pointer.zip": LFS,
    "cut.zip": zipped({FILE: RIGHT})[:200],
    "cut.7z": seven_zipped({FILE: RIGHT})[:200],
    "garbled.7z": damaged_at(seven_zipped({FILE: RIGHT}, filters=[{"id": py7zr.FILTER_COPY}]), 99),
    "locked.7z": seven_zipped({FILE: RIGHT}, password="secret"),
    "locked.zip": zipped({FILE: RIGHT}).replace(b"\x14\0\0\0\x08", b"\x14\0\1\0\x08"),
    "garbled.tar.gz": damaged_at(gzip.compress(tarred({FILE: RIGHT}), 0), 600),
    "header.tar": damaged_at(tarred({"a.txt": "", FILE: RIGHT}), 515),
    "accent.zip": zipped({"é.py": RIGHT}).replace("é".encode(), b"\xc3(", 1),
    f"{STEM}.docx": DOCX,
    f"Student 01 - {STEM} (1).pdf": blank_pdf(1),
    f"{STEM}.rtf": "{\\rtf1 def}",
    f"{STEM}.html": "<html>",
    f"{STEM}.cpython-311.pyc": b"\xa7\r\r\n",
    "mine.py.pdf": blank_pdf(1),
    "mine.md": f"```\n{RIGHT}```",
    "with prose.txt": f"Here is my answer:\n{RIGHT}",
    "pointer.py": LFS,
    "word.py": DOCX,
    "textedit.py": "{\\rtf1 def}",
    "notebook.py": NOTEBOOK,
    "huge.py": "#" * (2 << 20),
    "merged.ipynb": "{\n<<<<<<< HEAD",
    "work.lnk": "L",
}


@pytest.mark.parametrize("name", UNREAD)
def test_what_may_hold_work_is_named(opened, name):
    found = opened({**GIVEN, name: UNREAD[name]})
    assert (found.sources, found.unread) == (GIVEN, (name,))
    assert found.notes[0].startswith(f"Skipped {name}: ")


def test_a_document_is_named_even_if_the_tasks_are_not_known(opened):
    assert opened({"relu_kernel.docx": DOCX, "plot.pdf": ""}, ()).unread == ("relu_kernel.docx",)


def test_links_are_named_unless_they_are_clutter(opened):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("env/pyvenv.cfg"))
        for name in (FILE, "src", "plot.png", "env/bin/python"):
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, "elsewhere"
            archive.addfile(link)
    assert opened({"w.tar": packed.getvalue()}).unread == (f"w.tar/{FILE}", "w.tar/src")


def test_a_link_in_a_7z_is_not_followed(opened, tmp_path):
    write_files(tmp_path / "in", {"z.py": RIGHT})
    os.symlink("z.py", tmp_path / "in" / "link.py")
    with py7zr.SevenZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writeall(tmp_path / "in", "in")
    found = opened({"w.7z": packed.getvalue()})
    assert (found.sources, found.unread) == ({"w.7z/in/z.py": RIGHT}, ("w.7z/in/link.py",))


def test_the_names_are_few_short_and_printable(opened):
    found = opened({f"{n}\x1b{'x' * 200}.rar": "" for n in range(50)} | {f"{STEM}.rar": ""})
    assert len(found.unread) == MOST_UNREAD
    assert found.unread[0] == f"{STEM}.rar"
    assert all(len(name) < 130 and name.isprintable() for name in found.unread)
    assert all(name in note for name, note in zip(found.unread, found.notes, strict=False))
    assert found.notes[-1] == "Skipped 31 more files."


@pytest.mark.parametrize("form", ["7z", "tar.zst"])
@pytest.mark.parametrize("limits", [Limits(members=1), Limits(kept_bytes=1 << 20)])
def test_the_limits_hold_for_every_form(tmp_path, form, limits):
    (tmp_path / "work").write_bytes(PACKERS[form]({"a": "", "zeros": bytes(2 << 20)}))
    with pytest.raises(UsageError, match="is refused"):
        unpack(tmp_path / "work", tmp_path / "into", limits)
    assert not (tmp_path / "into" / "zeros").exists()


def test_a_damaged_name_costs_a_class_only_that_file(tmp_path):
    whole = zipped({"é/add.py": RIGHT, "other/add.py": RIGHT})
    (tmp_path / "class.zip").write_bytes(whole.replace("é".encode(), b"\xc3(", 1))
    assert unpack_export(tmp_path / "class.zip", tmp_path / "into")[1] == ["é/add.py"]
    assert (tmp_path / "into/other/add.py").read_text() == RIGHT


@pytest.mark.parametrize("form", ["zip", "tar.gz"])
def test_a_very_deep_member_is_skipped(opened, tmp_path, form):
    found = opened({"w": PACKERS[form]({"d/" * 1100 + "deep.py": "", FILE: RIGHT})})
    assert list(found.sources.values()) == [RIGHT]
    assert found.unread[0].endswith("/deep.py")
    assert len(unpack_export(tmp_path / "work/w", tmp_path / "into")[0]) == 1


def test_a_very_deep_folder_is_skipped_and_can_be_removed(tmp_path):
    write_files(folder := tmp_path / "work", {FILE: RIGHT})
    try:
        for _ in range(1100):
            (folder := folder / "d").mkdir()
        with open_submission(tmp_path / "work") as found:
            assert (found.sources, found.unread) == ({FILE: RIGHT}, ("d/" * 32 + "d",))
    finally:
        remove_tree(tmp_path / "work")
    assert not (tmp_path / "work").exists()


@pytest.mark.slow
def test_grade_names_what_it_did_not_read(autograder, tmp_path):
    write_files(tmp_path / "work", {**GIVEN, f"{STEM}.docx": DOCX})
    done = autograder("grade", "hw1", tmp_path / "work", "--task=task02", "--out", tmp_path / "out")
    assert f"Skipped {STEM}.docx" in done.stdout
    assert f"Skipped {STEM}.docx" in (tmp_path / "out/results.json").read_text()
