"""A notebook's cells, its magics and its definitions, without running any of it."""

import ast
import json
from textwrap import indent

import pytest
from notebook_samples import IMPORTS, KERNEL, WORK, WRAPPER, WRONG, notebook
from samples import FILE

from autograder.notebook import magics
from autograder.notebook.as_python import read_cells, read_export
from autograder.notebook.cells import cell_of, read_notebook
from autograder.notebook.definitions import code_of
from autograder.submission.locate import Absent, Entry, locate
from autograder.submission.sources import open_submission
from scripts.sample_class import write_files

OTHER_KERNEL = "@triton.jit\ndef kernel(x, y, out):\n    tl.store(out, tl.load(x) + tl.load(y))"
OTHER = "def add_vec_triton(x, y):\n    kernel[(1,)](x, y, x)"
STUB = '@triton.jit\ndef kernel(x):\n    raise NotImplementedError("task03")'
FIXED = KERNEL.replace("+ c,", "+ c + 0,")


def text_of(*cells):
    return read_notebook("a.ipynb", notebook(*cells).encode())["a.ipynb"]


def opened(folder, files):
    write_files(folder, files)
    with open_submission(folder) as submission:
        return submission


@pytest.mark.parametrize(
    "cell",
    [
        "!pip install triton\n%matplotlib inline\nx = 1",
        "!echo don't (\nfiles = !ls\nx = 1",
        "!pip install a \\\n  b\nx = 1",
        "try:\n    import a\nexcept ImportError:\n    !pip install a\nx = 1",
        "\n# a comment\n%%capture out\n!nvidia-smi\nx = 1",
        "%%time\nx = 1",
        "%time x = 1",
        "pip install triton\nx = 1",
        "tl.load?\n?tl.store\nx = 1",
        "  y = 2\n  x = 1",
        " !pip install a\nx = 1",
    ],
)
def test_magics_leave_the_python_on_its_line(cell):
    parsed = magics.parse_cell(cell)
    assert ast.unparse(parsed.body[-1]) == "x = 1"
    assert parsed.body[-1].lineno == cell.count("\n") + 1


def test_valid_python_is_never_changed():
    python = 'a = (7\n     % 4\n     != 3)\nb = """\n!pip install c\n%%time\n"""\n'
    assert read_export(python) is None
    assert read_export(f"!ls\n{python}").text.endswith(python)


def test_a_cell_in_another_language_is_left_out():
    script = read_cells(text_of("%%bash\nx=1\nfor f in *; do echo; done", "y = 2"))
    assert not script.broken and "x=1" not in script.text and "y = 2" in script.text


@pytest.mark.parametrize(
    ("cells", "kernel"),
    [
        ((WRONG, WRAPPER, KERNEL), KERNEL),
        ((KERNEL, WRAPPER, "def kernel(:"), KERNEL),
        ((KERNEL, WRAPPER, STUB), KERNEL),
        ((WRONG, WRAPPER, f"if __name__ == '__main__':\n{indent(KERNEL, '  ')}"), KERNEL),
        ((KERNEL, WRAPPER, OTHER_KERNEL, OTHER), KERNEL),
        ((KERNEL, WRAPPER, WRONG, OTHER), KERNEL),
        ((OTHER_KERNEL, OTHER, KERNEL, WRAPPER), KERNEL),
        ((WRAPPER, KERNEL, OTHER, OTHER_KERNEL), KERNEL),
        ((f"{WRAPPER}\n{KERNEL}", f"{OTHER}\n{OTHER_KERNEL}"), KERNEL),
        ((KERNEL, WRAPPER, FIXED, OTHER_KERNEL, OTHER_KERNEL, OTHER, OTHER_KERNEL), FIXED),
        ((KERNEL, WRAPPER, OTHER, FIXED), FIXED),  # one kernel for both tasks
    ],
)
def test_which_kernel_counts(cells, kernel):
    code = code_of(read_cells(text_of(*cells)), "add_block_triton", ["add_vec_triton"])
    (found,) = (node for node in code if node.name == "kernel")
    assert ast.dump(found) == ast.dump(ast.parse(kernel).body[0])


