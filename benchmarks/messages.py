"""Print the first message that each of 60 mistakes gets, beside the mistake: `messages.py`.

The kernels are model-written, from the handouts and stubs alone. Whether a message names its
mistake takes a reader to judge; cases.tsv in the archive has a model's labels.
"""

import csv
import tempfile
from pathlib import Path
from shutil import unpack_archive

from autograder.course.layout import load_course
from autograder.grades import wording
from autograder.judge.grader import Grader, Options
from autograder.submission.sources import open_submission

HERE = Path(__file__).resolve().parent


def main() -> None:
    course = load_course(HERE.parent)
    with (
        tempfile.TemporaryDirectory() as folder,
        Grader(course, Options("cpu", public_only=True, unconfined=True)) as grader,
    ):
        unpack_archive(HERE / "mistakes.tar.xz", folder)
        lines = Path(folder, "cases.tsv").read_text().splitlines()
        for case in csv.DictReader(lines, delimiter="\t"):
            with open_submission(Path(folder, case["id"])) as submission:
                grade = grader.grade(course.assignment(case["hw"]), submission, [case["task"]])
            messages = [check.message for check in wording.explained(grade.tasks[-1])]
            print(f"\n{case['id']}, {case['task']}, labelled {case['label']}: {case['bug']}")
            print(messages[0] if messages else "It passes the public tests.", flush=True)


if __name__ == "__main__":
    main()
