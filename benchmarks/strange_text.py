"""The CPU time of reading 1 MB of awkward text, and finding every task of hw1 in it.

python -m benchmarks.strange_text [NAME]...
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from autograder.course.layout import load_course
from autograder.submission.locate import locate
from autograder.submission.saves import imported_by
from autograder.submission.sources import open_submission

SIZE = 1_000_000


def repeated(part: str, before: str = "", after: str = "") -> str:
    return before + part * (SIZE // len(part)) + after


def numbered(part: str, share: int = 1) -> str:
    return "".join(
        part.format(n, n + 1) for n in range(SIZE // share // len(part.format(*[SIZE] * 2)))
    )


TEXTS = {
    "imports": repeated("import ", "# "),
    "open imports": repeated("import (\n"),
    "word": repeated("a"),
    "spaces": repeated(" ", "!ls\n", "x x"),
    "blank lines": repeated("\n"),
    "returns": repeated("\r"),
    "list": repeated("1,", "x = [", "]"),
    "sum": repeated("+1", "x = 1"),
    "strings": repeated("'a' ", "x = "),
    "f-string": repeated("{x}", "x = f'", "'"),
    "long magic": repeated("a ", "!echo "),
    "magics": repeated("!ls\n"),
    "late magics": repeated("x = 1\n", "", "!ls\n" * 50),
    "broken": repeated("x = 1\n", "# In[1]:\n", "x x\n" * 50),
    "writefile": repeated("a", "%%writefile "),
    "chain": "def add_block_triton(x): return a0\n"
    + numbered("a{0} = a{1}\n")
    + "def sum_triton(x): return a0\n",
    "targets": f"{numbered('a{0},', 2)} = {numbered('b{0},', 2)}",
    "lambdas": "def f():\n" + numbered(" a{0} = lambda x: x\n"),
}


def main(names: list[str]) -> None:
    assignment = load_course(None).assignment("hw1")
    task, tasks = assignment.tasks[1], [task for task in assignment.tasks if task.entry]
    right = (assignment.solutions / task.file).read_text()
    for name in names or TEXTS:
        for kind in ("file", "notebook"):
            cells = [{"cell_type": "code", "source": code} for code in (right, TEXTS[name])]
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "a.ipynb").write_text(
                    json.dumps({"cells": cells[: 1 + (kind != "file")]})
                )
                Path(folder, "mine.py").write_text(right + TEXTS[name] * (kind == "file"))
                started = time.process_time()
                with open_submission(Path(folder)) as submission:
                    imported_by("mine.py", submission.sources)
                    for each in tasks:
                        locate(each, tasks, submission.sources)
            print(f"{name:14}{kind:10}{time.process_time() - started:6.1f} s", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
