"""The far end of a connection: unpack what was sent, start the job, and end it if the user goes.

The client sends this file as its first line, so nothing need be installed here. It must run on a
login node's own Python, which may be 3.6, and import nothing from the package.
"""

import contextlib
import glob
import io
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import zipfile

MARK = "@autograder "  # starts each message; a login script or a launcher may print other lines
SILENCE_SECONDS = 90  # a laptop that is shut sends no goodbye
_UNUSED_DAYS = {"run": 7, "grader": 30, "environment": 30}


def send(**message: object) -> None:
    sys.stdout.buffer.write((MARK + json.dumps(message) + "\n").encode())
    sys.stdout.buffer.flush()


def main() -> None:
    order = json.loads(sys.stdin.buffer.readline().decode())
    archive = zipfile.ZipFile(io.BytesIO(sys.stdin.buffer.read(order["size"])))
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(1))
    send(kind="connected")
    base = os.path.abspath(os.path.expandvars(os.path.expanduser(order["folder"])))
    try:
        os.makedirs(base, exist_ok=True)
        run = tempfile.mkdtemp(prefix="run-", dir=base)  # which other users cannot enter
        try:
            _unpack(archive, run, os.path.join(base, order["grader"]))
            _run([*order["command"], os.path.join(run, "job.sh")])
        finally:
            shutil.rmtree(run, ignore_errors=True)
    except OSError as error:
        send(kind="text", text=f"Cannot work in {base}: {error}\n")
    send(kind="ended")
    _remove_unused(base)


def _unpack(archive: zipfile.ZipFile, run: str, grader: str) -> None:
    """The grader's code is kept for the next run, and with it Python's compiled files."""
    names = archive.namelist()
    archive.extractall(run, [name for name in names if not name.startswith("grader/")])
    if not os.path.isdir(grader):
        archive.extractall(run, [name for name in names if name.startswith("grader/")])
        with contextlib.suppress(OSError):  # another run was quicker
            os.rename(os.path.join(run, "grader"), grader)
    os.utime(grader)


def _run(command: "list[str]") -> None:
    job = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    heard = time.monotonic()
    try:
        while job.poll() is None and time.monotonic() < heard + SILENCE_SECONDS:
            if select.select([0], [], [], 0.05)[0]:
                if not os.read(0, 4096):
                    return
                heard = time.monotonic()
    finally:
        for number in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                os.killpg(job.pid, number)
                job.wait(10)


def _remove_unused(base: str) -> None:
    """Only what is named as we name it: the folder may hold other things."""
    names = {"run": "[a-z0-9_]" * 8, "grader": "[0-9a-f]" * 24, "environment": "[0-9a-f]" * 24}
    for kind, days in _UNUSED_DAYS.items():
        for path in glob.glob(os.path.join(glob.escape(base), kind + "-" + names[kind])):
            ours = kind != "run" or os.path.exists(os.path.join(path, "arguments.json"))
            with contextlib.suppress(OSError):
                if ours and os.path.getmtime(path) < time.time() - days * 86400:
                    shutil.rmtree(path)


if __name__ == "__main__":
    main()
