"""Grade a class as a Slurm job array.

Each task of the array grades a share of the class into the store, and leaves a receipt. When the
array has left the queue, shares with no receipt are submitted again; then the reports are written.
The waiting command takes that step, or, after a logout, a job that depends on the array.
"""

import math
import os
import shlex
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

from autograder.classroom.reports.overview import Overview
from autograder.classroom.reports.write import write_reports
from autograder.classroom.scheduling.class_job import ClassJob, Request
from autograder.classroom.scheduling.pool import grade_all
from autograder.classroom.store.final import VERSION
from autograder.classroom.store.folder import Store
from autograder.classroom.store.records import ClassList
from autograder.course.slurm import Slurm
from autograder.errors import GraderError, UsageError
from autograder.files import PACKAGE, fingerprint, write_atomically
from autograder.text import counted
from autograder.validation import as_json, load_stored

ATTEMPTS = 4
_SHARE, _LARGEST_ARRAY = 20, 1000


@dataclass(frozen=True)
class Batch:
    FILE: ClassVar = "batch.json"
    request: Request | None = None  # None once the reports are written
    name: str = ""
    shares: tuple[tuple[str, ...], ...] = ()
    attempt: int = 0
    version: int = VERSION
    has_gather_job: bool = False


@dataclass(frozen=True)
class Receipt:
    failures: dict[str, str] = field(default_factory=dict)
    version: int = VERSION


class _Refused(GraderError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"{reason}\nCheck [slurm] in course.toml.")
        self.reason = reason or "It gave no reason."


def is_running(store: Store) -> bool:
    return store.load(Batch).request is not None and _queued(store)


def start(job: ClassJob, keys: Sequence[str], say: Callable[[str], None]) -> None:
    count = max(
        min(len(keys), job.course.settings.slurm.concurrency), math.ceil(len(keys) / _SHARE)
    )
    count = min(count, _LARGEST_ARRAY)
    shares = tuple(tuple(keys[i::count]) for i in range(count))
    _submit(job, Batch(job.request, uuid.uuid4().hex[:8], shares), range(count), say)


def follow(store: Store, say: Callable[[str], None]) -> tuple[Overview, dict[str, str]]:
    """Wait until the reports are written."""
    batch, shown, pause = store.load(Batch), -1, 1.0
    assert batch.request is not None
    job = ClassJob(batch.request)
    if batch.has_gather_job:
        say("Waiting for Slurm. You may log out: the jobs will finish and write the reports.")
    else:
        say("Waiting for Slurm. If you log out, run the same command again to write the reports.")
    while True:
        with store.locked(wait=True):
            if store.load(Batch).request is None:
                return _gather(job, batch)
            if done := _advance(job, say):
                return done
        finished = len(batch.shares) - len(_unfinished(store, batch))
        if finished != shown:
            say(f"  {(shown := finished)}/{len(batch.shares)} array tasks have finished")
        time.sleep(pause := min(15.0, pause * 1.05))


def _advance(job: ClassJob, say: Callable[[str], None]) -> tuple[Overview, dict[str, str]] | None:
    if _queued(job.store):
        return None
    batch = job.store.load(Batch)
    if (unfinished := _unfinished(job.store, batch)) and batch.attempt < ATTEMPTS:
        say(f"{counted(len(unfinished), 'array task')} did not finish, and will run again.")
        _submit(job, batch, unfinished, say)
        return None
    job.store.save(replace(batch, request=None))
    return _gather(job, batch)


def _gather(job: ClassJob, batch: Batch) -> tuple[Overview, dict[str, str]]:
    store, failures = job.store, dict[str, str]()
    for index, keys in enumerate(batch.shares):
        if (path := _receipt(store, batch, index)).exists():
            failures |= load_stored(Receipt, path).failures
        else:
            cause = f"Its Slurm task did not finish in {ATTEMPTS} tries: see {path.parent}."
            failures |= dict.fromkeys(keys, cause)
    members = store.load(ClassList)
    return write_reports(store, job.rules(members), members, failures), failures


