"""Whatever is handed in, the outcome is a Submission or a UsageError.

For a longer run: FUZZ_ROUNDS=5000 pytest tests/submission/test_fuzz.py
"""

import contextlib
import json
import os
import random

import pytest
from packings import PACKERS, mangled, seven_zipped, with_right_checksums
from samples import FILE, RIGHT

from autograder.errors import UsageError
from autograder.files import remove_tree
from autograder.submission.locate import Absent, Entry, locate
from autograder.submission.sources import open_submission
from autograder.submission.unpack import unpack_export
from scripts.sample_class import write_files

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 60))
FILES = {f"größe/{FILE}": RIGHT, "long" * 30 + "/b.py": "b = 1\n", "report.pdf": "%PDF-"}
WORDS = [
    *("%time ", "%%time\n", "!ls\n", "%%writefile a.py\n", "?", "\\\n", "\n", "\r", "\0", "\x0c"),
    *("(", ")", "[", "'''", "f'{", "lambda x=", " for x in ", "\t", "@", "def ", "global x\n"),
    *("# In[1]:\n", "# ⟦cell 1⟧\n", "# coding: utf-7\n", "# coding: hex\n", "\ud800", "é"),
    *(
        "if __name__ == '__main__':\n",
        "x = !pwd\n",
        "pip install a\n",
        "raise NotImplementedError\n",
    ),
]
PARTS = ["a", "A.PY", "a.py", "a.ipynb", "a.ipynb.files", "..", ".", "", "\\", "\0", "é" * 127]
PARTS += ["x" * 255, "a.py.txt", "a.txt", "a.", " ", "\n", "\udc80", "pyvenv.cfg", "a.zip", FILE]


def sources_of(origin, tasks):
    """None if it is refused."""
    with contextlib.suppress(UsageError), open_submission(origin, tasks) as submission:
        assert all(any(name in note for note in submission.notes) for name in submission.unread)
        "".join(submission.notes).encode()
        assert submission.digest
        for task in tasks[:2]:
            assert isinstance(locate(task, tasks, submission.sources), Entry | Absent)
        return submission.sources
    return None


@pytest.mark.parametrize("form", PACKERS)
def test_damaged_archives(course, tmp_path, form):
    chance, tasks = random.Random(form), course.assignment("hw1").tasks
    whole = seven_zipped(FILES, plain_index=True) if form == "7z" else PACKERS[form](FILES)
    for _ in range(ROUNDS // 20 if form == "7z" else ROUNDS):
        data = mangled(whole.rstrip(b"\0") + bytes(1024) if form == "tar" else whole, chance)
        write_files(tmp_path, {"in/work": with_right_checksums(data)})
        sources = sources_of(chance.choice([tmp_path / "in", tmp_path / "in/work"]), tasks)
        if sources and form != "tar":  # the rest have checksums
            assert set(sources.values()) <= set(FILES.values())
        with contextlib.suppress(UsageError):
            unpack_export(tmp_path / "in/work", tmp_path / "export")
        remove_tree(tmp_path / "export")


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_strange_names(course, tmp_path):
    chance, tasks = random.Random(0), course.assignment("hw1").tasks
    for _ in range(ROUNDS):
        names = ["/".join(chance.choices(PARTS, k=chance.choice([1, 2, 3, 20]))) for _ in range(6)]
        contents = [RIGHT, "", "{}", PACKERS["zip"]({"a.py": RIGHT})]
        form = "tar" if "\udc80" in "".join(names) else chance.choice(["tar", "zip"])
        files = {name: chance.choice(contents) for name in names if name.partition("\0")[0]}
        write_files(tmp_path, {"work": PACKERS[form](files)})
        sources_of(tmp_path / "work", tasks)
    assert [path.name for path in tmp_path.iterdir()] == ["work"]


def test_strange_text(course, tmp_path):
    chance, tasks = random.Random(0), course.assignment("hw1").tasks

    def text():
        parts = RIGHT.splitlines(keepends=True)
        for _ in range(chance.randrange(4)):
            word = chance.choice(WORDS) * chance.choice([1, 1, 1, 2, 30])
            parts.insert(chance.choice([0, chance.randrange(len(parts))]), word)
        return "".join(parts)

    for _ in range(ROUNDS):
        cells = [{"cell_type": "code", "source": text()} for _ in range(2)]
        notebook = json.dumps({"cells": cells}).encode()
        files = {
            chance.choice([FILE, "mine.py", "mine.txt"]): text().encode(errors="surrogatepass"),
            "work.ipynb": chance.choice([notebook, notebook, mangled(notebook, chance)]),
        }
        write_files(tmp_path, {"work": PACKERS["tar"](files)})
        assert sources_of(tmp_path / "work", tasks) is not None


def test_nested_scopes_are_read_once(course):
    """Each level used to double the work."""
    tasks = course.assignment("hw1").tasks
    nested = f"a = {'[x for x in ' * 60}b{']' * 60}\nc = {'lambda x=' * 60}d{': x' * 60}\n"
    assert isinstance(locate(tasks[1], tasks, {"work.ipynb": nested + RIGHT}), Entry)
