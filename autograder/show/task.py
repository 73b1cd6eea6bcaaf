"""Run a task's public tests, and choose the one case to draw."""

import json
import math
from dataclasses import dataclass, replace

import torch

from autograder import validation
from autograder.course.layout import Assignment
from autograder.course.settings import Task
from autograder.emulator.recording import MOST_CELLS, Recording, View, numbers, pack
from autograder.emulator.tensors import tensors_in
from autograder.grades import score
from autograder.judge.case import Call, Case, describe
from autograder.judge.compare import Mismatch
from autograder.judge.feedback.bugs import Failure
from autograder.judge.grader import Grader
from autograder.show.page import Page, Wrong
from autograder.submission.sources import Submission

_LARGEST_RECORDING = 256 << 20
_MOST_MERIT = 7


@dataclass(frozen=True)
class _Drawing:
    rank: tuple[bool, int, int]  # the highest is drawn
    test: str
    inputs: str
    recording: Recording
    wrong: Wrong | None


def draw_task(grader: Grader, assignment: Assignment, submission: Submission, task: Task) -> Page:
    """The smallest failing case, or else the smallest of those that show the tiling best."""
    best: _Drawing | None = None

    def on_case(case: Case, test: str, error: BaseException | None) -> None:
        nonlocal best
        if not case.calls:
            return
        call, failed = _call_to_blame(case, error), error is not None
        size = sum(tensor.numel() for tensor in tensors_in(call.args))
        if best and best.rank >= (failed, _MOST_MERIT, -size):
            return
        if (recording := _trace(case, call)).launches:
            rank = (failed, _MOST_MERIT if failed else _merit(recording, call), -size)
            if not best or rank > best.rank:
                inputs = describe(call.callee.names, call.args)
                best = _Drawing(rank, test, inputs, recording, _wrong(recording, error))

    result = grader.grade_task(assignment, submission, task, {}, on_case)
    title, status = f"{task.id}: {task.title}", score.task_status(result)
    problems = [check for check in result.checks if check.status == status != "passed"]
    if best is None:
        reason = problems[0].message if problems else "No public test launches a Triton kernel."
        return Page(title, "pending" if status in ("passed", "pending") else "failed", reason)
    own = [check for check in result.checks if check.title == best.test and best.rank[0]]
    drawn = f"This draws the test “{best.test}”, where {best.inputs}."
    page = Page(title, "passed", f"No public test fails.\n{drawn}", best.recording, best.wrong)
    if own:
        itself = f"make show HW={assignment.name} TASK={task.id}"
        message = "\n".join(line for line in own[0].message.split("\n") if itself not in line)
        return replace(page, status="failed" if status == "failed" else "pending", message=message)
    if status == "failed":
        message = f"{problems[0].message}\nThat case cannot be drawn. {drawn} It passes."
        return replace(page, status="failed", message=message)
    return page


def _call_to_blame(case: Case, error: BaseException | None) -> Call:
    if isinstance(error, Mismatch):
        for call in case.calls:
            if any(tensor is error.result for tensor in tensors_in(call.result)):
                return call
    return case.calls[-1]


def _trace(case: Case, call: Call) -> Recording:
    """Empty if the worker dies, or sends anything but a recording."""
    try:
        _, sent = case.runner.request(
            "cpu", "trace", call.args, call.callee, configuration=case.configuration
        )
    except Failure:
        return Recording()
    return read_recording(sent)


def read_recording(sent: object) -> Recording:
    if isinstance(sent, torch.Tensor) and sent.dtype == torch.uint8:
        try:
            if sent.numel() <= _LARGEST_RECORDING:
                return validation.load(Recording, json.loads(sent.numpy().tobytes()))
        except (ValueError, RecursionError):
            pass
    return Recording()


def _merit(recording: Recording, call: Call) -> int:
    """A point for each side of tiling that the best launch shows, and one for plain strides."""
    return all(tensor.is_contiguous() for tensor in tensors_in(call.args)) + max(
        2 * (math.prod(launch.grid) > 1)
        + (math.prod(launch.grid) > 2)
        + (math.prod(launch.grid) > max(launch.grid))  # several axes
        + launch.masks
        + launch.loops
        for launch in recording.launches
    )


def _wrong(recording: Recording, error: BaseException | None) -> Wrong | None:
    """The wrong cells go on the last tensor that a launch left with the result's very values."""
    if not isinstance(error, Mismatch) or error.result.numel() > MOST_CELLS:
        return None
    got, shape = pack(numbers(error.result)), tuple(error.result.shape)
    marks = pack(numbers(error.expected.value)), pack(error.wrong.byte().numpy())
    for index, launch in reversed(list(enumerate(recording.launches))):
        written = {site.view for site in launch.sites if site.verb != "reads"}
        for number, view in enumerate(launch.views):
            if number in written and (view.after or view.before) == got:
                return Wrong(index, number, *marks)
    strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    dtype = str(error.result.dtype).removeprefix("torch.")
    view = View(error.expected.name, "", dtype, shape, strides, before=got)
    return Wrong(len(recording.launches) - 1, view, *marks)
