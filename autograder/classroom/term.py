"""A term's class folders as one gradebook, with each student's slip days spent."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from autograder.classroom import guards
from autograder.classroom.assessment import GradingRules, State
from autograder.classroom.exports.handin import Person
from autograder.classroom.people import identity, lateness
from autograder.classroom.people.sheet import as_csv, safe
from autograder.classroom.reports.gradebook import CANVAS_COLUMNS, canvas_cells
from autograder.classroom.scheduling.class_job import ClassJob, Request
from autograder.classroom.store.folder import Store
from autograder.classroom.store.records import ClassList
from autograder.classroom.totals import Totals
from autograder.course.layout import Course
from autograder.course.settings import Late, possible_points
from autograder.errors import UsageError


@dataclass(frozen=True)
class Mark:
    """One student's result in one assignment."""

    state: State
    total: float
    days_late: int | None
    at_stake: float | None  # the points that lateness takes a share of; None if staff set the total
    handed_in: bool
    slip_days: int = 0

    @property
    def exported(self) -> str:
        return {"final": f"{self.total:g}", "excused": "EX"}.get(self.state, "")


@dataclass
class Student:
    person: Person
    marks: dict[str, Mark] = field(default_factory=dict)  # by assignment
    attention: list[str] = field(default_factory=list)
    may_be_another: bool = False


@dataclass(frozen=True)
class Term:
    assignments: list[GradingRules]  # in the order of their due dates
    students: list[Student]

    def canvas_import(self) -> str:
        titles = [safe(rules.assignment.settings.title) for rules in self.assignments]
        possible = [f"{possible_points(rules.tasks):g}" for rules in self.assignments]
        rows = [[*CANVAS_COLUMNS, *titles], ["Points Possible", "", "", "", "", *possible]]
        for student in self.students:
            marks = (student.marks.get(rules.assignment.name) for rules in self.assignments)
            cells = [mark.exported if mark else "" for mark in marks]
            if any(cells) and not student.person.is_anonymous:
                rows.append([*canvas_cells(student.person), *cells])
        return as_csv(rows)

    def details(self) -> str:
        rows = [["name", "id", "email", "assignment", "status", "days_late", "slip_days", "total"]]
        for student in self.students:
            p = student.person
            for name, mark in student.marks.items():
                days = "unknown" if mark.days_late is None else str(mark.days_late)
                who = map(safe, (p.shown, p.id or p.canvas_id, p.email))
                rows.append([*who, name, mark.state, days, str(mark.slip_days), mark.exported])
        return as_csv(rows)


def read_term(course: Course, folders: Sequence[Path]) -> Term:
    opened = [_open(course, folder) for folder in dict.fromkeys(map(Path.resolve, folders))]
    opened.sort(key=lambda each: _order(each[0]))
    titles = [rules.assignment.settings.title for rules, _ in opened]
    if twice := [title for title in titles if titles.count(title) > 1]:
        raise UsageError(f"Two of the folders hold grades for {twice[0]!r}. Name one of them.")
    students: list[Student] = []
    for rules, marks in opened:
        links = identity.link([student.person for student in students], [p for p, _ in marks])
        for i, (person, mark) in enumerate(marks):
            if i not in links:
                students.append(Student(person))
            student = students[links.get(i, -1)]
            name = max(person.name, student.person.name, key=lambda name: " " in name)
            student.person = replace(identity.updated(student.person, person), name=name)
            student.marks[rules.assignment.name] = mark
    _note_lookalikes(students, course.settings.late.slip_days)
    policies = {rules.assignment.name: rules.deadline.policy for rules, _ in opened}
    for student in students:
        _spend_slip_days(student, policies, course.settings.late.slip_days)
    students.sort(key=lambda student: student.person.shown.casefold())
    return Term([rules for rules, _ in opened], students)


def _open(course: Course, folder: Path) -> tuple[GradingRules, list[tuple[Person, Mark]]]:
    members = Store(folder).load(ClassList)
    if not members.handins:
        raise UsageError(f"{folder} holds no grades. Name the --out folders of grade-class.")
    job = ClassJob(Request(str(course.root), members.assignment, "", str(folder)))
    with job.store.locked():
        guards.require_same_course(job.store, job.course, job.assignment)
        guards.require_marks(job.store)
        rules = job.rules(members := job.store.load(ClassList))
        totals, marks = Totals(job.store, rules, members), dict[int, tuple[Person, Mark]]()
        for key, handin in members.handins.items():
            numbers = dict(zip(handin.people, members.owners[key], strict=True))
            for people, a in totals.of(key).parts:
                for person in people:
                    mark = Mark(
                        a.state, a.total.earned, a.days_late, a.at_stake, bool(handin.files)
                    )
                    if numbers[person] in marks:  # in two hand-ins
                        mark = replace(mark, state="pending", days_late=None)
                    marks[numbers[person]] = replace(person, upload=""), mark
    return rules, list(marks.values())


def _order(rules: GradingRules) -> tuple[float, str]:
    due = rules.assignment.settings.due
    return due.timestamp() if due else float("inf"), rules.assignment.name


def _note_lookalikes(students: Sequence[Student], slip_days: int) -> None:
    """Two rows with no hand-in in common may be one student, who has one set of slip days."""
    people = [student.person for student in students]
    days = [sum(mark.days_late or 0 for mark in s.marks.values()) for s in students]
    work = [{name for name, mark in s.marks.items() if mark.handed_in} for s in students]
    everything = set[str]().union(*work)
    late = [i for i in range(len(students)) if days[i] and work[i] != everything]
    for i, alike in enumerate(identity.lookalikes(people, people)):
        student = students[i]
        if days[i] and slip_days:  # whatever their names, if it would matter
            over = (j for j in late if days[i] + days[j] > slip_days)
            alike |= {j for j in over if not identity.have_other_ids(people[i], people[j])}
        for j in sorted(alike - {i}):
            other = students[j]
            if work[i] and work[j] and work[i].isdisjoint(work[j]):
                student.may_be_another = True
                student.attention.append(
                    f"May be the same person as {identity.describe(other.person)}. "
                    "Grade each folder with one --roster that has every kind of id that they use."
                )


def _spend_slip_days(student: Student, policies: dict[str, Late], left: int) -> None:
    unsure = student.may_be_another
    for name, policy in policies.items():
        if (mark := student.marks.get(name)) is None:
            student.attention.append(f"{name} has no row for this student.")
            continue
        can_spend = left and policy.has_penalty and policy.max_slip_days != 0
        if can_spend and mark.at_stake is not None and mark.days_late != 0:
            days, earned = mark.days_late or 0, mark.at_stake
            spent = lateness.slip_days_to_spend(earned, days, left, policy)
            saved = lateness.penalty(earned, days, policy)
            saved -= lateness.penalty(earned, days - spent, policy)
            mark = replace(mark, total=round(mark.total + saved, 2), slip_days=spent)
            if unsure and mark.state == "final":
                mark = replace(mark, state="pending", slip_days=0)
                student.attention.append(f"{name} is late, and the slip days left are not known.")
            elif mark.state == "final":
                left -= spent
            else:
                mark, unsure = replace(mark, slip_days=0), True
        if not student.marks[name].exported:
            student.attention.append(f"{name} is {mark.state}.")
        student.marks[name] = mark
