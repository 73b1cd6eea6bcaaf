"""Bring the generated parts of the handouts up to date: python -m scripts.handouts

A part stands between `<!-- BEGIN name -->` and `<!-- END -->`. The names are `points`, `speed`,
`rubric`, `rules`, and `task ID` for the line under a task's heading.
"""

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from autograder.course.layout import Assignment, Course, load_course
from autograder.course.settings import Task, possible_points
from autograder.emulator.cards import CARDS, Card
from autograder.emulator.findings import MOST_CONFIGURATIONS
from autograder.files import write_atomically

PART = re.compile(r"<!-- BEGIN ([\w ]+?) -->\n.*?<!-- END -->", re.DOTALL)

RULES = """\
1. **Triton does the arithmetic.** The wrapper may allocate, fill with a constant, view, copy and
   cast, and do arithmetic on Python numbers, such as sizes and scalar arguments. It may not compute
   from a tensor's values, with torch, NumPy or Python; for a second step, launch a second kernel.
   Keep each file's name and entry point. Unless a task says otherwise, the kernels' names and
   arguments, tile sizes, atomics and extra launches are your choice.
2. **Memory is checked.** Write every element of the result, and leave the inputs as they are. An
   access outside a tensor fails, and so does using what `torch.empty` left in a buffer. So does a
   race: two programs of one launch touch an address, one of them writing, with no atomic to order
   them (storing equal values is allowed). A program that reads back what its other lanes stored
   needs `tl.debug_barrier()` in between. A masked load without `other=` is only a warning.
3. **Every kernel must compile for the {card} and fit it:** {shared:,} bytes of shared memory,
   32 warps, and 65,535 programs along the grid's second and third axes. This is checked with no
   GPU too. If you autotune, every configuration must be right: up to {configurations} different
   ones are checked.
4. **Each element must be within the tolerance**, with the right shape, dtype and device. A bound
   allows any order of summation, so on inputs where float32 has nothing to round, such as small
   whole numbers, tests ask for the exact answer or nearly. A `tl.dot` on float32 may use TF32, its
   default, only where the task says so.
5. **Every allowed size must work.** At the largest sizes, a launch's first, middle and last
   programs are checked, with no GPU too. That finds accesses out of bounds, int32 offsets that
   wrap, and a block or a grid that stops growing before it covers the input.
6. **Hidden tests are harder, but stay inside the allowed inputs.** Compute each result afresh, on
   the current stream. What your machine cannot judge is *pending*: neither lost nor earned yet."""


def path_of(course: Course, assignment: Assignment) -> Path:
    return course.root / "handouts" / f"{assignment.folder.name}.md"


def refreshed(text: str, assignment: Assignment, card: Card) -> str:
    def fresh(part: re.Match[str]) -> str:
        return f"<!-- BEGIN {part[1]} -->\n\n{_part(part[1], assignment, card)}\n\n<!-- END -->"

    return PART.sub(fresh, text)


def _part(name: str, assignment: Assignment, card: Card) -> str:
    tasks = assignment.tasks
    if name.startswith("task "):
        return _task_line(assignment.select([name.removeprefix("task ")])[-1])
    if name == "points":
        rows = [(f"`{task.id}`", task.title, f"`{task.file}`", _points(task)) for task in tasks]
        total = ("", "**Total**", "", f"**{possible_points(tasks):g}**")
        return _table(("Task", "", "File", "Points"), [*rows, total], numbers=1)
    if name == "rubric":
        rubric = [(row.title, f"{row.points:g}") for task in tasks for row in task.rubric]
        return _table(("What is marked", "Points"), rubric, numbers=1)
    rules = RULES.format(
        card=card.name, shared=card.shared_memory, configurations=MOST_CONFIGURATIONS
    )
    return {"speed": _speed(tasks), "rules": rules}[name]


def _points(task: Task) -> str:
    if task.extra_credit:
        return f"{task.points:g} extra"
    return "optional" if task.optional and not task.points else f"{task.points:g}"


def _task_line(task: Task) -> str:
    tests = "" if task.requires_hidden else " its public tests"
    facts = [
        f"`{task.entry}` in `{task.file}`" if task.entry else f"`{task.file}`",
        f"**{_points(task)}{' points' * bool(task.points)}**",
        f"at most {task.max_pages} pages" * bool(task.max_pages),
        f"writes {_listed(task.writes)}" * bool(task.writes),
        f"torch's {_listed(task.torch_ops)} allowed" * bool(task.torch_ops),
        "TF32 allowed" * task.tf32,
        "no `triton.autotune`" * (not task.autotune),
        "no copying of the inputs outside a kernel" * (not task.copies),
        *(f"needs `{required}` to pass{tests}" for required in task.requires),
    ]
    return " · ".join(filter(None, facts))


def _listed(names: Sequence[str]) -> str:
    return " and ".join(f"`{name}`" for name in names)


def _speed(tasks: Sequence[Task]) -> str:
    rows = [
        (
            f"`{task.id}`",
            f"{1 / ramp.full:.2f}× or more",
            f"{1 / math.sqrt(ramp.full * ramp.zero):.2f}×",
            f"{1 / ramp.zero:.2f}× or less",
        )
        for task in tasks
        if (ramp := task.speed)
    ]
    public_suffice = not any(task.requires_hidden and task.requires for task in tasks if task.speed)
    counts = (
        "Speed counts once the function passes its **public** tests, and the timed results are\n"
        "right. A hidden test that fails costs only its own points.\n\n"
    )
    explanation = counts * public_suffice + (
        "Your speed-up is torch's time divided by yours, measured in the same run, with a cold L2\n"
        "cache and without compiling. Each shape earns credit on a ramp that is linear in the\n"
        "logarithm of the speed-up, and the task gets the mean. A wrong result earns nothing.\n"
        "With no GPU, on a slice of one, or on another card than the course grades on, the\n"
        "points are pending.\n\n"
    )
    return explanation + _table(("Task", "Full credit", "Half", "None"), rows, numbers=3)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], numbers: int) -> str:
    """The last `numbers` columns are aligned right."""
    rule = ["---"] * (len(header) - numbers) + ["--:"] * numbers
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def main() -> None:
    course = load_course()
    for assignment in course.assignments():
        path = path_of(course, assignment)
        text = path.read_text(encoding="utf-8") if path.is_file() else ""
        if (fresh := refreshed(text, assignment, CARDS[course.settings.card])) != text:
            write_atomically(path, fresh)
            print(f"Updated {path.relative_to(course.root)}")


if __name__ == "__main__":
    main()
