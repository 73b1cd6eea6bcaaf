"""results.json with what staff decided: hand marks, overrides and lateness."""

from dataclasses import replace
from typing import Any

from autograder.classroom.standing import Award, Standing
from autograder.render import words
from autograder.render.results import results


def final_results(standing: Standing) -> dict[str, Any]:
    """The tests' scores still add up to the top-level score."""
    grade, total = standing.grade, standing.total
    content = results(grade)
    tests = []
    for number, task in enumerate(grade.tasks, 1):
        judged = [test for test in content["tests"] if test["tags"][0] == task.id]
        if awards := standing.awards.get(task.id):
            judged = [{**test, "score": 0, "max_score": 0} for test in judged if "score" in test]
            for index, award in enumerate(awards, len(task.checks) * (not task.by_hand) + 1):
                named = replace(award, title=f"{task.id}: {award.title}")
                judged.append(_entry(named, f"{number}.{index}", task.id))
        tests += judged
    if not total.pending:  # staff have set the total, or nothing is pending anyway
        tests = [test for test in tests if "pending" not in test["tags"]]
    for number, adjustment in enumerate(standing.adjustments, len(grade.tasks) + 1):
        tests.append(_entry(adjustment, str(number), "adjustment"))
    summary = [f"{grade.title}: {words.points(total)}", *remarks(standing)]
    extra = {"pending": total.pending, "state": standing.state, "days_late": standing.days_late}
    return {
        **content,
        "score": total.earned,
        "output": "\n".join(summary),
        "tests": tests,
        "extra_data": {**content["extra_data"], **extra},
    }


def remarks(standing: Standing) -> list[str]:
    grade = standing.grade
    lines = [words.conditions(grade)] if grade.software else []
    if standing.state == "missing":
        lines.append("Nothing was handed in.")
    elif standing.state in ("pending", "unreadable"):
        lines.append("This total is not final. Pending points are neither lost nor granted.")
    return [*lines, *grade.notes]


def _entry(award: Award, number: str, tag: str) -> dict[str, Any]:
    entry = {"name": award.title, "number": number, "visibility": "after_published"}
    points = award.score
    if points.pending > 0:
        return {**entry, "tags": [tag, "pending"], "output": f"Pending: {points.pending:g} points."}
    scores = {"score": points.earned, "max_score": points.possible}
    return {**entry, **scores, "tags": [tag], "output": award.text}
