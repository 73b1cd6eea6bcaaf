"""Plain `pytest` in a students' release."""

import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from samples import FILE, SOLUTIONS, teaching

from autograder.release.repository import write_release

pytestmark = pytest.mark.slow

# It is right, but for the one assert of its tests, which an enclosing pytest must not reword.
ONE_PROGRAM = """
import sys, torch, triton, triton.language as tl

assert "_pytest" not in sys.modules

@triton.jit
def kernel(x_ptr, out_ptr, value, n):
    for start in range(0, n, 1024):
        i = start + tl.arange(0, 1024)
        tl.store(out_ptr + i, tl.load(x_ptr + i, i < n, 0.0) + value, i < n)

def add_block_triton(x, value):
    out = torch.empty_like(x)
    kernel[(1,)](x, out, value, len(x))
    return out
"""


@pytest.fixture(scope="module")
def release(course, tmp_path_factory):
    out = tmp_path_factory.mktemp("release")
    names = ("hw1", "hw3", "practice")
    write_release(teaching(course, *names), names, out)
    (out / "assignments/hw1_warmups" / FILE).write_text(ONE_PROGRAM)
    shutil.copy(
        SOLUTIONS.parent / "hw3_throughput/vector_add.py", out / "assignments/hw3_throughput"
    )
    return out


def run_pytest(folder, *arguments, **environment):
    inherited = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
    return subprocess.run(
        [sys.executable, "-m", "pytest", *arguments],
        cwd=folder,
        env={**inherited, "CUDA_VISIBLE_DEVICES": "", **environment},
        capture_output=True,
        text=True,
        timeout=600,
    )


def test_outcomes_are_the_graders(release, tmp_path):
    report = tmp_path / "report.xml"
    done = run_pytest(release, "-k", "task02 or task03 or vector_add", f"--junitxml={report}")
    assert done.returncode == 1, done.stdout + done.stderr
    assert "autograder/" not in done.stdout and "warning" not in done.stdout
    outcomes = {
        case.get("name"): next(((e.tag, e.text) for e in case), ("passed", ""))
        for case in ElementTree.parse(report).iter("testcase")
    }
    assert outcomes["test_add_ragged[task02]"] == ("passed", "")
    assert outcomes["test_add_fits[vector_add_speed]"] == ("passed", "")
    not_started = "Not started: fill in task03_outer_add.py."
    assert outcomes["test_outer_square[task03]"] == ("failure", not_started)
    tag, reason = outcomes["test_add[vector_add_speed]"]
    assert tag == "skipped" and "Pending: Only a GPU" in reason
    tag, message = outcomes["test_add_tiling[task02]"]
    assert tag == "failure" and "One program does all the work." in message
    assert "assert" not in message


def test_listing_from_an_assignments_folder_with_nothing_installed(release):
    chosen = [FILE, "tests/test_public.py::test_outer_square", "../practice/tests/test_gates.py"]
    folder = release / "assignments/hw1_warmups"
    done = run_pytest(folder, "--collect-only", "-q", *chosen, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert done.returncode == 0, done.stdout + done.stderr
    listed = done.stdout.splitlines()
    assert f"assignments/hw1_warmups/{FILE}::test_add_ragged[task02]" in listed
    assert "assignments/hw1_warmups/tests/test_public.py::test_outer_square[task03]" in listed
    assert "assignments/practice/tests/test_gates.py::test_values[swiglu]" in listed
    assert "test_outer_oblong" not in done.stdout
