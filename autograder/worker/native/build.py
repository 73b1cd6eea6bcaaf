"""Compile a .cu file with nvcc, and load it."""

import ctypes
import importlib.util
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import torch

from autograder.emulator.findings import Finding
from autograder.emulator.journal import Journal

_FLAGS = (
    *("-std=c++17", "-O2", "-lineinfo", "--expt-relaxed-constexpr", "-w", "-shared"),
    *("-Xcompiler=-fPIC", "-Xlinker=--wrap=cudaStreamCreateWithFlags"),
    "-Xlinker=--wrap=cudaStreamCreateWithPriority",
)
_SUPPORT = Path(__file__).with_name("support.cuh")
_SIGNATURE = 'extern "C" const int* autograder_signature() {{ return autograder::signature({}); }}'


class Refused(Exception):
    """The file cannot be built, or this call cannot be made."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message)
        self.finding = finding


@dataclass(frozen=True)
class Built:
    library: ctypes.CDLL
    image: bytes  # the library's file, for other processes
    function: str
    place: tuple[str, int]  # where that is defined


def build(journal: Journal, file: str, function: str, *, with_signature: bool) -> Built:
    """`file` lies in the journal's root."""
    source = Path(journal.root, file)
    text = source.read_text(encoding="utf-8", errors="replace")
    if '#error "not started' in text:
        raise Refused(Finding("not_started", "Not started.", file))
    missing = f'{file} exports no extern "C" {function}'
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder, "task.so")
        log = _compile(source, _SIGNATURE.format(function) * with_signature, target)
        if log and with_signature:  # that last line may be what fails, or may confuse the message
            log = _compile(source, "", target)
            if not log:
                raise Refused(Finding("missing", f"{missing}, or a kernel has the same name."))
        if log:
            raise Refused(_first_error(log, journal))
        library, image = ctypes.CDLL(str(target)), target.read_bytes()
    if not hasattr(library, function):
        raise Refused(Finding("missing", f"{missing}."))
    found = re.search(rf"\bvoid\s+{function}\s*\(", text)
    line = text.count("\n", 0, found.start()) + 1 if found else 0
    return Built(library, image, function, (file, line))


def _compile(source: Path, last_line: str, target: Path) -> str:
    """What nvcc said, if it failed."""
    if (nvcc := shutil.which("nvcc")) is None:
        remedy = "Install the CUDA toolkit, or `module load cuda`, so that nvcc is on the PATH."
        raise Refused(Finding("no_compiler", f"This machine has no nvcc. {remedy}"))
    whole = target.with_suffix(".cu")
    whole.write_text(f'#include "{_SUPPORT}"\n#include "{source}"\n{last_line}\n', encoding="utf-8")
    major, minor = torch.cuda.get_device_capability()  # the emulator answers for its card
    command = [nvcc, *_FLAGS, f"-arch=sm_{major}{minor}", str(whole), "-o", str(target)]
    if headers := _cutlass_headers():
        command.append(f"-I{headers}")
    done = subprocess.run(command, capture_output=True, check=False)
    log = (done.stdout + done.stderr).decode(errors="replace")
    return (log or f"exit status {done.returncode}") if done.returncode else ""


def _cutlass_headers() -> Path | None:
    found = importlib.util.find_spec("cutlass_library")
    return Path(found.origin).parent / "source" / "include" if found and found.origin else None


def _first_error(log: str, journal: Journal) -> Finding:
    if re.search(r"nvcc fatal|unsupported (GNU|clang) version", log):
        return Finding("no_compiler", f"This machine's nvcc does not work: {log[:400]}")
    if re.search(r"error: (cute|cutlass)/\S+: No such file", log) and not _cutlass_headers():
        remedy = "Run: .venv/bin/pip install --no-deps nvidia-cutlass==4.2.0.0"
        return Finding("no_compiler", f"CuTe's headers are not installed. {remedy}")
    reason = re.search(r"error\s*(#\d+(-D)?)?: (.*)", log)
    message = f"nvcc refuses this file: {reason[3] if reason else log[:400]}"
    # An error inside a template names the header first, and the student's line further down.
    for name, line in re.findall(r"(?m)^(/[^(:\n]+)[(:](\d+)", log) + [
        (name, line) for line, name in re.findall(r"at line (\d+) of (\S+)", log)
    ]:
        if file := journal.relative(name):
            return Finding("nvcc", message, file, int(line))
    return Finding("nvcc", message)
