"""A malformed marker is an error, never a leak."""

import random

import pytest

from autograder.course.stubs import make_stub
from autograder.errors import UsageError

SOLUTION = '''\
# BEGIN SOLUTION one
SECRET_SIZE = 64
# END SOLUTION
@triton.jit
def kernel(x):
    """Kept."""
    # BEGIN SOLUTION one
    secret(x)
    # END SOLUTION


def wrapper(x):
    # BEGIN SOLUTION one
    return secret(x)
    # END SOLUTION
'''


def stub(source):
    return make_stub(source, "file.py", ["one"])


def test_blocks_become_gaps():
    text = stub(SOLUTION)
    assert "secret" not in text.lower()
    assert text.count('    raise NotImplementedError("one")\n') == 2
    assert "Kept." in text


@pytest.mark.parametrize(
    "old, new",
    [
        ("SOLUTION", "solution"),
        ("BEGIN SOLUTION one", "BEGIN SOLUTION"),
        ("BEGIN SOLUTION one", "BEGIN SOLUTION two"),
        ("    # END SOLUTION\n", ""),
        ("    # END", "  # END"),
        ("    # BEGIN SOLUTION one\n    secret(x)\n    # END SOLUTION", "    secret(x)"),
        (
            "one\n    return secret(x)\n    # END SOLUTION",
            "one\n    return secret(x)  # END SOLUTION",
        ),
        (
            "BEGIN SOLUTION one\n    return secret(x)\n    # END SOLUTION",
            "BEGN SOLUTON one\n    return secret(x)\n    # END SOLUTON",
        ),
    ],
)
def test_a_malformed_marker_is_an_error(old, new):
    with pytest.raises(UsageError, match=r"file\.py"):
        stub(SOLUTION.replace(old, new))


def test_no_slip_in_the_markers_leaks():
    chance = random.Random(0)
    for _ in range(1000):
        lines = SOLUTION.split("\n")
        markers = [index for index, line in enumerate(lines) if "SOLUTION" in line]
        for index in chance.sample(markers, chance.randint(1, 3)):
            place = chance.randrange(len(lines[index]))
            lines[index] = (
                lines[index][:place] + chance.choice(["", " ", "x"]) + lines[index][place + 1 :]
            )
        try:
            text = stub("\n".join(lines))
        except UsageError:
            continue
        assert "secret" not in text.lower()
