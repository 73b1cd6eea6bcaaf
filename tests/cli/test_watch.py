"""`test --watch`, in a process of its own, with saves made as editors make them."""

import json
import queue
import shutil
import signal
import subprocess
import sys
import threading

import psutil
import pytest
from samples import FILE, RIGHT, ROOT, in_wrapper

from autograder.submission import saves

SHIFTED = "from shift import SHIFT\n" + in_wrapper("const_val += SHIFT")


class Watching:
    def __init__(self, course, *arguments):
        command = [sys.executable, "-m", "autograder", "test", "hw1", "--watch", "--device=cpu"]
        command += [f"--course={course}", "--timeout=3000", *arguments]
        self.process = psutil.Popen(
            command,
            cwd=ROOT,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self._lines = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            self._lines.put(line)
        self._lines.put(None)

    def until(self, words):
        text = ""
        while words not in text:
            line = self._lines.get(timeout=200)
            assert line is not None, text
            text += line
        return text

    def until_a_worker_spins(self):
        def spins(process):
            try:
                return sum(process.cpu_times()[:2]) > 0.5
            except psutil.NoSuchProcess:
                return False

        (fork_server,) = self.process.children()
        for _ in range(2000):
            if any(map(spins, fork_server.children(recursive=True))):
                return
            threading.Event().wait(0.1)
        pytest.fail("No worker ran the endless loop.")


def save(path, text):
    draft = path.with_name(f"{path.name}.tmp")
    draft.write_text(text)
    draft.replace(path)


@pytest.fixture
def folder(tmp_path):
    shutil.copy(ROOT / "course.toml", tmp_path)
    name = "assignments/hw1_warmups"
    return shutil.copytree(ROOT / name, tmp_path / name)


@pytest.fixture
def watch(folder, tmp_path):
    watching = Watching(tmp_path, "--task=task02", "--task=task03")
    yield watching
    if watching.process.poll() is None:
        watching.process.kill()


@pytest.mark.slow
def test_a_sitting(watch, folder):
    assert "○○  0 of 2 passed" in watch.until(
        f"Next: task02 (Constant add, blocked), in assignments/hw1_warmups/{FILE}"
    )

    (folder / f".{FILE}.swp").write_text("a swap file")
    (folder / "shift.py").write_text("SHIFT = 0\n")
    assert "shift.py: no task is affected" in watch.until("affected")
    save(folder / FILE, SHIFTED)
    shown = watch.until("Next: task03")
    assert "✓ task02" in shown and "✓○  1 of 2 passed" in shown and "○ task03" not in shown

    save(folder / "shift.py", "SHIFT = 1\n")
    shown = watch.until("Next: task02")
    assert "shift.py: testing task02\n✗ task02 fails: " in shown and "Run it again" in shown

    save(folder / FILE, RIGHT + "def (\n")
    assert "def (" in watch.until("Next: task02")
    (folder / FILE).unlink()
    assert f"There is no {FILE}" in watch.until("Next: task02")

    cell = {"cell_type": "code", "source": f"%matplotlib inline\n{RIGHT}", "metadata": {}}
    save(folder / "work.ipynb", json.dumps({"nbformat": 4, "nbformat_minor": 4, "cells": [cell]}))
    assert "work.ipynb: testing task02\n✓ task02" in watch.until("Next: ")
    (folder / "work.ipynb").unlink()
    watch.until("Next: task02")

    endless = in_wrapper("while True: pass")
    save(folder / FILE, endless)
    watch.until_a_worker_spins()
    save(folder / FILE, RIGHT)
    shown = watch.until("Next: ")
    assert "✓ task02" in shown and "✗" not in shown  # the stopped run shows no verdict

    save(folder / FILE, endless)
    watch.until_a_worker_spins()
    family = watch.process.children(recursive=True)
    watch.process.send_signal(signal.SIGINT)
    assert watch.process.wait(60) == 0
    alive = psutil.wait_procs(family, timeout=5)[1]
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []


def test_a_snapshot_has_sources_and_notebooks_but_no_litter(tmp_path):
    for name in ("a.py", "b.ipynb", ".#a.py", "a.py~", "4913", ".ipynb_checkpoints/b.ipynb"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("")
    assert set(saves.snapshot(tmp_path)) == {"a.py", "b.ipynb"}


def test_a_save_just_before_the_verdict_is_noticed(tmp_path):
    noticed = threading.Event()
    with saves.on_save(tmp_path, saves.snapshot(tmp_path), noticed.set):
        (tmp_path / "a.py").write_text("")
    assert noticed.is_set()


def test_imports_are_followed_through_helpers_and_syntax_errors():
    sources = {
        "a.py": "from . import (\n    b,\n)\nother = (",
        "b.py": "from tools.c import f",
        "tools/__init__.py": "",
        "tools/c.py": "",
        "other.py": "import a",
    }
    assert saves.imported_by("a.py", sources) == ["a.py", "b.py", "tools/__init__.py", "tools/c.py"]


def test_an_edit_belongs_to_the_function_that_reaches_it():
    text = (
        "def kernel(\n    x,\n):\n\n    old\n\ndef one():\n    kernel()\n\ndef two():\n    pass\n"
    )
    edited = text.replace("old", "new")
    assert saves.code_of("one", text) != saves.code_of("one", edited)
    assert saves.code_of("two", text) == saves.code_of("two", edited)
