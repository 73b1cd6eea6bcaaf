"""The part of a course that a run needs, by its paths on the far side."""

from autograder.course.layout import HIDDEN_TESTS, Assignment, Course
from autograder.release import contents
from autograder.release.contents import Files
from autograder.submission.sources import Submission


def settings_only(course: Course) -> Files:
    return {"course/course.toml": contents.course_settings(course, course.settings.current)}


def for_grading(course: Course, assignment: Assignment, *, hidden: bool) -> Files:
    return _there(contents.course_for_grading(course, assignment, hidden=hidden))


def for_audit(course: Course, assignment: Assignment) -> Files:
    solutions = contents.read_files(contents.visible_files(assignment.solutions), course.root)
    return for_grading(course, assignment, hidden=True) | _there(solutions)


def own_work(submission: Submission, assignment: Assignment) -> dict[str, str]:
    """Its source files. In an instructor's copy, the assignment's folder has hidden tests too."""
    is_course = submission.origin == assignment.folder.resolve()
    return {
        name: text
        for name, text in submission.sources.items()
        if not (is_course and name.startswith(f"{HIDDEN_TESTS}/"))
    }


def _there(files: Files) -> Files:
    return {f"course/{name}": content for name, content in files.items()}
