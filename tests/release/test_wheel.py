"""The wheel and the sdist: what they hold, and that they grade away from the checkout."""

import json
import os
import shutil
import site
import subprocess
import sys
import tarfile
import venv
import zipfile
from pathlib import Path

import pytest
from samples import ADD_ONE

from autograder.course.layout import load_course
from autograder.release.leaks import find_leaks
from autograder.release.repository import write_release

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[2]


def run(folder, *command):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """An instructor's, with a seed."""
    root = tmp_path_factory.mktemp("packaging") / "checkout"
    clutter = (".git", ".venv", ".*_cache", "__pycache__", "out", "dist")
    shutil.copytree(ROOT, root, ignore=shutil.ignore_patterns(*clutter))
    (root / "solutions_private/seed.txt").write_text("0d9c8b7a6f5e4d3c2b1a\n")
    return root


@pytest.fixture(scope="module")
def dist(checkout):
    """The wheel is built from the sdist, which shows that the sdist is complete."""
    run(checkout, sys.executable, "-m", "build", "--outdir", "../dist")
    return checkout.with_name("dist")


def install_and_grade(requirement, folder):
    """In a new environment, which borrows only the dependencies from this one."""
    venv.create(folder / "env", symlinks=True)
    python = folder / "env/bin/python"
    run(
        folder, sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", requirement
    )
    packages = next(folder.glob("env/lib/python*/site-packages"))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    assert not [path for path in packages.rglob("*") if path.name in ("hidden_tests", "seed.txt")]
    assert str(packages) in run(folder, python, "-c", "import autograder; print(autograder)")

    (folder / "work").mkdir()
    shutil.copy(ROOT / "solutions_private/hw1_warmups/task01_constant_add.py", folder / "work")
    options = ("--out", "grade", "--task", "task01", "--device", "cpu", "--unconfined")
    shown = run(folder, folder / "env/bin/autograder", "grade", "hw1", "work", *options)
    results = json.loads((folder / "grade/results.json").read_text())
    assert results["score"] == 5
    assert "public tests only" in shown and "public tests only" in results["output"]

    (folder / "try.py").write_text(ADD_ONE + "print(add_one(torch.ones(1).cuda()).item())")
    assert run(folder, folder / "env/bin/autograder", "run", "try.py") == "2.0\n"
    assert "--emulate-gpu" in run(folder, python, "-m", "pytest", "--help")


def start_a_course(folder):
    """With only content, beside that environment. Returns its requirements."""
    (folder / "course").mkdir()
    run(folder / "course", folder / "env/bin/autograder", "new", "lab1_vectors")
    assert not list((folder / "env").rglob("lab1*"))
    return (folder / "course/requirements.txt").read_text()


def test_the_distributions_hold_nothing_private_and_the_wheel_grades(checkout, dist, tmp_path):
    wheel = next(dist.glob("*.whl"))
    with zipfile.ZipFile(wheel) as archive:
        in_wheel = {name: archive.read(name) for name in archive.namelist()}
    with tarfile.open(next(dist.glob("*.tar.gz"))) as tar:
        in_sdist = {info.name: tar.extractfile(info).read() for info in tar if info.isfile()}
    for files in (in_wheel, in_sdist):
        # The sample that `new` starts from is public.
        real = {name: files[name] for name in files if "autograder/course/templates/" not in name}
        assert find_leaks(load_course(checkout), real) == []
        for wanted in ("hw1_warmups/tests/test_public.py", "templates/run_autograder"):
            assert [name for name in files if name.endswith(wanted)]
    install_and_grade(wheel, tmp_path)
    assert f"\n{wheel.as_uri()}\n" in start_a_course(tmp_path)

    course, program = tmp_path / "course", tmp_path / "env/bin/autograder"
    for name in ("Makefile", "pyproject.toml"):
        (course / name).write_text("# For staff")
    run(course, program, "init")
    run(course, program, "gradescope", "lab1", "--out", "out/lab1.zip")
    run(course, program, "release", "--out", "../students")
    write_release(load_course(course), [], tmp_path / "from_the_checkout")
    run(tmp_path, "diff", "--recursive", "students", "from_the_checkout")
    assert "For staff" not in (tmp_path / "students/Makefile").read_text()


def test_installed_from_a_git_url(checkout, tmp_path):
    git = ("git", "-c", "user.name=staff", "-c", "user.email=staff@example.edu")
    run(checkout, *git, "init")
    run(checkout, *git, "add", "--all")
    run(checkout, *git, "commit", "--no-gpg-sign", "-m", "The course")
    install_and_grade(f"git+{checkout.as_uri()}", tmp_path)
    commit = run(checkout, "git", "rev-parse", "HEAD")
    assert f"\ngit+{checkout.as_uri()}@{commit}" in start_a_course(tmp_path)
