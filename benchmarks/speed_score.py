"""Where known kernels fall on an assignment's speed ramps, and how steady one's score is.

python -m benchmarks.speed_score HW [--repeats 10]
"""

import argparse
from dataclasses import replace
from pathlib import Path

from autograder.audit import trials
from autograder.course.layout import load_course
from autograder.grades import score, wording
from autograder.judge.grader import Grader, Options
from autograder.submission.sources import Submission


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hw")
    parser.add_argument("--repeats", type=int, default=1, help="of the first kernel on each ramp")
    chosen = parser.parse_args()
    course = load_course()
    assignment = course.assignment(chosen.hw)
    planned = [trial for trial in trials.plan(assignment, (), 1) if trial.role == "slow"]
    with Grader(course, Options("cuda", unconfined=True)) as grader:
        for task in (task for task in assignment.tasks if task.speed):
            for number, trial in enumerate(trial for trial in planned if trial.task == task.id):
                submission = Submission(Path("/none/files"), Path("/none"), trial.files, ())
                # `requires` is left out: the audit shows that these kernels are right.
                alone = replace(task, requires=())
                results = [
                    grader.grade_task(assignment, submission, alone, {})
                    for _ in range(1 if number else chosen.repeats)
                ]
                points = [score.task_score(result).earned for result in results]
                print(f"{task.id}, {trial.name}: {points} of {task.points:g}")
                last = results[-1].checks[-1]
                print(last.message or wording.timing_table(last.timings, task.speed), flush=True)


if __name__ == "__main__":
    main()
