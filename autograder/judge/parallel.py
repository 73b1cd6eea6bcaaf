"""Several graders at once, each in a process of its own."""

import concurrent.futures
import functools
import multiprocessing
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import psutil

from autograder.course.layout import Assignment, Course
from autograder.course.settings import Task
from autograder.errors import require_linux
from autograder.grades.record import Grade, TaskResult
from autograder.judge.grader import Grader, Options, may_have_gpu
from autograder.sandbox.orphans import end_with_parent
from autograder.submission.sources import Submission

_MOST_PROCESSES = 6
_CORES_EACH, _MEMORY_EACH = 2, 4 << 30
_NEIGHBOURS_CAN_CAUSE = {"crash", "too_large", "memory", "limit", "timeout", "slow", "slow_compile"}


def process_pool(processes: int) -> concurrent.futures.ProcessPoolExecutor:
    context = multiprocessing.get_context("spawn")
    return concurrent.futures.ProcessPoolExecutor(processes, context, end_with_parent)


_graders: list[Grader] = []


def process_grader(course: Course, options: Options) -> Grader:
    """The grader of this process of a pool, which ends with it."""
    if not _graders:
        _graders.append(Grader(course, options))
    return _graders[0]


def room_for_graders(options: Options) -> int:
    """More than one only for hidden tests on a GPU, whose many compiles repay the start-up."""
    require_linux()
    if options.public_only or options.device == "cpu" or not may_have_gpu():
        return 1
    cores, memory = len(os.sched_getaffinity(0)), psutil.virtual_memory().available
    return max(1, min(_MOST_PROCESSES, cores // _CORES_EACH, memory // _MEMORY_EACH))


def grade_in_parallel(
    course: Course,
    options: Options,
    assignment: Assignment,
    submission: Submission,
    task_ids: Sequence[str],
    on_task: Callable[[TaskResult], None],
    processes: int,
) -> Grade:
    """As `Grader.grade`. A task that the other processes may have hurt is graded again, alone."""
    started, tasks = time.monotonic(), assignment.select(task_ids)
    groups = _independent_groups(tasks)
    grades: list[Grade] = []
    if (processes := min(processes, len(groups))) > 1:
        pool = process_pool(processes)
        try:
            grades += pool.map(
                functools.partial(_grade, course, options, assignment, submission), groups
            )
        except concurrent.futures.BrokenExecutor:
            pass  # one was killed, perhaps for lack of memory
        finally:
            pool.shutdown(cancel_futures=True)
    grades = [grade for grade in grades if not _is_suspect(grade)]
    results = {result.id: result for grade in grades for result in grade.tasks}
    if left := [task.id for task in tasks if task.id not in results]:
        with Grader(course, options) as grader:
            grades.append(grader.grade(assignment, submission, left))
        results |= {result.id: result for result in grades[-1].tasks}
    for task in tasks:
        on_task(results[task.id])
    return replace(
        min(grades, key=lambda grade: len(grade.confinement)),
        tasks=tuple(results[task.id] for task in tasks),
        seconds=round(time.monotonic() - started, 2),
    )


def _independent_groups(tasks: Sequence[Task]) -> list[list[str]]:
    """Each task is in the group of those that it requires."""
    groups: list[list[str]] = []
    for task in tasks:
        needed = [group for group in groups if set(group) & set(task.requires)]
        groups = [group for group in groups if group not in needed]
        groups.append([*(name for group in needed for name in group), task.id])
    return groups


def _grade(
    course: Course, options: Options, assignment: Assignment, work: Submission, ids: Sequence[str]
) -> Grade:
    return process_grader(course, options).grade(assignment, work, ids)


def _is_suspect(grade: Grade) -> bool:
    return any(check.kind in _NEIGHBOURS_CAN_CAUSE for task in grade.tasks for check in task.checks)
