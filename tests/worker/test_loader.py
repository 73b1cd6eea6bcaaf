"""Top-level code: what the function needs is run whole, and each skipped statement is named."""

import pytest
from samples import FILE, RIGHT, in_wrapper, messages

from autograder.grades import score

pytestmark = pytest.mark.slow

USES_TABLE = in_wrapper("assert TABLE[-1].item() == 7")
LARGE = "torch.ones(1 << 22, device='cuda')"
NEEDED = {
    "bound": f"TABLE = {LARGE} * 7",
    "by way of another": f"ones = {LARGE} + 0\nTABLE = ones * 7",
    "changed in place": f"TABLE = {LARGE}\nTABLE.mul_(7)",
    "by a function": f"def prepare():\n    global TABLE\n    TABLE = {LARGE} * 7\nprepare()",
    "by a long launch": "TABLE = torch.empty(800, device='cuda')\n"
    "add_block_kernel[(800,)](torch.ones(800, device='cuda'), TABLE, 6.0, 800, 1)",
    "in another module": "from tables import TABLE",
}


@pytest.mark.parametrize("source", NEEDED.values(), ids=NEEDED)
def test_what_the_function_needs_is_no_demo(grade_files, source):
    files = {FILE: USES_TABLE + source, "tables.py": f"import torch\nTABLE = {LARGE} * 7"}
    result = grade_files("hw1", "task02", files)
    assert score.task_status(result) == "passed", messages(result)
    assert "skipped" not in "".join(result.notes)


def test_each_skipped_statement_is_named(grade_files):
    demo = ["x = torch.randn(1 << 30, device='cuda')", "out = add_block_triton(x, 1.0)"]
    demo += [f"print(out[{i}])" for i in range(5)]
    result = grade_files("hw1", "task02", {FILE: RIGHT + "\n".join(demo)})
    assert score.task_status(result) == "passed", messages(result)
    (note,), first = result.notes, RIGHT.count("\n") + 1
    assert demo[0] in note
    assert all(f"{FILE}:{first + i}" in note for i in range(len(demo)))


def test_a_demo_is_cut_by_its_work_and_not_by_the_clock(grade_files):
    call = "add_block_triton(torch.ones(4, device='cuda'), 1.0)"
    slow = f"import time\n{call}\ntime.sleep(1.2)\n{call}\nwhile True: {call}"
    (note,) = grade_files("hw1", "task02", {FILE: RIGHT + slow}).notes
    assert note.count(FILE) == 1 and "while True" in note


def test_torch_s_compiler_can_be_imported_and_has_a_cache(grade_files):
    uses = [
        "import getpass, pathlib, torch._dynamo",
        "from torch._inductor.runtime.runtime_utils import cache_dir",
        "pathlib.Path(cache_dir(), getpass.getuser()).touch()",
        "add_block_triton = torch.compile(add_block_triton)",
    ]
    result = grade_files("hw1", "task02", {FILE: RIGHT + "\n".join(uses)})
    assert score.task_status(result) == "passed" and not result.notes, messages(result)


def test_another_module_s_demo_is_cut_too(grade_files):
    helper = "import torch\nSIZE = 4\nA = torch.randn(1 << 14, 1 << 14)\nC = A @ A"
    files = {FILE: "from helper import SIZE\n" + in_wrapper("assert SIZE"), "helper.py": helper}
    result = grade_files("hw1", "task02", files)
    assert score.task_status(result) == "passed" and "helper.py:4" in result.notes[0]
