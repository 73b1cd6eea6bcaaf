"""A class as static pages: one for staff, and one for each student. They run no script."""

import functools
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import jinja2

from autograder.classroom.assessment import Assessment
from autograder.classroom.reports import gradebook
from autograder.classroom.reports.final_results import remarks
from autograder.classroom.reports.overview import Overview, StudentRow
from autograder.classroom.store.records import Change
from autograder.grades import score, wording
from autograder.text import printable

_BINS, _LEADERS, _BUGS, _CHANGES = 10, 20, 10, 200


@dataclass(frozen=True)
class Bar:
    label: str
    count: int
    share: float
    detail: str = ""


def feedback(names: str, assessment: Assessment) -> str:
    """For the student, so it shows no staff message."""
    page = _templates().get_template("feedback.html")
    return page.render(names=names, assessment=assessment, remarks=remarks(assessment))


def index(overview: Overview, log: Sequence[Change]) -> str:
    graded = [row for row in overview.rows if row.state in ("final", "pending")]
    totals = [row.total.earned for row in graded]
    return (
        _templates()
        .get_template("index.html")
        .render(
            overview=overview,
            graded=len(graded),
            median=statistics.median(totals) if totals else 0,
            mean=statistics.fmean(totals) if totals else 0,
            provisional=any(row.state == "pending" for row in graded),
            distribution=_distribution(totals, overview.possible),
            pass_rates=_pass_rates(overview, graded),
            bugs=_bugs(overview, graded),
            speeds=_speeds(overview, graded),
            changes=log[::-1][:_CHANGES],
            leaders=_LEADERS,
        )
    )


def _distribution(totals: Sequence[float], possible: float) -> list[Bar]:
    step = (possible or 1) / _BINS
    counts = Counter(min(_BINS - 1, int(total / step + 1e-9)) for total in totals)
    tallest = max(counts.values(), default=1)
    return [Bar(f"{i * step:.3g}+", counts[i], counts[i] / tallest) for i in range(_BINS)]


def _pass_rates(overview: Overview, rows: Sequence[StudentRow]) -> list[Bar]:
    """Of those whose task has been judged."""
    bars = []
    for i, task in enumerate(overview.tasks):
        # Where staff have set the total, nothing waits to be judged.
        counts = Counter(
            row.cells[i].status
            for row in rows
            if row.state == "pending" or row.cells[i].status != "pending"
        )
        judged = counts.total() - counts["pending"]
        if task.entry:
            parts = [f"{counts['passed']} of {judged}"] if judged else []
            parts += [f"{counts['pending']} pending"] if counts["pending"] else []
            name = task.id + (" (optional)" if task.optional else "")
            bars.append(
                Bar(name, counts["passed"], counts["passed"] / (judged or 1), ", ".join(parts))
            )
    return bars


def _bugs(overview: Overview, rows: Sequence[StudentRow]) -> list[Bar]:
    """A student counts once for each kind of bug."""
    students: Counter[str] = Counter()
    tasks: dict[str, Counter[str]] = {}
    for row in rows:
        found = [
            (c.bug, t.id)
            for t, c in zip(overview.tasks, row.cells, strict=True)
            if c.bug in overview.bug_kinds and not t.optional
        ]
        students.update({kind: 1 for kind, _ in found})
        for kind, task_id in found:
            tasks.setdefault(kind, Counter())[task_id] += 1
    return [
        Bar(
            overview.bug_kinds[kind].summary,
            count,
            count / len(rows),
            ", ".join(name for name, _ in tasks[kind].most_common(3)),
        )
        for kind, count in students.most_common(_BUGS)
    ]


def _speeds(
    overview: Overview, rows: Sequence[StudentRow]
) -> dict[str, list[tuple[float, float, StudentRow]]]:
    """For each timed task, the speed-ups over torch and the points, fastest first."""
    return {
        task.id: sorted(
            (
                (row.cells[i].speed_up, row.cells[i].earned, row)
                for row in rows
                if row.cells[i].speed_up
            ),
            key=lambda entry: -entry[0],
        )
        for i, task in enumerate(overview.tasks)
        if task.speed
    }


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("autograder.classroom.reports"),
        autoescape=True,
        auto_reload=False,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(wording=wording, score=score, zip=zip)
    templates.filters.update(
        plain=printable, points=gradebook.points, g=lambda x: f"{round(x, 2):g}"
    )
    return templates
