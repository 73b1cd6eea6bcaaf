"""A class of different hw2 submissions on one GPU, against `autograder grade` on each in turn.

python -m benchmarks.class_gpu [--size 40] [--singles 3] [--out DIR]
"""

import argparse
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from autograder.audit.variants import load_variants, solution_files
from autograder.classroom.store.folder import Store
from autograder.classroom.store.records import ClassList, TaskRuns
from autograder.course.layout import Assignment, load_course
from scripts.sample_class import Files, blank_pdf, changed_file, write_export

HW, SPEED = "hw2", "max_pool_speed"
_TILES = "block_n, block_c = 8, 512"


def submissions(assignment: Assignment, size: int, optional: bool) -> list[Files]:
    """Most have a right pooling kernel, so most are timed. One in four has a bug somewhere."""
    variants, solved = load_variants(assignment), solution_files(assignment)
    pooling = "max_pool_kernel.py"
    assert _TILES in solved[pooling]
    tuned = [
        {pooling: solved[pooling].replace(_TILES, f"block_n, block_c = {rows}, {columns}")}
        for rows, columns in itertools.product((16, 8, 32), (512, 256, 128))
    ]
    kernels = itertools.cycle([*(changed_file(assignment, v) for v in variants.slow), *tuned])
    required = {task.id for task in assignment.tasks if not task.optional}
    bugs = itertools.cycle([v for v in variants.wrong if v.task in required][::3])
    found: list[Files] = []
    for number in range(size):
        files = solved | next(kernels)
        if number % 4 == 3:
            files |= changed_file(assignment, next(bugs))
        for task in assignment.tasks:
            if task.optional and not optional:
                files[task.file] += (
                    f"\n\ndef {task.entry}:\n    raise NotImplementedError({json.dumps(task.id)})\n"
                )
        files = {name: f"{text}\n# Submission {number}\n" for name, text in files.items()}
        found.append({**files, "report.pdf": blank_pdf(2)})
    return found


def timed(*arguments: object) -> float:
    started = time.monotonic()
    command = [sys.executable, "-m", "autograder", *map(str, arguments), "--unconfined"]
    quiet = subprocess.DEVNULL if arguments[0] == "grade" else None
    subprocess.run(command, check=True, stdout=quiet)
    return time.monotonic() - started


def scores(folder: Path) -> tuple[float, float]:
    """For speed, and for the rest."""
    results = json.loads((folder / "results.json").read_text())
    speed = sum(test.get("score", 0) for test in results["tests"] if SPEED in test["tags"])
    return speed, results["score"] - speed


def show_task_times(store: Store) -> None:
    """Where the time went. A timed task's includes its waits for the card."""
    stored = [store.load(TaskRuns, key).tasks for key in store.load(ClassList).handins]
    for task in stored[0]:
        seconds = [runs[task].grade["seconds"] for runs in stored if task in runs]
        print(f"  {task}: {statistics.fmean(seconds):.1f} s on average, {max(seconds):.1f} at most")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=40)
    parser.add_argument("--singles", type=int, default=3, help="how many to grade alone as well")
    parser.add_argument("--optional", action="store_true", help="all do the optional tasks too")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--out", type=Path, help="keep the class's grades here")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        export, out = Path(name, "export"), chosen.out or Path(name, "grades")
        if out.joinpath("store").exists():
            parser.error(f"{out} has grades already, which would not be run again")
        write_export(
            export, submissions(load_course().assignment(HW), chosen.size, chosen.optional)
        )
        arguments = ("grade-class", HW, export, "--out", out, "--device", chosen.device)
        each = timed(*arguments) / chosen.size
        print(f"CLASS: {chosen.size} submissions, {each:.2f} s each", flush=True)
        show_task_times(Store(out))
        singles, gaps = [], []
        for number in range(1, min(chosen.singles, chosen.size) + 1):
            alone, work = Path(name, f"alone-{number}"), export / f"submission_{100 + number}"
            singles.append(timed("grade", HW, work, "--out", alone, "--device", chosen.device))
            one, many = scores(alone), scores(out / "students" / f"student-{number:02}")
            gaps.append(abs(one[0] - many[0]))
            print(
                f"SINGLE {number}: {singles[-1]:.1f} s; speed {one[0]:g} alone, {many[0]:g} in the "
                f"class; the rest {one[1]:g} and {many[1]:g}",
                flush=True,
            )
        if singles:
            gain = statistics.fmean(singles) / each
            print(f"{gain:.1f} times as fast as the mean of {len(singles)} single runs")
            print(f"Speed scores differ by at most {max(gaps):.2f} points")


if __name__ == "__main__":
    main()
