"""Files as students really save, name and pack them."""

import io
import random
import tarfile
import zipfile

import pytest
from samples import FILE, RIGHT, SOLUTIONS

from autograder.errors import UsageError
from autograder.grades import score
from autograder.submission.locate import Absent, Entry, locate
from autograder.submission.sources import open_submission, read_source

COMMENTED = "# größer\n" + RIGHT
SAVED = {
    "BOM and CRLF": COMMENTED.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": COMMENTED.encode("utf-16"),
    "Windows-1252": COMMENTED.encode("cp1252"),
    "CR alone": COMMENTED.replace("\n", "\r").encode(),
}


@pytest.mark.parametrize("data", SAVED.values(), ids=SAVED)
def test_any_way_of_saving_reads_the_same(data):
    assert read_source(data) == COMMENTED


def test_a_declared_encoding_is_used_and_then_defused():
    text = read_source("# -*- coding: gbk -*-\nname = '向量'\n".encode("gbk"))
    scope = {}
    exec(compile(text.encode(), "f.py", "exec"), scope)
    assert scope["name"] == "向量"


def test_any_bytes_can_be_read_and_searched(course):
    chance, tasks = random.Random(0), course.assignment("hw1").tasks
    for _ in range(300):
        data = bytearray(chance.choice(list(SAVED.values())))
        for _ in range(chance.randrange(1, 6)):
            data[chance.randrange(len(data))] = chance.randrange(256)
        text = read_source(bytes(data))
        assert text.encode().decode() == text
        assert isinstance(locate(tasks[1], tasks, {"mine.py": text}), Entry | Absent)


def defining(*names):
    return "import triton\n" + "".join(f"def {name}(x):\n    return {name!r}\n" for name in names)


STUB = 'def sum_triton(x):\n    raise NotImplementedError("task07")\n'
EMPTY_KERNEL = "@jit\ndef k():\n    pass\ndef sum_triton(x):\n    k[1,]()\n"
ADD, SUM = defining("add_triton"), defining("sum_triton")
PLACES = [
    ("task07", {"07_long_sum.py": SUM}, "07_long_sum.py"),
    ("task07", {"hw1/tasks/Task07_Long_Sum.py": SUM}, "hw1/tasks/Task07_Long_Sum.py"),
    ("task07", {"kernels.py": ADD + SUM, "run.py": "from kernels import sum_triton"}, "kernels.py"),
    ("task07", {"mine.py": SUM, "tests/test_sum.py": SUM + "#"}, "mine.py"),
    ("task07", {"task07_long_sum.py": STUB, "mine.py": SUM}, "mine.py"),
    ("task07", {"task07_long_sum.py": EMPTY_KERNEL, "done/7.py": SUM}, "done/7.py"),
    (
        "task07",
        {"task07_long_sum.py": SUM, "old/task07_long_sum.py": SUM + "#"},
        "task07_long_sum.py",
    ),
    ("task07", {"task07_long_sum.py": "from impl import *", "impl.py": SUM}, "task07_long_sum.py"),
    ("task07", {"task07_long_sum.py": STUB, "twin.py": SUM[14:]}, "task07_long_sum.py"),
    ("task07", {"sum.py": SUM + "def (:"}, "sum.py"),
    ("task01", {"01_add.py": ADD, "02_add.py": ADD + "#"}, "01_add.py"),
    ("task02", {"01_add.py": ADD, "02_add.py": ADD + "#"}, "02_add.py"),
    (
        "task02",
        {"constant_add.py": ADD, "constant_add_block.py": ADD + "#"},
        "constant_add_block.py",
    ),
    ("task02", {"p1/main.py": ADD, "p2/main.py": ADD + "#"}, "p2/main.py"),
    ("task02", {"kernels.py": ADD}, None),
    ("task01", {FILE: ADD}, None),
    ("task03", {"kernels.py": defining("outer_vector_add_triton")}, "kernels.py"),
]


@pytest.mark.parametrize("task, sources, expected", PLACES)
def test_the_entry_point_is_found(course, task, sources, expected):
    hw1 = course.assignment("hw1")
    found = locate(hw1.select([task])[0], hw1.tasks, sources)
    assert getattr(found, "file", None) == expected


def test_two_definitions_are_both_named(course):
    hw1 = course.assignment("hw1")
    found = locate(hw1.tasks[6], hw1.tasks, {"first.py": SUM, "second.py": SUM + "#"})
    assert found == Absent(
        "ambiguous", "first.py and second.py each define sum_triton, and they differ."
    )


@pytest.mark.parametrize("statement", ["from helpers", "from .helpers", "from tasks.helpers"])
def test_a_renamed_file_with_a_helper_module_passes(grade_files, statement):
    kernel, wrapper = RIGHT.split("def add_block_triton")
    main = (
        f"import torch, triton\n{statement} import add_block_kernel\ndef add_block_triton{wrapper}"
    )
    files = {"me/tasks/02_add.py": main.encode("utf-8-sig"), "me/tasks/helpers.py": kernel}
    result = grade_files("hw1", "task02", files)
    assert score.task_status(result) == "passed"
    assert result.notes == ("Graded add_block_triton from me/tasks/02_add.py.",)


def test_one_file_for_all_tasks_passes(grade_files):
    together = "".join(path.read_text() for path in sorted(SOLUTIONS.glob("*.py")))
    for task in ("task01", "task02", "task08"):
        assert score.task_status(grade_files("hw1", task, {"kernels.py": together})) == "passed"


def test_a_folder_a_tarball_and_a_zip_are_the_same(tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / FILE).write_text(RIGHT)
    with tarfile.open(tmp_path / "work.tar-1.gz", "w:gz") as archive:
        archive.add(tmp_path / "folder", "wrapping/folder")
    with zipfile.ZipFile(tmp_path / "work.zip", "w") as archive:
        archive.write(tmp_path / "work.tar-1.gz", "inner.tar.gz")
        archive.writestr(f"__MACOSX/._{FILE}", b"\0\5")
    for name in ("folder", "work.tar-1.gz", "work.zip", f"folder/{FILE}"):
        with open_submission(tmp_path / name) as submission:
            assert list(submission.sources.values()) == [RIGHT]


def test_a_damaged_archive_is_refused_or_read_but_never_a_crash(tmp_path):
    chance, packed = random.Random(0), [io.BytesIO(), io.BytesIO()]
    with tarfile.open(fileobj=packed[0], mode="w:gz") as archive:
        archive.add(SOLUTIONS / FILE, FILE)
    with zipfile.ZipFile(packed[1], "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(FILE, RIGHT)
    refused = 0
    for _ in range(400):
        data = bytearray(chance.choice(packed).getvalue())
        data[chance.randrange(len(data))] = chance.randrange(256)
        (tmp_path / "work").write_bytes(data[: chance.choice([len(data), len(data), 300])])
        try:
            with open_submission(tmp_path / "work"):
                pass
        except UsageError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize("encoding", ["gbk", "shift_jis", "cp1251", "utf-16-be", "utf-8-sig"])
def test_a_comment_in_any_language_leaves_the_code_whole(encoding):
    assert read_source(f"# {'привет, мир ' * 40}\n{RIGHT}".encode(encoding)).endswith(f"\n{RIGHT}")
