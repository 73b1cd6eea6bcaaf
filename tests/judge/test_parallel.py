"""One submission's tasks in several processes."""

import shutil

import pytest

from autograder.grades import score
from autograder.judge import parallel
from autograder.judge.grader import Options
from autograder.submission.sources import open_submission


def test_a_task_stays_with_all_that_it_requires(course):
    groups = parallel._independent_groups(course.assignment("hw5").tasks)
    assert ["flash_backward", "flash_backward_causal", "flash_speed"] in groups
    assert ["rope"] in groups


@pytest.mark.slow
def test_results_keep_their_order_and_a_crash_is_tried_alone(course, grader, tmp_path, monkeypatch):
    hw1, again, shown = course.assignment("hw1"), [], []
    right, crashes, stub = hw1.tasks[:3]
    shutil.copy(hw1.solutions / right.file, tmp_path)
    shutil.copy(hw1.folder / stub.file, tmp_path)
    (tmp_path / crashes.file).write_text(f"import os\ndef {crashes.entry}:\n    os.abort()\n")

    class Alone:
        def __init__(self, *args):
            pass

        def __enter__(self):
            return self

        def __exit__(self, *error):
            pass

        def grade(self, assignment, submission, ids):
            again.extend(ids)
            return grader.grade(assignment, submission, ids)

    monkeypatch.setattr(parallel, "Grader", Alone)
    ids = [right.id, crashes.id, stub.id]
    with open_submission(tmp_path) as work:
        options = Options(unconfined=True)
        grade = parallel.grade_in_parallel(course, options, hw1, work, ids, shown.append, 2)
    assert [score.task_status(task) for task in grade.tasks] == ["passed", "failed", "not_started"]
    assert (shown, again) == ([*grade.tasks], [crashes.id])
