"""From a failed case to its kind of bug and its messages, for one task."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from autograder.emulator.findings import Finding
from autograder.judge.case import Case
from autograder.judge.compare import Mismatch
from autograder.judge.feedback import diagnosis, investigation, messages
from autograder.judge.feedback.bugs import BugKind, Failure
from autograder.judge.feedback.guide import Guide, load_guide
from autograder.judge.feedback.investigation import Evidence
from autograder.judge.task_runner import TaskRunner
from autograder.text import clip


@dataclass(frozen=True)
class Explanation:
    kind: str
    message: str
    staff_message: str = ""  # of a hidden test, with its input


@dataclass
class Explainer:
    runner: TaskRunner
    bug_kinds: Mapping[str, BugKind]
    public_tests: Path
    command: str  # runs this task's public tests
    investigates: bool
    any_passed: bool = False
    _failures: int = 0
    _disclosed: set[Finding] = field(default_factory=set)  # said of a public test already

    @functools.cached_property
    def _guide(self) -> Guide | None:
        return load_guide(self.public_tests, self.runner.task.id)

    def explain(
        self, failure: Failure, case: Case, title: str, suspect: str, *, hidden: bool
    ) -> Explanation:
        first = not self._failures
        finding = diagnosis.diagnose(failure, case, suspect if first else "")
        name, kind = finding.kind, self.bug_kinds[finding.kind]
        self._failures += kind.status != "pending"
        evidence = Evidence()
        if self.investigates and kind.status == "failed" and not kind.flagged and not case.probing:
            evidence = self._evidence(failure, case, thorough=first and not hidden)
        if evidence.names_the_bug:
            finding = failure.finding  # without the clues that would only have suggested a cause
        elif name == suspect != failure.finding.kind and self._doubts(suspect, evidence):
            kind = replace(kind, hint="")

        heading = f"{title}: {case.inputs}" if case.inputs else title
        if case.probing:  # the title tells of the test's other inputs
            heading = f"Checking the launch when {case.inputs}"
        if chosen := case.clues.get("configuration"):
            heading += f", and {clip(chosen.message, 200)}"
        commands = f"Run it again: {self.command}"
        if evidence.example or evidence.traced:
            commands = f"See it: {self.command.replace('test', 'show', 1)}\n{commands}"
        sources = self.runner.sources
        full = messages.compose(heading, finding, kind, sources, commands, evidence)
        if not hidden:
            self._disclosed.add(finding)
            return Explanation(name, full)
        shown = finding if finding in self._disclosed else messages.redact(finding, kind, failure)
        again = f"This test is hidden. Run the public ones: {self.command}"
        safe = Evidence(resembles=evidence.resembles)
        return Explanation(name, messages.compose(title, shown, kind, sources, again, safe), full)

    def _doubts(self, suspect: str, evidence: Evidence) -> bool:
        """A test's suspect rests on an easier case that passes, and none that fails."""
        of_shapes = suspect in ("padding", "axes", "strides")  # these show on tiny inputs too
        return bool(self._guide) and (not self.any_passed or (evidence.basic and not of_shapes))

    def _evidence(self, failure: Failure, case: Case, *, thorough: bool) -> Evidence:
        """Experiments take time, so only the first failure gets them, and never a hidden one."""
        if not case.calls or case.device != "cpu":
            return Evidence()
        call, names = case.calls[-1], list(self.runner.task.parameters)
        if thorough and not self.runner.debug_root:
            return investigation.investigate(
                failure, call, self.runner, self._guide, case.configuration
            )
        if isinstance(failure, Mismatch):
            return investigation.compare(failure, call, names, self._guide)
        return Evidence()
