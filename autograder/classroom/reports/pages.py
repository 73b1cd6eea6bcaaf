"""A class as static pages. Only the class page runs a script, and no page uses the network."""

import base64
import functools
import hashlib
import statistics
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

import jinja2

from autograder.classroom.assessment import Assessment
from autograder.classroom.reports import gradebook
from autograder.classroom.reports.final_results import remarks
from autograder.classroom.reports.overview import Overview, SimilarPair, StudentRow
from autograder.classroom.similarity.scoring import Match
from autograder.classroom.similarity.traits import Span
from autograder.classroom.store.records import Change
from autograder.grades import score, wording
from autograder.text import clip, counted, printable

_BINS, _LEADERS, _BUGS, _CHANGES = 10, 20, 10, 200
_MOST_FILES, _MOST_LINES, _MOST_IN_FILE, _MOST_IN_FUNCTION, _WIDEST = 200, 10_000, 3000, 600, 400


@dataclass(frozen=True)
class Bar:
    label: str
    count: int
    share: float
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    text: str
    marked: bool
    after_gap: bool


def feedback(names: str, assessment: Assessment) -> str:
    """For the student, so it shows no staff message."""
    page = _templates().get_template("feedback.html")
    return page.render(names=names, assessment=assessment, remarks=remarks(assessment))


def index(overview: Overview, log: Sequence[Change], code: Mapping[str, str]) -> str:
    """`code` has the page of each key that has one."""
    script = Path(__file__).with_name("templates").joinpath("students.js").read_text("utf-8")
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
            code=code,
            similarity=overview.similarity,
            overridden=any(cell.overridden for row in graded for cell in row.cells),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )


def code(title: str, row: StudentRow, files: Mapping[str, str], own: Mapping[str, str]) -> str:
    """Shows the files in `own`, and names the rest."""
    shown, room = [], _MOST_LINES
    for name, text in list(own.items())[:_MOST_FILES]:
        if room:
            length = text.rstrip().count("\n") + 1
            lines = _lines(text, [(1, length)], min(room, _MOST_IN_FILE))
            shown.append((name, lines, length > len(lines)))
            room -= len(lines)
    left_out = {
        "Too much to show": list(own)[len(shown) :],
        "Empty, unchanged, or not of this assignment": [name for name in files if name not in own],
    }
    page = _templates().get_template("code.html")
    return page.render(title=title, row=row, shown=shown, left_out=left_out, most_files=_MOST_FILES)


def side_by_side(pair: SimilarPair, matches: Sequence[Match], *files: Mapping[str, str]) -> str:
    sections = [
        [
            (function, _lines(own[function.file], function.spans, _MOST_IN_FUNCTION, marked))
            for function, marked, own in zip(match.functions, match.lines, files, strict=True)
        ]
        for match in matches
    ]
    return _templates().get_template("pair.html").render(pair=pair, sections=sections)


def _lines(
    text: str, spans: Iterable[Span], most: int, marked: Set[int] = frozenset()
) -> list[Line]:
    lines, found = text.split("\n"), list[Line]()
    for first, last in spans:
        for number, line in enumerate(lines[first - 1 : last][: most - len(found)], first):
            after_gap = bool(found) and number == first
            found.append(Line(number, clip(line, _WIDEST), number in marked, after_gap))
    return found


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
    templates.globals.update(wording=wording, score=score, zip=zip, counted=counted)
    templates.filters.update(
        plain=printable, points=gradebook.points, g=lambda x: f"{round(x, 2):g}"
    )
    return templates
