"""What a launcher starts: run one `autograder` command, and send back its output and its files.

Files travel in the output too, since a login node may see a shared disk's changes only later.
"""

import base64
import codecs
import contextlib
import json
import os
import select
import signal
import subprocess
import sys
from pathlib import Path

from autograder.remote.login_host import send

OUTBOX = "outbox"  # in the command's working folder. Whatever appears there is sent.

# Python's own status for a missing package is 1, which would pass for a verdict.
_PROGRAM = """
import sys
try:
    from autograder.cli import main
except Exception as error:
    print(f"The grader cannot start under {sys.executable}: {error}")
    sys.exit(3)
main()
"""


def main(run: Path) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    send(kind="started")
    order, outbox = run / "arguments.json", run / OUTBOX
    outbox.mkdir()
    command = subprocess.Popen(
        [sys.executable, "-c", _PROGRAM, *json.loads(order.read_bytes())],
        cwd=run,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    assert command.stdout
    output, decoder = command.stdout.fileno(), codecs.getincrementaldecoder("utf-8")("replace")
    try:
        while order.exists():  # a pod may outlive its launcher, but not the run's folder
            over = command.poll() is not None
            if select.select([output], [], [], 0.05)[0] and (data := os.read(output, 1 << 16)):
                send(kind="text", text=decoder.decode(data))
            elif over:
                _send_files(outbox)
                return send(kind="exit", status=command.returncode)
            else:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    command.wait(0.02)
            _send_files(outbox)
    finally:
        for number in (signal.SIGINT, signal.SIGKILL):
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                os.killpg(command.pid, number)
                command.wait(3)


def _send_files(outbox: Path) -> None:
    """In the order of their names. A name that starts with a dot is still being written."""
    for path in sorted(outbox.glob("[!.]*")):
        with contextlib.suppress(FileNotFoundError):
            taken = path.replace(outbox / ".sending")
            send(kind="file", name=path.name, text=base64.b64encode(taken.read_bytes()).decode())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
