"""The student's path on the CPU, from the release alone, with real git and make."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[2]
SOLVED = ("task01_constant_add.py", "task02_constant_add_block.py")


def run(folder, *command, status=0):
    outer_make = ("MAKEFLAGS", "MAKELEVEL", "ARGS", "HW", "TASK", "PYTHONPATH")
    env = {name: value for name, value in os.environ.items() if name not in outer_make}
    env |= {"PYTHON": sys.executable, "CONDA_DEFAULT_ENV": "active", "CUDA_VISIBLE_DEVICES": ""}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "NAME": "a-computer"}
    for role in ("AUTHOR", "COMMITTER"):
        env |= {f"GIT_{role}_NAME": "student-01", f"GIT_{role}_EMAIL": "student-01@example.edu"}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def commit(folder):
    run(folder, "git", "add", "--all")
    run(folder, "git", "commit", "-m", "Work")


def publish(instructor, hw):
    run(instructor, sys.executable, "-m", "autograder", "release", hw, "--out", "../public")
    commit(instructor.with_name("public"))


def solve(clone):
    for name in SOLVED:
        shutil.copy(
            ROOT / "solutions_private/hw1_warmups" / name, clone / "assignments/hw1_warmups"
        )


@pytest.fixture
def instructor(tmp_path):
    root = tmp_path / "instructor"
    skip = shutil.ignore_patterns(".git", ".venv", ".*_cache", "__pycache__", "out")
    shutil.copytree(ROOT, root, ignore=skip)
    (root / "course.toml").write_text('version = 1\ntitle = "Kernels"\ncurrent = "hw1"\n')
    return root


@pytest.fixture
def clone(instructor, tmp_path):
    run(tmp_path, "git", "init", "public")
    publish(instructor, "hw1")
    run(tmp_path, "git", "clone", "public", "clone")
    return tmp_path / "clone"


def test_from_a_clone_to_a_graded_tarball(instructor, clone, tmp_path):
    assert "not started" in run(clone, "make", "test", "TASK=task01", status=2)
    solve(clone)
    commit(clone)
    assert "5 / 5" in run(clone, "make", "test", "TASK=task01")
    packed = run(clone, "make", "submit", "NAME=Student O'01")
    assert "10 / 100" in packed and "public tests only" in packed
    assert run(clone, "git", "status", "--porcelain") == ""

    tarball = clone / "out/student-o01-hw1.tar.gz"
    with tarfile.open(tarball) as archive:
        assert not [name for name in archive.getnames() if "UNTESTED" in name or "tests/" in name]
    grade = ("grade", "hw1", tarball, "--out", tmp_path / "grade", "--unconfined")
    run(instructor, sys.executable, "-m", "autograder", *grade)
    results = json.loads((tmp_path / "grade/results.json").read_text())
    assert results["score"] == 10 and not results["extra_data"]["public_only"]


def test_committed_work_merges_with_the_next_assignment_and_a_grader_fix(instructor, clone):
    solve(clone)
    commit(clone)
    with (instructor / "autograder/grades/score.py").open("a") as file:
        file.write("# A fix.\n")
    settings = instructor / "course.toml"
    settings.write_text(settings.read_text().replace("hw1", "hw2"))
    publish(instructor, "hw2")

    run(clone, "git", "pull", "--no-rebase", "--no-edit")
    assert run(clone, "git", "status", "--porcelain") == ""
    assert (clone / "autograder/grades/score.py").read_text().endswith("# A fix.\n")
    assert "NotImplementedError" in (clone / "assignments/hw2_gcn/relu_kernel.py").read_text()
    assert "NotImplementedError" not in (clone / "assignments/hw1_warmups" / SOLVED[0]).read_text()
    assert 'current = "hw2"' in (clone / "course.toml").read_text()


def test_a_name_in_the_environment_is_not_the_students(clone):
    assert "--name" not in run(clone, "make", "--dry-run", "submit")
