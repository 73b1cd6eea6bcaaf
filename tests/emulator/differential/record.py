"""Run the cases on a real GPU, and keep its answers.

    python -m tests.emulator.differential.record tests/emulator/differential/gpu.npz

Run it under each version of Triton, the oldest first. Answers that the file holds for the version
are kept, and its other cases run. Each kernel is compiled for its case's architecture, and then
assembled for the card at hand, so an H100 runs the instructions that an A100 would be given.
"""

import argparse
import multiprocessing
import multiprocessing.connection
import os
import pickle
import sys
import tempfile
import time
import warnings
from pathlib import Path

import torch
from triton.backends.nvidia.compiler import CUDABackend
from triton.compiler.errors import CompilationError

from .families import all_cases
from .fixture import INSTALLED, Fixture


def work(cases, taken, folder):
    """Take cases until none is left. A fault spoils the CUDA context, and so ends the process."""
    warnings.simplefilter("ignore")
    machine = {"card": torch.cuda.get_device_name(), "torch": str(torch.__version__)}
    arch, make_ptx = cases[0].arch, CUDABackend.make_ptx  # this stage goes by the real card
    CUDABackend.make_ptx = lambda *arguments: make_ptx(*arguments[:-1], arch)
    while True:
        with taken.get_lock():
            number, taken.value = taken.value, taken.value + 1
        if number >= len(cases):
            return
        case = cases[number]
        try:
            answer = case.run(case.load(folder), arch=f"sm{arch}")
        except Exception as error:
            print(f"FAILED {case.name}\n    {str(error)[-200:]!r}", flush=True)
            torch.cuda.synchronize()
            if not isinstance(error, CompilationError):
                continue
            answer = None
        partial = folder / f"{os.getpid()}.partial"
        partial.write_bytes(pickle.dumps((machine, answer)))
        partial.rename(folder / f"{case.digest}.answer")


def run_all(cases, folder, processes, deadline):
    context = multiprocessing.get_context("fork")
    taken, workers = context.Value("i", 0), []
    while time.monotonic() < deadline:
        workers = [worker for worker in workers if worker.is_alive()]
        while len(workers) < processes and taken.value < len(cases):
            workers.append(context.Process(target=work, args=(cases, taken, folder)))
            workers[-1].start()
        if not workers:
            break
        multiprocessing.connection.wait([worker.sentinel for worker in workers], timeout=1)
    for worker in workers:
        worker.kill()
        worker.join()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path, help="the .npz file to write")
    parser.add_argument("--processes", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=600, help="save and stop after this long")
    arguments = parser.parse_args()

    torch.set_num_threads(1)  # a pool of threads does not survive a fork
    cases, deadline = all_cases(), time.monotonic() + arguments.seconds
    fixture = Fixture.load(arguments.out) if arguments.out.exists() else Fixture()
    machine, answers = fixture.machines.get(INSTALLED), fixture.changes.get(INSTALLED, {})
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        os.environ["TRITON_CACHE_DIR"] = name
        # Triton chooses its fp8 conversions once in a process, so each architecture gets its own.
        for arch in sorted({case.arch for case in cases}, reverse=True):
            due = [case for case in cases if case.arch == arch and case.digest not in answers]
            run_all(due, Path(name), min(arguments.processes, len(due)), deadline)
        for path in Path(name).glob("*.answer"):
            machine, answers[path.stem] = pickle.loads(path.read_bytes())
    answers = {case.digest: answers[case.digest] for case in cases if case.digest in answers}
    fixture.update(INSTALLED, machine, answers)
    fixture.save(arguments.out)
    print(f"{len(answers)} of {len(cases)} cases are recorded for Triton {INSTALLED}, on {machine}")
    sys.exit(len(answers) < len(cases))


if __name__ == "__main__":
    main()
