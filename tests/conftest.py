"""Fixtures for the project's own tests. They grade for real: one warm grader serves them all."""

import shutil
import subprocess
import sys

import pytest
import torch
from samples import ROOT
from servers import Sshd, slurm

from autograder.course.layout import load_course
from autograder.judge.grader import Grader, Options
from autograder.submission.sources import open_submission


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(scope="session")
def course():
    return load_course(ROOT)


@pytest.fixture(scope="session")
def grader(course):
    """On the GPU too, where there is one."""
    with Grader(course, Options(unconfined=True)) as warm:
        yield warm


@pytest.fixture
def grade_files(grader, course, tmp_path):
    """Grade one task of a submission made of these files, and return the task's result."""

    def grade(hw, task, files):
        folder = tmp_path / f"submission{len(list(tmp_path.iterdir()))}"
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        with open_submission(folder) as submission:
            return grader.grade(course.assignment(hw), submission, [task]).tasks[-1]

    return grade


@pytest.fixture
def autograder():
    """Run the command line in a process of its own."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "autograder", *map(str, arguments)]
        options = {"cwd": ROOT, "capture_output": True, "text": True, "timeout": 600, **options}
        return subprocess.run(command, check=False, **options)

    return run


@pytest.fixture(scope="module")
def cluster():
    with slurm():
        yield


@pytest.fixture
def sshd(tmp_path, monkeypatch):
    """Ask for `cluster` first, if its logins are to reach Slurm."""
    server = Sshd(tmp_path / "sshd")
    monkeypatch.setenv("PATH", server.path)
    yield server
    server.stop()


@pytest.fixture(scope="module")
def browser():
    from selenium import webdriver  # only these tests need it installed

    driver, chromium = shutil.which("chromedriver"), shutil.which("chromium")
    if not driver or not chromium:
        pytest.skip("needs Chromium: apt-get install chromium chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in (
        "headless=new",
        "no-sandbox",
        "disable-dev-shm-usage",
        "disable-background-networking",
    ):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome
