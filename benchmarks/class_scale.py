"""Time and peak memory of grade-class's intake and reports, by the size of the class.

    python -m benchmarks.class_scale [SIZE ...]

One hw2 submission is graded for real. Its stored results are then given to a class of copies, so
the first run there is intake and reports alone, and the second is a rerun with nothing changed.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from autograder.audit.variants import solution_files
from autograder.classroom.store.folder import Store
from autograder.classroom.store.records import TaskRuns
from autograder.course.layout import load_course
from scripts.sample_class import blank_pdf, tarball, write_export


def grade_class(export: Path, out: Path) -> tuple[str, str]:
    """What it cost, and what it printed."""
    command = [sys.executable, "-m", "autograder", "grade-class", "hw2", str(export)]
    command += ["--out", str(out), "--device", "cpu", "--unconfined"]
    command += ["--course", str(out.parent / "course")]
    started = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(printed)
    seconds, cpu = time.monotonic() - started, usage.ru_utime + usage.ru_stime
    return f"{seconds:6.1f} s ({cpu:5.1f} s of CPU) {usage.ru_maxrss / 1024:4.0f} MiB", printed


def main(sizes: list[int]) -> None:
    course = load_course()
    files = solution_files(course.assignment("hw2"))
    handin = {"handin.tar.gz": tarball({**files, "report.pdf": blank_pdf(2)})}
    with tempfile.TemporaryDirectory() as name:
        # A copy, since an edit to the tests meanwhile would have the whole class graded again.
        shutil.copytree(course.root / "assignments", Path(name, "course", "assignments"))
        shutil.copy(course.root / "course.toml", Path(name, "course"))
        model = Store(Path(name, "model-out"))
        write_export(Path(name, "model"), [handin])
        grade_class(Path(name, "model"), model.out)
        for size in sizes:
            export, store = Path(name, f"{size}"), Store(Path(name, f"{size}-out"))
            write_export(export, [handin] * size)
            for number in range(1, size + 1):
                copy = store.path(TaskRuns, f"student-{number:02}")
                copy.parent.mkdir(parents=True)
                shutil.copyfile(model.path(TaskRuns, "student-01"), copy)
            for what in ("intake and reports", "rerun"):
                cost, printed = grade_class(export, store.out)
                assert "Correctness" not in printed, "something was graded again"
                print(f"{size:5} submissions, {what:18} {cost}", flush=True)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [200, 2000])
