"""What the judge and a worker tell each other. The judge believes none of it unchecked."""

from dataclasses import dataclass, field
from typing import Literal

from autograder.emulator.cards import A100
from autograder.emulator.findings import Finding, Launch
from autograder.emulator.profile import Profile

Device = Literal["cpu", "cuda"]
UPSTREAM = "grad_output"


@dataclass(frozen=True)
class Sandbox:
    """How to confine a worker."""

    layers: tuple[str, ...]
    scratch: str
    private: tuple[str, ...]


@dataclass(frozen=True)
class Callee:
    """An entry point, and how a request calls it.

    A module's `parameters` are its constructor's arguments, then its own, then its weights.
    """

    name: str
    parameters: tuple[str, ...]
    is_module: bool = False
    constructor_arguments: int = 0
    weights: int = 0
    # With these, the call takes the result's gradient last, and returns theirs after the result.
    gradients: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        """Of a request's arguments."""
        return (*self.parameters, UPSTREAM) if self.gradients else self.parameters


@dataclass(frozen=True)
class Job:
    """One task's entry point, and the rules that hold for it."""

    device: Device
    root: str
    file: str = ""
    function: str = ""
    tf32: bool = True
    autotune: bool = True
    copies: bool = True
    debug: bool = False
    timed: bool = False
    card: str = A100.name  # which the emulator stands in for
    other_entries: tuple[str, ...] = ()  # the functions of other tasks in the same notebook
    functions: tuple[str, ...] = ()  # as the task names them. `function` stands for the first.
    parameters: tuple[str, ...] = ()  # of `function`
    writes: tuple[str, ...] = ()
    torch_ops: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    scalars: tuple[str, ...] = ()


@dataclass(frozen=True)
class Hello:
    """A worker's first message, sent before any student code runs: the only one to be trusted."""

    failed_layer: str = ""
    error: str = ""
    exposed: tuple[str, ...] = ()


@dataclass(frozen=True)
class ExitReport:
    """How a worker ended, as told by its supervisor."""

    status: int = 0  # as a shell gives it: 128 + n for signal n
    limit: str = ""  # the limit that the supervisor stopped it for
    output: str = ""
    machine_out_of_memory: bool = False


@dataclass(frozen=True)
class Reply:
    faults: tuple[Finding, ...] = ()  # each fails the call
    clues: tuple[Finding, ...] = ()  # harmless, but they may explain a wrong result
    launches: tuple[Launch, ...] = ()
    buffers: tuple[int, ...] = ()  # the element count of each allocation
    microseconds: float = 0.0
    result_bytes: int = 0  # of a probe
    configurations: int = 1  # the most different ones that an autotuned kernel has
    skipped: tuple[Finding, ...] = ()  # top-level statements that did not run to their end
    profiles: tuple[Profile, ...] = ()
    saved_bytes: int = 0  # that a probe's forward pass keeps for its backward pass
    torch_bytes: dict[str, int] = field(default_factory=dict)  # of a profile, by operator
