"""From a failed case to its kind of bug and its messages, for one task."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from autograder.emulator.findings import Finding
from autograder.emulator.tensors import tensors_in
from autograder.judge.case import Call, Case
from autograder.judge.feedback import diagnosis, investigation, messages
from autograder.judge.feedback.bugs import BugKind, Failure
from autograder.judge.feedback.guide import Guide, guide_key, load_guide
from autograder.judge.feedback.investigation import Evidence
from autograder.judge.task_runner import TaskRunner
from autograder.text import clip

_OTHER_CASES = 16  # that an edit must pass too


@dataclass(frozen=True)
class Failed:
    failure: Failure
    case: Case
    node: str  # pytest's id
    title: str
    suspect: str
    hidden: bool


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
    _any_passed: bool = False
    _first: Failed | None = None
    _calls: list[Call] = field(default_factory=list)
    _guides: dict[str, Guide | None] = field(default_factory=dict)
    _failures: int = 0
    _disclosed: set[Finding] = field(default_factory=set)  # said of a public test already

    def _guide(self, case: Case) -> Guide | None:
        """For the case's last call."""
        task = self.runner.task
        key = guide_key(task, case.calls[-1].callee) if case.calls else task.id
        if key not in self._guides:
            self._guides[key] = load_guide(self.public_tests, key)
        return self._guides[key]

    def note(self, case: Case, *, passed: bool) -> None:
        """A public case has ended."""
        self._any_passed |= passed and bool(case.calls) and not self._failures
        if case.device == "cpu" and len(self._calls) < _OTHER_CASES:
            self._calls += {call.callee: call for call in reversed(case.calls)}.values()

    def explain(self, failed: Failed) -> Explanation:
        """At once, from the result alone."""
        failure, case = failed.failure, failed.case
        failed = replace(failed, suspect="") if self._failures else failed
        kind = self.bug_kinds[diagnosis.diagnose(failure, case, failed.suspect).kind]
        evidence = Evidence()
        emulated = case.calls and case.device == "cpu" and not case.probing
        comparable = emulated or (case.calls and self.runner.task.file.endswith(".cu"))
        if self.investigates and comparable and kind.status == "failed" and not kind.flagged:
            evidence = investigation.compare(failure, case.calls[-1], self._guide(case))
            if emulated and not (self._failures or failed.hidden or self.runner.debug_root):
                self._first = failed
        self._failures += kind.status != "pending"
        return self._explanation(failed, evidence)

    def investigate(self) -> dict[str, str]:
        """After all tests: a fuller message for the first failure if it is public, by its node."""
        if (failed := self._first) is None:
            return {}
        case = failed.case
        others = [call.args for call in self._calls if call.callee == case.calls[-1].callee]
        others.sort(key=lambda args: sum(tensor.numel() for tensor in tensors_in(args)))
        evidence = investigation.investigate(failed.failure, case, self._guide(case), others)
        return {failed.node: self._explanation(failed, evidence).message}

    def _explanation(self, failed: Failed, evidence: Evidence) -> Explanation:
        failure, case, title, suspect = failed.failure, failed.case, failed.title, failed.suspect
        finding = diagnosis.diagnose(failure, case, suspect)
        name, kind = finding.kind, self.bug_kinds[finding.kind]
        if evidence.names_the_bug:
            finding = failure.finding  # without the clues that would only have suggested a cause
        suspected = name == suspect != failure.finding.kind
        if (suspected and self._guide(case) and self._doubts(suspect, evidence)) or (
            name == "values" and evidence.relation
        ):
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
        if not failed.hidden:
            self._disclosed.add(finding)
            return Explanation(name, full)
        shown = finding if finding in self._disclosed else messages.redact(finding, kind, failure)
        again = f"This test is hidden. Run the public ones: {self.command}"
        safe = Evidence(resembles=evidence.resembles)
        return Explanation(name, messages.compose(title, shown, kind, sources, again, safe), full)

    def _doubts(self, suspect: str, evidence: Evidence) -> bool:
        """A test's suspect rests on an easier case that passes, and none that fails."""
        of_shapes = suspect in ("padding", "axes", "strides")  # these show on tiny inputs too
        return not self._any_passed or (evidence.basic and not of_shapes)
