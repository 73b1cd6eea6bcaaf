"""The handouts agree with the assignments, and stand alone in a release."""

import dataclasses
import re
from pathlib import Path

import pytest

from autograder.course.layout import load_course
from scripts import figures, handouts

COURSE = load_course(Path(__file__).resolve().parents[2])
# A set of drills has a handout of another form.
GRADED = [each for each in COURSE.assignments() if not all(task.family for task in each.tasks)]

each_assignment = pytest.mark.parametrize("assignment", GRADED, ids=lambda each: each.name)


def text_of(assignment):
    return handouts.path_of(COURSE, assignment).read_text(encoding="utf-8")


@each_assignment
def test_generated_parts_are_there_and_fresh(assignment):
    text, tasks = text_of(assignment), assignment.tasks
    needed = {"points", "rules", *(f"task {task.id}" for task in tasks)}
    needed |= {"speed" for task in tasks if task.speed} | {
        "rubric" for task in tasks if task.rubric
    }
    assert set(handouts.PART.findall(text)) == needed
    assert handouts.refreshed(text, assignment) == text, "Run: python -m scripts.handouts"


def test_a_changed_threshold_is_drift():
    assignment = COURSE.assignment("hw2")
    tasks = tuple(
        dataclasses.replace(task, speed=task.speed and dataclasses.replace(task.speed, zero=100))
        for task in assignment.tasks
    )
    settings = dataclasses.replace(assignment.settings, task=tasks)
    changed = dataclasses.replace(assignment, settings=settings)
    assert "0.01× or less" in handouts.refreshed(text_of(assignment), changed)


@each_assignment
def test_each_kernel_task_is_fully_stated(assignment):
    sections = re.split(r"(?m)^#+ ", text_of(assignment))
    for task in assignment.tasks:
        found = [text for text in sections if f"BEGIN task {task.id} " in text]
        assert len(found) == 1, f"{task.id} needs one section: see docs/new-task.md"
        if task.entry and not task.speed:
            for part in ("```math", "**Inputs:**", "**Tolerance:**"):
                assert part in found[0], f"{task.id} lacks {part}"


@each_assignment
def test_links_and_figures(assignment):
    links = set(re.findall(r"\]\(([\w.]+/[\w./]+)(?:#[\w-]+)?\)", text_of(assignment)))
    assert {"../docs/setup.md", "../docs/debugging.md"} <= links
    assert [link for link in links if not (COURSE.root / "handouts" / link).is_file()] == []
    drawn = {f"figures/{assignment.name}/{name}.png" for name in figures.FIGURES[assignment.name]}
    assert drawn <= links


@each_assignment
def test_no_other_assignment_is_named(assignment):
    others = [each.name for each in COURSE.assignments() if each.name != assignment.name]
    assert [name for name in others if name in text_of(assignment)] == []


def test_a_figure_is_drawn(tmp_path):
    figures.draw(figures.FIGURES["hw1"]["task06"], tmp_path / "figure.png")
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
