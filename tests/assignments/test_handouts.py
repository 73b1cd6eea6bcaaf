"""The handouts agree with the assignments, and stand alone in a release."""

import ast
import dataclasses
import re
import runpy
import sys
from pathlib import Path

import pytest
import torch

from autograder.course.layout import load_course
from autograder.emulator.cards import CARDS, T4
from scripts import figures, handouts

COURSE = load_course(Path(__file__).resolve().parents[2])
# A set of drills has a handout of another form.
GRADED = [each for each in COURSE.assignments() if not all(task.family for task in each.tasks)]
CARD = CARDS[COURSE.settings.card]
INDICES = {"indices", "targets", "t", "positions", "starts", "columns", "packed"}
# The tasks whose reference has another name.
RENAMED = {
    **dict.fromkeys(("task01", "task02"), "add"),
    **dict.fromkeys(("task03", "task04"), "outer_add"),
    "task05": "mul_relu",
    "task06": "mul_relu_back",
    "task07": "row_sum",
    "task08": "softmax",
    "task09": "attention",
    "relu_forward": "relu",
    "max_pool_forward": "max_pool",
    "fused_softmax": "softmax",
    "matmul_fp8": "matmul",
    "dropout_mask": "dropout",
    "softmax_cuda": "softmax",
    "histogram_cuda": "histogram",
}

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
    assert handouts.refreshed(text, assignment, CARD) == text, "Run: python -m scripts.handouts"


def test_a_changed_threshold_is_drift():
    assignment = COURSE.assignment("hw2")
    tasks = tuple(
        dataclasses.replace(task, speed=task.speed and dataclasses.replace(task.speed, zero=100))
        for task in assignment.tasks
    )
    settings = dataclasses.replace(assignment.settings, task=tasks)
    changed = dataclasses.replace(assignment, settings=settings)
    assert "0.01× or less" in handouts.refreshed(text_of(assignment), changed, CARD)


def test_the_rules_name_the_courses_card():
    rules = handouts.refreshed("<!-- BEGIN rules -->\n<!-- END -->", GRADED[0], T4)
    assert "compile for the T4 and fit it:** 65,536 bytes" in rules


@pytest.mark.parametrize("hidden", [True, False])
def test_speed_says_which_tests_it_needs(hidden):
    assignment = COURSE.assignment("hw2")
    tasks = tuple(dataclasses.replace(task, requires_hidden=hidden) for task in assignment.tasks)
    settings = dataclasses.replace(assignment.settings, task=tasks)
    changed = dataclasses.replace(assignment, settings=settings)
    text = handouts.refreshed(text_of(assignment), changed, CARD)
    assert ("needs `max_pool_forward` to pass its public tests" in text) != hidden
    assert ("costs only its own points" in text) != hidden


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


def examples_in(text):
    """For each task that has an example, its arguments and its results as the handout has them."""
    in_sections = (
        r"(?s)BEGIN task (\w+) (?:(?!BEGIN task).)*?Example:\*\* `([^`]+)`\s+gives\s+`([^`]+)`"
    )
    in_a_table = r"(?m)^\| `(\w+)` \| `([^`]+)` \| `([^`]+)` \|$"
    return re.findall(in_sections, text) + re.findall(in_a_table, text)


def references_of(assignment):
    """What the public tests compare with, by task. The drills keep theirs beside the tests."""
    folder, names = assignment.public_tests, {}
    for path in [*folder.glob("reference.py")] or folder.glob("test_*.py"):
        names |= runpy.run_path(str(path))
    names |= {task: names[name] for task, name in RENAMED.items() if name in names}
    names |= {drill: row[0] for drill, row in names.get("ACTIVATIONS", {}).items()}
    for drill, gate in names.get("GATES", {}).items():
        names[drill] = lambda x, *dy, gate=gate: gate(*x.chunk(2, -1), *dy)
    return names | {
        "max_pool_backward": lambda i, grad, shape: names["max_pool_backward"](
            i, grad.float(), shape
        ),
        "relu_max_pool": lambda x: names["max_pool"](x.relu()),
        "matmul_max_pool": lambda a, b: names["max_pool"](a @ b),
        "attention_causal": lambda *qkv: names["attention"](*qkv, causal=True),
        "layouts": lambda x, stride: (
            torch.empty_strided(x.shape, stride).copy_(x).as_strided([x.numel()], [1])
        ),
    }


def argument(keyword):
    value = ast.literal_eval(keyword.value)
    dtype = torch.int64 if keyword.arg in INDICES else torch.float64
    return torch.tensor(value, dtype=dtype) if isinstance(value, list) else value


@pytest.mark.parametrize("name", ["hw1", "hw2", "hw3", "hw4", "practice"])
def test_the_examples_agree_with_the_references(name, monkeypatch):
    assignment = COURSE.assignment(name)
    monkeypatch.syspath_prepend(assignment.public_tests)
    monkeypatch.setattr(pytest.mark, "_config", None)  # the grader's marks are unknown here
    references, examples = references_of(assignment), examples_in(text_of(assignment))
    sys.modules.pop("drills", None)
    tasks = {task.id: task for task in assignment.tasks}
    needed = {task.id for task in assignment.tasks if task.entry and not task.speed}
    needed -= {f"{task}_cuda" for task in tasks}  # each shares the example of its twin in Triton
    # One is random, and the other shares the example of `attention`.
    assert {task for task, _, _ in examples} == needed - {"dropout_seeded", "attention_cute"}
    for task, given, stated in examples:
        keywords = ast.parse(f"f({given})", mode="eval").body.keywords
        assert tasks[task].entry.endswith(f"({', '.join(each.arg for each in keywords)})")
        found = references[task](*map(argument, keywords))
        found = found if isinstance(found, tuple | list) else [found]
        for result, numbers in zip(found, ast.literal_eval(f"{stated},"), strict=True):
            value = (result if torch.is_tensor(result) else result.value).double()
            rounded = torch.tensor(numbers, dtype=torch.float64)
            torch.testing.assert_close(rounded, value, rtol=5e-3, atol=1e-5, msg=f"{task}: {value}")
