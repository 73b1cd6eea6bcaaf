"""The judge's end of the fork server. It imports no torch, so both sides can load that at once."""

import dataclasses
import functools
import json
import os
import socket
import subprocess
import sys
import tempfile

from autograder.errors import GraderError
from autograder.files import PACKAGE
from autograder.sandbox.protocol import Job, Sandbox

# All that a worker sees of the environment, which may hold tokens.
_PASSED_ON = (
    *("PATH", "HOME", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "CC"),
    *("PYTHONHOME", "PYTHONUSERBASE", "TRITON_PTXAS_PATH", "TRITON_LIBCUDA_PATH"),
    *("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_HOME"),
)
_SET = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "MPLBACKEND": "agg",
    "TORCHDYNAMO_DISABLE": "1",
}
_PROGRAM = """
import gc, importlib.util, sys
gc.disable()  # collecting while torch is imported finds nothing, and takes a fifth of the time
del sys.path[0]
spec = importlib.util.spec_from_file_location("autograder", sys.argv[1] + "/__init__.py")
sys.modules["autograder"] = importlib.util.module_from_spec(spec)
from autograder.worker.main import main
sys.dont_write_bytecode = True
main(*map(int, sys.argv[2:]))
"""


class ForkServer:
    def __init__(self, *, for_gpu: bool) -> None:
        self._control, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._selfcheck, report = socket.socketpair()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  # lives until close()
        environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        if for_gpu:  # huge pages, which speed up forking and compiling, and cost some memory
            environment["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1"
        if search_path := os.environ.get("PYTHONPATH"):
            environment["PYTHONPATH"] = ":".join(map(os.path.abspath, search_path.split(":")))
        with theirs, report:
            fds = [theirs.fileno(), report.fileno()]
            self._process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, PACKAGE, *map(str, [*fds, int(for_gpu)])],
                env={**environment, **_SET},
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=fds,
                start_new_session=True,  # no terminal to write to, and no Ctrl-C from it
            )

    def spawn(self, job: Job, sandbox: Sandbox) -> tuple[socket.socket, socket.socket]:
        """A new worker's channel, and the pipe to its supervisor."""
        (channel, worker_end), (supervisor_pipe, supervisor_end) = (
            socket.socketpair(),
            socket.socketpair(),
        )
        message = json.dumps([dataclasses.asdict(job), dataclasses.asdict(sandbox)]).encode()
        with worker_end, supervisor_end:
            try:
                socket.send_fds(
                    self._control, [message], [worker_end.fileno(), supervisor_end.fileno()]
                )
            except OSError as error:
                raise self.failure(str(error)) from error
        return channel, supervisor_pipe

    @functools.cached_property
    def emulator_problem(self) -> str:
        """Waits for the emulator's self-check. Empty if that passed."""
        with self._selfcheck.makefile("rb") as report:
            answer = report.read()
        return json.loads(answer) if answer else f"Its self-check crashed.\n{self._logged()}"

    def failure(self, detail: str) -> GraderError:
        return GraderError(
            f"A worker failed to start. Try `autograder doctor`.\n{self._logged()}{detail}"
        )

    def _logged(self) -> str:
        self._log.seek(0)
        return self._log.read()[-2000:].decode(errors="replace")

    def close(self) -> None:
        self._control.close()
        self._selfcheck.close()
        self._process.kill()
        self._process.wait()
        self._log.close()
