"""`autograder show`: which case it draws, and what it refuses."""

import json
import shutil

import pytest
import torch
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait
from typer.testing import CliRunner

from autograder.cli import app
from autograder.course.layout import load_course
from autograder.errors import UsageError
from autograder.show.page import render
from autograder.show.task import draw_task, read_recording
from autograder.submission.sources import open_submission

FILE = "task02_constant_add_block.py"


def show(*arguments):
    return CliRunner().invoke(app, ["show", *map(str, arguments)])


@pytest.fixture
def solution(course):
    return (course.assignment("hw1").solutions / FILE).read_text()


@pytest.fixture
def draw(grader, course, tmp_path):
    """This grader runs the hidden tests too, and still none of them may be drawn."""

    def draw(source):
        (tmp_path / FILE).write_text(source)
        assignment = course.assignment("hw1")
        with open_submission(tmp_path / FILE) as submission:
            return draw_task(grader, assignment, submission, assignment.select(["task02"])[0])

    return draw


@pytest.mark.slow
def test_a_right_kernel_is_drawn_with_several_programs_and_a_partial_tile(draw, solution):
    page = draw(solution)
    (launch,) = page.recording.launches
    assert (page.status, page.wrong) == ("passed", None)
    assert (launch.grid, launch.views[0].shape, launch.masks) == ((3, 1, 1), (3001,), True)


@pytest.mark.slow
def test_a_wrong_kernel_is_drawn_on_its_smallest_failure(draw, solution, browser, tmp_path):
    source = solution.replace("x + const_val, mask", "x + const_val * (offsets < 150), mask")
    path = tmp_path / "page.html"
    path.write_text(render(draw(source), {FILE: source}.get))
    browser.get(path.as_uri())
    details = WebDriverWait(browser, 60).until(lambda b: b.find_element(By.CLASS_NAME, "details"))
    assert "x has 200 elements" in browser.find_element(By.ID, "message").text
    assert "make show" not in browser.find_element(By.ID, "message").text
    assert browser.find_element(By.CSS_SELECTOR, ".key button").text == "50 wrong"
    name, verdict, access = details.text.split("\n")
    expected, got = (float(part.split()[-1]) for part in verdict.split(","))
    assert name.startswith("out[150] = ")
    assert expected - got == pytest.approx(10)
    assert access.startswith("Program 0 writes it")


@pytest.mark.slow
def test_a_kernel_that_does_not_compile_has_only_its_message(draw, solution):
    page = draw(solution.replace("tl.arange(0, BLOCK_SIZE)", "tl.arange(0, 1000)"))
    assert (page.status, page.recording.launches) == ("failed", ())
    assert "tl.arange(0, 1000)" in page.message


@pytest.mark.slow
def test_the_command_never_runs_a_hidden_test(course, solution, tmp_path):
    shutil.copy(course.root / "course.toml", tmp_path)
    folder = course.assignment("hw1").folder
    shutil.copytree(folder, tmp_path / "assignments" / folder.name)
    assignment = load_course(tmp_path).assignment("hw1")
    (assignment.folder / FILE).write_text(solution)
    (assignment.hidden_tests / "test_secret.py").write_text(
        "import pytest, torch\n"
        "@pytest.mark.task('task02')\n"
        "def test_secret(student):\n"
        "    student.add_block_triton(torch.ones(7), 1234.5)\n"
        "    assert False\n"
    )
    page = tmp_path / "page.html"
    done = show("hw1", "--task", "task02", "--out", page, "--course", tmp_path)
    assert done.exit_code == 0, done.exception
    assert "No public test fails" in done.stdout
    assert "3,001 elements" in page.read_text()
    assert "1234.5" not in page.read_text() + done.stdout


@pytest.mark.slow
def test_a_task_that_is_not_started_says_so(course, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = show("hw1", "--task", "task02", "--course", course.root)
    assert (done.exit_code, done.stdout) == (1, f"Nothing to draw. Not started: fill in {FILE}.\n")
    assert "Not started" in (tmp_path / "out/show/task02.html").read_text()


@pytest.mark.parametrize(
    "arguments, reason",
    [
        ("hw3 --task matmul_speed", "Show that task instead"),
        ("hw2 --task report", "no Triton kernel"),
        ("hw1 --task task02 --out kernel.py", "cannot be the page"),
    ],
)
def test_bad_usage_is_refused(arguments, reason, course):
    error = show(*arguments.split(), "--course", course.root).exception
    assert isinstance(error, UsageError)
    assert reason in str(error)


VIEW = {"name": "x", "pointer": "x", "dtype": "float32", "shape": [4], "strides": [1]}
SITE = {"file": "a.py", "line": 1, "verb": "reads", "view": 0, "tile": [4]}
LAUNCH = {"number": 1, "kernel": "k", "grid": [1, 1, 1], "views": [VIEW], "sites": [SITE]}
LAUNCH |= {"access_count": 1, "lane_count": 4, "accesses": "", "cells": "", "active": ""}
LAUNCH |= {"masks": False, "loops": False, "cut_short": False, "fault": None}


def sent(**changes):
    text = json.dumps({"launches": [LAUNCH | changes], "total": 1})
    return torch.frombuffer(bytearray(text, "ascii"), dtype=torch.uint8)


def test_only_a_valid_recording_is_taken_from_the_worker():
    assert read_recording(sent()).launches[0].lane_count == 4
    for bad in (
        None,
        sent()[:-1],
        sent().float(),
        sent(lane_count=1 << 40),
        sent(views=[VIEW | {"shape": [1 << 40]}]),
        sent(views=[VIEW | {"strides": []}]),
        sent(sites=[SITE | {"view": 1}]),
        sent(sites=[SITE | {"verb": "<b>"}]),
    ):
        assert not read_recording(bad).launches
