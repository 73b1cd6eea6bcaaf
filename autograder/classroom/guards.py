"""Refuse a run that would replace or publish a class's grades by mistake."""

from autograder.classroom.people import marks
from autograder.classroom.store.folder import Store
from autograder.classroom.store.records import ClassList, ScoreHistory
from autograder.course.layout import Assignment, Course
from autograder.course.settings import same_term
from autograder.errors import UsageError
from autograder.files import file_fingerprint


def require_same_course(store: Store, course: Course, assignment: Assignment) -> None:
    earlier, term = store.load(ClassList), course.settings.term
    if earlier.assignment not in ("", assignment.name):
        raise UsageError(f"{store.out} holds {earlier.assignment}'s grades. Name another --out.")
    if earlier.hidden_tests and not assignment.hidden_tests.is_dir():
        raise UsageError(
            f"{store.out} was graded with hidden tests, and the course in {course.root} has none. "
            "Name the instructor's copy with --course."
        )
    if earlier.term and not same_term(earlier.term, term):
        raise UsageError(
            f"{store.out} holds the grades of {earlier.term}, and the course is now in "
            f"{term or 'no term'}. Name another --out, or check that term's course out."
        )


def require_same_class(store: Store, members: ClassList) -> None:
    before = [key for key, handin in store.load(ClassList).handins.items() if handin.files]
    now = {
        n for key, handin in members.handins.items() if handin.files for n in members.owners[key]
    }
    gone = sum(now.isdisjoint(members.owners[key]) for key in before)
    if gone > max(1, len(before) / 2):
        raise UsageError(
            f"{gone} of the {len(before)} submissions in {store.out} are not among these. Give the "
            "whole class, or another --out. For one late hand-in, use --student and --replace."
        )


def require_marks(store: Store) -> None:
    path = store.out / marks.FILE
    if store.load(ScoreHistory).marked and not path.exists():
        raise UsageError(
            f"{path} had entries, and is gone. Save it there again, as CSV. "
            "To start afresh, put the one word `student` in it."
        )


def marks_stamp(store: Store) -> str:
    path = store.out / marks.FILE
    return file_fingerprint(path) if path.exists() else ""


def require_marks_applied(store: Store) -> None:
    if store.load(ScoreHistory).marks != marks_stamp(store):
        raise UsageError(
            f"{store.out / marks.FILE} has changed since these grades were written. "
            "Run grade-class again first."
        )
