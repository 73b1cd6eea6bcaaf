"""The page of `autograder run --show`, in headless Chromium."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

from autograder.emulator.recording import Recording, Site, TracedLaunch, View, pack
from autograder.show.page import Page, Wrong, render

pytestmark = pytest.mark.slow
SCRIPT = Path(__file__).with_name("launches.py")
MARKUP = "</script><img src=x><b id=injected>bold</b><!--"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("show") / "new folder" / "page.html"
    command = [sys.executable, "-m", "autograder", "run", "--show", path, SCRIPT]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 1, done.stderr
    assert str(path) in done.stderr
    return path


class Opened:
    def __init__(self, browser, path):
        self.browser = browser
        browser.set_window_size(1400, 1000)
        browser.get(path.as_uri())
        self.wait(49)

    def wait(self, number):
        shown = f"return document.body.dataset.launch == {number}"
        WebDriverWait(self.browser, 60, 0.05).until(lambda browser: browser.execute_script(shown))

    def launch(self, number):
        Select(self.find("#launch")).select_by_index(number - 1)
        self.wait(number)

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def part(self, name, selector):
        figure = self.browser.find_element(By.XPATH, f"//figure[.//h2='{name}']")
        return figure.find_element(By.CSS_SELECTOR, selector)

    def key(self, name):
        return self.part(name, ".key").text.split("\n")

    def cell(self, name, right=0, down=0):
        """The details of a cell, reached by keyboard. The first key goes to the first cell."""
        keys = Keys.RIGHT + Keys.RIGHT * right + Keys.DOWN * down
        self.part(name, ".window").send_keys(keys)
        return self.part(name, ".details").text


@pytest.fixture
def page(browser, path):
    yield Opened(browser, path)
    assert not browser.get_log("browser")  # an error in a script, or a request that was refused


def test_it_opens_on_the_fault_however_late_that_comes(page):
    assert "writes out[20] to out[31], past the end" in page.find("#message").text
    assert "The fault, in program 1, line 24" in page.find("#showing").text
    assert "tl.store(out_ptr + i" in page.find(".fault[aria-pressed=true]").text
    assert page.key("out")[0] == "12 outside the tensor"
    assert "out[20]: beyond the edge" in page.part("out", ".details").text
    assert "Of 49 launches, this page keeps the first 32 and" in page.find("#notice").text


def test_a_program_a_line_and_a_step_narrow_the_picture(page):
    page.launch(1)
    assert page.key("x") == ["60 touched by one program", "36 masked off"]
    page.find("#programs :nth-child(2)").send_keys(Keys.ENTER)
    assert page.key("x")[:2] == ["20 touched by one program", "28 masked off"]
    page.find("#step").send_keys(Keys.END)
    assert page.find("#step-name").text == "3 of 3"
    assert page.key("x")[:2] == ["4 touched by one program", "12 masked off"]
    page.find("button.line").click()
    assert page.find("#showing").text == "Showing program 1, line 16, step 3: a tile of 4 × 4"
    assert page.key("out") == ["6 touched outside this selection"]
    page.find("#everything").click()
    assert page.key("out") == ["6 touched by one program", "2 masked off"]


def test_a_view_is_drawn_in_its_logical_shape(page):
    for launch, cell in [(1, 46), (2, 40), (3, 88)]:  # plain, transposed and padded
        page.launch(launch)
        assert page.key("x") == ["60 touched by one program", "36 masked off"]
        assert page.cell("x", right=6, down=4) == (
            f"x[4, 6] = {cell} (pointer x[{cell}])\nProgram 1 reads it on line 16, step 2"
        )
    page.launch(4)
    assert "expanded" in page.part("x", "figcaption").text
    assert page.key("x")[0] == "60 touched by several programs"
    assert "x[4, 6] = 6 (pointer x[6])" in page.cell("x", right=6, down=4)


def test_slices_untouched_cells_a_left_margin_and_a_shared_storage(page):
    page.launch(5)
    assert page.key("out") == ["16 never touched", "32 touched by one program"]
    page.part("out", ".key button").click()
    assert "out[1, 1, 0, 0] = uninitialised" in page.part("out", ".details").text
    page.launch(6)
    page.cell("x")
    page.part("x", ".window").send_keys(Keys.LEFT * 2)
    assert "x[-2]: beyond the edge of x\nProgram 0 masks it off" in page.part("x", ".details").text
    page.launch(7)
    assert page.key("x") == page.key("out") == ["16 touched by one program"]
    assert "out[3] = 3, was 19" in page.cell("out", right=3)


def test_the_pointer_finds_the_cell_that_is_painted_there(page):
    page.launch(1)
    canvas = page.part("x", "canvas")
    x, y = page.browser.execute_script(
        "const { x, y } = figures[0].cell; return [LEFT + 2.1 * x, TOP + 5.5 * y].map(Math.round)"
    )
    offset = x - canvas.size["width"] // 2, y - canvas.size["height"] // 2
    ActionChains(page.browser).move_to_element_with_offset(canvas, *offset).perform()
    assert "x[5, 2] = 52" in page.find("#tip").text
    pixel = f"return [...arguments[0].getContext('2d').getImageData({x}, {y - 8}, 1, 1).data]"
    button = page.find("#programs :nth-child(2)").value_of_css_property("background-color")
    assert button == "rgba({}, {}, {}, 1)".format(*page.browser.execute_script(pixel, canvas))


def test_a_million_cells_zoom_in_a_canvas_of_the_window_s_size(page, path):
    assert path.stat().st_size < 6_000_000
    page.launch(8)
    assert page.key("out") == ["1,048,576 touched by one program"]
    page.cell("out")
    page.part("out", ".window").send_keys("+" * 9, Keys.SHIFT, Keys.DOWN * 5)
    assert "out[80, 0] = 81920" in page.part("out", ".details").text
    assert page.part("out", ".window").get_property("scrollHeight") > 30_000
    assert page.part("out", "canvas").size["height"] < 500


def test_text_stays_text(page, tmp_path):
    page.launch(1)
    assert MARKUP in page.find("#source").text
    assert not page.browser.find_elements(By.CSS_SELECTOR, "img, #injected")
    (tmp_path / "page.html").write_text(render(Page(MARKUP, "failed", MARKUP), str))
    page.browser.get((tmp_path / "page.html").as_uri())
    assert page.find("#message").text == page.browser.title == MARKUP
    assert not page.browser.find_elements(By.CSS_SELECTOR, "img, #injected")


def test_a_notebook_s_lines_a_recording_cut_short_and_a_result_of_its_own(browser, tmp_path):
    text = "# ⟦cell 1⟧\n%matplotlib inline\n# ⟦cell 4⟧\ndef k(p):\n    p += 1\n    tl.load(p)\n"
    view, site = View("p", "p", "int8", (2,), (1,)), Site("hw.ipynb", 6, "reads", 0, (2,))
    lanes = [
        pack(np.array(row, kind)) for row, kind in (([0, 0], "i4"), ([0, 1], "i4"), ([1, 0], "u1"))
    ]
    launch = TracedLaunch(
        49, "k", (1, 1, 1), (view,), (site,), 1, 2, *lanes, True, False, True, None
    )
    result = View(MARKUP, "", "float32", (2,), (1,), before=pack(np.float32([1, 2])))
    wrong = Wrong(0, result, pack(np.float32([1, 3])), pack(np.uint8([0, 1])))
    html = render(Page("", "failed", "", Recording((launch,), 1), wrong), {"hw.ipynb": text}.get)
    (tmp_path / "page.html").write_text(html)
    page = Opened(browser, tmp_path / "page.html")
    assert page.find("#source").text.split("\n")[:3] == ["hw.ipynb, cell 4", "1", "def k(p):"]
    assert "reads it on line 3" in page.cell("p")
    assert page.key("p")[0] == "1 not touched while recording"
    assert "Recording stopped at its limit" in page.find("#notice").text
    assert page.find(".details").text == f"{MARKUP}[1] = 2\n✗ Wrong: expected 3, got 2"
