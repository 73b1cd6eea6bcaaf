"""Streams and events. Launches finish before they return, so there is nothing to wait for."""

import itertools
import threading
import time
from typing import Any

from autograder.emulator import benchmarking
from autograder.emulator.placement import CUDA

_local = threading.local()


class Event:
    device = CUDA

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._time = 0.0
        self._timed = kwargs.get("enable_timing") or True in args[:1]

    def record(self, stream: Any = None) -> None:
        self._time = time.perf_counter()

    def elapsed_time(self, end_event: "Event") -> float:
        if not (self._timed and end_event._timed):
            raise ValueError("Both events must be created with argument 'enable_timing=True'.")
        return benchmarking.milliseconds(self._time, end_event._time)

    def query(self) -> bool:
        return True

    def synchronize(self, stream: Any = None, event: Any = None) -> None:
        pass

    wait = synchronize


class Stream:
    _numbers = itertools.count()
    device, device_index = CUDA, 0
    capturing = False  # into a CUDA graph

    def __init__(self, device: Any = None, priority: int = 0, **unused: Any) -> None:
        self.cuda_stream = self.stream_id = next(self._numbers)
        self.priority = priority
        self._outer: list[Stream] = []

    def __enter__(self) -> "Stream":
        self._outer.append(current_stream())
        set_stream(self)
        return self

    def __exit__(self, *error: object) -> None:
        set_stream(self._outer.pop())

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record()
        return event

    @staticmethod
    def priority_range() -> tuple[int, int]:
        return 0, -3

    def is_capturing(self) -> bool:
        return self.capturing

    query = Event.query
    synchronize = wait_event = wait_stream = Event.synchronize


DEFAULT = Stream()


def current_stream(device: Any = None) -> Stream:
    return getattr(_local, "current", DEFAULT)


def external_stream(stream_ptr: int, device: Any = None) -> Stream:
    stream = Stream()
    stream.cuda_stream = stream_ptr
    return stream


def set_stream(stream: Stream | None) -> None:
    _local.current = stream or current_stream()
