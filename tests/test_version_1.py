"""What release 3c96780 wrote must open in every later version. Never regenerate these fixtures.

fixtures/v1/class was graded on an H100. It has a group, a late hand-in with an extension, a
replacement, an override, and a student who is excused, one who is missing and one unreadable.
"""

import json
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from samples import teaching

from autograder.release.repository import write_release

V1 = Path(__file__).parent / "fixtures" / "v1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(V1 / "class", tmp_path / "class")


def test_a_class_folder_keeps_its_keys_totals_and_times(folder, autograder):
    places = folder / "export", "--out", folder / "out", "--course", folder / "course"
    done = autograder("grade-class", "lab", *places, "--device", "cpu", "--unconfined")
    assert done.returncode == 0, done.stderr
    stored = [*V1.glob("class/out/*.csv"), *V1.glob("class/out/store/work/*/r[ue]*.json")]
    assert len(stored) == 9
    stored.remove(marks := V1 / "class/out/marks.csv")
    old, new = (
        path.read_text("utf-8-sig").splitlines() for path in (marks, folder / "out/marks.csv")
    )
    assert all(line.startswith(f"{was},") for was, line in zip(old, new, strict=True))
    for path in stored:
        assert (folder / path.relative_to(V1 / "class")).read_bytes() == path.read_bytes(), path
    for path in V1.glob("class/out/students/*/final.json"):
        old = json.loads(path.read_text())
        new = json.loads((folder / path.relative_to(V1 / "class")).read_text())
        assert new.pop("results")["score"] == old.pop("results")["score"]
        assert new == old


@pytest.mark.slow
def test_a_course_keeps_its_tests_variants_and_kinds_of_bug(folder, autograder):
    done = autograder("audit", "lab", "--task", "double", "--course", folder / "course")
    assert "Right kernels that pass: 2 of 2" in done.stdout, done.stderr
    assert "Wrong kernels caught: 1 of 1; the bug is named for 1 of 1" in done.stdout


@pytest.mark.slow
def test_a_students_commits_merge_with_a_new_release(course, tmp_path):
    def git(*arguments):
        identity = "-c", "user.name=student-01", "-c", "user.email=student-01@example.edu"
        subprocess.run(["git", *identity, *arguments], cwd=tmp_path, check=True)

    def commit():
        git("add", "--all")
        git("commit", "--quiet", "--no-gpg-sign", "--message", "Work")

    with tarfile.open(V1 / "release" / "student-files.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    shutil.copy(V1 / "release" / ".release.json", tmp_path)
    git("init", "--quiet", "--initial-branch", "course")
    commit()
    git("switch", "--quiet", "--create", "student")
    for assignment in course.assignments():
        for name in assignment.kernel_files:
            if (stub := tmp_path / "assignments" / assignment.folder.name / name).exists():
                shutil.copy(assignment.solutions / name, stub)
    sizes = tmp_path / "assignments" / "hw2_gcn" / "benchmarks.py"
    sizes.write_text(sizes.read_text().replace("(4096, 4096)", "(4000, 4000)"))
    commit()
    git("switch", "--quiet", "course")
    released = json.loads((tmp_path / ".release.json").read_text())["assignments"]
    write_release(teaching(course, *released), ["hw1"], tmp_path)
    commit()
    git("switch", "--quiet", "student")
    git("merge", "--quiet", "--no-edit", "--no-gpg-sign", "course")
    assert "(4000, 4000)" in sizes.read_text()
    assert (tmp_path / "handouts" / "hw4_attention.md").exists()
