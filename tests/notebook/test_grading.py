"""Notebooks and their exports, graded for real."""

import pytest
from notebook_samples import IMPORTS, KERNEL, WORK, WRAPPER, WRONG, notebook
from samples import FILE, kinds, messages

from autograder.grades import score

UNTIDY = (
    "%%capture\n!pip install jaxtyping\nimport os\nos.environ['TRITON_INTERPRET'] = '1'",
    "from google.colab import drive\ndrive.mount('/content/drive')",
    f"import triton_viz\nfrom jaxtyping import Float32\n{IMPORTS}\nimport matplotlib.pyplot as plt",
    "torch.set_default_device('cuda')\nSIZES = []\nSIZES.append(1024)",
    WRONG,
    WRAPPER.replace("(x, const", "(x: Float32[torch.Tensor, '8'], const")
    .replace("1024", "SIZES[0]")
    .replace("empty_like(x)", "empty(len(x))"),
    "def broken(:\n    pass",
    f"%%time\n1 / 0\n{KERNEL}",
    "while True:\n    add_block_triton(torch.ones(1 << 30), 1.0)",
    "plt.plot([1])\nos.kill(os.getpid(), 9)",
    "@triton.jit\ndef kernel(x):\n    tl.store(x, 1)\n\ndef sum_triton(x):\n    kernel[(1,)](x)",
)


@pytest.mark.slow
def test_an_untidy_notebook_passes_and_what_is_skipped_is_named(grade_files):
    result = grade_files("hw1", "task02", {"My puzzles (1).ipynb": notebook(*UNTIDY)})
    assert score.task_status(result) == "passed", messages(result)
    notes = "\n".join(result.notes)
    assert "Graded add_block_triton from My puzzles (1).ipynb." in notes
    assert "cell 7, line 1   def broken(:" in notes
    assert all(f"cell {number}" in notes for number in (1, 2, 3, 8, 9, 10))


@pytest.mark.slow
def test_an_export_passes(grade_files):
    export = "\n".join(["!pip install triton", *UNTIDY[1:7], "if True:\n    !ls", KERNEL, "a.b()"])
    result = grade_files("hw1", "task02", {FILE: export})
    assert score.task_status(result) == "passed", messages(result)


UNMASKED = KERNEL.replace(", i < n)", ")")
WRITTEN = (f"%%writefile k.py\n{IMPORTS}\n{UNMASKED}", "%run k.py", WRAPPER)
FAILURES = {
    "fault": ([IMPORTS, UNMASKED, WRAPPER], "out_of_bounds", "cell 2, line 4   tl.store"),
    "entry": ([IMPORTS, KERNEL, WRAPPER.replace("val):", "val)")], "syntax", "cell 3, line 1"),
    "kernel": ([IMPORTS, KERNEL + ")", WRAPPER], "syntax", "cell 2, line 4"),
    "constant": (["B = 1 // 0", *WORK[:2], WRAPPER.replace("=1024", "=B")], "exception", "cell 1"),
    "module": (["import lost", *WORK[:2], WRAPPER.replace("torch.", "lost.")], "import", "cell 1"),
    "writefile": (WRITTEN, "out_of_bounds", "a.ipynb, cell 1, line 8"),
}


@pytest.mark.parametrize(("cells", "kind", "place"), FAILURES.values(), ids=FAILURES)
def test_a_failure_cites_its_cell(grade_files, cells, kind, place):
    result = grade_files("hw1", "task02", {"a.ipynb": notebook(*cells)})
    assert kind in kinds(result) and place in messages(result), messages(result)


def test_an_exports_syntax_error_is_not_blamed_on_its_magics(grade_files):
    result = grade_files("hw1", "task02", {FILE: f"!ls\n{IMPORTS}\ndef add_block_triton(:"})
    assert kinds(result) == {"syntax"} and f"{FILE}:5" in messages(result)
