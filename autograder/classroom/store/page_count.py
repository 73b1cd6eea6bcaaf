"""Whether a report is longer than its task allows."""

import contextlib
import logging
import multiprocessing
import os
import sys
from pathlib import Path

from autograder.course.settings import Task
from autograder.text import counted

_PDF_SECONDS, _PDF_BYTES, _MOST_PAGES = 10, 1 << 30, 200


def length_concern(document: Path, task: Task) -> str:
    """A process of its own counts the pages, since a strange PDF can take any time and memory."""
    import pypdf  # noqa: F401  # here, so that each fork has it

    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    child = context.Process(target=_count, args=(document,))  # type: ignore[attr-defined]
    child.start()
    child.join(6 * _PDF_SECONDS)
    child.kill()
    pages = child.exitcode or 0
    if pages <= 0:
        return f"{task.file} cannot be read as a PDF."
    length = counted(pages, "page") + (" or more" if pages == _MOST_PAGES else "")
    return (
        f"{task.file} has {length}, and may have {task.max_pages}."
        if pages > task.max_pages
        else ""
    )


def _count(document: Path) -> None:
    import pypdf

    pages = 0
    try:
        logging.disable()
        if sys.platform == "linux":
            _limit_self()
        pages = min(len(pypdf.PdfReader(document).pages), _MOST_PAGES)
    finally:
        os._exit(pages)


def _limit_self() -> None:
    import resource

    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    limits = {resource.RLIMIT_AS: used + _PDF_BYTES, resource.RLIMIT_CPU: _PDF_SECONDS}
    for kind, most in limits.items():
        with contextlib.suppress(ValueError):  # a lower limit is in force
            resource.setrlimit(kind, (most, most))
