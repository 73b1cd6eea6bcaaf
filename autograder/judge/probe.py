"""How a function tiles its work, learnt from the first programs of each launch on zeros."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from autograder.emulator.findings import Finding, Traffic
from autograder.emulator.tensors import tensors_in
from autograder.judge.feedback.bugs import Failure
from autograder.judge.feedback.places import place
from autograder.judge.student import Function
from autograder.judge.task_runner import TaskRunner
from autograder.sandbox.protocol import Reply
from autograder.text import clip, counted


@dataclass(frozen=True)
class Footprint:
    launches: int
    programs: int  # in the largest launch
    longest_run: int  # consecutive elements that one load reads
    largest_tile: int  # elements
    buffers: tuple[int, ...]  # the element count of each allocation
    bytes_read: float  # infinite if the programs made too many accesses to count
    dot_flops: float
    saved_bytes: int = 0  # of new tensors, other than its results, that the forward pass keeps


def blank(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """Zeros for a probe. They take no memory, so the shape can be large."""
    return torch.empty(shape, dtype=dtype, device="meta")


def probe(function: Function, *args: Any, whole: bool = False) -> Footprint:
    """Measure a call's launches. Fails the test if one would not compile for the card, or fit it.

        assert probe(student.row_sum, blank(8, 1 << 20)).largest_tile <= 1 << 14

    The totals are scaled up from the first programs. If programs differ, run the `whole` grid.
    """
    case = function._case
    reply = function._request("cpu", "probe", args, whole=whole, configuration=0)[0]
    if not reply.launches:
        raise Failure(Finding("no_launch", "The function launched no Triton kernel."))
    if not case.runner.advice:
        case.runner.advice = _advise(reply, case.inputs, args, case.runner)
    read = sum(line.useful_bytes for line in _traffic(reply) if line.verb == "reads")
    return Footprint(
        launches=len(reply.launches),
        programs=max((launch.programs for launch in reply.launches), default=0),
        longest_run=max((launch.longest_run for launch in reply.launches), default=0),
        largest_tile=max((launch.largest_tile for launch in reply.launches), default=0),
        buffers=reply.buffers,
        bytes_read=math.inf if any(launch.cut_short for launch in reply.launches) else read,
        dot_flops=sum(launch.dot_flops for launch in reply.launches),
        saved_bytes=reply.saved_bytes,
    )


def tile_side(function: Function, *args: Any) -> int:
    """The longest side of a loaded tile, so that a test can fill one exactly, or cross several.

    It is at least 16, and 64 where tiles grow with the input or cannot be learnt.
    """
    try:
        launches = function._request("cpu", "probe", args, whole=False)[0].launches
        side = max((launch.longest_side for launch in launches), default=0)
    except Failure:
        return 64  # the test's real call will say what is wrong
    longest = max(size for tensor in tensors_in(args) for size in tensor.shape)
    return max(side, 16) if side < longest else 64


def spot_check(function: Function, *args: Any, reads_all: bool = False, pairs: int = 0) -> None:
    """Check the first, middle and last programs of each launch, at a size too large to interpret.

        spot_check(student.row_sum, blank(1 << 14, 1 << 14), reads_all=True)

    It fails the test for an access out of bounds, an int32 offset that wraps, a launch that does
    not compile or fit, and a grid that cannot cover the result. With `reads_all`, the grid must
    cover every tensor argument too. `pairs` is how many pairs, of an element of the first argument
    and one of the second, must meet in one program, as queries and keys do.
    """
    function._request("cpu", "spot check", args, reads_all=reads_all, pairs=pairs)


def _traffic(reply: Reply) -> list[Traffic]:
    return [line for launch in reply.launches for line in launch.traffic]


def _advise(reply: Reply, inputs: str, args: Sequence[Any], runner: TaskRunner) -> list[str]:
    card = runner.card
    if not reply.launches or not all(launch.traffic for launch in reply.launches):
        return []
    least = max(1, sum(tensor.nbytes for tensor in tensors_in(args)) + reply.result_bytes)
    traffic = _traffic(reply)
    moved = sum(line.moved_bytes for line in traffic)
    advice = [
        f"When {inputs}, your kernels move about {_bytes(moved)}. "
        f"The least possible is {_bytes(least)}, and you move {moved / least:.1f} times that."
    ]
    if any(launch.dot_flops for launch in reply.launches):
        flops = sum(launch.dot_flops for launch in reply.launches)
        advice = [
            f"When {inputs}, your kernels move about {_bytes(moved)}, mostly from the cache, and "
            f"do {flops / moved:,.0f} operations for each byte. Larger tiles reuse each load more."
        ]
    for line in list({(t.file, t.line, t.verb): t for t in traffic}.values())[:8]:
        share = line.useful_bytes / max(1, line.moved_bytes)
        verdict = "coalesced" if share > 0.7 else "not coalesced"
        advice.append(
            f"{place(line.file, line.line, runner.sources)} {clip(line.verb, 10)} "
            f"{_bytes(line.moved_bytes)}, "
            f"using {share:.0%} of each 32-byte sector: {verdict}."
        )
    for launch in list({launch.kernel: launch for launch in reply.launches}.values())[:4]:
        idle = ", so some stay idle" if launch.programs < card.multiprocessors else ""
        advice.append(
            f"{clip(launch.kernel, 80)} launches {counted(launch.programs, 'program')} "
            f"on the {card.name}'s {card.multiprocessors} multiprocessors{idle}."
        )
    return advice


def _bytes(amount: float) -> str:
    return f"{amount / 1e6:,.1f} MB" if amount >= 1e5 else f"{amount / 1e3:,.1f} kB"
