"""test --watch: one long-lived grader, which tests again what each save can have changed."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from rich.console import Console

from autograder.course.layout import Assignment, Course
from autograder.course.settings import Task
from autograder.errors import UsageError
from autograder.grades import terminal
from autograder.grades.record import TaskResult
from autograder.judge.feedback.bugs import BUG_KINDS, Failure
from autograder.judge.grader import Grader, Options
from autograder.judge.interrupt import Interrupted
from autograder.submission import saves
from autograder.submission.locate import Entry, locate
from autograder.submission.sources import Submission, open_submission
from autograder.text import clip, printable

if TYPE_CHECKING:
    from autograder.judge.case import Case


def watch_and_show(
    course: Course, assignment: Assignment, task_ids: Sequence[str], options: Options
) -> None:
    tasks, out = assignment.select(task_ids), terminal.console()
    folder = assignment.folder.relative_to(course.root)
    out.print(f"Watching {folder}/. Save a file to test it. Ctrl-C ends this.\n", soft_wrap=True)
    with contextlib.suppress(KeyboardInterrupt), Grader(course, options) as grader:
        Watch(grader, assignment, tasks, out).run()
    out.print()


@dataclass(frozen=True)
class Work:
    """All that a task's verdict depends on."""

    entry: object
    files: dict[str, str] = field(default_factory=dict)
    own_code: str = ""


@dataclass
class Watch:
    grader: Grader
    assignment: Assignment
    tasks: Sequence[Task]
    out: Console
    results: dict[str, TaskResult] = field(default_factory=dict)  # only those that are up to date
    works: dict[str, Work] = field(default_factory=dict)
    awaited: list[str] = field(default_factory=list)  # to be shown, the latest save's tasks first
    latest: list[str] = field(default_factory=list)  # the latest save's tasks

    def run(self) -> None:
        folder = self.assignment.folder
        seen, saved, retrying = saves.snapshot(folder), set[str](), False
        while True:
            try:
                with open_submission(folder) as submission:
                    self._plan(submission, saved)
                    saved = set()
                    self._test(submission, seen)
                saves.wait_for_change(folder, seen)
                retrying = False
            except Interrupted:
                retrying = False
            except UsageError as error:
                if retrying:  # the first time, an editor's temporary file may have just vanished
                    self.out.print(printable(str(error)))
                    saves.wait_for_change(folder, seen)
                retrying = not retrying
            now = saves.settled(folder)
            saved |= {name for name in {*seen, *now} if seen.get(name) != now.get(name)}
            seen = now

    def _plan(self, submission: Submission, saved: set[str]) -> None:
        """Forget the results that are out of date, and put their tasks first in line."""
        before, self.works = self.works, {t.id: self._work(t, submission) for t in self.tasks}
        if not before:
            return
        due: list[str] = []
        for task in self.tasks:
            work = self.works[task.id]
            # Jupyter saves unasked, so a notebook counts only when its code has changed.
            touched = any(name in saved for name in work.files if not name.endswith(".ipynb"))
            if work != before[task.id] or touched or set(task.requires) & set(due):
                due.append(task.id)
                self.results.pop(task.id, None)
        if due:
            due.sort(key=lambda name: self.works[name].own_code == before[name].own_code)
            self.latest, self.awaited = due, list(dict.fromkeys(due + self.awaited))
        if saved:
            names = clip(", ".join(sorted(saved)), 200)
            effect = f"testing {clip(', '.join(due), 200)}" if due else "no task is affected"
            self.out.print(f"\n[{time.strftime('%H:%M:%S')}] {names}: {effect}", style="bold")

    def _work(self, task: Task, submission: Submission) -> Work:
        sources = submission.sources
        if task.rubric:
            return Work(None)
        entry = locate(task, self.assignment.tasks, sources)
        if not isinstance(entry, Entry):
            return Work(entry, {task.file: sources.get(task.file, "")})
        names = saves.imported_by(entry.file, sources)
        names += [name for name in sources if name.startswith("tests/")]
        own_code = saves.code_of(entry.function, sources[entry.file])
        return Work(entry, {name: sources[name] for name in names}, own_code)

    def _test(self, submission: Submission, seen: saves.Snapshot) -> None:
        """The awaited tasks, then the rest: after a save, those only count towards progress."""
        line = [*self.awaited, *(task.id for task in self.tasks)]
        for task in (needed for name in line for needed in self.assignment.select([name])):
            if task.id in self.results:
                continue
            result = self.results[task.id] = self._grade(task, submission, seen)
            if task.id in self.awaited or not self.latest:
                terminal.show_task(self.out, result, chosen=self.latest == [task.id])
                self.awaited = [name for name in self.awaited if name != task.id]
            answered = task.id in self.latest and self.results.keys() >= set(self.latest)
            if answered or len(self.results) == len(self.tasks):
                terminal.show_progress(self.out, self.assignment, self.tasks, self.results)

    def _grade(self, task: Task, submission: Submission, seen: saves.Snapshot) -> TaskResult:
        """Raises Interrupted if a file is saved meanwhile."""
        folder, waiting = self.assignment.folder, task.id in self.awaited

        def on_case(case: "Case", title: str, error: BaseException | None) -> None:
            """A wrong result is a verdict at once, while finding its cause can take seconds."""
            nonlocal waiting
            if waiting and _is_wrong(case, error) and saves.snapshot(folder) == seen:
                waiting = False
                line = f"✗ {task.id} fails: {title}. Looking for the cause…"
                self.out.print(printable(line), style="red", soft_wrap=True)

        with self.grader.interruptible() as interrupt, saves.on_save(folder, seen, interrupt):
            return self.grader.grade_task(self.assignment, submission, task, self.results, on_case)


def _is_wrong(case: "Case", error: BaseException | None) -> bool:
    """Not pending, not a stub, and not a fault of the whole file, which needs no search."""
    kind = BUG_KINDS.get(error.finding.kind) if isinstance(error, Failure) else None
    return bool(kind and kind.status == "failed" and not kind.of_file) and (
        "not_started" not in case.clues
    )
