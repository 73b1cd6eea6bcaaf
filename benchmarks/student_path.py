"""Walk hw2 as a student and then as the grader, and time each step: `student_path.py [OUT]`.

Uses this Python's packages and no network. With no GPU it leaves `make bench` out. OUT, if given,
gets the plots and the grade. Exits with 1 at the first step that does not end as it should.
"""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from matplotlib.figure import Figure

ROOT = Path(__file__).resolve().parent.parent
FOLDER = "hw2_gcn"
AUTOGRADER = (sys.executable, "-m", "autograder")
GIT = ("git", "-c", "user.name=staff", "-c", "user.email=staff@example.edu")
# The second makes `make` take this Python as an active environment, even if it is the system's.
ENVIRONMENT = {**os.environ, "PYTHON": sys.executable, "CONDA_DEFAULT_ENV": "active"}


def step(folder: Path, *command: str | Path, status: int = 0, lines: int = 0) -> None:
    """Shows the last `lines` of the command's output, and all of it on a surprise."""
    started = time.monotonic()
    done = subprocess.run(
        command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, check=False
    )
    print(f"{time.monotonic() - started:5.1f} s  {' '.join(map(str, command))}", flush=True)
    if done.returncode != status:
        sys.exit(f"{done.stdout}{done.stderr}\nThe status was {done.returncode}, not {status}.")
    if lines:
        print(*done.stdout.splitlines()[-lines:], sep="\n", flush=True)


def walk(scratch: Path, out: Path) -> None:
    public, clone = scratch / "public", scratch / "clone"
    step(ROOT, *AUTOGRADER, "release", "hw2", "--out", public)
    step(public, *GIT, "init")
    step(public, *GIT, "add", "--all")
    step(public, *GIT, "commit", "-m", "hw2")
    step(scratch, *GIT, "clone", public, clone)
    step(clone, "make", "test", "TASK=relu_forward", status=2)  # not started

    work = clone / "assignments" / FOLDER
    for solution in (ROOT / "solutions_private" / FOLDER).glob("*.py"):
        if (work / solution.name).exists():
            shutil.copy(solution, work)
    Figure().savefig(work / "report.pdf")
    if shutil.which("nvidia-smi"):
        step(clone, "make", "bench", "TASK=max_pool_forward", lines=20)
        shutil.copytree(clone / "out", out, dirs_exist_ok=True)
    uncounted = importlib.util.find_spec("pypdf") is None  # it then packs, and asks for pypdf
    step(clone, "make", "submit", "NAME=student-01", status=2 * uncounted, lines=24)

    tarball = next((clone / "out").glob("*.tar.gz"))
    step(ROOT, *AUTOGRADER, "grade", "hw2", tarball, "--out", out / "grade", lines=4)
    results = json.loads((out / "grade" / "results.json").read_text())
    earned, pending = results["score"], results["extra_data"]["pending"]
    print(f"{earned:g} points, and {pending:g} pending")
    if round(earned + pending, 2) != 100:
        sys.exit("The solutions should earn every point that is not pending.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        walk(Path(name), Path(sys.argv[1]).resolve() if sys.argv[1:] else Path(name, "out"))
