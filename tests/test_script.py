"""A kernel file run as a script."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from autograder import script

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parent.parent
HW2 = ROOT / "assignments" / "hw2_gcn"
NO_GPU = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": str(ROOT)}


@pytest.fixture
def folder(tmp_path):
    """hw2 in a course of its own."""
    shutil.copy(ROOT / "course.toml", tmp_path)
    return Path(shutil.copytree(HW2, tmp_path / "assignments" / HW2.name))


@pytest.fixture
def commands(monkeypatch):
    """The autograder's command lines that these flags lead to, less the course."""

    def run(*flags, file=HW2 / "relu_kernel.py", backward="relu_backward"):
        seen = []
        monkeypatch.setattr(sys, "argv", [file.name, *flags])
        monkeypatch.setattr(subprocess, "call", lambda line, env: seen.append(line) or 0)
        with pytest.raises(SystemExit) as stopped:
            script.main(str(file), "relu_forward", backward)
        return stopped.value.code, [" ".join(line[3:5] + line[6:]) for line in seen]

    return run


BOTH = "hw2 --task=relu_forward --task=relu_backward"


@pytest.mark.parametrize(
    "flags, expected",
    [
        ([], [f"test {BOTH}"]),
        (["--test-backward"], ["test hw2 --task=relu_backward"]),
        (["--benchmark", "my plots"], [f"bench {BOTH} --sweep --out=my plots"]),
        (["--time-with-size", "--test-forward"], ["test hw2 --task=relu_forward", f"bench {BOTH}"]),
    ],
)
def test_flags(commands, flags, expected):
    assert commands(*flags) == (0, expected)


def test_refusals(commands, capsys, tmp_path):
    assert commands("--test-backward", backward=None) == (2, [])
    assert "has no backward pass" in capsys.readouterr().err
    assert commands(file=tmp_path / "relu_kernel.py") == (2, [])
    assert "in its assignment's folder" in capsys.readouterr().err


def test_a_solved_file_passes(course, folder):
    shutil.copy(course.assignment("hw2").solutions / "relu_kernel.py", folder)
    command = [sys.executable, "relu_kernel.py", "--test-forward"]
    done = subprocess.run(command, cwd=folder, env=NO_GPU, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "relu_forward" in done.stdout and "passed" in done.stdout


def test_a_given_file_is_compared_with_torch(folder):
    file = folder / "matmul_kernel.py"
    file.write_text(
        file.read_text().replace("_matmul_triton(a.T, grad)", "_matmul_triton(a, grad)")
    )
    code = f"import autograder.script as s; s.main({str(file)!r}, 'custom_matmul', 'custom_matmul')"
    done = subprocess.run([sys.executable, "-c", code], env=NO_GPU, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert "forward: matches torch" in done.stdout
    assert "backward: differs from torch" in done.stdout
