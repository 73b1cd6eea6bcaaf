"""The private commands that `--on` runs on the other machine."""

from autograder.cli import options as opt
from autograder.course.layout import load_course


def grade_sent(course: opt.CourseDir = None) -> None:
    from autograder.remote.grading import grade_here

    grade_here(load_course(course))


def grade_class_sent(course: opt.CourseDir = None) -> None:
    from autograder.classroom.scheduling.elsewhere import grade_here

    grade_here(load_course(course).root)


COMMANDS = (grade_sent, grade_class_sent)
