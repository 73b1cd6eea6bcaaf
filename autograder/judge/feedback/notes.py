"""What a task's result says besides its failures: what was graded, skipped or printed."""

from autograder.grades.record import TaskResult
from autograder.judge.feedback.bugs import WARNINGS
from autograder.judge.feedback.places import graded_from, quote, skipped_statements
from autograder.judge.task_runner import TaskRunner
from autograder.text import clip


def notes_on(runner: TaskRunner, result: TaskResult, *, wrong: bool) -> tuple[str, ...]:
    """A `wrong` answer gets no harmless warnings, which would distract from its failure."""
    notes = graded_from(runner.task, runner.entry)
    if not result.emulated:
        notes.append(
            "The emulator could not run every case. The GPU judged the values of those, "
            "but their memory accesses were not checked."
        )
    kinds = {check.kind for check in result.checks}
    for kind, text in WARNINGS.items():
        if kind in runner.warnings.keys() - kinds and not wrong:
            place = quote(runner.warnings[kind], runner.sources)
            notes.append(f"Warning, at no cost: {place}\n{text}")
    said = [finding for kind, finding in runner.warnings.items() if kind in kinds or not wrong]
    warned = {(finding.file, finding.line) for finding in said}
    if skipped := [each for each in runner.skipped if (each.file, each.line) not in warned]:
        notes.append(skipped_statements(skipped, runner.sources))
    may_hold_hidden_data = any(check.hidden for check in result.checks)
    if (
        runner.printed.strip()
        and not (may_hold_hidden_data or runner.debug_root)
        and not kinds & {"timeout", "crash", "slow"}
    ):
        ending = "\n".join(runner.printed.strip().split("\n")[-6:])
        notes.append(
            f"The end of what your code printed (`make debug` shows all):\n{clip(ending, 600)}"
        )
    return tuple(notes)
