"""A grade as Gradescope's results.json."""

from typing import Any

from autograder.grades import score, wording
from autograder.grades.record import Check, Grade, TaskResult


def results(grade: Grade) -> dict[str, Any]:
    total = score.total(grade)
    summary = [f"{grade.title}: {wording.points(total)}", wording.conditions(grade), *grade.notes]
    if total.pending:
        summary.append(
            "Pending points have not been judged yet: they are neither lost nor granted."
        )
    return {
        "score": total.earned,
        "execution_time": round(grade.seconds),
        "output": "\n".join(summary),
        "output_format": "text",  # the default is HTML
        "test_output_format": "text",
        "test_name_format": "text",
        "stdout_visibility": "hidden",
        "tests": [
            _test(task, check, points, f"{number}.{index}", first=index == 1)
            for number, task in enumerate(grade.tasks, 1)
            for index, (check, points) in enumerate(
                zip(task.checks, score.check_scores(task), strict=True), 1
            )
        ],
        "extra_data": {
            "assignment": grade.assignment,
            "possible": total.possible,
            "pending": total.pending,
            "public_only": grade.public_only,
            "gpu": grade.gpu,
            "confinement": list(grade.confinement),
            "software": grade.software,
            "flagged": [t.id for t in grade.tasks if any(check.flagged for check in t.checks)],
        },
    }


def _test(
    task: TaskResult, check: Check, points: score.Score, number: str, first: bool
) -> dict[str, Any]:
    output = [check.message]
    if check.timings:
        output.append(wording.timing_table(check.timings, task.speed))
    if first:
        output += task.notes
        if task.advice:
            output.append("\n".join(("Speed advice, for no points:", *task.advice)))
    test: dict[str, Any] = {
        "name": f"{task.id}: {check.title}",
        "number": number,
        "tags": [task.id],
        "visibility": "after_published" if check.hidden else "visible",
    }
    if check.status == "pending":
        test["tags"].append("pending")
        output.insert(0, f"Pending: {points.possible:g} points.")
    else:
        status = "passed" if check.status == "passed" else "failed"
        test.update(
            score=points.earned, max_score=score.in_total(task, points).possible, status=status
        )
    if check.flagged:
        test["tags"].append("flagged")
    return {**test, "output": "\n\n".join(filter(None, output))}
