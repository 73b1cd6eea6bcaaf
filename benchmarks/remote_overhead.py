"""What `ON=` adds to a repeated `make test`: `remote_overhead.py [ROUNDS]`.

It releases hw1 to a scratch folder, and tests a solution there: locally, and through an sshd on
loopback that has this environment. The two take turns, after a first run of each that is not
counted. The figures are medians. Exits with 1 if over 3 s are added.
"""

import os
import runpy
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from autograder.course.layout import load_course
from autograder.release.repository import write_release

ROOT = Path(__file__).resolve().parent.parent
TARGET_SECONDS = 3


def measure(scratch: Path, rounds: int) -> float:
    course, clone = load_course(ROOT), scratch / "clone"
    hw1 = course.assignment("hw1")
    task = hw1.tasks[0]
    write_release(course, [hw1.name], clone)
    shutil.copy(hw1.solutions / task.file, clone / "assignments" / hw1.folder.name)
    sshd = runpy.run_path(str(ROOT / "tests/servers.py"))["Sshd"](scratch / "sshd")

    def seconds(*more: str) -> float:
        command = ["make", "test", f"PYTHON={sys.executable}", f"TASK={task.id}", *more]
        environment, started = {**os.environ, "PATH": sshd.path}, time.monotonic()
        subprocess.run(command, cwd=clone, env=environment, check=True, stdout=subprocess.DEVNULL)
        return time.monotonic() - started

    try:
        with (clone / "course.toml").open("a") as settings:
            settings.write(sshd.target("loopback"))
        pairs = [(seconds("ON="), seconds("ON=loopback")) for _ in range(rounds + 1)][1:]
    finally:
        sshd.stop()
    here, there = map(statistics.median, zip(*pairs, strict=True))
    added = [far - near for near, far in pairs]
    print(f"Here {here:.1f} s, and with ON= {there:.1f} s")
    print(f"Added: {statistics.median(added):.1f} s, from {min(added):.1f} to {max(added):.1f}")
    return statistics.median(added)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        overhead = measure(Path(name), int(sys.argv[1]) if sys.argv[1:] else 9)
    print(f"{os.cpu_count()} cores, with a load of {os.getloadavg()[0]:.1f}")
    sys.exit(int(overhead > TARGET_SECONDS))
