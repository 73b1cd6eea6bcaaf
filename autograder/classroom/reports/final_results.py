"""results.json with what staff decided: hand marks, overrides and lateness."""

from dataclasses import replace
from typing import Any

from autograder.classroom.assessment import Assessment, Award
from autograder.grades import wording
from autograder.grades.results_json import results


def final_results(assessment: Assessment) -> dict[str, Any]:
    """The tests' scores still add up to the top-level score."""
    grade, total = assessment.grade, assessment.total
    content = results(grade)
    tests = []
    for number, task in enumerate(grade.tasks, 1):
        judged = [test for test in content["tests"] if test["tags"][0] == task.id]
        if awards := assessment.awards.get(task.id):
            judged = [{**test, "score": 0, "max_score": 0} for test in judged if "score" in test]
            for index, award in enumerate(awards, len(task.checks) * (not task.by_hand) + 1):
                named = replace(award, title=f"{task.id}: {award.title}")
                judged.append(_entry(named, f"{number}.{index}", task.id))
        tests += judged
    if not total.pending:  # staff have set the total, or nothing is pending anyway
        tests = [test for test in tests if "pending" not in test["tags"]]
    for number, adjustment in enumerate(assessment.adjustments, len(grade.tasks) + 1):
        tests.append(_entry(adjustment, str(number), "adjustment"))
    summary = [f"{grade.title}: {wording.points(total)}", *remarks(assessment)]
    extra = {"pending": total.pending, "state": assessment.state, "days_late": assessment.days_late}
    return {
        **content,
        "score": total.earned,
        "output": "\n".join(summary),
        "tests": tests,
        "extra_data": {**content["extra_data"], **extra},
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
