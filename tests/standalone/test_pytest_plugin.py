"""`pytest --emulate-gpu` on a suite that knows nothing of this project."""

import os
import subprocess
import sys

import pytest
from samples import ADD_ONE

from autograder.files import PACKAGE

CONFTEST = "import torch\nassert torch.cuda.get_device_capability() == (8, 9)\n"
SUITE = """
import contextlib, pytest

X = torch.ones(5, device="cuda")

def test_right():
    torch.testing.assert_close(add_one(X), X + 1)

def test_out_of_bounds():
    add_one(X, n=6)

def test_hides_a_fault():
    with contextlib.suppress(Exception):
        add_one(X, n=7)

def test_expects_a_refusal():
    with pytest.raises(triton.CompilationError):
        kernel[(1,)](X, X, 5, 7)

def test_wrong_value():
    assert add_one(X)[0] == 3
"""


@pytest.mark.slow
def test_faults_fail_their_tests(tmp_path):
    (tmp_path / "conftest.py").write_text(CONFTEST)
    (tmp_path / "test_mine.py").write_text(ADD_ONE + SUITE)
    command = [sys.executable, "-m", "pytest", "--emulate-gpu", "--emulated-card=l4", "-rA"]
    command += ["-pno:autograder", "-pautograder.standalone.pytest_plugin"]  # installed or not
    paths = os.pathsep.join([str(PACKAGE.parent), os.environ.get("PYTHONPATH", "")])
    environment = {**os.environ, "PYTHONPATH": paths}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "3 failed, 2 passed" in done.stdout, done.stdout + done.stderr
    assert "PASSED test_mine.py::test_right" in done.stdout
    assert "PASSED test_mine.py::test_expects_a_refusal" in done.stdout
    assert "test_mine.py:9   x = tl.load(" in done.stdout and "x[5] to x[6]" in done.stdout
