"""A full disk or a suspension is the machine's trouble: exit 3 or a wait, and never a grade."""

import errno
import os
import signal
import subprocess
import sys
import time

import pytest
from class_course import RIGHT, Classroom
from packings import PACKERS, zipped
from samples import ROOT
from small_disk import run_with_disk

from autograder.errors import is_machine_fault
from scripts.sample_class import write_export, write_files

OPEN_EACH = """
import pathlib, sys
from autograder.errors import GraderError
from autograder.submission.sources import open_submission
from autograder.submission.unpack import unpack_export
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        open_submission(path).__enter__()
    except GraderError as error:
        print(error)
try:
    unpack_export(pathlib.Path(sys.argv[1], "zip"), pathlib.Path(sys.argv[2]))
except GraderError as error:
    print(error)
"""


def in_add(*lines):
    """The class's right work, with these lines first in one wrapper."""
    first = "".join(f"    {line}\n" for line in lines)
    changed = RIGHT["add.py"].replace("def add(x):\n", f"def add(x):\n{first}")
    assert changed != RIGHT["add.py"]
    return {**RIGHT, "add.py": changed}


def assert_one_line(done, *words):
    assert done.returncode == 3, done.stderr
    assert len(done.stderr.splitlines()) == 1, done.stderr
    assert all(word in done.stderr for word in words), done.stderr


def test_whose_fault_an_error_is():
    for name in ("ENOSPC", "EDQUOT", "EIO", "ENOMEM", "EMFILE", "EROFS", "ESTALE", "EFBIG"):
        assert is_machine_fault(OSError(getattr(errno, name), name))
    for number in (None, errno.ENOENT, errno.EACCES, errno.EINVAL, errno.ENAMETOOLONG):
        assert not is_machine_fault(OSError(number, "the file's"))


def test_a_full_tmpdir_is_no_damaged_archive(tmp_path):
    files = {"add.py": "#" * 200_000}
    handins = {form: pack(files) for form, pack in PACKERS.items()}
    handins |= {"nested": zipped({"inner.zip": zipped(files)}), "folder/add.py": files["add.py"]}
    write_files(tmp_path / "in", handins)
    disk = tmp_path / "disk"
    done = run_with_disk(disk, "size=64k", "-c", OPEN_EACH, tmp_path / "in", disk, tmpdir=True)
    assert done.stdout.count("(TMPDIR)") == len(handins), done.stderr
    assert done.stdout.count("No space left on device. Free some space") == len(handins) + 1


@pytest.mark.slow
def test_a_disk_that_fills_under_a_worker_stores_nothing(tmp_path):
    room = Classroom(tmp_path)
    scratch = "open(tempfile.gettempdir() + '/kept', 'wb').write(bytes(2 << 20))"
    write_export(room.export, [in_add("import tempfile", scratch)])
    arguments = ["-m", "autograder", *room.arguments, "--task=add"]
    done = run_with_disk(tmp_path / "disk", "size=1m", *arguments, tmpdir=True)
    assert done.returncode == 3
    assert "(TMPDIR): No space left" in done.stderr
    assert not room.run_times()


@pytest.mark.slow
@pytest.mark.parametrize("command", ["grade", "grade-class"])
def test_a_full_output_disk_is_one_line(tmp_path, command):
    room = Classroom(tmp_path)
    write_export(room.export, [RIGHT])
    arguments = [command, *room.arguments[1:], "--task=add"]
    size = "size=4k" if command == "grade" else "size=24k"
    done = run_with_disk(room.out, size, "-m", "autograder", *arguments)
    assert_one_line(done, "No space left", str(room.out))


@pytest.mark.parametrize("buffered", ["", "1"])
def test_so_is_a_full_disk_behind_standard_output(autograder, buffered):
    environment = {**os.environ, "PYTHONUNBUFFERED": buffered}
    with open("/dev/full", "w") as full:
        streams = {"capture_output": False, "stdout": full, "stderr": subprocess.PIPE}
        assert_one_line(autograder("--help", env=environment, **streams), "No space left")


@pytest.mark.slow
def test_a_suspension_is_no_timeout(tmp_path):
    """The worker says that it runs, and waits until the whole command has been suspended."""
    room = Classroom(tmp_path)
    wait = "while not os.path.exists(mine + '/go'): open(mine + '/runs', 'w').close()"
    write_export(room.export, [in_add("import os; mine = os.environ['TMPDIR']", wait)])
    (temporary := tmp_path / "temporary").mkdir()
    command = [sys.executable, "-m", "autograder", *room.arguments, "--task=add", "--timeout=4"]
    environment = {**os.environ, "TMPDIR": str(temporary)}
    with subprocess.Popen(command, cwd=ROOT, env=environment, start_new_session=True) as run:
        while not (found := list(temporary.glob("autograder-worker-*/scratch/runs"))):
            assert run.poll() is None
            time.sleep(0.02)
        os.killpg(run.pid, signal.SIGSTOP)
        time.sleep(4.5)
        os.killpg(run.pid, signal.SIGCONT)
        time.sleep(0.2)
        found[0].with_name("go").touch()
    assert run.returncode == 0
    stored = "".join(path.read_text() for path in room.out.glob("store/work/*/runs.json"))
    assert '"passed"' in stored
    assert '"failed"' not in stored
    assert '"pending"' not in stored
