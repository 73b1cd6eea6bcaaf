"""A module that the course lacks is always named, and costs points only where it is needed."""

import pytest
from samples import FILE, RIGHT, in_wrapper, kinds, messages

from autograder.grades import score

pytestmark = pytest.mark.slow

UNNEEDED = {
    "unused": "import absent\n" + RIGHT,
    "beside a needed one": RIGHT.replace("import torch", "import absent.plots, torch"),
    "everything": "from absent import *\n" + RIGHT,
    "in annotations": "from absent import Float32\n"
    + RIGHT.replace("torch.Tensor", 'Float32[torch.Tensor, "n"]'),
    "in a demo": "import absent as a\n" + RIGHT + "table = a.Table()\nprint(table)\n",
    "in another function": "import absent\n" + RIGHT + "@absent.report\ndef plot(): ...\n",
    "a name that has moved": "from triton.language.math import absent\n" + RIGHT,
}
NEEDED = {
    "in the wrapper": "import absent\n" + in_wrapper("absent.check(x)"),
    "inside the wrapper": in_wrapper("import absent"),
    "by way of a constant": "import absent\nSIZE = absent.size()\n" + in_wrapper("print(SIZE)"),
    "in the kernel": "from absent import add\n" + RIGHT.replace("x + const_val,", "add(x, 1),"),
    "as a decorator": "import absent\n"
    + RIGHT.replace("@triton.jit", "@absent.trace\n@triton.jit"),
    "from everything": "from absent import *\n" + in_wrapper("check(x)"),
    "for the entry point": "from absent import add_block_triton\n",
    "by a helper": "from helper import SIZE\n" + in_wrapper("print(SIZE)"),
}


@pytest.mark.parametrize("source", UNNEEDED.values(), ids=UNNEEDED)
def test_one_that_is_not_needed_is_a_warning(grade_files, source):
    result = grade_files("hw1", "task02", {FILE: source})
    assert score.task_status(result) == "passed", messages(result)
    assert "absent" in result.notes[0] and "cannot import" in result.notes[0]


@pytest.mark.parametrize("source", NEEDED.values(), ids=NEEDED)
def test_one_that_is_needed_fails_by_name(grade_files, source):
    files = {FILE: source, "helper.py": "import absent\nSIZE = absent.size()\n"}
    result = grade_files("hw1", "task02", files)
    assert score.task_score(result).earned == 0
    assert kinds(result) == {"import"}
    assert "no module absent" in messages(result)
    assert "no cost" not in "".join(result.notes)


def test_it_excuses_no_other_mistake(grade_files):
    result = grade_files("hw1", "task02", {FILE: "import absent\n" + in_wrapper("typo(x)")})
    assert kinds(result) == {"exception"}
    assert "'typo' is not defined" in messages(result)
