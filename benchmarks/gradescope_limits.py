"""Time and memory of Gradescope's first stage on one core: `gradescope_limits.py [HW ...]`.

Runs the real run_autograder on the reference solutions of hw1 and hw2, or of the assignments named.
Memory is the peak, over all of its processes, of their summed proportional set sizes.
Exits with 1 past 5 minutes or 1.5 GB, or if a test fails or a task is not reached.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parent.parent
SECONDS, BYTES = 300, 1.5e9


def measure(hw: str, root: Path) -> bool:
    build = [sys.executable, "-m", "autograder", "gradescope", hw, "--out", str(root / "hw.zip")]
    subprocess.run(build, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    with zipfile.ZipFile(root / "hw.zip") as archive:
        archive.extractall(root / "source")
    solutions = next(path for path in ROOT.glob(f"solutions_private/{hw}*") if path.is_dir())
    shutil.copytree(solutions, root / "submission")

    core = str(max(os.sched_getaffinity(0)))
    command = ["taskset", "-c", core, "bash", str(root / "source/run_autograder")]
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    started, peak = time.monotonic(), 0
    with psutil.Popen(command, env=env) as script:
        while script.poll() is None:
            peak = max(peak, memory(script))
            time.sleep(0.1)
    seconds = time.monotonic() - started

    results = json.loads((root / "results/results.json").read_text())
    extra = results["extra_data"]
    print(
        f"{hw}: {seconds:.0f} s, {peak / 1e9:.2f} GB; {results['score']:g} points and "
        f"{extra['pending']:g} pending of {extra['possible']:g}; {', '.join(extra['confinement'])}"
    )
    failed = any(test.get("status") == "failed" for test in results["tests"])
    return (
        seconds <= SECONDS and peak <= BYTES and not (failed or "not judged" in results["output"])
    )


def memory(script: psutil.Process) -> int:
    total = 0
    with contextlib.suppress(psutil.Error):
        for process in script.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                total += process.memory_full_info().pss
    return total


def main() -> None:
    verdicts = []
    for hw in sys.argv[1:] or ["hw1", "hw2"]:
        with tempfile.TemporaryDirectory() as folder:
            verdicts.append(measure(hw, Path(folder)))
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
