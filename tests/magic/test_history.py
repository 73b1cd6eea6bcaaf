"""The cells that a kernel has run, put together as a notebook."""

import json

import pytest
from notebook_samples import IMPORTS, KERNEL, WRAPPER, WRONG

from autograder.magic.history import History

BROKEN = KERNEL + ")"
SIZED = KERNEL.replace("tl.constexpr", "tl.constexpr = SIZE")


def cells(*runs):
    history = History()
    for count, run in enumerate(runs, 1):
        cell_id, code = run if isinstance(run, tuple) else (None, run)
        history.add(code, count, cell_id)
    return [cell["source"] for cell in json.loads(history.notebook())["cells"]]


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([IMPORTS, WRONG, WRAPPER, KERNEL, IMPORTS], [IMPORTS, KERNEL, WRAPPER]),
        ([KERNEL, WRAPPER, BROKEN], [BROKEN, WRAPPER]),
        ([BROKEN, WRAPPER, KERNEL, "%autograder test hw1", ""], [KERNEL, WRAPPER]),
        ([("a", KERNEL), ("b", WRAPPER), ("a", "x = 1")], ["x = 1", WRAPPER]),
        ([("a", KERNEL), ("a", "# nothing")], []),
        ([("a", KERNEL), ("b", WRONG), ("a", KERNEL)], [WRONG, KERNEL]),
        ([("a", KERNEL), ("b", "SIZE = 8"), ("a", SIZED)], ["SIZE = 8", SIZED]),
    ],
)
def test_each_cell_counts_as_it_was_last_run(runs, expected):
    assert cells(*runs) == expected
