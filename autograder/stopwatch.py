"""Timing on the GPU: one call at a time, on fresh values, with a cold L2 cache."""

import math
import statistics
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch

from autograder.wire import Random

T = TypeVar("T")

MOST_ROUNDS = 16
_ROOM_FOR_COPIES = 2 << 30

# The GPU idles before the clock starts, while the host queues the launches. A busy host can be
# several times slower than an idle one, so the head start is twice what recent calls needed.
_SHORTEST_HEAD_START, LONGEST_HEAD_START = 250, 1500  # µs
_CYCLES_PER_MICROSECOND = 2000  # a card with a slower clock idles a little longer

# Bound here, before any student code can replace them.
_record = torch.cuda.Event.record
_elapsed = torch.cuda.Event.elapsed_time
_synchronize = torch.cuda.synchronize
_Event = torch.cuda.Event
_clock = time.perf_counter


class Inputs:
    """The arguments of timed calls, with a tensor on the GPU for each Random.

    Where a tensor lies in the card's memory moves a strided kernel's time by up to a quarter, so
    the calls go round several copies. All are allocated now: later, one could take the block that
    torch keeps for the function's result, and leave the timed call to wait for a new one.
    """

    def __init__(self, inputs: Sequence[Any]) -> None:
        drawn = [item for item in inputs if isinstance(item, Random)]
        size = sum(math.prod(item.shape) * item.dtype.itemsize for item in drawn)
        room = min(_ROOM_FOR_COPIES, torch.cuda.mem_get_info()[0] // 8)
        count = max(1, min(MOST_ROUNDS, room // max(1, size)))
        self._copies = deque([_allocate(item) for item in inputs] for _ in range(count))

    def draw(self, seed: int) -> list[Any]:
        """Standard normal values, the same in any process on this card; for a mask, their signs."""
        self._copies.rotate()
        generator = torch.Generator("cuda").manual_seed(seed)
        for tensor in self._copies[0]:
            if not isinstance(tensor, torch.Tensor):
                continue
            if tensor.is_floating_point() and tensor.element_size() > 1:
                tensor.normal_(generator=generator)
            else:
                values = torch.randn(tensor.shape, generator=generator, device="cuda")
                tensor.copy_(values if tensor.is_floating_point() else values > 0)
        return self._copies[0]


def _allocate(item: Any) -> Any:
    if isinstance(item, Random):
        return torch.empty(item.shape, dtype=item.dtype, device="cuda")
    return item


class Stopwatch:
    def __init__(self) -> None:
        cache = torch.cuda.get_device_properties().L2_cache_size
        self._flush = torch.empty(cache, dtype=torch.int32, device="cuda")  # four times its size
        self._streams: list[torch.cuda.Stream] = []
        self._start = _Event(enable_timing=True)
        self._main = torch.cuda.current_stream()
        self._needs: deque[float] = deque([0.0], maxlen=8)

    def include_current_stream(self) -> None:
        """Count work on this stream too: it starts after the clock does, and ends before it."""
        stream = torch.cuda.current_stream()
        if stream != self._main and stream not in self._streams:
            stream.wait_event(self._start)
            self._streams.append(stream)

    def time(self, call: Callable[[], T], calls: int = 1) -> tuple[float, T]:
        """Microseconds on the GPU for that many calls in a row, and the last one's result."""
        end = _Event(enable_timing=True)
        self._streams.clear()
        head_start = min(max(2 * max(self._needs), _SHORTEST_HEAD_START), LONGEST_HEAD_START)
        started = _clock()
        torch.cuda._sleep(int(head_start * _CYCLES_PER_MICROSECOND))
        self._flush.zero_()
        _record(self._start, self._main)
        for _ in range(calls - 1):
            call()
        result = call()
        for stream in self._streams:
            self._main.wait_stream(stream)
        _record(end, self._main)
        self._needs.append((_clock() - started) * 1e6 / calls)
        _synchronize()
        return _elapsed(self._start, end) * 1000, result

    def median(self, call: Callable[[], object], rounds: int = 15) -> float:
        call()  # compiles
        return statistics.median(self.time(call)[0] for _ in range(rounds))

    def copy_bandwidth(self) -> float:
        """Bytes read plus bytes written per microsecond, in a copy of up to 1 GiB."""
        size = min(1 << 30, torch.cuda.mem_get_info()[0] // 4) // 1024 * 1024
        source = torch.randn(size // 4, device="cuda")
        target = torch.empty_like(source)
        return 2 * size / self.median(lambda: target.copy_(source))
