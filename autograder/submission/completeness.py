"""Check a hand-in for missing files and over-long reports, without running it."""

import logging
from pathlib import Path

from autograder.course.layout import Assignment
from autograder.course.settings import Task
from autograder.submission.locate import Absent, locate
from autograder.submission.sources import Submission
from autograder.text import counted


def problems(assignment: Assignment, submission: Submission) -> list[str]:
    """Files are looked for as the grader will look for them. Optional tasks may be absent."""
    found: list[str] = []
    for task in assignment.tasks:
        if task.optional:
            continue
        if task.rubric:
            found.append(_document_problem(task, submission.document(task.file), assignment))
        elif isinstance(entry := locate(task, assignment.tasks, submission.sources), Absent):
            found.append(entry.message)
    return list(dict.fromkeys(filter(None, found)))


def _document_problem(task: Task, document: Path | None, assignment: Assignment) -> str:
    if document is None:
        return f"There is no {task.file}. Save it in assignments/{assignment.folder.name}/."
    if not task.max_pages:
        return ""
    try:
        import pypdf
    except ImportError:
        return f"The pages of {document.name} cannot be counted without pypdf: pip install pypdf"
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        pages = len(pypdf.PdfReader(document).pages)
    except Exception:  # a damaged file can raise nearly anything
        return f"{document.name} cannot be read as a PDF. Export it again, with no password."
    if not 1 <= pages <= task.max_pages:
        return f"{document.name} has {counted(pages, 'page')}; it may have 1 to {task.max_pages}."
    return ""
