"""Packing a hand-in, and checking it."""

import random
import shutil
import tarfile
import zipfile

import pypdf
import pytest

from autograder.course.handin_name import handin_name
from autograder.errors import UsageError
from autograder.submission import completeness, pack, pack_untested
from autograder.submission.sources import open_submission


@pytest.fixture
def hw2(course):
    return course.assignment("hw2")


@pytest.fixture
def work(hw2, tmp_path):
    return shutil.copytree(hw2.folder, tmp_path / "assignments" / hw2.folder.name)


def write_pdf(path, pages):
    writer = pypdf.PdfWriter()
    for _ in range(pages):
        writer.add_blank_page(200, 200)
    writer.write(path)


def problems(assignment, folder):
    with open_submission(folder) as submission:
        return completeness.problems(assignment, submission)


@pytest.mark.parametrize(
    ("pattern", "name", "stem"),
    [
        ("{name}-{assignment}", "Student 01", "student-01-hw2"),
        ("{name}-assign1.tar.gz", "Stüdent, O’Two", "student-otwo-assign1"),
        ("{assignment}_{name}", "../学生 03", "hw2_学生-03"),
    ],
)
def test_names(pattern, name, stem):
    assert handin_name(pattern, name, "hw2") == stem


@pytest.mark.parametrize(
    ("pattern", "name"), [("{nmae}", "a"), ("../{name}", "a"), ("{name}", "?")]
)
def test_bad_names_are_refused(pattern, name):
    with pytest.raises(UsageError):
        handin_name(pattern, name, "hw2")


def test_any_name_gives_one_plain_file_name():
    rng = random.Random(0)
    for _ in range(500):
        name = "a" + "".join(rng.choices("aZé ß/\\.$'\"\n\0{}*:学", k=rng.randrange(20)))
        stem = handin_name("{name}-{assignment}", name, "hw1")
        assert stem.replace("-", "").isalnum()


def test_both_archives_hold_the_work_and_no_clutter(work, tmp_path):
    kept = ["plots/sweep.py", "job.sbatch", "Report.PDF"]
    left = ["data.pt", "._relu_kernel.py", "env/pyvenv.cfg", "env/x.py", "__pycache__/x.py"]
    for name in kept + left:
        (work / name).parent.mkdir(exist_ok=True)
        (work / name).write_text(name)
    files = pack.gather(work, ["relu_kernel.py", "report.pdf"])
    assert {*kept, "relu_kernel.py"} <= set(files)
    assert not [name for name in files if name in left or "tests/" in name]
    tarball, zipped = pack.write_archives(files, tmp_path / "out", "me")
    with tarfile.open(tarball) as tar, zipfile.ZipFile(zipped) as archive:
        for name, content in files.items():
            assert tar.extractfile(f"me/{name}").read() == archive.read(f"me/{name}") == content


def test_too_much_is_refused_and_the_largest_file_named(work):
    with (work / "huge.ipynb").open("wb") as file:
        file.truncate(pack.LARGEST + 1)
    with pytest.raises(UsageError, match=r"huge\.ipynb"):
        pack.gather(work, [])


def test_the_report_is_checked(hw2, work):
    assert "no report.pdf" in problems(hw2, work)[0]
    write_pdf(work / "report.pdf", 3)
    assert problems(hw2, work) == []
    write_pdf(work / "report.pdf", 4)
    assert "has 4 pages" in problems(hw2, work)[0]
    (work / "report.pdf").write_text("# Only renamed")
    assert "cannot be read as a PDF" in problems(hw2, work)[0]


@pytest.mark.slow
def test_work_with_a_missing_file_is_still_packed(autograder, course, work, tmp_path):
    shutil.copy(course.root / "course.toml", tmp_path)
    (work / "relu_kernel.py").unlink()
    options = ("--name", "student-01", "--device", "cpu", "--course", tmp_path)
    done = autograder("submit", "hw2", *options)
    assert done.returncode == 1, done.stderr
    advice = done.stdout.partition("But first")[2]
    assert "no relu_kernel.py" in advice and "no report.pdf" in advice
    assert sorted(path.suffix for path in (tmp_path / "out").iterdir()) == [".gz", ".zip"]


def test_bare_packing_reads_the_settings_as_the_parser_does(course, tmp_path):
    for assignment in course.assignments():
        files = pack_untested.texts(assignment.folder / "assignment.toml", "file")
        assert files == [task.file for task in assignment.tasks]
    assert pack_untested.texts(course.root / "course.toml", "handin") == [course.settings.handin]
    saved = '# file = "no"\r\n  file=\'a.py\' # x\r\nprofile = "no"\r\nt = [{ file = "b.py" }]'
    (tmp_path / "saved.toml").write_text(saved, encoding="utf-16")
    assert pack_untested.texts(tmp_path / "saved.toml", "file") == ["a.py", "b.py"]
