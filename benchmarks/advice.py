"""Hold the speed advice to real times: `python -m benchmarks.advice time|advise [FOLDER]`.

`time` grades each kernel's speed on a GPU, and prints times.jsonl. `advise` emulates that card,
and prints the advice beside the points and the author's word. Whether it names the cause takes a
reader to judge. The kernels are model-written, from the handouts and stubs alone.
"""

import argparse
import functools
import json
import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from shutil import unpack_archive

from autograder.course.layout import load_course
from autograder.grades import score
from autograder.grades.record import TaskResult
from autograder.judge.grader import Grader, Options
from autograder.submission.sources import open_submission

HERE = Path(__file__).resolve().parent


@functools.cache
def _grader(device: str) -> Grader:
    course = load_course(HERE.parent)
    course = replace(course, settings=replace(course.settings, card="H100"))
    return Grader(course, Options(device, public_only=True, unconfined=True, advice=True))


def _grade(device: str, folder: Path) -> TaskResult:
    grader = _grader(device)
    pairs = ((each, task) for each in grader.course.assignments() for task in each.tasks)
    assignment, task = next(pair for pair in pairs if pair[1].id == folder.parent.name)
    with open_submission(folder) as submission:
        return grader.grade_task(assignment, submission, replace(task, requires=()), {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["time", "advise"])
    parser.add_argument("folder", nargs="?", type=Path)
    chosen = parser.parse_args()
    processes = min(8, len(os.sched_getaffinity(0)))
    with (
        tempfile.TemporaryDirectory() as unpacked,
        ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool,
    ):
        if not (top := chosen.folder):
            unpack_archive(HERE / "speed_kernels.tar.xz", top := Path(unpacked))
        folders = sorted(path.parent for path in top.rglob("intent.txt"))
        device = "cuda" if chosen.step == "time" else "cpu"
        results = pool.map(functools.partial(_grade, device), folders)
        for folder, result in zip(folders, results, strict=True):
            name = folder.relative_to(top).as_posix()
            if chosen.step == "time":
                _print_times(name, result)
            else:
                _print_advice(name, top, result)


def _print_times(name: str, result: TaskResult) -> None:
    share = score.task_score(result).earned / result.points
    timings = [timing for check in result.checks for timing in check.timings]
    times = [(t.shape, round(t.student_us, 1), round(t.torch_us, 1)) for t in timings]
    problem = next((check.message for check in result.checks if check.status != "passed"), "")
    print(
        json.dumps({"name": name, "share": share, "times": times, "problem": problem}), flush=True
    )


def _print_advice(name: str, top: Path, result: TaskResult) -> None:
    rows = map(json.loads, (top / "times.jsonl").read_text().splitlines())
    timed = next(row for row in rows if row["name"] == name)
    intent = " ".join((top / name / "intent.txt").read_text().split("\n"))
    print(f"\n{name} earns {timed['share']:.0%}. Its author: {intent}")
    print(*result.advice[:1] or ["No advice."], flush=True)


if __name__ == "__main__":
    main()
