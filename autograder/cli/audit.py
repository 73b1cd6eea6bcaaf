"""audit: grade kernels whose right verdict is known."""

import functools
import os
from collections.abc import Sequence
from typing import Annotated

import typer

from autograder.audit import trials
from autograder.audit.trials import Trial, Verdict
from autograder.cli import options as opt
from autograder.course.layout import Assignment, Course, load_course
from autograder.errors import require_linux
from autograder.grades import score, wording
from autograder.judge.grader import DEFAULT_TIMEOUT, Options
from autograder.judge.parallel import process_grader, process_pool

_MOST_PROCESSES = 14


def audit(
    hw: opt.HwOrCurrent = None,
    task: opt.Tasks = None,
    seeds: Annotated[int, typer.Option(min=1, help="Try each right kernel on this many.")] = 1,
    device: opt.DeviceOption = opt.Device.auto,
    timeout: opt.Timeout = DEFAULT_TIMEOUT,
    course: opt.CourseDir = None,
    on: opt.On = None,
) -> None:
    """Grade mutants of the solutions, and the known right, wrong and slow kernels.

    Exits with 1 if a wrong kernel earns full marks or a right one loses a point.

    Example: autograder audit hw1 --seeds 3
    """
    found = load_course(course)
    assignment = found.assignment(hw)
    planned = list(trials.plan(assignment, task or (), seeds))
    if on:
        from autograder.remote import commands
        from autograder.remote.machine import Machine

        flags = [f"--seeds={seeds}", f"--device={device.value}", f"--timeout={timeout}"]
        flags += [f"--task={name}" for name in task or ()]
        with Machine(found, on, device=device.value).announced() as machine:
            raise typer.Exit(commands.audit(machine, found, assignment, flags))
    require_linux()
    options = Options(device.value, timeout, unconfined=True)
    processes = min(_MOST_PROCESSES, len(os.sched_getaffinity(0)), len(planned) // 4 + 1)
    verdicts: list[Verdict] = []
    with process_pool(processes) as pool:
        for verdict in pool.map(functools.partial(_run, found, options, assignment), planned):
            if verdict.was_run and not any(earlier.voids(verdict) for earlier in verdicts):
                _show(verdict)
            verdicts.append(verdict)
    _summarise(verdicts)
    raise typer.Exit(int(any(verdict.problem for verdict in verdicts)))


def _run(course: Course, options: Options, assignment: Assignment, trial: Trial) -> Verdict:
    return trials.run(process_grader(course, options), assignment, trial)


def _show(verdict: Verdict) -> None:
    trial, result = verdict.trial, verdict.result
    if not verdict.problem and (trial.role in ("mutant", "equivalent") or trial.seed):
        return
    points = wording.points(score.task_score(result))
    cause = f"  [{verdict.kind}]" if verdict.kind else ""
    if verdict.kind and trial.kind not in ("", verdict.kind):
        cause = f"  [{verdict.kind}, for {trial.kind}]"
    name = f"{trial.name}, seed {trial.seed}" if trial.seed else trial.name
    print(f"{verdict.problem or 'ok':10}{trial.task}  {trial.role}  {points}  {name}{cause}")
    details = [wording.timing_table(c.timings, result.speed) for c in result.checks if c.timings]
    if verdict.problem:
        details += [check.staff_message or check.message for check in wording.explained(result)[:1]]
    if verdict.solution_fails and verdict.kind == "changed_input":
        details.append("If the task works in place, list the input in `writes` in assignment.toml.")
    for line in "\n".join(details).splitlines():
        print(f"{'':12}{line}")
    print(end="", flush=True)


def _summarise(every: Sequence[Verdict]) -> None:
    failing = [verdict for verdict in every if verdict.solution_fails]
    voiding = [solution for solution in failing if any(map(solution.voids, every))]
    verdicts = [v for v in every if v.was_run and not any(each.voids(v) for each in voiding)]

    def tally(*roles: str) -> str:
        chosen = [verdict for verdict in verdicts if verdict.trial.role in roles]
        return f"{sum(not verdict.problem for verdict in chosen)} of {len(chosen)}"

    labelled = [verdict for verdict in verdicts if verdict.trial.kind]
    named = sum(verdict.kind == verdict.trial.kind for verdict in labelled)
    print(f"\nRight kernels that pass: {tally('right', 'slow')}")
    print(
        f"Wrong kernels caught: {tally('wrong')}; the bug is named for {named} of {len(labelled)}"
    )
    print(f"Mutants caught: {tally('mutant')}; equivalent ones that pass: {tally('equivalent')}")
    for solution in voiding:
        print(
            f"Mutants not counted: {sum(map(solution.voids, every))} in {solution.file}. The "
            f"solution of {solution.trial.task} fails, so they would fail whatever they change."
        )
    if unrun := [verdict for verdict in every if not verdict.was_run]:
        checks = (check for verdict in unrun for check in verdict.result.checks)
        lacks = (check.message for check in checks if check.kind == "no_compiler")
        reason = next(lacks, "They compile, and need a GPU.")
        print(f"Kernels in CUDA C++ that were not run: {len(unrun)}. {reason}")


COMMANDS = (audit,)
