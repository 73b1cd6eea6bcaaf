"""A task in CUDA C++: built with nvcc, and called like any other. See docs/cuda-tasks.md."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch

from autograder.course.cuda import Convention
from autograder.emulator.findings import Finding
from autograder.emulator.journal import Journal
from autograder.emulator.poison import poison
from autograder.emulator.tensors import raw, unobserved
from autograder.sandbox.protocol import Job
from autograder.worker.native.build import Refused
from autograder.worker.native.function import Arguments, Function
from autograder.worker.native.sanitizer import Sanitizer
from autograder.worker.provenance import Provenance

_GUARD = 1 << 16  # elements of poison on each side of a tensor, which show a stray write


def load(
    job: Job,
    journal: Journal,
    provenance: Provenance,
    unclocked: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext,
) -> Callable[..., Any]:
    """The function to call. Time inside `unclocked` does not count towards the task's limit."""
    convention = Convention(job.parameters, job.outputs, job.scalars, job.writes)
    with _as_faults(journal):
        function = Function(journal, job.file, job.function, convention)

    def check_signature(*args: Any) -> None:
        with _as_faults(journal), unobserved():
            function.arguments(args, device="meta")
        message = f"This compiles for the {job.card}. Only a GPU can run it."
        raise journal.stop_at(Finding("needs_gpu", message))

    if job.device == "cpu":
        return check_signature
    sanitizer = Sanitizer(function.built, journal, timed=job.timed)

    def call(*args: Any) -> Any:
        with _as_faults(journal):
            if not provenance.active:
                return function(*args)
            with unobserved():
                arguments = function.arguments(args)
                for output in arguments.outputs:
                    poison(output)
                with unclocked():
                    sanitizer.check(arguments)
                with provenance.launch([t for _, t in arguments.tensors if t is not None], ()):
                    run_guarded(function, arguments)
            return arguments.result

    return call


def run_guarded(function: Function, arguments: Arguments) -> None:
    """On copies of the tensors, each between two bands of poison. What changes is copied back."""
    copies = [None if tensor is None else _guarded(tensor) for _, tensor in arguments.tensors]
    function.run([None if copy is None else copy[_GUARD:] for copy in copies], arguments.scalars)
    torch.cuda.synchronize()
    for (name, tensor), copy in zip(arguments.tensors, copies, strict=True):
        if tensor is None or copy is None or _holds(copy, tensor):
            continue
        inside = copy[_GUARD:-_GUARD]
        if not _holds(copy, inside):
            raise Refused(Finding("out_of_bounds", f"A kernel writes outside {name}."))
        tensor.copy_(inside.view(tensor.shape))


def _holds(copy: torch.Tensor, tensor: torch.Tensor) -> bool:
    """Whether the copy has these values, between bands that are whole."""
    return torch.equal(raw(copy), raw(_guarded(tensor)))


def _guarded(tensor: torch.Tensor) -> torch.Tensor:
    flat = tensor.new_empty(tensor.numel() + 2 * _GUARD)
    poison(flat)
    flat[_GUARD:-_GUARD] = tensor.flatten()
    return flat


@contextlib.contextmanager
def _as_faults(journal: Journal) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        raise journal.stop_at(refusal.finding) from None
