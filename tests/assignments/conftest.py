"""These tests check the course's content, and so nothing that course.toml leaves out."""

import pytest

from autograder.course.layout import Course


@pytest.fixture(autouse=True)
def skip_what_is_left_out(monkeypatch):
    """A test that asks for such an assignment by its name is skipped."""
    find = Course.assignment

    def find_or_skip(course, name=None):
        assignment = find(course, name)
        if course.leaves_out(assignment.folder):
            pytest.skip(f"course.toml leaves {assignment.name} out")
        return assignment

    monkeypatch.setattr(Course, "assignment", find_or_skip)
