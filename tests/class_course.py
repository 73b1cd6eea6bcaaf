"""A course small enough to grade a class of it in seconds."""

import csv
import json
from dataclasses import replace

from autograder.classroom import workflow
from autograder.classroom.scheduling import plan
from autograder.classroom.scheduling.class_job import ClassJob, Request
from autograder.classroom.store.records import ClassList, Intake, TaskRuns
from autograder.grades.record import Check, Grade, TaskResult, Timing
from autograder.judge.grader import software
from scripts.sample_class import blank_pdf, write_files

ASSIGNMENT = """\
version = 1
title = "Small steps"

[[task]]
id = "add"
title = "Add one"
file = "add.py"
entry = "add(x)"
points = 40

[[task]]
id = "double"
title = "Double"
file = "double.py"
entry = "double(x)"
points = 30

[[task]]
id = "speed"
title = "Add one, quickly"
file = "add.py"
entry = "add(x)"
points = 20
requires = ["add"]
speed = { full = 1.25, zero = 4.0 }

[[task]]
id = "report"
title = "Report"
file = "report.pdf"
points = 10
max_pages = 2
rubric = [
    { id = "plots", title = "Plots", points = 6 },
    { id = "text", title = "Text", points = 4 },
]
"""
HEAD = """\
import pytest
import torch

from autograder.testing import Random, time_against

"""
PUBLIC = '''
@pytest.mark.task("add", weight=1)
def test_add(student):
    """Whole blocks"""
    assert student.add(torch.ones(1024)).eq(2).all()

@pytest.mark.task("double")
def test_double(student):
    """Doubles"""
    assert student.double(torch.ones(1024) * 3).eq(6).all()

@pytest.mark.task("speed")
@pytest.mark.gpu
def test_speed(student):
    """Against torch"""
    time_against(student.add, lambda x: x + 1, [Random((1 << 24,))], lambda result, x: None)
'''
HIDDEN = '''
@pytest.mark.task("add")
def test_ragged(student):
    """A ragged tail"""
    assert student.add(torch.ones(1077)).eq(2).all()
'''
KERNEL = """\
import torch, triton, triton.language as tl

@triton.jit
def kernel(x_ptr, out_ptr, n):
    offsets = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    x = tl.load(x_ptr + offsets, mask=offsets < n, other=0)
    tl.store(out_ptr + offsets, {formula}, mask=offsets < n)

def {name}(x):
    out = torch.empty_like(x)
    kernel[(triton.cdiv(x.numel(), 1024),)](x, out, x.numel())
    return out
"""
RIGHT = {
    "add.py": KERNEL.format(name="add", formula="x + 1"),
    "double.py": KERNEL.format(name="double", formula="x * 2"),
    "report.pdf": blank_pdf(1),
}
UNMASKED = {**RIGHT, "add.py": RIGHT["add.py"].replace(", mask=offsets < n, other=0", "")}


def make_course(root, settings=""):
    files = {
        "course.toml": f'version = 1\ntitle = "Test"\ncurrent = "lab"\n{settings}',
        "assignments/lab_small/assignment.toml": ASSIGNMENT,
        "assignments/lab_small/tests/test_public.py": HEAD + PUBLIC,
        "assignments/lab_small/hidden_tests/test_hidden.py": HEAD + HIDDEN,
        "solutions_private/seed.txt": "secret\n",
    }
    write_files(root, files)
    return root


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


class Classroom:
    """A course, an export and an output folder, side by side."""

    def __init__(self, folder, settings=""):
        self.course = make_course(folder / "course", settings)
        self.export, self.out = folder / "export", folder / "out"
        self.assignment = self.course / "assignments/lab_small/assignment.toml"
        self.said = []

    @property
    def arguments(self):
        places = [self.export, "--out", self.out, "--course", self.course]
        return ["grade-class", "lab", *map(str, places), "--unconfined", "--device", "cpu"]

    def request(self):
        return Request(
            str(self.course), "lab", str(self.export), str(self.out), "cpu", unconfined=True, jobs=1
        )

    def grade(self, **options):
        self.said.clear()
        overview, failures = workflow.grade_class(
            self.request(), workflow.ClassOptions(**options), self.said.append
        )
        assert not failures
        return overview

    def invent_results(self, ratios=(), cards=(), **options):
        """Store passes as a GPU would have, for the tests of what comes after grading."""
        job = ClassJob(self.request())
        workflow.prepare(job, workflow.ClassOptions(**options), self.said.append)
        for i, key in enumerate(job.store.load(ClassList).handins):
            code, runs = job.store.load(Intake, key).code, {}
            card = cards[i] if cards else "Card A"
            now = plan.Conditions(job.suite.tests, card, "", 60, "", 0)
            for task in job.tasks if code else ():
                grade = passing(task, card, ratios[i] if ratios else 1.0)
                runs[task.id] = plan.after_run(task, code[task.id], runs, now, "timing", grade)
            job.store.save(TaskRuns(runs), key)

    def mark(self, *rows):
        write_files(self.out, {"marks.csv": "\n".join(rows)})

    def table(self, name="gradebook.csv"):
        with (self.out / name).open(encoding="utf-8-sig", newline="") as file:
            return {next(iter(row.values())): row for row in csv.DictReader(file)}

    def results(self, key):
        return json.loads((self.out / "students" / key / "results.json").read_text())

    def run_times(self):
        """When each task of each student was last run."""
        stored = {
            p.parent.name: json.loads(p.read_text())
            for p in self.out.glob("store/work/*/runs.json")
        }
        return {
            (key, task): found["when"]
            for key, runs in stored.items()
            for task, found in runs["tasks"].items()
        }


def passing(task, card, ratio=1.0):
    check = Check(f"tests/test_public.py::test_{task.id}", task.title, "passed")
    if task.speed and card:
        check = replace(check, timings=(Timing("4096", 100 * ratio, 100.0, 0.8),))
    elif task.speed:
        check = replace(check, status="pending", kind="needs_gpu")
    result = TaskResult(task.id, task.title, task.points, (check,), speed=task.speed)
    return Grade("lab", "Small steps", (result,), gpu=card, software=software())
