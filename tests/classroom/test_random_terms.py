"""Random terms against a simple model: no final total is wrong, and no decision is lost.

`TERMS=1000 pytest tests/classroom/test_random_terms.py` plays more of them.
"""

import itertools
import math
import os
import random
from dataclasses import dataclass, field

import pytest
from class_term import CODE, Student, Term

from autograder.classroom.reports import write
from scripts.sample_class import write_files

PEOPLE = range(5)
NAMES = ("student-01", "student-01", "student-02", "student-03", "student-04")
TOTAL, REPORT, EXTENSION = "override total", "report plots", "extension days"


@dataclass
class Upload:
    people: frozenset
    version: int  # `double` is wrong in the odd ones
    days_late: int
    number: int
    replaced: bool = False  # by staff, with a right `double`


@dataclass
class Decision:
    people: frozenset
    column: str
    value: object
    made_for: object  # a version of the work
    confirmed_for: set = field(default_factory=set)


class Killed(BaseException):
    pass


def email(person):
    return f"s{person}@example.edu"


class Model:
    """It knows who is who. The staff in it see only the last run's files, and edit marks.csv."""

    def __init__(self, term, chance, monkeypatch):
        self.term, self.chance, self.monkeypatch = term, chance, monkeypatch
        self.on_canvas = chance.random() < 0.3
        self.numbers = itertools.count(8000)
        self.uploads, self.decisions, self.ids = [], {}, {}
        self.seen = {}  # by person: their upload when staff last looked, with its version
        self.ever_replaced = set()
        self.typed = set()
        self.one_has_left = False  # since the last run
        lines = [f"{NAMES[p]},{500 + p},{p + 1},{email(p)}" for p in PEOPLE]
        term.roster.write_text("\n".join(["Student,ID,SIS User ID,Email", *lines]))
        self.has_roster = self.on_canvas or chance.random() < 0.6
        self.hand_in()

    def upload_of(self, person):
        return next((upload for upload in self.uploads if person in upload.people), None)

    def version(self, person, column):
        upload = self.upload_of(person)
        return upload and (upload.version, upload.replaced and column == TOTAL)

    # What students do

    def hand_in(self):
        person = self.chance.choice(PEOPLE)
        old = self.upload_of(person)
        number = next(self.numbers)
        days = self.chance.choice([0, 0, 1, 3]) * (not self.on_canvas)
        version = 2 * number + self.chance.randrange(2)
        new = Upload(old.people if old else frozenset([person]), version, days, number)
        self.uploads = [upload for upload in self.uploads if upload is not old] + [new]

    def change_group(self):
        person, upload = self.chance.choice(PEOPLE), self.chance.choice(self.uploads)
        if self.on_canvas or upload.people == {person}:
            return
        joins = person not in upload.people
        if not joins and self.one_has_left:
            return  # a run is refused if most hand-ins have gone
        self.one_has_left |= not joins
        if old := self.upload_of(person):
            old.people -= {person}
        if joins:
            upload.people |= {person}
        self.uploads = [upload for upload in self.uploads if upload.people]

    def change_ids(self):
        if self.chance.random() < 0.4:
            self.ids = {p: f"00{p + 1}" for p in PEOPLE} if not self.ids else {}
        else:  # perhaps a classmate's. A namesake's would look just like a change of email.
            person = self.chance.choice(PEOPLE)
            choices = [person + 1, 3 + person] if person < 2 else range(1, 8)
            self.ids[person] = str(self.chance.choice(choices))

    # What staff do

    def decide(self):
        if not self.seen:
            return
        person = self.chance.choice(sorted(self.seen))
        key, people, versions = self.seen[person]
        column = self.chance.choice([REPORT, REPORT, REPORT, EXTENSION, TOTAL])
        value = self.chance.randint(0, 6)
        value = "EX" if column == TOTAL and value > 4 else value
        member = email(person) if column != REPORT and len(people) > 1 and value in (1, 2) else ""
        row = key, member
        earlier = self.decisions.get((row, column))
        whose = frozenset([person]) if member else people
        if earlier and self.chance.random() < 0.3:
            del self.decisions[row, column]
            self.term.enter(key, {column: ""}, member)
        elif (whose, column, value) not in self.typed:  # the same again would be no new mark
            self.decisions[row, column] = Decision(whose, column, value, versions[column])
            self.term.enter(key, {column: value}, member)
            self.typed.add((whose, column, value))

    def replace(self):
        upload = self.chance.choice(self.uploads)
        if upload.version % 2 and not upload.replaced:
            self.run()
            upload.replaced = True
            self.ever_replaced |= upload.people
            path = self.term.roster.with_name("double.py")
            write_files(path.parent, {path.name: f"{CODE['double.py']}# {upload.version}\n"})
            self.run(student=email(min(upload.people)), replacement=path, reason="Wrong draft")

    def confirm(self):
        """Staff look at the work again, and let its marks stand."""
        self.run()
        for person in self.seen:
            if "The work has changed" in self.term.row(email(person))["attention"]:
                for other in self.seen[person][1]:
                    for decision in self.deciding(other, TOTAL) or self.deciding(other, REPORT):
                        decision.confirmed_for.add(self.version(other, decision.column))
                return self.term.confirm(email(person))

    def restore(self):
        if not self.ever_replaced:  # marks.csv has no files
            self.run()
            self.term.restore()
            self.run()

    def run(self, **options):
        self.export()
        self.term.grade(roster=self.term.roster if self.has_roster else None, **options)
        self.check()

    def kill(self):
        """At any one write."""
        self.export()
        writes, last, real = itertools.count(), self.chance.randrange(25), os.fsync

        def fsync(descriptor):
            if next(writes) == last:
                raise Killed
            real(descriptor)

        with self.monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            try:
                self.term.grade(roster=self.term.roster if self.has_roster else None)
            except Killed:
                self.seen = {}  # staff wait for a whole run
                return
        self.check()

    def export(self):
        self.chance.shuffle(self.uploads)
        files, uploads = {}, {}
        for upload in self.uploads:
            double = CODE["double.py"].replace("x * 2", "x * 3" if upload.version % 2 else "x * 2")
            work = {**CODE, "double.py": f"{double}# version {upload.version}\n"}
            people = self.chance.sample(sorted(upload.people), len(upload.people))
            students = [Student(NAMES[p], email(p), self.ids.get(p, "")) for p in people]
            uploads[upload.number] = students, work, 24 * upload.days_late - 1
            prefix = f"{NAMES[people[0]].replace('-', '')}_{500 + people[0]}_{upload.number}"
            files |= {f"{prefix}_{name}": text for name, text in work.items()}
        self.term.files(files) if self.on_canvas else self.term.gradescope(uploads)

    # What must hold

    def deciding(self, person, column):
        upload = self.upload_of(person)
        people = upload.people if upload and column == REPORT else {person}
        found = {
            row: each
            for (row, _), each in self.decisions.items()
            if each.column == column and each.people & people
        }
        for_member = [each for (_, member), each in found.items() if member and column == TOTAL]
        return for_member or list(found.values())

    def standing(self, person, column):
        found, now = self.deciding(person, column), self.version(person, column)
        fresh = {each.value for each in found if each.value == "EX" or each.made_for == now}
        all_confirmed = all(now in each.confirmed_for for each in found)
        return fresh or {each.value for each in found if all_confirmed}

    def expected(self, person):
        """The total, or None if it may not be final."""
        upload = self.upload_of(person)
        if self.deciding(person, TOTAL):
            totals = self.standing(person, TOTAL)
            return str(*totals) if len(totals) == 1 else None
        if not upload or len(marks := self.standing(person, REPORT)) != 1:
            return None
        earned = min(marks) + (90 if upload.replaced or upload.version % 2 == 0 else 60)
        extension = max((each.value for each in self.deciding(person, EXTENSION)), default=0)
        days = max(0, upload.days_late - extension)
        return f"{earned - math.floor(earned * days * 10 + 1e-6) / 100:g}"

    def check(self):
        rows = {row["email"]: row for row in self.term.sheet("gradebook.csv")}
        present = [p for p in PEOPLE if self.has_roster or self.upload_of(p)]
        assert sorted(rows) == [email(p) for p in present]
        self.seen, self.one_has_left = {}, False
        for person in present:
            row, expected = rows[email(person)], self.expected(person)
            if row["total"]:
                assert row["total"] == expected, (person, row)
            elif expected is not None:  # it may wait only for a doubt that the model lacks
                differ = len({each.value for each in self.deciding(person, REPORT)}) > 1
                differ |= len({each.value for each in self.deciding(person, TOTAL)}) > 1
                causes = ["somebody like this student", *["keep one entry"] * differ]
                assert any(cause in row["attention"] for cause in causes), (person, row)
            upload = self.upload_of(person)
            versions = {
                column: self.version(person, column) for column in (TOTAL, REPORT, EXTENSION)
            }
            people = upload.people if upload else frozenset([person])
            self.seen[person] = row["student"], people, versions
        sheet = {(row["student"], row["member"]): row for row in self.term.sheet()}
        for (row, column), decision in self.decisions.items():
            assert sheet[row][column] == str(decision.value)


ONE_ROW = 'rubric = [{ id = "plots", title = "Plots", points = 10 }]\n'


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("TERMS", 8))))
def test_a_random_term(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    monkeypatch.setattr(write, "write_staff_pages", lambda *given: given[4])  # half of the time
    term, chance = Term(tmp_path, monkeypatch), random.Random(seed)
    term.assignment.write_text(term.assignment.read_text().partition("rubric = [")[0] + ONE_ROW)
    model = Model(term, chance, monkeypatch)
    weights = {model.hand_in: 5, model.change_group: 3, model.change_ids: 2, model.decide: 12}
    weights |= {model.run: 4, model.kill: 2, model.confirm: 1, model.replace: 1, model.restore: 0.5}
    for step in [model.hand_in, model.hand_in, model.run]:
        step()
    for step in chance.choices(list(weights), list(weights.values()), k=30):
        step()
    model.run()
