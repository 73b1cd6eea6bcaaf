"""A broken emulator stops all grading, and changes no stored grade."""

import os
import shutil

import pytest
from class_course import RIGHT, Classroom
from samples import ROOT

from scripts.sample_class import write_export

pytestmark = pytest.mark.slow

BREAKAGES = {
    "cannot load": ("memory.py", "Memory.create_masked_load = lambda self: None"),
    "checks no bounds": ("memory.py", "Memory.out_of_bounds = lambda *args: None"),
    "cannot be imported": ("compiler.py", "from triton import moved"),
}


@pytest.mark.parametrize("file, line", BREAKAGES.values(), ids=BREAKAGES)
def test_a_broken_emulator_is_exit_3(autograder, tmp_path, file, line):
    room = Classroom(tmp_path)
    write_export(room.export, [RIGHT])
    room.invent_results()
    room.grade()
    (room.export / "submission_101/add.py").write_text(RIGHT["add.py"] + "# changed")
    before = room.run_times(), room.table()
    copy = shutil.copytree(ROOT / "autograder", tmp_path / "broken/autograder")
    with (copy / "emulator" / file).open("a") as source:
        source.write(f"{line}\n")
    grade = (
        "grade",
        "lab",
        room.export / "submission_101",
        "--out",
        tmp_path / "one",
        "--unconfined",
    )
    for command in (room.arguments, grade, ["doctor"]):
        done = autograder(*command, "--course", room.course, cwd=copy.parent)
        assert done.returncode == 3, done.stdout
        assert "pip install -c constraints.txt" in done.stdout + done.stderr
    assert (room.run_times(), room.table()) == before
    assert not os.listdir(tmp_path / "one")
