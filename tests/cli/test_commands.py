"""The commands, as a student and an instructor run them."""

import json
import shutil

import pytest
import typer
from samples import FILE, RIGHT, SOLUTIONS

from autograder.cli import app
from autograder.course.layout import load_course
from autograder.grades import record

pytestmark = pytest.mark.slow


@pytest.fixture
def checkout(course, tmp_path):
    """A course of hw1 alone, to change freely."""
    root = tmp_path / "course"
    shutil.copytree(course.assignment("hw1").folder, root / "assignments" / "hw1_warmups")
    shutil.copytree(SOLUTIONS, root / "solutions_private" / "hw1_warmups")
    (root / "course.toml").write_text('version = 1\ntitle = "Kernels"\ncurrent = "hw1"\n')
    return load_course(root)


def test_every_command_has_an_example():
    for name, command in typer.main.get_command(app).commands.items():
        assert command.hidden or f"autograder {name}" in command.help


def test_test_fails_until_the_task_passes(autograder, checkout):
    command = "test", "--course", checkout.root, "--task", "task02"
    before = autograder(*command)
    assert (before.returncode, "not started" in before.stdout) == (1, True)
    (checkout.assignment().folder / FILE).write_text(RIGHT)
    after = autograder(*command)
    assert (after.returncode, "5 / 5" in after.stdout) == (0, True)
    assert "public tests only" in after.stdout


def test_debug_stops_inside_the_kernel(autograder, checkout):
    lines = "    print('first', offsets)\n    if n0 == 200:\n        breakpoint()\n    mask ="
    (checkout.assignment().folder / FILE).write_text(RIGHT.replace("    mask =", lines))
    done = autograder("debug", "--course", checkout.root, "--task", "task02", input="p n0 * 3\nc\n")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "first [   0    1    2" in done.stdout
    assert "mask = offsets < n0" in done.stdout or "breakpoint()" in done.stdout
    assert "(Pdb) 600" in done.stdout


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["hw9", SOLUTIONS], "no assignment hw9"),
        (["hw1", SOLUTIONS, "--task", "task7"], "Did you mean task07?"),
        (["hw1", "absent.zip"], "no folder or file absent.zip"),
        (["hw1", "README.md"], "not a folder"),
        (["hw1", SOLUTIONS, "--timeout", "0"], "above 0"),
        (["hw1", SOLUTIONS, "--course", "docs"], "no course.toml"),
    ],
)
def test_bad_usage_exits_with_2(autograder, tmp_path, arguments, words):
    done = autograder("grade", *arguments, "--out", tmp_path)
    assert done.returncode == 2
    assert words in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_broken_test_is_no_zero_and_overwrites_nothing(autograder, checkout, tmp_path):
    checkout.seed_file.write_text("a secret")
    command = "grade", "hw1", SOLUTIONS, "--course", checkout.root, "--task", "task01"
    assert autograder(*command, "--out", tmp_path / "out").returncode == 0
    first = (tmp_path / "out" / "results.json").read_text()
    assert json.loads(first)["score"] == 5
    assert record.load(tmp_path / "out" / "grade.json").notes == ()
    with (checkout.assignment().hidden_tests / "test_hidden.py").open("a") as file:
        file.write("\n@task('task01')\ndef test_broken(student):\n    1 / 0\n")
    done = autograder(*command, "--out", tmp_path / "out")
    assert (done.returncode, "ZeroDivisionError" in done.stderr) == (3, True)
    assert (tmp_path / "out" / "results.json").read_text() == first


def test_a_course_inside_a_submission_is_not_believed(checkout, course, monkeypatch):
    monkeypatch.chdir(checkout.root / "assignments")
    assert load_course().root == checkout.root
    assert load_course(distrust=checkout.root).root == course.root


def test_the_audit_finds_a_weak_test(autograder, checkout):
    hw1 = checkout.assignment()
    shutil.rmtree(hw1.hidden_tests)
    (hw1.solutions / "variants.toml").unlink()
    command = "audit", "hw1", "--course", checkout.root, "--task", "task02"
    assert autograder(*command).returncode == 0
    tests = hw1.public_tests / "test_public.py"
    tests.write_text(tests.read_text().replace("[200, 3001]", "[2048]"))
    done = autograder(*command)
    assert done.returncode == 1
    assert "SURVIVES  task02  mutant  5 / 5  drop a mask" in done.stdout


def test_doctor_reports_versions_gpu_and_confinement(autograder):
    done = autograder("doctor")
    assert done.returncode == 0, done.stdout
    for topic in ("triton", "GPU", "landlock", "namespaces"):
        assert topic in done.stdout
