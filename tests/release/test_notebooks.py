"""The released notebooks: what they hold, and hw1 done in a real kernel."""

import re
import runpy
import shutil

import nbformat
import pytest
from samples import teaching

from autograder.errors import UsageError
from autograder.release import notebooks
from autograder.release.repository import write_release
from autograder.submission import pack
from autograder.submission.locate import locate, work_in
from autograder.submission.sources import open_submission

HW1 = "assignments/hw1_warmups/hw1_warmups.ipynb"


@pytest.fixture(scope="module")
def course(course):
    return teaching(course, "hw1", "hw2")


@pytest.fixture(scope="module")
def released(course, tmp_path_factory):
    out = tmp_path_factory.mktemp("notebooks") / "students"
    write_release(course, [], out)
    return out


@pytest.fixture
def clone(released, tmp_path):
    return shutil.copytree(released, tmp_path / "clone")


def solved(root, assignment):
    """Its released notebook, with each solution pasted over its stub."""
    notebook = nbformat.read(root / notebooks.notebook_path(assignment), 4)
    for task in assignment.tasks:
        for cell in notebook.cells:
            if f'NotImplementedError("{task.id}")' in cell.source:
                solution = (assignment.solutions / task.file).read_text()
                cell.source = solution.partition('if __name__ == "__main__"')[0]
    return notebook


def test_every_python_task_has_its_cells_and_its_own_code(course, released, tmp_path):
    for assignment in course.assignments():
        notebook = solved(released, assignment)
        nbformat.validate(notebook)
        text = "\n".join(cell.source for cell in notebook.cells)
        assert not re.search(r"```math|<!--|\]\(figures/", text)
        nbformat.write(notebook, tmp_path / "work.ipynb")
        with (
            open_submission(tmp_path / "work.ipynb") as a,
            open_submission(assignment.solutions) as b,
        ):
            for task in (task for task in assignment.tasks if task.file.endswith(".py")):
                assert f"%autograder test {assignment.name} --task {task.id}\n" in text
                in_cells, in_file = (
                    work_in(locate(task, assignment.tasks, s), assignment.tasks, s)
                    for s in (a.sources, b.sources)
                )
                assert set(in_cells.split("\n")) >= set(in_file.split("\n")) - {""} != set(), (
                    task.id
                )


def test_an_untouched_notebook_is_neither_packed_nor_read(clone):
    path = clone / HW1
    notebook = nbformat.read(path, 4)
    notebook.cells[0].outputs = [nbformat.v4.new_output("stream", text="It was run")]
    for touched in (False, True):
        notebook.cells[0].source += "\nx = 1" * touched
        nbformat.write(notebook, path)
        assert (path.name in pack.gather(path.parent, [])) == touched
        with open_submission(path.parent) as submission:
            assert (path.name in submission.sources) == touched


def test_the_primers_blocks_become_cells():
    primer = (
        "# Primer\n\n```python\n# one\n```\n\n```text\n# no heading\n```\n\n"
        "![kept](figures/primer/a.png)\n\n"
        "<!-- show -->\n```python\ntwo()\n```\n\n![drawn](figures/primer/b.png)\n\nThe end.\n"
    )
    files = {notebooks.PRIMER: primer.encode(), "handouts/figures/primer/a.png": b"abc"}
    written = notebooks.for_primer(files)
    assert written == notebooks.for_primer(files)
    assert [c.source for c in nbformat.reads(written["handouts/primer.ipynb"], 4).cells[2:]] == [
        "# Primer",
        "# one",
        "```text\n# no heading\n```\n\n![kept](data:image/png;base64,YWJj)",
        "%%show\ntwo()",
        "The end.",
    ]


@pytest.mark.slow
def test_a_later_release_keeps_a_notebook_but_no_solution_in_one(course, clone):
    changed = (clone / HW1).read_text().replace("Warm-ups", "An earlier title")
    (clone / HW1).write_text(changed)
    assert [note.split()[0] for note in write_release(course, [], clone).notes] == [HW1]
    assert (clone / HW1).read_text() == changed
    nbformat.write(solved(clone, course.assignment("hw1")), clone / HW1)
    with pytest.raises(UsageError, match=r"hw1_warmups\.ipynb holds the solution"):
        write_release(course, [], clone)


def test_set_up_installs_only_what_is_missing_and_never_torch(clone):
    path = clone / "pyproject.toml"
    text = re.sub(r'"torch[^"]*"', '"torch>=99",\n"rich>=99",\n"not-installed"', path.read_text())
    path.write_text(text)
    missing = runpy.run_path(str(clone / "scripts/environment.py"))["missing_packages"]()
    assert missing == ["rich>=99", "not-installed"]


@pytest.mark.slow
def test_hw1_in_a_kernel_gets_full_marks(course, clone):
    nbclient = pytest.importorskip("nbclient")
    hw1 = course.assignment("hw1")
    notebook = solved(clone, hw1)
    cells = [c for c in notebook.cells if not re.match("%autograder (test|show)", c.source)]
    right = next(cell for cell in cells if "def add_block_triton" in cell.source)
    wrong = nbformat.v4.new_code_cell(re.sub(r"(tl\.store\(\w+)", r"\1 + 1", right.source))
    test = next(cell for cell in notebook.cells if cell.source.endswith("test hw1 --task task02"))
    cells[cells.index(right) : cells.index(right)] = [wrong, test]
    notebook.cells = cells
    resources = {"metadata": {"path": (clone / HW1).parent}}
    nbclient.NotebookClient(notebook, timeout=600, resources=resources).execute()

    failure, packing = ("".join(out.text for out in cell.outputs) for cell in (test, cells[-1]))
    assert f"hw1_warmups.ipynb, cell [{wrong.execution_count}], line " in failure
    packed = clone / "out" / "lastname-firstname-hw1.zip"
    assert str(packed) in packing and "100 / 100" in packing
    cells.remove(wrong)
    nbformat.write(notebook, clone / HW1)
    with open_submission(packed) as a, open_submission(clone / HW1) as b:
        assert not [name for name in a.sources if "/task0" in name]
        for task in hw1.tasks:
            codes = {
                work_in(locate(task, hw1.tasks, s.sources), hw1.tasks, s.sources) for s in (a, b)
            }
            assert len(codes) == 1 and all(codes)
