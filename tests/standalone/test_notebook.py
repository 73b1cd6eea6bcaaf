"""`%load_ext autograder`, in a real Jupyter kernel."""

import pytest
from samples import ADD_ONE

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")

STEP = "@triton.jit\ndef step(x):\n    return x + {}"
CALL = "print(add_one(torch.ones(2, device='cuda')).tolist())"
CELLS = [
    "%load_ext autograder",
    ADD_ONE,
    CALL,
    "add_one(torch.ones(5, device='cuda'), n=6)",
    ADD_ONE.replace("x + 1", "step(x)") + STEP.format(2),
    CALL,
    STEP.format(3),
    CALL,
    "kernel[(1,)](*[torch.ones(2).cuda()] * 2, 2, 7)",
    "%reload_ext autograder\n" + CALL,
]


@pytest.mark.slow
def test_cells_run_fail_and_are_redefined():
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, CELLS)])
    nbclient.NotebookClient(notebook, allow_errors=True, timeout=300).execute()
    shown = [
        "".join(out.get("text") or "\n".join(out.get("traceback", "")) for out in cell.outputs)
        for cell in notebook.cells
    ]
    assert "emulated A100" in shown[0]
    assert [shown[i] for i in (2, 5, 7, 9)] == [f"[{v}.0, {v}.0]\n" for v in (2, 3, 4, 4)]
    assert notebook.cells[3].outputs[0].output_type == "error"
    assert shown[3].startswith("Cell In[2]:9   x = tl.load(") and "past the end" in shown[3]
    assert "Cell In[5]:8" in shown[8] and "compiler refuses" in shown[8]
