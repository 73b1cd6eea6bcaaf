"""Repeat a call under compute-sanitizer, whose memcheck sees bounds and whose racecheck races."""

import contextlib
import os
import pickle
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import torch

from autograder.emulator.findings import Finding
from autograder.emulator.journal import Journal
from autograder.worker.native.build import Built, Refused
from autograder.worker.native.function import Arguments
from autograder.worker.native.reports import Allocation, first_fault

MOST_BYTES = 4 << 20  # in a call's tensors: racecheck is hundreds of times slower than the GPU
_SECONDS_PER_CALL, _SECONDS = 30.0, 150.0  # the second for all of a worker's calls
_TOOLS = {
    "memcheck": ("--padding=4096", "--report-api-errors=no"),
    "racecheck": ("--racecheck-num-workers=2",),
}
_OPTIONS = ("--print-level=error", "--print-limit=4", "--show-backtrace=device", "--strip-paths=no")
_REPLAY = Path(__file__).with_name("replay.py")


class Sanitizer:
    """For one worker. A check that cannot run leaves a clue, which the grade shows."""

    def __init__(self, built: Built, journal: Journal, *, timed: bool) -> None:
        self._built = built
        self._journal = journal
        self._program = _find_program()
        self._seconds_left = _SECONDS
        self._needs_a_small_call = not timed
        self._obstacle = ""
        if not self._program:
            self._obstacle = "no_sanitizer"
        elif not _can_connect():
            self._obstacle = "sanitizer_confined"

    def check(self, arguments: Arguments) -> None:
        """Raises Refused for a fault. Call it before the function has changed any tensor."""
        size = sum(tensor.nbytes for _, tensor in arguments.tensors if tensor is not None)
        if size <= MOST_BYTES and not self._obstacle:
            self._needs_a_small_call, started = False, time.monotonic()
            with tempfile.TemporaryDirectory() as folder:
                finished = self._replay(arguments, Path(folder))
            self._seconds_left -= time.monotonic() - started
            self._obstacle = "" if finished else "sanitizer_failed"
        if kind := self._obstacle or "sanitizer_skipped" * self._needs_a_small_call:
            self._journal.clues[kind] = Finding(kind, "", *self._built.place)

    def _replay(self, arguments: Arguments, folder: Path) -> bool:
        """Both tools at once. Returns whether both saw the call to its end."""
        contents = [_content(tensor) for _, tensor in arguments.tensors]
        call = folder / "call"
        call.write_bytes(pickle.dumps((self._built.function, contents, arguments.scalars)))
        (folder / "task.so").write_bytes(self._built.image)
        deadline = time.monotonic() + min(_SECONDS_PER_CALL, self._seconds_left)
        with contextlib.ExitStack() as stack:
            running = {tool: self._start(tool, call, stack) for tool in _TOOLS}
            for tool, process in running.items():
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(deadline - time.monotonic())
                log = _text(folder / tool / "log")
                addresses = map(int, _text(folder / tool / "addresses").split())
                tensors = [
                    Allocation(name, address, tensor.numel(), tensor.element_size())
                    for (name, tensor), address in zip(arguments.tensors, addresses, strict=False)
                    if tensor is not None
                ]
                if fault := first_fault(log, self._journal, tensors):
                    raise Refused(fault)
            return all(process.returncode == 0 for process in running.values())

    def _start(self, tool: str, call: Path, stack: contextlib.ExitStack) -> subprocess.Popen[bytes]:
        folder = call.with_name(tool)
        folder.mkdir()
        command = [self._program, f"--tool={tool}", *_TOOLS[tool], *_OPTIONS]
        command += ["--log-file=log", "--error-exitcode=1"]
        command += [sys.executable, "-I", "-S", str(_REPLAY), str(call)]
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, "TMPDIR": str(folder)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        stack.callback(_end, process)
        return process


def _find_program() -> str:
    nvcc = Path(shutil.which("nvcc") or "/").resolve()
    beside_nvcc = shutil.which("compute-sanitizer", path=nvcc.parent)
    return beside_nvcc or shutil.which("compute-sanitizer") or ""


def _can_connect() -> bool:
    """compute-sanitizer connects to its target's socket. If it may not, it retries for a minute."""
    with socket.socket(socket.AF_UNIX) as own, socket.socket(socket.AF_UNIX) as client:
        own.bind("")  # the kernel picks a name
        own.listen()
        return client.connect_ex(own.getsockname()) == 0


def _content(tensor: torch.Tensor | None) -> bytes:
    if tensor is None or not tensor.numel():
        return b""
    packed = tensor.detach().flatten().clone(memory_format=torch.contiguous_format)
    return packed.view(torch.uint8).cpu().numpy().tobytes()


def _text(path: Path) -> str:
    return path.read_text(errors="replace") if path.exists() else ""


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        for child in psutil.Process(process.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()
        process.kill()
        process.wait()
