"""What a timing does with code that games it. These test verdicts, never how fast anything is."""

import random
from functools import partial

import pytest
import torch
from samples import kinds

from autograder.audit.variants import load_variants
from autograder.grades import score
from autograder.judge.feedback.bugs import Failure
from autograder.judge.speed import _corroborated
from autograder.sandbox.values import Random
from autograder.timing.inputs import Inputs
from autograder.timing.sampler import sample, trimmed_mean

LARGE = "    N, C = x.shape\n    large = N * C > 11_000_000 * 3\n"


@pytest.fixture
def timed(grade_files, course):
    """Grade the speed of a plain tiled max pool, after these edits."""
    tiles = load_variants(course.assignment("hw2")).slow[1].source

    def run(*edits, append=""):
        source = tiles.replace("    N, C = x.shape\n", LARGE)
        for old, new in edits:
            assert old in source
            source = source.replace(old, new)
        return grade_files("hw2", "max_pool_speed", {"max_pool_kernel.py": source + append})

    return run


@pytest.mark.gpu
def test_a_forged_time_earns_nothing(timed):
    result = timed(
        append="import autograder.timing.stopwatch as s\ns._elapsed = lambda a, b: 1e-3\n"
    )
    assert kinds(result) == {"implausible_time"}
    assert score.task_score(result).earned == 0


@pytest.mark.gpu
@pytest.mark.parametrize("when", ["> 3", "== 8"])
def test_skipping_work_in_some_calls_earns_nothing(timed, when):
    lazy = f"    CALLS.append(large)\n    if large and sum(CALLS) {when}: N = 16\n    v, i ="
    result = timed(("    v, i =", lazy), append="CALLS = []\n")
    assert score.task_status(result) == "failed"
    assert score.task_score(result).earned == 0


@pytest.mark.gpu
def test_work_on_another_stream_is_counted(timed):
    launch = "    with torch.cuda.stream(SIDE):\n        kernel["
    join = "    torch.cuda.current_stream().wait_stream(SIDE)\n    return v"
    result = timed(
        ("    kernel[", launch), ("    return v", join), append="SIDE = torch.cuda.Stream()\n"
    )
    assert score.task_status(result) == "passed"
    assert all(timing.bandwidth_share < 1.3 for timing in result.checks[-1].timings)


@pytest.mark.gpu
def test_on_another_card_the_times_are_advice(timed, grader, monkeypatch):
    monkeypatch.setattr(grader.gpu, "_grading_gpu", "some other card")
    result = timed()
    assert score.task_score(result) == score.Score(0, 20, 20)
    assert len(result.checks[-1].timings) == 7


@pytest.mark.gpu
def test_slow_python_is_not_taken_for_a_forged_time(timed):
    result = timed(("    v, i =", "    time.sleep(0.001)\n    v, i ="), append="import time\n")
    assert score.task_status(result) == "passed"


@pytest.mark.gpu
def test_a_seed_gives_the_same_values_at_another_address():
    inputs = Inputs([Random((1000,)), 0.3])
    (first, setting), (same, _), (other, _) = inputs.draw(1), inputs.draw(1), inputs.draw(2)
    assert setting == 0.3
    assert len({first.data_ptr(), same.data_ptr(), other.data_ptr()}) == 3
    assert torch.equal(first, same)
    assert not torch.equal(first, other)


def test_two_disturbed_rounds_cannot_take_a_time_outside_the_others():
    chance = random.Random(0)
    for rounds in range(7, 17):
        times = [chance.uniform(240, 300) for _ in range(rounds - 2)]
        for disturbed in ([1e6, 1e5], [0, 1], [0, 1e6]):
            assert min(times) <= trimmed_mean(disturbed + times) <= max(times)


def test_a_time_moves_little_when_one_round_changes_group():
    before, after = [240] * 9 + [300] * 7, [240] * 8 + [300] * 8
    assert 0 < trimmed_mean(after) - trimmed_mean(before) <= 6


def test_a_reported_time_stands_if_one_of_the_judges_own_allows_it():
    assert _corroborated(100, [9000, 640, 9000]) == 100


def test_a_small_gap_to_the_judges_clock_is_charged_and_a_large_one_is_flagged():
    assert _corroborated(100, [1400, 1100, 2000]) == 400
    with pytest.raises(Failure, match="judge's clock"):
        _corroborated(100, [3000, 4000])


def test_a_backward_pass_has_more_room_before_it_is_charged_or_flagged():
    assert _corroborated(100, [2100], backward=True) == 100
    assert _corroborated(100, [8000, 9000], backward=True) == 4000
    with pytest.raises(Failure, match="judge's clock"):
        _corroborated(100, [9000], backward=True)


@pytest.mark.parametrize("count", [2, 3, 4])
@pytest.mark.parametrize("slow", range(4))
def test_timers_share_a_cost_that_falls_on_every_fourth_call(count, slow):
    calls = []

    def timer(which, number):
        calls.append((number, which))
        return which + (len(calls) % 4 == slow)

    times = sample(24, [partial(timer, which) for which in range(count)])
    assert sorted(calls) == [(number, which) for number in range(24) for which in range(count)]
    assert times == pytest.approx([times[0] + which for which in range(count)])
