"""The card that a course names is the one that the emulator stands in for."""

import dataclasses

import pytest
from samples import FILE, in_wrapper, messages

from autograder.audit.variants import solution_files
from autograder.classroom.store.fingerprints import read_suite
from autograder.release.contents import course_settings


def with_card(course, card):
    return dataclasses.replace(course, settings=dataclasses.replace(course.settings, card=card))


def test_student_code_sees_it(grader, course, grade_files, monkeypatch):
    monkeypatch.setattr(grader, "course", with_card(course, "L4"))
    source = in_wrapper("raise ValueError(torch.cuda.get_device_capability())")
    assert "(8, 9)" in messages(grade_files("hw1", "task02", {FILE: source}))


@pytest.mark.slow
@pytest.mark.parametrize("task", ["attention", "attention_causal"])
def test_the_solutions_path_for_hopper_passes(grader, course, grade_files, monkeypatch, task):
    """The hidden tests' rising scores make it start again with the online softmax."""
    monkeypatch.setattr(grader, "course", with_card(course, "H100"))
    checks = grade_files("hw4", task, solution_files(course.assignment("hw4"))).checks
    assert {(check.status, check.kind) for check in checks} == {("passed", "")}


def test_students_get_it_and_a_change_grades_the_class_again(course):
    changed, hw1 = with_card(course, "T4"), course.assignment("hw1")
    assert b'card = "T4"' in course_settings(changed, "hw1")
    assert read_suite(changed, hw1).tests != read_suite(course, hw1).tests


def test_an_unknown_one_is_refused(course):
    with pytest.raises(ValueError, match="A100, H100, L4, T4"):
        with_card(course, "V100")
