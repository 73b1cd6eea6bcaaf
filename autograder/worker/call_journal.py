"""What was observed during one call of the student's function."""

from dataclasses import dataclass, field

from autograder.emulator.findings import Finding, Launch
from autograder.emulator.journal import Journal
from autograder.sandbox.protocol import Reply


@dataclass
class CallJournal(Journal):
    launches: list[Launch] = field(default_factory=list)
    buffers: list[int] = field(default_factory=list)  # the element count of each allocation
    configurations: int = 1
    saved_bytes: int = 0
    skipped: list[Finding] = field(default_factory=list)  # on import, so never cleared

    def clear(self) -> None:
        super().clear()
        self.configurations, self.saved_bytes = 1, 0
        self.launches.clear()
        self.buffers.clear()

    def reply(self, microseconds: float = 0.0, result_bytes: int = 0) -> Reply:
        return Reply(
            tuple(self.faults.values()),
            tuple(self.clues.values()),
            tuple(self.launches[:1000]),
            tuple(self.buffers[:1000]),
            microseconds,
            result_bytes,
            self.configurations,
            tuple(self.skipped[:1000]),
            saved_bytes=self.saved_bytes,
        )
