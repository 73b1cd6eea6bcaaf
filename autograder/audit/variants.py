"""Known-right, known-wrong and slow kernels, kept in variants.toml as edits of the solutions."""

import re
from dataclasses import dataclass, replace

from autograder.audit.mutants import Mutant
from autograder.course import settings
from autograder.course.layout import Assignment
from autograder.errors import UsageError
from autograder.text import decode


@dataclass(frozen=True)
class Variant:
    """The task's file is `source`, or else its solution; then come the edits, then `append`."""

    task: str
    name: str
    kind: str = ""  # of the bug, which the feedback should name
    base: str = ""  # the name of an earlier variant to start from
    source: str = ""
    edits: tuple[tuple[str, ...], ...] = ()
    append: str = ""

    def __post_init__(self) -> None:
        if any(len(edit) != 2 for edit in self.edits):
            raise ValueError(f"each edit of {self.name!r} must be [old text, new text].")

    def apply(self, assignment: Assignment) -> dict[str, str]:
        files = solution_files(assignment)
        name = assignment.select([self.task])[-1].file
        text = self.source or files[name]
        for old, new in self.edits:
            if old not in text:
                raise UsageError(f"The variant {self.name!r} edits text that {name} lacks: {old}")
            text = text.replace(old, new)
        return {**files, name: text + self.append}


@dataclass(frozen=True)
class Equivalent:
    """A mutant that cannot be told from the solution, and the argument for that."""

    task: str
    change: str  # the name of the mutation
    line: str  # part of the line that it changes
    why: str

    def covers(self, mutant: Mutant) -> bool:
        return self.change == mutant.change and (
            self.line in mutant.before or self.line in mutant.after
        )


@dataclass(frozen=True)
class Variants:
    version: int = settings.VERSION
    right: tuple[Variant, ...] = ()
    wrong: tuple[Variant, ...] = ()
    slow: tuple[Variant, ...] = ()  # right, and placed on a speed task's ramp
    equivalent: tuple[Equivalent, ...] = ()
    unmutated: tuple[str, ...] = ()  # kernels that only some cards reach


def plain_solution(assignment: Assignment, task: settings.Task) -> list[Variant]:
    """The one in plain/, beside a tuned solution, if it has this task's entry point."""
    path = assignment.solutions / "plain" / task.file
    source = decode(path.read_bytes()) if path.is_file() else ""
    offered = re.search(rf"\b{task.function}\(", source)
    return [Variant(task.id, "the plain solution", source=source)] if offered else []


def solution_files(assignment: Assignment) -> dict[str, str]:
    paths = [assignment.solutions / name for name in assignment.kernel_files]
    for path in paths:
        if not path.is_file():
            raise UsageError(f"The reference solution {path} is missing.")
    return {path.name: decode(path.read_bytes()) for path in paths}


def load_variants(assignment: Assignment) -> Variants:
    path = assignment.solutions / "variants.toml"
    stored = settings.read(Variants, path) if path.is_file() else Variants()
    known: dict[str, Variant] = {}

    def resolved(variant: Variant) -> Variant:
        if variant.base:
            if variant.base not in known:
                raise UsageError(f"{path}: no earlier variant is called {variant.base!r}.")
            base = known[variant.base]
            edits, append = base.edits + variant.edits, base.append + variant.append
            variant = replace(variant, source=base.source, edits=edits, append=append)
        known[variant.name] = variant
        return variant

    right, slow = tuple(map(resolved, stored.right)), tuple(map(resolved, stored.slow))
    return replace(stored, right=right, slow=slow, wrong=tuple(map(resolved, stored.wrong)))
