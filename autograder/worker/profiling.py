"""A call at a timed size: each launch's profile, and what the wrapper has torch move."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from torch.utils._python_dispatch import TorchDispatchMode

from autograder.emulator.poison import EMPTY_OPERATORS
from autograder.emulator.profile import MOST_PROFILED, Profile
from autograder.emulator.profiling import with_code
from autograder.emulator.tensors import tensors_in
from autograder.sandbox.protocol import Reply
from autograder.worker.session import EnoughLaunches, Session
from autograder.worker.without_values import NeedsValues, without_values


class _TorchTraffic(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.bytes = Counter[str]()  # by operator

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result, name = func(*args, **(kwargs or {})), func.overloadpacket.__name__
        if not (func.is_view or name in EMPTY_OPERATORS or name == "_unsafe_view"):
            fills = name.startswith("new_") or name.endswith("_like")
            read = () if fills else args[1:] if name.endswith("_") else args
            self.bytes[name] += sum(tensor.nbytes for tensor in tensors_in((read, result)))
        return result


def profiled_call(session: Session, args: Sequence[Any]) -> Reply:
    """The judge starts a worker for these alone. `result_bytes` is 0 if the call was cut short."""
    assert session.emulator is not None
    seen, traffic, result = session.emulator.profile(), _TorchTraffic(), None
    session.most_launches, session.tells_options_apart = MOST_PROFILED, True
    session.trial_runs = 0
    profiles: tuple[Profile, ...] = ()
    with session.guarded():
        cut_short = contextlib.suppress(EnoughLaunches, NeedsValues)
        with cut_short, without_values(session.journal), traffic:
            result = session.unwatched(args)
        profiles = with_code(seen)
    reply = session.journal.reply(result_bytes=sum(t.nbytes for t in tensors_in(result)))
    return replace(reply, profiles=profiles, torch_bytes=dict(traffic.bytes))