def test_any_version_or_encoding_reads_the_same():
    text = {"cell_type": "markdown", "source": "# Mine"}
    third = [{"cell_type": "code", "input": c, "outputs": [], "language": "python"} for c in WORK]
    stripped = [{"cell_type": "code", "source": c.replace("\n", "\r\n")} for c in WORK]
    forms = [
        json.dumps({"nbformat": 3, "metadata": {}, "worksheets": [{"cells": [text, *third]}]}),
        json.dumps({"cells": [text, *stripped]}),
        notebook("", *WORK),
    ]
    contents = [*(form.encode() for form in forms), forms[-1].encode("utf-16")]
    (read,) = {read_notebook("a.ipynb", content)["a.ipynb"] for content in contents}
    assert cell_of(read, read.split("\n").index("@triton.jit") + 2) == ("3", 2)


def test_the_limit_is_on_code_and_not_on_outputs(tmp_path):
    output = {"output_type": "stream", "name": "stdout", "text": "x" * (2 << 20)}
    files = {"a.ipynb": notebook("x = 1", outputs=[output]), "b.ipynb": notebook("#" * (2 << 20))}
    submission = opened(tmp_path, files)
    assert list(submission.sources) == ["a.ipynb"]
    assert submission.notes == ("Skipped b.ipynb: a notebook's code may have 1 MiB.",)
    assert submission.digest == opened(tmp_path, {"a.ipynb": notebook("x = 1")}).digest


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (notebook(*WORK)[:200], "not valid JSON"),
        ("", "not valid JSON"),
        (notebook(*WORK).replace("\n", "\n<<<<<<< HEAD\n", 1), "git merge"),
        ("[1]", "no notebook"),
        ('{"cells": [7]}', "no notebook"),
    ],
)
def test_an_unreadable_notebook_gets_a_note(tmp_path, content, words):
    submission = opened(tmp_path, {"a.ipynb": content})
    assert not submission.sources and words in submission.notes[0]


RIGHT, DIFFERENT = "\n".join(WORK), notebook(IMPORTS, WRONG, WRAPPER)
TWIN = "def add_block_triton(x, c):\n    return x + c"
WRITES = notebook(f"%%writefile {FILE}\n{RIGHT}")
UNSTARTED = f"{IMPORTS}\ndef add_block_triton(x, c):\n    raise NotImplementedError('task02')"


@pytest.mark.parametrize(
    ("files", "graded", "named"),
    [
        ({FILE: UNSTARTED, "Untitled3.ipynb": notebook(*WORK)}, "Untitled3.ipynb", ()),
        ({FILE: UNSTARTED, "a.ipynb": notebook(*WORK, UNSTARTED)}, "a.ipynb", ()),
        ({FILE: RIGHT, "a.ipynb": notebook(UNSTARTED)}, FILE, ()),
        ({FILE: RIGHT, "a.ipynb": notebook(*WORK, "print(1)")}, FILE, ()),
        ({FILE: RIGHT, "a.ipynb": DIFFERENT}, FILE, ("a.ipynb",)),
        ({"a.ipynb": notebook(*WORK), "Untitled.ipynb": DIFFERENT}, "a.ipynb", ("Untitled.ipynb",)),
        ({"a.ipynb": notebook(*WORK), "b.ipynb": notebook(RIGHT)}, "a.ipynb", ()),
        ({"twin.py": TWIN, "a.ipynb": DIFFERENT}, "a.ipynb", ()),
        ({FILE: UNSTARTED, "a.ipynb": WRITES}, f"a.ipynb.files/{FILE}", ()),
    ],
)
def test_work_beats_a_stub_and_a_file_beats_a_notebook(course, tmp_path, files, graded, named):
    hw1 = course.assignment("hw1")
    found = locate(hw1.tasks[1], hw1.tasks, opened(tmp_path, files).sources)
    assert found == Entry(graded, "add_block_triton", passed_over=named)


def test_two_notebooks_that_differ_are_both_named(course, tmp_path):
    hw1 = course.assignment("hw1")
    sources = opened(tmp_path, {"a.ipynb": notebook(*WORK), "b.ipynb": DIFFERENT}).sources
    found = locate(hw1.tasks[1], hw1.tasks, sources)
    assert isinstance(found, Absent) and found.kind == "ambiguous"
    assert "a.ipynb and b.ipynb" in found.message
