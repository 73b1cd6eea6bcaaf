"""Call the student's function with the emulator's trace on."""

from collections.abc import Sequence
from typing import Any

from autograder.sandbox.protocol import Reply
from autograder.worker.session import Session


def traced_call(session: Session, names: Sequence[str], args: Sequence[Any]) -> tuple[Reply, Any]:
    return session.call(names, args)
