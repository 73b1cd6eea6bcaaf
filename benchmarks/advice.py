"""Hold the speed advice to real times: `python -m benchmarks.advice [FOLDER]`.

This emulates an H100, and prints the advice beside each kernel's points on one, which
`benchmarks.kernel_times` measured, and beside its author's word. Whether the advice names the cause
takes a reader to judge. The kernels are model-written, from the handouts and stubs alone.
"""

import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from shutil import unpack_archive

from autograder.course.layout import load_course
from autograder.judge.grader import Grader, Options
from autograder.submission.sources import open_submission

HERE = Path(__file__).resolve().parent


def main() -> None:
    course = load_course(HERE.parent)
    course = replace(course, settings=replace(course.settings, card="H100"))
    tasks = {task.id: (each, task) for each in course.assignments() for task in each.tasks}
    options = Options("cpu", public_only=True, unconfined=True, advice=True)
    with tempfile.TemporaryDirectory() as unpacked, Grader(course, options) as grader:
        top = Path(sys.argv[1] if sys.argv[1:] else unpacked)
        if not sys.argv[1:]:
            unpack_archive(HERE / "speed_kernels.tar.xz", top)
        for row in map(json.loads, (top / "times.jsonl").read_text().splitlines()):
            folder = top / row["name"]
            assignment, task = tasks[folder.parent.name]
            with open_submission(folder) as submission:
                result = grader.grade_task(assignment, submission, replace(task, requires=()), {})
            intent = " ".join((folder / "intent.txt").read_text().split())
            print(f"\n{row['name']} earns {row['share']:.0%}. Its author: {intent}")
            print(*result.advice[:1] or ["No advice."], flush=True)


if __name__ == "__main__":
    main()
