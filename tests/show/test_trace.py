"""The trace's limits, which keep a long run within bounded memory."""

import numpy as np
import pytest
import torch
import triton.language as tl
from triton.runtime.interpreter import TensorHandle

from autograder.emulator import recording
from autograder.emulator.findings import Finding
from autograder.emulator.journal import Journal
from autograder.emulator.regions import Regions
from autograder.emulator.trace import TileAccess, Trace


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(recording, "MOST_LANES", 1000)
    monkeypatch.setattr(recording, "MOST_CELLS", 500)


def traced(*launches):
    """Each launch is a tensor's size, a number of programs, and whether the last one faults."""
    trace = Trace(journal := Journal(""))
    for size, programs, faults in launches:
        regions, lanes = Regions(), np.arange(100)
        regions.pointer_to(torch.zeros(size), "x", read_only=False)
        trace.begin_launch("kernel", (programs, 1, 1), regions)
        tile = TensorHandle(np.zeros(100, np.float32), tl.float32)
        for program in range(programs):
            where = ((program, 0, 0), "a.py", 1, "reads", *regions, 4)
            trace.record(TileAccess(*where, lanes, lanes, lanes < size, tile))
        if faults:
            journal.fail(Finding("race", "A race.", "a.py", 1))
        trace.end_launch()
    return trace.recording()


def test_recording_stops_at_the_limit_but_keeps_the_access_that_faults():
    (plain,), (faulty,) = (traced((10, 50, faults)).launches for faults in (False, True))
    assert (plain.cut_short, plain.access_count, plain.fault) == (True, 10, None)
    assert (faulty.cut_short, faulty.access_count, faulty.fault.kind) == (True, 11, "race")


@pytest.mark.parametrize("size, programs, first", [(10, 3, [1, 2, 3]), (200, 1, [1, 2])])
def test_a_long_run_keeps_its_first_launches_and_its_last(size, programs, first):
    found = traced(*[(size, programs, False)] * 100)
    assert [launch.number for launch in found.launches] == [*first, 100]


def test_nothing_replaces_the_launch_that_faults():
    found = traced(*[(10, 6, number == 5) for number in range(1, 10)])
    assert ([launch.number for launch in found.launches], found.total) == ([1, 5], 9)


def test_a_tensor_past_the_limit_is_named_but_not_copied():
    (view,) = traced((501, 1, False)).launches[0].views
    assert (view.shape, view.drawn, view.before) == ((501,), False, "")
