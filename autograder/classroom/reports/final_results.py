"""results.json with what staff decided: hand marks, overrides and lateness."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from autograder.classroom.assessment import Assessment, Award, late_title
from autograder.classroom.exports.gradescope import DUE_DATES
from autograder.grades import wording
from autograder.grades.results_json import results
from autograder.grades.score import Score, in_total


def final_results(assessment: Assessment, due_dates: Mapping[str, str]) -> dict[str, Any]:
    """The tests' scores still add up to the top-level score."""
    grade, total = assessment.grade, assessment.total
    content = results(grade)
    tests = []
    for number, task in enumerate(grade.tasks, 1):
        judged = [test for test in content["tests"] if test["tags"][0] == task.id]
        if awards := assessment.awards.get(task.id):
            judged = [{**test, "score": 0, "max_score": 0} for test in judged if "score" in test]
            for index, award in enumerate(awards, len(task.checks) * (not task.by_hand) + 1):
                points = award.score if award.score.pending else in_total(task, award.score)
                named = replace(award, title=f"{task.id}: {award.title}", score=points)
                judged.append(_entry(named, f"{number}.{index}", task.id))
        tests += judged
    if not total.pending:  # staff have set the total, or nothing is pending anyway
        tests = [test for test in tests if "pending" not in test["tags"]]
    for number, adjustment in enumerate(assessment.adjustments, len(grade.tasks) + 1):
        tests.append(_entry(adjustment, str(number), "adjustment"))
    summary = [f"{grade.title}: {wording.points(total)}", *remarks(assessment)]
    extra: dict[str, Any] = {
        "pending": total.pending,
        "state": assessment.state,
        "days_late": assessment.days_late,
    }
    extra |= {name: x for name, x in (("late", assessment.late), (DUE_DATES, due_dates)) if x}
    return {
        **content,
        "visibility": "after_published",  # or Gradescope shows the summary, with its total, at once
        "score": total.earned,
        "output": "\n".join(summary),
        "tests": tests,
        "extra_data": {**content["extra_data"], **extra},
    }


def with_lateness(content: dict[str, Any], days: int, cost: float) -> dict[str, Any]:
    """The same results with another late penalty."""
    extra, tests = content["extra_data"], []
    total = content["score"]
    for test in content["tests"]:
        if "adjustment" in test["tags"] and test["name"] == late_title(extra["days_late"]):
            total = round(total - test["score"] - cost, 2)
            tests += [{**test, "name": late_title(days), "score": -cost}] if cost else []
        else:
            tests.append(test)
    first, _, rest = content["output"].partition("\n")
    summary = f"{first.rpartition(': ')[0]}: {wording.points(Score(total, 0, extra['possible']))}"
    return {
        **content,
        "score": total,
        "output": "\n".join([summary, "Your own due date on Gradescope has been applied.", rest]),
        "tests": tests,
        "extra_data": {**extra, "days_late": days},
    }


def remarks(assessment: Assessment) -> list[str]:
    grade = assessment.grade
    lines = [wording.conditions(grade)] if grade.software else []
    if assessment.state == "missing":
        lines.append("Nothing was handed in.")
    elif assessment.state in ("pending", "unreadable"):
        lines.append("This total is not final. Pending points are neither lost nor granted.")
    return [*lines, *grade.notes]


def _entry(award: Award, number: str, tag: str) -> dict[str, Any]:
    entry = {"name": award.title, "number": number, "visibility": "after_published"}
    points = award.score
    if points.pending > 0:
        return {**entry, "tags": [tag, "pending"], "output": f"Pending: {points.pending:g} points."}
    scores = {"score": points.earned, "max_score": points.possible}
    return {**entry, **scores, "tags": [tag], "output": award.text}
