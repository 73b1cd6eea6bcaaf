"""The class's pages, in headless Chromium."""

import pytest
from class_course import RIGHT, Classroom, edit
from selenium.webdriver.common.by import By

from autograder.classroom.store.folder import Store
from autograder.classroom.store.records import TaskRuns
from scripts.sample_class import write_export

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
