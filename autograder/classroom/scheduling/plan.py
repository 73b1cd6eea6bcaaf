"""Which tasks of a submission have to run, and what is kept of a run. Pure."""

import dataclasses
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from autograder import validation
from autograder.classroom.store.records import TaskRun, Timed
from autograder.course.settings import Task
from autograder.grades import score
from autograder.grades.record import Grade, TaskResult

# A class passes through the stages in this order, with fewer processes each time.
Stage = Literal["correctness", "timing", "second try"]

ANY_CARD = "?"  # Slurm will supply one
_NEEDS_SECOND_TRY = {"crash", "too_large"}  # another process can cause these
_OUT_OF_TIME = {"timeout", "slow"}
_LEFT_BY_EMULATOR = {"unsupported", "slow", "slow_compile"}


@dataclass(frozen=True)
class Conditions:
    """What this run offers. A stored result is compared with it, to see if it still holds."""

    tests: Mapping[str, str]
    gpu: str  # the GPU of this run; empty for none
    grading_gpu: str  # the `gpu` setting of course.toml
    timeout: float
    card: str  # the GPU model that the class has been timed on so far
    round: int
    retime_before: float = 0.0  # one student's --retime: times older than this are replaced
    software: Mapping[str, str] = dataclasses.field(default_factory=dict)


def is_due(
    task: Task, code: str, runs: Mapping[str, TaskRun], now: Conditions, stage: Stage
) -> bool:
    if stage == "correctness" and task.speed and now.gpu:
        return False
    if any(name not in runs for name in task.requires):
        return False
    run = runs.get(task.id)
    if run is None or (run.code, run.tests, run.requires) != _inputs(task, code, runs, now):
        return True
    if not run.confirmed:
        return stage == "second try"
    if _may_end_differently(run, now):
        return bool(
            now.gpu or not run.gpu
        )  # the CPU alone would turn GPU results into pending ones
    if not now.gpu or run.status == "not_started":
        return False
    if "no_compiler" in run.kinds:  # one may have been installed since
        return stage == "second try"
    if not run.gpu:  # even a pass has not met the GPU's large cases
        return True
    if task.speed and (run.round < now.round or run.when < now.retime_before):
        return True
    if run.timed and not _times_hold(run.timed, now):
        return True
    if {"other_card", "too_large"} & set(run.kinds):
        return (run.gpu, run.grading_gpu) != (now.gpu, now.grading_gpu)
    return False


def after_run(
    task: Task, code: str, runs: Mapping[str, TaskRun], now: Conditions, stage: Stage, grade: Grade
) -> TaskRun:
    """The record to store. Earlier times of the same code are kept, though the tests ran again."""
    (result,) = grade.tasks
    earlier = runs.get(task.id)
    timed = earlier.timed if earlier and earlier.code == code else None
    if timed and now.gpu and not _times_hold(timed, now):
        timed = None
    if measured := {c.name: c.timings for c in result.checks if c.timings and c.status == "passed"}:
        if timed and timed.card == now.gpu:
            result = _with_times(result, timed)
            timed = replace(timed, checks={c.name: c.timings for c in result.checks if c.timings})
        elif timed and timed.checks.keys() == measured.keys() and _same_shapes(result, timed):
            result = _with_times(result, timed)
        else:
            timed = Timed(now.gpu, now.round, time.time(), measured)
    kinds = tuple(sorted({check.kind for check in result.checks if check.kind}))
    return TaskRun(
        *_inputs(task, code, runs, now),
        gpu=now.gpu,
        grading_gpu=now.grading_gpu,
        timeout=now.timeout,
        round=now.round,
        when=time.time(),
        status=score.task_status(result),
        kinds=kinds,
        confirmed=stage == "second try" or _NEEDS_SECOND_TRY.isdisjoint(kinds),
        grade=dataclasses.asdict(replace(grade, tasks=(result,))),
        timed=timed,
    )


def class_card(runs: Iterable[TaskRun]) -> tuple[str, int]:
    """The card of the first timing in the latest round, and that round."""
    timings = ((-run.timed.round, run.timed.when, run.timed.card) for run in runs if run.timed)
    latest, _, card = min(timings, default=(0, 0.0, ""))
    return card, -latest


def _may_end_differently(run: TaskRun, now: Conditions) -> bool:
    """Whether the time limit or the software has changed in a way that matters to this result."""
    changed = {name for name, version in now.software.items() if run.software.get(name) != version}
    emulated = all(task.get("emulated", True) for task in run.grade["tasks"])
    left_by_emulator = bool(_LEFT_BY_EMULATOR & set(run.kinds)) or not emulated
    return (
        "autograder" in changed
        or (left_by_emulator and bool(changed & {"torch", "triton"}))
        or (bool(_OUT_OF_TIME & set(run.kinds)) and now.timeout > run.timeout)
    )


def _inputs(
    task: Task, code: str, runs: Mapping[str, TaskRun], now: Conditions
) -> tuple[str, str, tuple[str, ...]]:
    required = [runs[name] for name in task.requires]
    statuses = (run.status if task.requires_hidden else _public_status(run) for run in required)
    return code, now.tests[task.id], tuple(statuses)


def _public_status(run: TaskRun) -> str:
    return score.task_status(validation.load(Grade, run.grade).tasks[0], hidden=False)


def _times_hold(timed: Timed, now: Conditions) -> bool:
    on_wrong_card = now.card not in ("", timed.card) and now.gpu in (now.card, ANY_CARD)
    return timed.round >= now.round and timed.when >= now.retime_before and not on_wrong_card


def _same_shapes(result: TaskResult, timed: Timed) -> bool:
    old = {(name, t.shape) for name, timings in timed.checks.items() for t in timings}
    return old == {(check.name, t.shape) for check in result.checks for t in check.timings}


def _with_times(result: TaskResult, timed: Timed) -> TaskResult:
    checks = []
    for check in result.checks:
        old = list(timed.checks.get(check.name, ()))
        timings = []
        for new in check.timings:
            same = [timing for timing in old if timing.shape == new.shape]
            timings.append(old.pop(old.index(same[0])) if same else new)
        checks.append(replace(check, timings=tuple(timings)))
    return replace(result, checks=tuple(checks))
