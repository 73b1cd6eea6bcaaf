"""Plain `pytest` on an assignment's public tests, as in an editor's test panel.

pytest only lists them and shows the verdicts. The grader runs them, as it does for `make test`.
pytest always imports this module, so the rest of the package waits for an assignment's file.
"""

from pathlib import Path

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> pytest.File | None:
    """Take over the files that pytest must not import: the course's tests, and the kernels."""
    in_tests = module_path.parent.name in ("tests", "hidden_tests")
    folder = module_path.parent.parent if in_tests else module_path.parent
    if not (folder / "assignment.toml").is_file():
        return None
    if not (folder.parent.parent / "course.toml").is_file():
        return None
    from autograder.standalone.graded_items import collector_for

    return collector_for(module_path, folder, parent)
