"""What an audit grades, and what it makes of each grade."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from autograder.audit.mutants import mutate
from autograder.audit.variants import Variant, load_variants, plain_solution, solution_files
from autograder.course.layout import Assignment
from autograder.errors import UsageError
from autograder.grades import score
from autograder.grades.record import TaskResult
from autograder.judge.grader import Grader
from autograder.submission.sources import Submission

_UNDECIDED = ("slow", "slow_compile", "unsupported")
_SOLUTION = "the solution"

Role = Literal["right", "wrong", "mutant", "equivalent", "slow"]


@dataclass(frozen=True)
class Trial:
    role: Role
    task: str
    name: str
    files: dict[str, str]
    kind: str = ""
    seed: int = 0  # 0 stands for the course's own seeds


@dataclass(frozen=True)
class Verdict:
    trial: Trial
    result: TaskResult
    file: str  # the task's

    @property
    def kind(self) -> str:
        """Of the failure that the student reads first."""
        return next((check.kind for check in self.result.checks if check.status == "failed"), "")

    @property
    def was_run(self) -> bool:
        """A kernel in CUDA C++ takes nvcc and a GPU. Without them it says nothing of the tests."""
        waits = all(check.kind in ("needs_gpu", "no_compiler") for check in self.result.checks)
        return not (waits and self.file.endswith(".cu"))

    @property
    def problem(self) -> str:
        if not self.was_run:
            return ""
        failed = score.task_status(self.result) in ("failed", "not_started")
        if self.trial.role in ("wrong", "mutant"):
            return "" if failed else "SURVIVES"
        undecided = any(check.kind in _UNDECIDED for check in self.result.checks)
        return "FAILS" if failed else "UNDECIDED" if undecided else ""

    @property
    def solution_fails(self) -> bool:
        return self.trial.name == _SOLUTION and self.problem == "FAILS"

    def voids(self, other: "Verdict") -> bool:
        """A mutant says nothing of tests that its solution fails too. See `run` for which apply."""
        if not self.solution_fails or self.trial.seed:
            return False
        shared = self.file == other.file and not self.result.speed
        mutated = other.trial.role in ("mutant", "equivalent")
        return mutated and (shared or self.trial.task == other.trial.task)


def plan(assignment: Assignment, task_ids: Sequence[str], seeds: int) -> Iterator[Trial]:
    known, solutions = load_variants(assignment), solution_files(assignment)

    def trials(role: Role, variants: Sequence[Variant], task: str) -> Iterator[Trial]:
        for variant in variants:
            if variant.task == task:
                yield Trial(role, task, variant.name, variant.apply(assignment), variant.kind)

    for task in assignment.select(task_ids):
        if not task.entry:
            continue
        own = [Variant(task.id, _SOLUTION), *plain_solution(assignment, task)]
        if task.speed:
            yield from trials("slow", [*known.slow, *own], task.id)
        else:
            for trial in trials("right", [*own, *known.right], task.id):
                yield from (replace(trial, seed=seed) for seed in range(seeds))
        yield from trials("wrong", known.wrong, task.id)
        mutants = mutate(solutions[task.file], task.file, task.id, known.unmutated)
        excuses = [excuse for excuse in known.equivalent if excuse.task == task.id]
        for excuse in excuses:
            if not any(map(excuse.covers, mutants)):
                what = f"{excuse.change!r} at {excuse.line!r}"
                raise UsageError(f"variants.toml: {task.id} has no mutant {what} to be equivalent.")
        for mutant in mutants:
            excused = any(excuse.covers(mutant) for excuse in excuses)
            name = f"{mutant.change}, {task.file}:{mutant.line}   {mutant.after}"
            files = {**solutions, task.file: mutant.source}
            yield Trial("equivalent" if excused else "mutant", task.id, name, files)


def run(grader: Grader, assignment: Assignment, trial: Trial) -> Verdict:
    """Tasks in one file may share code, so a mutant is caught if any of them fails."""
    file, mutated = assignment.select([trial.task])[-1].file, trial.role in ("mutant", "equivalent")
    others = [t.id for t in assignment.tasks if mutated and t.file == file and not t.speed]
    with tempfile.TemporaryDirectory(prefix="autograder-audit-") as name:
        submission = Submission(Path(name, "files"), Path(name), trial.files, ())
        with grader.auditing(trial.seed, first_failure_only=trial.role == "mutant"):
            for task in dict.fromkeys([trial.task, *others]):
                result = grader.grade(assignment, submission, [task]).tasks[-1]
                verdict = Verdict(trial, result, file)
                if verdict.kind:
                    break
    return verdict
