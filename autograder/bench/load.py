"""An assignment's benchmarks, and the functions that they time."""

import dataclasses
import importlib
import importlib.util
import math
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from autograder.bench import Benchmark
from autograder.bench.results import dimensions
from autograder.course import cuda
from autograder.course.layout import Assignment
from autograder.emulator.journal import Journal
from autograder.errors import UsageError
from autograder.text import suggest


def benchmarks(assignment: Assignment, ids: Sequence[str] = ()) -> list[Benchmark]:
    """Those for these tasks and the tasks that they require; all of them for no ids."""
    path = assignment.folder / "benchmarks.py"
    spec = importlib.util.spec_from_file_location(f"benchmarks_of_{assignment.name}", path)
    if not (path.is_file() and spec and spec.loader):
        raise UsageError(f"{assignment.name} has nothing to time: there is no {path}.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.dont_write_bytecode = True  # into a folder that gets handed in
    spec.loader.exec_module(module)
    listed: list[Benchmark] = module.BENCHMARKS
    tasks = {task.id: task for task in assignment.tasks}
    for benchmark in listed:
        if benchmark.task not in tasks and not benchmark.function:
            raise UsageError(f"{path} names {benchmark.task}, which is no task.")
    known = list(dict.fromkeys(benchmark.task for benchmark in listed))
    wanted = set() if ids else set(known)
    for name in ids:
        required = tasks[name].requires if name in tasks else ()
        found = {name} if name in known else set(required) & set(known)
        if not found:
            raise UsageError(f"{assignment.name} has no benchmark {name}. {suggest(name, known)}")
        wanted |= found
    chosen = (_with_backward_passes(each) for each in listed if each.task in wanted)
    return [_with_graded_sizes(each, assignment) for each in chosen]


def _with_backward_passes(benchmark: Benchmark) -> Benchmark:
    peers = {name: as_timed(benchmark, peer) for name, peer in benchmark.peers.items()}
    baseline = as_timed(benchmark, benchmark.baseline)
    return dataclasses.replace(benchmark, baseline=baseline, peers=peers)


def as_timed(benchmark: Benchmark, function: Any) -> Callable[..., Any]:
    """With its backward pass, if the benchmark asks for that."""
    function = function.apply if hasattr(function, "backward") else function
    if not benchmark.backward:
        return function
    from autograder.timing.backward import WithBackward  # it imports torch

    return WithBackward(function, benchmark.backward)


def _with_graded_sizes(benchmark: Benchmark, assignment: Assignment) -> Benchmark:
    """Add any missing `sizes` of the speed tasks that grade this benchmark's function."""
    timed = (task for task in assignment.tasks if benchmark.task in (task.id, *task.requires))
    missing = [size for task in timed for size in task.sizes if size not in benchmark.sizes]
    if not missing:
        return benchmark
    sizes = sorted(
        {*benchmark.sizes, *missing},
        key=lambda size: (math.prod(dimensions(size)), dimensions(size)),
    )
    return dataclasses.replace(benchmark, sizes=sizes)


def entry_point(assignment: Assignment, benchmark: Benchmark, folder: Path) -> Callable[..., Any]:
    """Imports from `folder`, and from the assignment's own the given files that it lacks."""
    sys.path[:0] = [str(folder), str(assignment.folder)]
    if benchmark.function:
        return as_timed(benchmark, benchmark.function)
    task = next(task for task in assignment.tasks if task.id == benchmark.task)
    if not (folder / task.file).is_file():
        raise FileNotFoundError(f"{folder} holds no {task.file}.")
    if task.file.endswith(".cu"):
        from autograder.worker.native.function import Function  # it imports torch

        journal = Journal(str(folder.resolve()))
        return Function(journal, task.file, task.function, cuda.convention_of(task))
    module = importlib.import_module(Path(task.file).stem)
    names = [name for name in (task.function, *task.aliases) if hasattr(module, name)]
    return as_timed(benchmark, getattr(module, names[0] if names else task.function))
