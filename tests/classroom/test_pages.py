"""The class's pages, in headless Chromium."""

import pytest
from class_course import RIGHT, Classroom, edit
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By

from autograder.classroom.store.folder import Store
from autograder.classroom.store.records import TaskRuns
from scripts.sample_class import write_export

pytestmark = pytest.mark.slow

MARKUP = "<img src=x><b id=injected>bold</b>"


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    room = Classroom(tmp_path_factory.mktemp("pages"))
    write_export(room.export, [RIGHT, RIGHT, RIGHT, {"notes.txt": ""}])
    edit(room.export / "submission_metadata.yml", ":name: student-03", f":name: {MARKUP}")
    room.invent_results(ratios=[2, 1.1, 0.9, 0])
    store = Store(room.out)
    runs = store.load(TaskRuns, "student-02")
    check = runs.tasks["double"].grade["tasks"][0]["checks"][0]
    check.update(status="failed", kind="race", message=MARKUP, staff_message="the hidden input")
    store.save(runs, "student-02")
    room.mark("student,report plots,report text,comment", f"student-02,5,4,{MARKUP}")
    room.grade()
    return room


def text(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector).text


def test_the_index_sums_the_class_up(browser, room):
    browser.get((room.out / "index.html").as_uri())
    assert "2 pending, 1 final, 1 unreadable" in text(browser, "#summary")
    assert "no source files" in text(browser, "#attention")
    assert "2 of 3" in text(browser, "#tasks")
    assert "Two programs" in text(browser, "#bugs")
    counts = browser.find_elements(By.CSS_SELECTOR, "#distribution b")
    assert sum(int(count.text or 0) for count in counts) == 3
    leaders = browser.find_elements(By.CSS_SELECTOR, "#speed a")
    assert [link.text for link in leaders] == [
        "student-02",
        "student-01",
        MARKUP,
    ]
    assert not browser.find_elements(By.CSS_SELECTOR, "img, #injected")
    for link in browser.find_elements(By.TAG_NAME, "a"):
        assert (room.out / link.get_dom_attribute("href")).is_file()


def test_feedback_is_a_click_away_and_fits_a_phone(browser, room):
    browser.set_window_size(400, 800)
    overflow = "return document.documentElement.scrollWidth > window.innerWidth"
    browser.get((room.out / "index.html").as_uri())
    assert not browser.execute_script(overflow)
    browser.find_element(By.LINK_TEXT, "student-02").click()
    assert text(browser, "#total") == "69 / 100"
    assert MARKUP in text(browser, "#double")
    assert "5 / 6" in text(browser, "#report")
    assert "1.11×" in text(browser, "#speed")
    assert "hidden input" not in browser.page_source
    assert not browser.find_elements(By.CSS_SELECTOR, "img, #injected")
    assert not browser.execute_script(overflow)


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    """Two fail `double`, and staff give one of them its points. Two have code that is alike."""
    room = Classroom(tmp_path_factory.mktemp("marked"))
    alike = {f"<i>{name}": RIGHT[name].replace("offsets", "at") for name in ("add.py", "double.py")}
    alike["<i>add.py"] = alike["<i>add.py"].replace(
        "    out =", f"    print('{MARKUP}')\n    out ="
    )
    own = [{"add.py": f"def add(x):\n    return {formula}\n"} for formula in ("-~x", "x.inc")]
    write_export(room.export, [RIGHT, own[0], {"notes.txt": ""}, alike, own[1]])
    edit(room.export / "submission_metadata.yml", ":name: student-05", ":name: Élan")
    room.invent_results()
    for key in ("student-01", "student-02"):
        runs = Store(room.out).load(TaskRuns, key)
        runs.tasks["double"].grade["tasks"][0]["checks"][0].update(status="failed", kind="race")
        Store(room.out).save(runs, key)
    rows = ["student-01,30,Regraded,6,4", "student-02,,,0,0"]
    room.mark("student,override double,reason,report plots,report text", *rows)
    room.grade()
    return room


def students(browser):
    links = browser.find_elements(By.CSS_SELECTOR, "#students td > a:first-child")
    return [link.text.removeprefix("student-") for link in links if link.is_displayed()]


def test_the_table_is_sorted_and_filtered_from_the_keyboard(browser, marked):
    browser.get((marked.out / "index.html").as_uri())
    points = browser.find_element(By.XPATH, "//button[.='Points']")
    points.send_keys(Keys.ENTER)
    assert students(browser) == ["02", "Élan", "04", "01", "03"]
    points.send_keys(Keys.SPACE)
    assert students(browser) == ["01", "Élan", "04", "02", "03"]
    assert text(browser, "[aria-sort=descending]") == "Points"
    browser.find_element(By.ID, "state").send_keys("pending")
    assert students(browser) == ["Élan", "04"]
    browser.find_element(By.ID, "search").send_keys("ELAN 05@example")
    assert students(browser) == ["Élan"] and text(browser, "#count") == "1 of 5"


def test_an_overridden_task_is_marked_and_not_red(browser, marked):
    browser.get((marked.out / "index.html").as_uri())
    assert [cell.text for cell in browser.find_elements(By.CSS_SELECTOR, "td.failed")] == ["0"]
    assert text(browser, "td.overridden") == "30*"


def test_code_is_a_click_away_and_stays_text(browser, marked):
    browser.get((marked.out / "index.html").as_uri())
    assert len(browser.find_elements(By.LINK_TEXT, "(code)")) == 4
    browser.find_element(By.CSS_SELECTOR, "a[href='code/student-04.html']").click()
    assert text(browser, "h2") == "<i>add.py"
    assert text(browser, "tr:nth-child(10)").split(None, 1) == ["10", f"print('{MARKUP}')"]
    assert not browser.find_elements(By.CSS_SELECTOR, "img, i, #injected, script")


def test_a_pair_is_shown_side_by_side_with_shared_lines_marked(browser, marked):
    browser.get((marked.out / "index.html").as_uri())
    browser.find_element(By.LINK_TEXT, "student-01 and student-04").click()
    shared = [line.text.strip() for line in browser.find_elements(By.TAG_NAME, "mark")]
    for name in ("offsets", "at"):
        assert f"{name} = tl.program_id(0) * 1024 + tl.arange(0, 1024)" in shared
    assert MARKUP in text(browser, "body") and MARKUP not in "".join(shared)
    assert not browser.find_elements(By.CSS_SELECTOR, "img, i, #injected, script")