def _submit(
    job: ClassJob, batch: Batch, indices: Sequence[int], say: Callable[[str], None]
) -> None:
    store, slurm = job.store, job.course.settings.slurm
    batch = replace(batch, attempt=batch.attempt + 1)
    logs = _receipt(store, batch, 0).parent
    logs.mkdir(parents=True, exist_ok=True)
    store.save(batch)
    pattern = str(logs).replace("%", "%%")

    def sbatch(step: str, resources: Slurm, *more: str) -> str:
        command = [sys.executable, "-m", __spec__.name, step, str(store.out), _token(batch)]
        script = f"#!/bin/sh\ncd {shlex.quote(str(PACKAGE.parent))} && exec {shlex.join(command)}\n"
        options = ["--parsable", "--nodes=1", *resources.arguments(), *more]
        return _call(["sbatch", *options], script).split()[-1].split(";")[0]

    array_id = sbatch(
        "grade",
        slurm.without_gpu() if job.request.device == "cpu" else slurm,
        f"--array={','.join(map(str, indices))}%{slurm.concurrency}",
        f"--job-name={_job_name(store)}",
        f"--output={pattern}/%A_%a.log",
    )
    refusal = ""
    try:
        sbatch(
            "gather",
            slurm.without_gpu(),
            f"--dependency=afterany:{array_id}",
            "--job-name=autograder-gather",
            f"--output={pattern}/%j_gather.log",
        )
        store.save(replace(batch, has_gather_job=True))
    except _Refused as error:  # as a GPU partition may do to a job without a GPU
        refusal = error.reason
    say(f"Submitted job {array_id}: {counted(len(indices), 'array task')}. The logs are in {logs}")
    if refusal:
        say(f"The array is queued, but Slurm refused the job that writes the reports:\n{refusal}")


def _unfinished(store: Store, batch: Batch) -> list[int]:
    return [i for i in range(len(batch.shares)) if not _receipt(store, batch, i).exists()]


def _receipt(store: Store, batch: Batch, index: int) -> Path:
    return store.out / "slurm" / batch.name / f"{index}.json"


def _token(batch: Batch) -> str:
    return f"{batch.name}-{batch.attempt}"


def _job_name(store: Store) -> str:
    return f"autograder-{fingerprint(str(store.out))[:10]}"


def _queued(store: Store) -> bool:
    """By name, which finds the array even if its submitter died before hearing its number."""
    command = ["squeue", "--noheader", "--all", f"--name={_job_name(store)}", "--format=%i"]
    for pause in (2, 10, 30):  # a busy controller sometimes does not answer
        try:
            return bool(_call(command).strip())
        except GraderError:
            time.sleep(pause)
    return bool(_call(command).strip())


def _call(command: list[str], script: str = "") -> str:
    """Run a Slurm command. An enclosing job's variables are dropped, or it would inherit them."""
    inherited = ("SLURM_", "SQUEUE_", "CUDA_VISIBLE_DEVICES")
    environment = {
        k: v for k, v in os.environ.items() if k == "SLURM_CONF" or not k.startswith(inherited)
    }
    try:
        done = subprocess.run(
            command, input=script, env=environment, capture_output=True, text=True, check=False
        )
    except FileNotFoundError:
        raise UsageError(f"There is no {command[0]} here. Use --slurm on a login node.") from None
    if done.returncode:
        raise _Refused(done.stderr.strip())
    return done.stdout


def _say(line: str) -> None:
    print(line, flush=True)


def _job(step: str, out: str, token: str) -> None:
    """The program of a Slurm job. It does nothing if its batch is finished or resubmitted."""
    store = Store(Path(out))
    while True:
        with store.locked(wait=True):
            batch = store.load(Batch)
            if batch.request is None or _token(batch) != token:
                return
            if step == "grade":
                break
            _advance(ClassJob(batch.request), _say)
        time.sleep(1)
    index = int(os.environ["SLURM_ARRAY_TASK_ID"])
    job = ClassJob(batch.request)
    job.request = replace(job.request, jobs=job.request.jobs or job.course.settings.slurm.cpus)
    try:
        failures = grade_all(job, batch.shares[index], _say)
    except UsageError as error:  # which another try would only repeat
        failures = dict.fromkeys(batch.shares[index], str(error))
    write_atomically(_receipt(store, batch, index), as_json(Receipt(failures)))


if __name__ == "__main__":
    _job(*sys.argv[1:])
