"""Call the student's function with the emulator's trace on."""

from collections.abc import Sequence
from typing import Any

import torch

from autograder.emulator.trace import Trace
from autograder.sandbox.protocol import Reply
from autograder.validation import as_json
from autograder.worker.calls import Calls
from autograder.worker.session import Session


def traced_call(session: Session, args: Sequence[Any]) -> tuple[Reply, Any]:
    """The value is the recording as JSON, in a tensor of bytes."""
    assert session.emulator is not None
    session.emulator.trace = trace = Trace(session.journal)
    try:
        reply, _ = Calls(session).call(args)
    finally:
        session.emulator.trace = None
    text = as_json(trace.recording())
    return reply, torch.frombuffer(bytearray(text, "ascii"), dtype=torch.uint8)
