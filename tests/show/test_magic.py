"""`%%show`, in a real kernel."""

import nbformat
import pytest
from nbclient import NotebookClient
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

DEFINES = """%%show

import torch, triton, triton.language as tl
@triton.jit
def fill(out_ptr):
    tl.store(out_ptr + tl.program_id(0) * 8 + tl.arange(0, 8), 2.0)  # "</iframe><b id=injected>
out = torch.empty(16, device="cuda")
fill[(2,)](out)
out.sum().item()"""


@pytest.mark.slow
def test_a_cell_shows_its_page_also_when_it_faults(browser, tmp_path):
    sources = ["%load_ext autograder", DEFINES, "%%show\nfill[(3,)](out)", "fill[(2,)](out);"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    NotebookClient(notebook, timeout=300, allow_errors=True).execute(cwd=tmp_path)
    _, (right, value), (faulty, error), plain = (cell.outputs for cell in notebook.cells)
    assert (value.data["text/plain"], plain) == ("32.0", [])
    assert "Program 2 writes out[16] to out[23]" in error.evalue

    for output, showing in ((right, "all 2 programs"), (faulty, "fault, in program 2, line 6")):
        (path := tmp_path / "notebook.html").write_text(output.data["text/html"], "utf-8-sig")
        browser.get(path.as_uri())
        assert not browser.find_elements(By.ID, "injected")
        frame = browser.find_element(By.TAG_NAME, "iframe")
        assert frame.get_dom_attribute("sandbox") == "allow-scripts"
        browser.switch_to.frame(frame)
        WebDriverWait(browser, 60).until(lambda b: b.find_element(By.ID, "showing").text)
        assert showing in browser.find_element(By.ID, "showing").text
        assert "In[2]" in browser.find_element(By.CSS_SELECTOR, "#source h3").text
        assert "</iframe>" in browser.find_element(By.CSS_SELECTOR, "button.line").text

    # A collapsed output has no width until it is opened.
    path.write_text(f"<div hidden>{right.data['text/html']}</div>", "utf-8-sig")
    browser.get(path.as_uri())
    browser.execute_script("document.querySelector('div').hidden = false")
    browser.switch_to.frame(browser.find_element(By.TAG_NAME, "iframe"))
    WebDriverWait(browser, 60).until(lambda b: b.find_element(By.ID, "showing").text)
    assert browser.find_element(By.TAG_NAME, "canvas").size["width"] > 200
