"""`make debug CASE=`, and what is shown under a wrong answer."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from samples import FILE, RIGHT, ROOT, in_wrapper

from autograder.errors import UsageError
from autograder.grades.record import Grade
from autograder.grades.results_json import results

pytestmark = pytest.mark.slow

RAGGED_IS_WRONG = in_wrapper("print('length', len(x))", "const_val += len(x) % 2")


def test_the_command_under_a_failure_runs_that_case_alone(grade_files, tmp_path):
    notes = "\n".join(grade_files("hw1", "task02", {FILE: RAGGED_IS_WRONG}).notes)
    (command,) = (line for line in notes.split("\n") if line.startswith("make debug"))
    assert command == "make debug HW=hw1 TASK=task02 CASE='test_add_ragged[3001]'"

    course, name = tmp_path / "course", "assignments/hw1_warmups"
    (shutil.copytree(ROOT / name, course / name) / FILE).write_text(RAGGED_IS_WRONG)
    shutil.copy(ROOT / "course.toml", course)
    environment = {**os.environ, "PYTHON": sys.executable, "CONDA_DEFAULT_ENV": "active"}
    done = subprocess.run(
        [*shlex.split(command), f"ARGS=--course={course}"],
        cwd=ROOT,
        env=environment | {"MAKEFLAGS": ""},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert "length 3001\n" in done.stdout and "length 200\n" not in done.stdout, done.stderr
    assert "✗ task02  test_add_ragged[3001]" in done.stdout and "/ 5" not in done.stdout
    assert f"Run it again: {command}" in done.stdout


def test_an_unknown_case_lists_the_known_ones(grader, grade_files, monkeypatch):
    monkeypatch.setattr(grader, "options", replace(grader.options, case="test_ragged"))
    with pytest.raises(UsageError, match=r"(?s)no case test_ragged.*\n  test_add_ragged\[200\]"):
        grade_files("hw1", "task02", {FILE: RIGHT})


def test_a_wrong_answer_gets_no_advice_or_warning(grader, grade_files):
    def shown(text):
        result = grade_files("hw1", "task02", {FILE: "import absent_module\n" + text})
        return json.dumps(results(Grade("hw1", "", (result,))))

    right, wrong = shown(RIGHT), shown(RAGGED_IS_WRONG)
    assert "Warning, at no cost" in right and ("Speed advice" in right or grader.gpu)
    assert "Warning, at no cost" not in wrong and "Speed advice" not in wrong
    assert "statements were skipped" in wrong and "import absent_module" in wrong
