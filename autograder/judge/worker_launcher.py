"""Start confined workers, with every sandbox layer that works on this machine."""

import contextlib
import dataclasses
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from autograder import validation
from autograder.errors import GraderError, UsageError, is_machine_fault
from autograder.files import remove_tree
from autograder.judge.feedback.bugs import Failure
from autograder.judge.worker_connection import TaskClock, WorkerConnection, no_room
from autograder.sandbox import wire
from autograder.sandbox.deadline import Deadline, TimedChannel
from autograder.sandbox.forkserver_client import ForkServer
from autograder.sandbox.limits import LAYERS
from autograder.sandbox.protocol import Hello, Job, Sandbox

_TRIAL = """\
import torch, triton, triton.language as tl

@triton.jit
def kernel(x_ptr, out_ptr):
    tl.store(out_ptr, tl.load(x_ptr) + 1)

def trial(x):
    out = torch.empty_like(x)
    kernel[(1,)](x, out)
    return out
"""


class WorkerLauncher:
    def __init__(self, fork_server: ForkServer, *, trusted: bool) -> None:
        """`trusted` code is the user's own: it may run even where nothing can confine it."""
        self.layers: tuple[str, ...] = LAYERS
        self.unavailable: dict[str, str] = {}  # with the reason for each
        self._fork_server = fork_server
        self._trusted = trusted
        self._cache = tempfile.TemporaryDirectory(prefix="autograder-cache-")

    def start(
        self, job: Job, sources: Mapping[str, str], private: Sequence[Path]
    ) -> WorkerConnection:
        """A worker with its own copy of the sources, and its own scratch folder and cache.

        One for the GPU has not touched it yet, and waits for `open_gpu`.
        """
        while True:
            worker, hello = self._start(job, sources, private)
            if not hello.failed_layer:
                break
            worker.stop()
            self.unavailable[hello.failed_layer] = hello.error
            self.layers = tuple(layer for layer in self.layers if layer != hello.failed_layer)
        if not self._trusted and (hello.exposed or set(self.layers) <= {"seccomp"}):
            worker.stop()
            what = f"read {hello.exposed[0]}" if hello.exposed else "do all that you can"
            raise UsageError(
                f"This machine cannot confine student code, which could {what}. "
                "`autograder doctor` says why. To grade all the same, pass --unconfined."
            )
        return worker

    def open_gpu(self, worker: WorkerConnection) -> None:
        """Have the worker make its CUDA context, for which the caller holds the card's lock."""
        self._hear(worker, prompt=True)

    def prepare_gpu(self, private: Sequence[Path]) -> None:
        """Run a kernel of our own, so that a broken machine is never taken for a broken kernel.

        Where this machine's CUDA cannot live with one of the layers, the others still apply.
        """
        problem = self._try_gpu(private)
        if not problem:
            return
        working = self.layers
        for dropped in reversed(working):
            self.layers = tuple(layer for layer in working if layer != dropped)
            if not self._try_gpu(private):
                self.unavailable[dropped] = (
                    f"CUDA fails under it: {problem.strip().splitlines()[-1]}"
                )
                return
        raise GraderError(
            f"Triton cannot run a kernel on this GPU: {problem}\n"
            "It needs a C compiler and Python's headers. --device cpu grades without the GPU."
        )

    def _try_gpu(self, private: Sequence[Path]) -> str:
        """What went wrong, if anything. The C extensions that it builds seed later caches."""
        job = Job("cuda", "", "trial.py", "trial", parameters=("x",))
        try:
            worker = self.start(job, {"trial.py": _TRIAL}, private)
            self.open_gpu(worker)
        except GraderError as error:
            return str(error)
        try:
            reply, _ = worker.request(TaskClock(120), {"do": "call"}, [torch.ones(1)])
            if reply.faults:
                raise Failure(reply.faults[0])
            shutil.copytree(worker.scratch / "cache", self._cache.name, dirs_exist_ok=True)
        except Failure as failure:
            return f"{failure}\n{worker.stop().output[-2000:]}"
        finally:
            worker.stop()
        return ""

    def close(self) -> None:
        self._cache.cleanup()

    def _start(
        self, job: Job, sources: Mapping[str, str], private: Sequence[Path]
    ) -> tuple[WorkerConnection, Hello]:
        with contextlib.ExitStack() as on_failure:
            try:
                folder = Path(tempfile.mkdtemp(prefix="autograder-worker-")).resolve()
                on_failure.callback(remove_tree, folder)
                root = self._fill(folder, sources, with_cache=job.device == "cuda")
            except OSError as error:
                if is_machine_fault(error) or isinstance(error, shutil.Error):
                    raise no_room(error) from error
                raise
            sandbox = Sandbox(self.layers, str(root.parent), tuple(map(str, private)))
            pipes = self._fork_server.spawn(dataclasses.replace(job, root=str(root)), sandbox)
            on_failure.pop_all()
        worker = WorkerConnection(*pipes, folder)
        return worker, validation.load(Hello, self._hear(worker))

    def _hear(self, worker: WorkerConnection, *, prompt: bool = False) -> dict[str, Any]:
        """The next message of a worker that has run no student code yet."""
        patience = Deadline(600)  # importing torch from a cluster's file system
        channel = TimedChannel(worker.channel, patience)
        try:
            if prompt:
                wire.send(channel, {})
            return wire.receive(channel)[0]
        except (EOFError, OSError) as error:
            raise self._fork_server.failure(worker.stop(wait=1.0).output) from error

    def _fill(self, folder: Path, sources: Mapping[str, str], *, with_cache: bool) -> Path:
        """Returns the folder with the sources, which lies in the scratch folder."""
        if "user" in self.layers:
            folder.chmod(0o711)
        (folder / "root").mkdir()  # here, or a full disk would pass for a lack of namespaces
        scratch = folder / "scratch"
        scratch.mkdir(mode=0o700)
        root = scratch / "files"
        root.mkdir()
        for name, text in sources.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text, encoding="utf-8")
        if with_cache:
            shutil.copytree(self._cache.name, scratch / "cache")
        return root
