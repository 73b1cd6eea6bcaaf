"""A card older than Ampere, which torch is made to report."""

from types import SimpleNamespace

import pytest
import torch
from class_course import RIGHT, make_course

from autograder.bench import tables
from autograder.bench.results import Roofline
from autograder.course.layout import load_course
from autograder.grades import score
from autograder.judge.grader import Grader, Options
from autograder.submission.sources import open_submission
from autograder.timing.gpu import find_gpu, why_passed_over
from scripts.sample_class import write_files


@pytest.fixture
def t4(monkeypatch):
    properties = SimpleNamespace(name="Tesla T4", L2_cache_size=4 << 20, uuid="pretended")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (7, 5))
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: properties.name)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda: properties)


def test_the_card_is_used_only_on_request_and_earns_no_speed_points(t4, monkeypatch):
    assert find_gpu("auto", "") is None and why_passed_over("auto", "A100")
    assert "from Ampere on" in find_gpu("cuda", "").objection
    assert not why_passed_over("cuda", "A100") and not why_passed_over("cpu", "A100")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (8, 0))
    assert not find_gpu("auto", "").objection and not why_passed_over("auto", "A100")


@pytest.mark.slow
def test_verdicts_come_from_the_emulator_and_the_grade_says_why(t4, tmp_path):
    course = load_course(make_course(tmp_path / "course"))
    write_files(tmp_path / "work", RIGHT)
    options = Options(public_only=True, unconfined=True)
    with Grader(course, options) as grader, open_submission(tmp_path / "work") as submission:
        grade = grader.grade(course.assignment(), submission, ["speed"])
    assert [*map(score.task_status, grade.tasks)] == ["passed", "pending"] and not grade.gpu
    assert any("Tesla T4" in note and "emulated A100" in note for note in grade.notes)


def test_bench_calls_its_times_advice():
    assert "as advice" in tables.card_line(Roofline("Tesla T4", 250, 40, 5, too_old=True))
    assert "as advice" not in tables.card_line(Roofline("A100", 1500, 250, 120))
