"""Timing on the GPU: one call at a time, on fresh values, with a cold L2 cache."""

import time
from collections import deque
from collections.abc import Callable
from typing import TypeVar

import torch

from autograder.timing.sampler import MOST_ROUNDS, sample

T = TypeVar("T")


# The GPU idles before the clock starts, while the host queues the launches. A busy host can be
# several times slower than an idle one, so the head start is twice what recent calls needed.
_SHORTEST_HEAD_START = 250  # µs
_CYCLES_PER_MICROSECOND = 2000  # a card with a slower clock idles a little longer

# Bound here, before any student code can replace them.
_record = torch.cuda.Event.record
_elapsed = torch.cuda.Event.elapsed_time
_synchronize = torch.cuda.synchronize
_Event = torch.cuda.Event
_clock = time.perf_counter


def longest_head_start(backward: bool) -> int:
    """In microseconds. A backward pass adds autograd's Python, and more launches."""
    return 4000 if backward else 1500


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

    def time(
        self, call: Callable[[], T], calls: int = 1, *, backward: bool = False
    ) -> tuple[float, T]:
        """Microseconds on the GPU for that many calls in a row, and the last one's result."""
        end = _Event(enable_timing=True)
        self._streams.clear()
        wanted = max(2 * max(self._needs), _SHORTEST_HEAD_START)
        head_start = min(wanted, longest_head_start(backward))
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

    def typical(self, call: Callable[[], object]) -> float:
        """Microseconds for a call that brings its own inputs."""
        call()  # compiles
        return sample(MOST_ROUNDS, [lambda number: self.time(call)[0]])[0]

    def copy_bandwidth(self) -> float:
        """Bytes read plus bytes written per microsecond, in a copy of up to 1 GiB."""
        size = min(1 << 30, torch.cuda.mem_get_info()[0] // 4) // 1024 * 1024
        source = torch.randn(size // 4, device="cuda")
        target = torch.empty_like(source)
        return 2 * size / self.typical(lambda: target.copy_(source))
