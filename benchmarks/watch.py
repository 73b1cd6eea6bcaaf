"""Time from a save to its verdict in `make watch`, for each task of hw1: `watch.py [ROUNDS]`.

It works in a scratch copy, and saves each solution, and the same with 1 added to what it stores.
A wrong kernel's verdict comes first, and its whole message after the search for the cause.
The figures are medians. CPU time is that of the watch and all of its workers. Exits with 1 if a
verdict takes over 1.5 s.
"""

import ast
import contextlib
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import IO

import psutil

from autograder.course.layout import load_course

ROOT = Path(__file__).resolve().parent.parent
TARGET_SECONDS = 1.5


def spoiled(solution: str) -> str:
    module = ast.parse(solution)
    for node in ast.walk(module):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("tl.store", "tl.atomic_add"):
            node.args[1] = ast.BinOp(node.args[1], ast.Add(), ast.Constant(1))
    return ast.unparse(module)


def read_until(output: IO[str], *starts: str) -> str:
    for line in output:
        if line.startswith(starts):
            return line
    sys.exit("The watch ended early.")


class CpuClock:
    """Samples each process while it lives: the fork server reaps none, so no total is kept."""

    def __init__(self, pid: int) -> None:
        self._watch = psutil.Process(pid)
        self._seconds: dict[int, float] = {}
        self._sample()
        threading.Thread(target=self._keep_sampling, daemon=True).start()

    def read(self) -> float:
        return sum(list(self._seconds.values()))

    def _sample(self) -> None:
        for process in [self._watch, *self._watch.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                self._seconds[process.pid] = sum(process.cpu_times()[:2])

    def _keep_sampling(self) -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            while True:
                time.sleep(0.03)
                self._sample()


def time_save(path: Path, text: str, mark: str, output: IO[str], cpu: CpuClock) -> list[float]:
    """Wall and CPU seconds until the verdict, which starts with `mark`, and until the last line."""
    wall, used = time.monotonic(), cpu.read()
    path.write_text(text)
    verdict = read_until(output, "✓", "✗", "…", "○")
    seconds = [time.monotonic() - wall, cpu.read() - used]
    if not verdict.startswith(mark):
        sys.exit(f"Expected {mark}, not: {verdict}")
    read_until(output, "hw1  ")
    return [*seconds, time.monotonic() - wall, cpu.read() - used]


def measure(scratch: Path, rounds: int) -> float:
    """Prints the table, and returns its longest wait."""
    hw1 = load_course(ROOT).assignment("hw1")
    folder = shutil.copytree(hw1.folder, scratch / "assignments" / hw1.folder.name)
    shutil.copy(ROOT / "course.toml", scratch)
    command = [sys.executable, "-m", "autograder", "test", "hw1", "--watch", "--device=cpu"]
    watch = subprocess.Popen(
        [*command, f"--course={scratch}"], cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8"
    )
    try:
        assert watch.stdout
        read_until(watch.stdout, "hw1  ")
        cpu, longest = CpuClock(watch.pid), 0.0
        print(
            "Wall (and CPU) seconds\ntask        wrong: verdict    whole message   right: verdict"
        )
        for task in hw1.tasks:
            right, medians = (hw1.solutions / task.file).read_text(), list[float]()
            for mark, text in (("✗", spoiled(right)), ("✓", right)):
                path = folder / task.file
                runs = [time_save(path, text, mark, watch.stdout, cpu) for _ in range(rounds)]
                medians += map(statistics.median, zip(*runs, strict=True))
            cells = (f"{medians[i]:10.2f} ({medians[i + 1]:.2f})" for i in (0, 2, 4))
            print(f"{task.id:9}{''.join(cells)}", flush=True)
            longest = max(longest, medians[0], medians[4])
        return longest
    finally:
        watch.send_signal(signal.SIGINT)
        watch.communicate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        slowest = measure(Path(name), int(sys.argv[1]) if sys.argv[1:] else 3)
    print(f"{psutil.cpu_count()} cores, with a load of {psutil.getloadavg()[0]:.1f}")
    sys.exit(int(slowest > TARGET_SECONDS))
