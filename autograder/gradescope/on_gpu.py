"""Gradescope in one stage: each upload is graded on another machine's GPU, if it can be."""

import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from pydantic import AwareDatetime, TypeAdapter

from autograder.course.layout import Course
from autograder.errors import UsageError
from autograder.grades.record import Grade
from autograder.gradescope import credentials
from autograder.judge.grader import Options
from autograder.release.contents import Files
from autograder.remote.grading import grade_there
from autograder.remote.machine import Machine, choose_target
from autograder.submission.sources import Submission
from autograder.text import counted, printable
from autograder.validation import as_json, load_stored

GPU_FOLDER, MODAL_FILE = "gpu", "modal.toml"  # in the zip
USED = "gpu_run"  # in extra_data: this upload counts towards the limit
_SETTINGS = "settings.json"
_FAILED = (
    "The GPU could not be used for this upload, through no fault of yours, so it was graded on "
    "the CPU. No point is lost by that."
)
_TOO_SLOW = "The GPU did not finish in time, so this upload was graded on the CPU."


@dataclass(frozen=True)
class _Settings:
    target: str
    daily_runs: int
    seconds: int  # the rest of the time limit is kept for the CPU
    version: int = 1


def files(course: Course, on: str, key: Path | None, daily_runs: int, minutes: int) -> Files:
    settings = {_SETTINGS: as_json(_Settings(on, daily_runs, (minutes - 1) * 40)).encode()}
    if target := choose_target(course, on):
        return settings | credentials.for_ssh(target.host, key)
    if key:
        raise UsageError("--key is for ssh. Modal's token is taken from the environment.")
    return {**settings, MODAL_FILE: credentials.for_modal()}


def grade(
    course: Course, submission: Submission, root: Path, on_start: Callable[[], None]
) -> tuple[Grade | None, str]:
    """The grade, if there is one, and what to tell the student. Only staff see what is printed."""
    folder, deadline = root / "source" / GPU_FOLDER, float("inf")
    try:
        settings = load_stored(_Settings, folder / _SETTINGS)
        deadline = time.monotonic() + settings.seconds
        used = runs_in_a_day(json.loads((root / "submission_metadata.json").read_bytes()))
        allowed = f"{counted(settings.daily_runs, 'GPU run')} in 24 hours"
        if used >= settings.daily_runs:
            return None, f"You have had your {allowed}, so this upload was graded on the CPU."
        machine, assignment = _machine(course, settings.target, folder), course.assignment()
        machine.deadline, machine.on_start = deadline, on_start
        with machine.announced():
            result = grade_there(machine, course, assignment, submission, (), Options(advice=True))
    except Exception as error:
        print(printable(f"Not graded on the GPU: {error}"), file=sys.stderr, flush=True)
        return None, _TOO_SLOW if time.monotonic() > deadline else _FAILED
    where = result.gpu or "the CPU, as the course's machine had no GPU to offer"
    return result, f"Graded on {where}. That was run {used + 1} of your {allowed}."


def runs_in_a_day(metadata: Any) -> int:
    """In the 24 hours before this upload. An upload counts unless its results show no GPU run."""
    moment = TypeAdapter(AwareDatetime).validate_python
    now, count = moment(metadata["created_at"]), 0
    for earlier in metadata.get("previous_submissions") or ():
        age = now - moment(earlier.get("submission_time") or earlier["created_at"])
        extra = (earlier.get("results") or {}).get("extra_data") or {USED: True}
        count += timedelta(0) <= age < timedelta(days=1) and bool(extra.get(USED))
    return count


def _machine(course: Course, target: str, folder: Path) -> Machine:
    if (folder / MODAL_FILE).is_file():
        os.environ["MODAL_CONFIG_PATH"] = str(folder / MODAL_FILE)
        return Machine(course, target)
    machine = Machine(course, target)
    machine.target = replace(machine.target, host=credentials.ALIAS)
    machine.ssh_config = credentials.local_ssh_config(folder)
    return machine
