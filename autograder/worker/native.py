"""A task in CUDA C++: built with nvcc against CuTe's headers, and called like any other.

The file exports `extern "C" void NAME(inputs..., out, sizes...)`: a pointer for each input, one
for the result, which has the first input's shape and dtype, and then that shape as ints.
"""

import ctypes
import importlib.util
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch

from autograder.emulator.findings import Finding
from autograder.emulator.journal import Fault, Journal
from autograder.emulator.poison import poison
from autograder.emulator.tensors import raw, unobserved
from autograder.sandbox.protocol import Job
from autograder.worker.provenance import Provenance

_GUARD = 1 << 16  # elements of poison on each side of a tensor, since nothing sees the addresses
_FLAGS = "-std=c++17 -O2 --expt-relaxed-constexpr -shared -Xcompiler -fPIC -w"


def load(job: Job, journal: Journal, provenance: Provenance) -> Callable[..., torch.Tensor]:
    def stop(finding: Finding) -> Fault:
        journal.fail(finding)
        return Fault(finding.message)

    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder, "task.so")
        if problem := _build(job, journal, built):
            raise stop(problem)
        library = ctypes.CDLL(str(built))
    if not hasattr(library, job.function):
        raise stop(Finding("missing", f'{job.file} exports no extern "C" {job.function}.'))
    if job.device == "cpu":
        raise stop(
            Finding("needs_gpu", f"This compiles for the {job.card}. Only a GPU can run it.")
        )
    function = getattr(library, job.function)

    def call(*inputs: torch.Tensor) -> torch.Tensor:
        with unobserved():
            out = torch.empty_like(inputs[0])
            poison(out)
            tensors = [*inputs, out]
            with provenance.launch(tensors, ()):
                guarded = list(map(_guarded, tensors))
                function(*(ctypes.c_void_p(t[_GUARD:].data_ptr()) for t in guarded), *out.shape)
                torch.cuda.synchronize()
                for tensor, copy in zip(tensors, guarded, strict=True):
                    tensor.copy_(copy[_GUARD:-_GUARD].view(tensor.shape))
                    if not torch.equal(raw(copy), raw(_guarded(tensor))):
                        raise stop(Finding("out_of_bounds", "A kernel writes outside a tensor."))
        return out

    return call


def _guarded(tensor: torch.Tensor) -> torch.Tensor:
    flat = tensor.new_empty(tensor.numel() + 2 * _GUARD)
    poison(flat)
    flat[_GUARD:-_GUARD] = tensor.flatten()
    return flat


def _build(job: Job, journal: Journal, target: Path) -> Finding | None:
    source = Path(job.root, job.file)
    if '#error "not started' in source.read_text(encoding="utf-8"):
        return Finding("not_started", "Not started.", job.file)
    nvcc, headers = shutil.which("nvcc"), importlib.util.find_spec("cutlass_library")
    if nvcc is None:
        remedy = "Install the CUDA toolkit, or `module load cuda`, so that nvcc is on the PATH."
        return Finding("no_compiler", f"This machine has no nvcc. {remedy}")
    if headers is None or headers.origin is None:
        remedy = "Run: .venv/bin/pip install --no-deps nvidia-cutlass==4.2.0.0"
        return Finding("no_compiler", f"CuTe's headers are not installed. {remedy}")
    major, minor = torch.cuda.get_device_capability()  # the emulator answers for its card
    include = Path(headers.origin).parent / "source" / "include"
    command = [nvcc, *_FLAGS.split(), f"-arch=sm_{major}{minor}", f"-I{include}", str(source)]
    done = subprocess.run([*command, "-o", target], capture_output=True, check=False)
    if not done.returncode:
        return None
    log = (done.stdout + done.stderr).decode(errors="replace")
    if re.search(r"nvcc fatal|unsupported (GNU|clang) version", log):
        return Finding("no_compiler", f"This machine's nvcc does not work: {log[:400]}")
    reason = re.search(r"error\s*(#\d+(-D)?)?: (.*)", log)
    message = f"nvcc refuses this file: {reason[3] if reason else log[:400]}"
    # An error inside a template names the header first, and the student's line further down.
    for name, line in re.findall(r"(?m)^(/[^(:\n]+)[(:](\d+)", log) + [
        (name, line) for line, name in re.findall(r"at line (\d+) of (\S+)", log)
    ]:
        if file := journal.relative(name):
            return Finding("nvcc", message, file, int(line))
    return Finding("nvcc", message)
