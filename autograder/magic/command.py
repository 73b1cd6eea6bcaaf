"""Run an `autograder` command on a copy of the course whose assignment holds the present cells."""

import importlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autograder.course.layout import Assignment, Course, load_course
from autograder.errors import UsageError
from autograder.files import PACKAGE, make_folder, write_atomically
from autograder.magic.history import History
from autograder.notebook.cells import is_notebook, read_notebook
from autograder.notebook.released import SUFFIX
from autograder.submission import pack
from autograder.submission.locate import Entry, locate, work_in
from autograder.submission.sources import open_submission, read_source

USAGE = """\
Test, draw or pack the cells that have been run, with the flags of the `autograder` command:

    %autograder test HW --task ID
    %autograder show HW --task ID
    %autograder submit HW --name lastname-firstname"""


def register(shell: Any) -> None:
    """Call this before the emulator hides the real GPU, which the grader may want."""
    if shell.find_line_magic("autograder"):  # %reload_ext
        return
    history, card = History(), os.environ.get("CUDA_VISIBLE_DEVICES")
    for count, code in enumerate(shell.history_manager.input_hist_raw):
        history.add(code, count)

    def remember(result: Any) -> None:
        if result and result.info.store_history:
            cell_id = getattr(result.info, "cell_id", None)
            history.add(result.info.raw_cell, result.execution_count or 0, cell_id)

    def autograder(line: str) -> None:
        from IPython.core.error import UsageError as Refusal  # shown with no traceback

        try:
            _run(shlex.split(line, comments=True), history, _environment(card))
        except (UsageError, ValueError) as error:
            raise Refusal(str(error)) from None

    autograder.__doc__ = USAGE
    shell.events.register("post_run_cell", remember)
    shell.register_magic_function(autograder, "line")


def _run(words: list[str], history: History, environment: Mapping[str, str]) -> None:
    if len(words) < 2 or words[0] not in ("test", "show", "submit") or words[1].startswith("-"):
        raise UsageError(USAGE)
    course = load_course()
    assignment = course.assignment(words[1])
    with tempfile.TemporaryDirectory(prefix="autograder-cells-") as name:
        root = Path(name).resolve()
        folder = _copy_course(course, assignment, root)
        for file, content in _hand_in(assignment, history.notebook()).items():
            write_atomically(folder / file, content)
        page = root / "page.html"
        flags = [f"--course={root}", *[f"--out={page}"] * (words[0] == "show")]
        command = [sys.executable, "-m", "autograder", *words, *flags]
        output = _relay(command, environment, root, course.root)
        if words[0] == "submit":
            _warn_of_cells_not_run(assignment, folder)
        if page.is_file():
            from autograder.standalone.notebook import display_page

            display_page(page.read_text(encoding="utf-8"))
    packed = re.search(r"(?m)^  (.*\.zip) ", output)
    if words[0] == "submit" and packed and "google.colab" in sys.modules:
        importlib.import_module("google.colab.files").download(packed[1])


def _hand_in(assignment: Assignment, notebook: bytes) -> dict[str, bytes]:
    """The cells, and the folder's files but for those that the cells stand in for."""
    name, tasks = assignment.folder.name + SUFFIX, assignment.tasks
    files = pack.gather(assignment.folder, [task.file for task in tasks])
    cells = read_notebook(name, notebook)
    in_cells = _worked(assignment, cells)
    for file in assignment.kernel_files:
        own = {task.id for task in tasks if task.file == file}
        if file in files and file.endswith(".py"):
            in_file = own & _worked(assignment, {file: read_source(files[file])})
            has_stub = all(isinstance(locate(t, tasks, cells), Entry) for t in tasks if t.id in own)
            if not in_file - in_cells and (has_stub or own & in_cells):
                del files[file]
    return {file: data for file, data in files.items() if not is_notebook(file)} | {name: notebook}


def _worked(assignment: Assignment, sources: Mapping[str, str]) -> set[str]:
    """The ids of the tasks that these sources have work for."""
    tasks = assignment.tasks
    entries = {task.id: locate(task, tasks, sources) for task in tasks if task.entry}
    found = {key: entry for key, entry in entries.items() if isinstance(entry, Entry)}
    return {key for key, entry in found.items() if work_in(entry, tasks, sources)}


def _warn_of_cells_not_run(assignment: Assignment, folder: Path) -> None:
    """After a restart, the saved notebook has work that the kernel has not seen."""
    with open_submission(assignment.folder) as saved, open_submission(folder) as packed:
        left_out = _worked(assignment, saved.sources) - _worked(assignment, packed.sources)
    if left_out:
        print(
            f"\nNOT PACKED: a saved notebook has work on {', '.join(sorted(left_out))}, "
            "whose cells have not been run here. Run them, and pack again."
        )


def _copy_course(course: Course, assignment: Assignment, root: Path) -> Path:
    """Returns the assignment's folder there."""
    folder = root / assignment.folder.relative_to(course.root)
    shutil.copytree(assignment.public_tests, folder / assignment.public_tests.name)
    shutil.copy(assignment.folder / "assignment.toml", folder)
    shutil.copy(course.root / "course.toml", root)
    make_folder(course.root / "out")
    (root / "out").symlink_to(course.root / "out")
    return folder


def _environment(card: str | None) -> dict[str, str]:
    """The kernel's, without what the emulator and Jupyter have set for their own process."""
    own = ["CUDA_VISIBLE_DEVICES", "TORCHDYNAMO_DISABLE", "TRITON_INTERPRET"]
    own += ["MPLBACKEND", "FORCE_COLOR"]
    environment = {name: value for name, value in os.environ.items() if name not in own}
    paths = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
    environment |= {"PYTHONPATH": paths, "PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"}
    return (
        environment | {"COLUMNS": "100"} | ({} if card is None else {"CUDA_VISIBLE_DEVICES": card})
    )


def _relay(command: list[str], environment: Mapping[str, str], copy: Path, root: Path) -> str:
    """Print the command's output as it comes, in a notebook's terms."""
    output = ""
    with subprocess.Popen(
        command, env=environment, cwd=copy, encoding="utf-8", errors="replace",
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
    ) as process:  # fmt: skip
        try:
            for line in process.stdout or ():
                if f"{copy}/page.html" not in line:
                    line = line.replace(str(copy), str(root))
                    line = re.sub(
                        r"make (test|show) HW=(\w+) TASK=", r"%autograder \1 \2 --task ", line
                    )
                    print(line, end="", flush=True)
                    output += line
        except KeyboardInterrupt:
            process.terminate()
            raise
    return output
