"""A class whose exports and marks change over a term. Its verdicts are made up, to be quick."""

import csv
import re
import shutil
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import yaml
from class_course import RIGHT, Classroom, edit, passing

from autograder.classroom import workflow
from autograder.classroom.scheduling import plan
from autograder.classroom.store.records import Intake, Sources, TaskRuns
from autograder.grades.record import Check
from scripts.sample_class import write_files

DUE = datetime.fromisoformat("2030-10-01T23:59:59+00:00")
POLICY = "[late]\npercent_per_day = 10\n"
CODE = {name: text for name, text in RIGHT.items() if name.endswith(".py")}
FULL = {"report plots": 6, "report text": 4}


@dataclass(frozen=True)
class Student:
    name: str
    email: str = ""
    sid: str = ""


def student(number, **changes):
    return replace(Student(f"student-{number:02}", f"s{number}@example.edu"), **changes)


def made_up_verdicts(job, keys, say, meanwhile):
    """In place of `grade_all`. A task passes if its file has the right formula."""
    meanwhile()
    now = plan.Conditions(job.suite.tests, "Card A", "", 60, "", job.request.round)
    for key in keys:
        code, runs = job.store.load(Intake, key).code, job.store.load(TaskRuns, key).tasks
        text = "".join(job.store.load(Sources, key).files.values())
        for task in job.tasks if code else ():
            if plan.is_due(task, code[task.id], runs, now, "timing"):
                grade = passing(task, "Card A")
                if ("x * 2" if task.id == "double" else "x + 1") not in text:
                    failed = replace(grade.tasks[0], checks=(Check("test", "", "failed"),))
                    grade = replace(grade, tasks=(failed,))
                runs[task.id] = plan.after_run(task, code[task.id], runs, now, "timing", grade)
        job.store.save(TaskRuns(runs), key)
    return {}


class Term(Classroom):
    def __init__(self, folder, monkeypatch, settings=POLICY):
        super().__init__(folder, settings)
        monkeypatch.setattr(workflow, "grade_all", made_up_verdicts)
        edit(self.assignment, "version = 1", f"version = 1\ndue = {DUE.isoformat()}")
        self.roster = folder / "roster.csv"

    def files(self, files):
        shutil.rmtree(self.export, ignore_errors=True)
        write_files(self.export, files)

    def gradescope(self, uploads):
        """By submission number: its students, files and hours late, and more for its entry."""
        files, entries = {}, {}
        for number, (students, work, hours, *more) in uploads.items():
            name = f"submission_{number}"
            files |= {f"{name}/{file}": content for file, content in work.items()}
            entries[name] = {
                ":submitters": [
                    {":name": s.name, ":sid": s.sid, ":email": s.email} for s in students
                ],
                ":created_at": f"{DUE + timedelta(hours=hours):%Y-%m-%d %H:%M:%S} Z",
                **dict(*more),
            }
        self.files({**files, "submission_metadata.yml": yaml.dump(entries, sort_keys=False)})

    def with_roster(self, *lines):
        self.roster.write_text("\n".join(lines))
        return self.grade(roster=self.roster)

    def sheet(self, name="marks.csv"):
        with (self.out / name).open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        return [{re.sub(r" \(max.*", "", k): value for k, value in row.items()} for row in rows]

    def save(self, rows):
        with (self.out / "marks.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)

    def enter(self, key, cells, member=""):
        """As staff would: in the key's row, or in a new one at the end."""
        rows = self.sheet()
        found = [row for row in rows if (row["student"], row["member"]) == (key, member)]
        if not found:
            rows += (found := [{"student": key, "member": member}])
        found[0].update(cells)
        if any(column.startswith("override") for column in cells):
            found[0]["reason"] = "Agreed"
        self.save(rows)

    def row(self, who):
        """Of gradebook.csv, by a name, an id or an email."""
        rows = self.sheet("gradebook.csv")
        (found,) = [row for row in rows if who in (row["name"], row["id"], row["email"])]
        return found

    def total(self, who):
        return self.row(who)["total"] or self.row(who)["status"]

    def confirm(self, who):
        row = self.row(who)
        group = [each for each in self.sheet("gradebook.csv") if each["student"] == row["student"]]
        codes = re.findall(r"enter (\w+) under", " ".join(each["attention"] for each in group))
        assert codes, row
        earlier = [each["checked"] for each in self.sheet() if each["student"] == row["student"]]
        self.enter(row["student"], {"checked": " ".join([*earlier, *codes])})

    def restore(self):
        """Start a new folder from marks.csv alone."""
        marks = (self.out / "marks.csv").read_bytes()
        shutil.rmtree(self.out)
        write_files(self.out, {"marks.csv": marks})
