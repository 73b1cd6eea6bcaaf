"""Scoring, the stored record, and results.json, on seeded random grades."""

import dataclasses
import json
import random
from pathlib import Path

import pytest

from autograder.course.settings import Ramp
from autograder.errors import UsageError
from autograder.grades import record, score
from autograder.grades.record import Check, Grade, TaskResult, Timing
from autograder.grades.results_json import results

RAMP = Ramp(1.25, 4.0)


def random_grade(seed):
    chance = random.Random(seed)
    tasks = []
    for number in range(chance.randint(1, 6)):
        statuses = chance.choice([["passed"], ["passed", "failed", "pending", "not_started"]])
        checks = tuple(
            Check(
                f"c{i}", "title", chance.choice(statuses), chance.choice([0.5, 1, 2, 3, 7]), i > 2
            )
            for i in range(chance.randint(1, 9))
        )
        tasks.append(TaskResult(f"t{number}", "title", chance.choice([1, 2.5, 5, 15, 20]), checks))
    return Grade("hw", "title", tuple(tasks))


def test_points_add_up_and_only_a_clean_task_is_full():
    for grade in map(random_grade, range(300)):
        for task in grade.tasks:
            points = score.task_score(task)
            assert points.possible == task.points
            assert 0 <= points.earned <= round(points.possible - points.pending, 2)
            assert (points.earned == task.points) == (score.task_status(task) == "passed")


def test_passing_one_more_check_never_costs_a_point():
    for task in (task for seed in range(100) for task in random_grade(seed).tasks):
        better = (dataclasses.replace(task.checks[0], status="passed"), *task.checks[1:])
        improved = dataclasses.replace(task, checks=better)
        assert score.task_score(improved).earned >= score.task_score(task).earned


@pytest.mark.parametrize("ratio, credit", [(0.1, 1), (1.25, 1), (5**0.5, 0.5), (4, 0), (99, 0)])
def test_the_ramp_is_linear_in_the_logarithm(ratio, credit):
    assert score.ramp_credit(ratio, RAMP) == pytest.approx(credit)


def test_a_speed_task_gets_the_mean_of_its_shapes():
    timings = (Timing("a", 100, 100, 0.9), Timing("b", 500, 100, 0.2))
    checks = (Check("rules", "", "passed", 0), Check("speed", "", "passed", timings=timings))
    assert score.task_score(TaskResult("t", "", 20, checks, speed=RAMP)) == score.Score(10, 0, 20)


def test_results_json_follows_gradescope():
    for grade in map(random_grade, range(100)):
        data = json.loads(json.dumps(results(grade), allow_nan=False))
        assert data["score"] == pytest.approx(sum(test.get("score", 0) for test in data["tests"]))
        pairs = [(task, check) for task in grade.tasks for check in task.checks]
        for test, (task, check) in zip(data["tests"], pairs, strict=True):
            assert task.id in test["tags"]
            assert ("pending" in test["tags"]) == (check.status == "pending")
            assert ("score" in test) == ("max_score" in test) == (check.status != "pending")
            assert test["visibility"] == ("after_published" if check.hidden else "visible")


def test_a_record_survives_storage(tmp_path):
    for grade in map(random_grade, range(20)):
        record.save(grade, tmp_path / "grade.json")
        assert record.load(tmp_path / "grade.json") == grade


def test_a_record_of_version_1_still_opens():
    grade = record.load(Path(__file__).parents[1] / "fixtures" / "v1" / "grade.json")
    assert score.total(grade) == score.Score(65, 35, 100)


@pytest.mark.parametrize("text, words", [('{"version": 99}', "update"), ("[", "Cannot read")])
def test_an_unreadable_record_is_refused(tmp_path, text, words):
    (tmp_path / "grade.json").write_text(text)
    with pytest.raises(UsageError, match=words):
        record.load(tmp_path / "grade.json")
