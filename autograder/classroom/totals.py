"""Each hand-in's assessments, from the store and marks.csv. It changes nothing."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from autograder.classroom.assessment import Assessment, GradingRules, assess
from autograder.classroom.exports.handin import Person
from autograder.classroom.people import marks
from autograder.classroom.people.decisions import Decisions, Doubt
from autograder.classroom.people.sheet import Sheet
from autograder.classroom.store.folder import Store
from autograder.classroom.store.intake import work_version
from autograder.classroom.store.records import ClassList, Intake, Ledger, Replacements, TaskRuns
from autograder.classroom.store.repair import was_damaged
from autograder.files import short_code


@dataclass(frozen=True)
class Result:
    intake: Intake
    runs: TaskRuns
    # One for the whole group, unless staff or Gradescope have treated its members differently.
    parts: list[tuple[tuple[Person, ...], Assessment]]


class Totals:
    def __init__(self, store: Store, rules: GradingRules, members: ClassList) -> None:
        self._store, self._rules, self._members = store, rules, members
        _, rows = read_rows(store, rules, members)
        self.decisions = Decisions(rows, members, store.load(Ledger))

    def of(self, key: str) -> Result:
        store, handin = self._store, self._members.handins[key]
        intake, runs = store.load(Intake, key), store.load(TaskRuns, key)
        version = work_version(store, key, intake)
        parts: list[tuple[tuple[Person, ...], Assessment]] = []
        for number, person in zip(self._members.owners[key], handin.people, strict=True):
            entered = self.decisions.for_person(key, number, version)
            had_one = entered.replaced or was_damaged(store, Replacements, key)
            if had_one and not store.path(Replacements, key).exists():
                text = "Staff replaced files, which this folder lacks: give --replace again."
                doubts = (*entered.doubts, Doubt(text, short_code("replaced", key, version)))
                entered = replace(entered, doubts=doubts)
            assessment = assess(self._rules, key, handin, person, intake, runs.tasks, entered)
            same = next((i for i, (_, other) in enumerate(parts) if other == assessment), None)
            if same is None:
                parts.append(((person,), assessment))
            else:
                parts[same] = ((*parts[same][0], person), assessment)
        return Result(intake, runs, parts)


def read_rows(
    store: Store, rules: GradingRules, members: ClassList, earlier: Iterable[str] = ()
) -> tuple[Sheet, list[marks.Row]]:
    return marks.read_marks(store.out / marks.FILE, rules.tasks, rules.deadline, members, earlier)
