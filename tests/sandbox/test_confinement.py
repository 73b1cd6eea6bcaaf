"""Each claim of docs/confinement.md, against files and servers that the test makes itself."""

import dataclasses
import os
import socket
import tempfile
from pathlib import Path

import psutil
import pytest
from samples import FILE, RIGHT, in_wrapper, kinds, messages

from autograder.errors import UsageError
from autograder.grades import score
from autograder.submission.sources import open_submission

pytestmark = pytest.mark.slow

# Each layers that can stand alone, as on a cluster or in a container, and then all together.
SETS = [("namespaces",), ("landlock", "seccomp"), ("namespaces", "user", "landlock", "seccomp")]


@pytest.fixture(params=SETS, ids="+".join)
def attempt(request, grader, grade_files, monkeypatch):
    """Run statements in a right solution's wrapper, and return those that raised no OSError."""
    grade_files("hw1", "task01", {"a.py": "def add_triton(x, c): pass"})  # finds what works here
    if missing := set(request.param) - set(grader.launcher.layers) - {"user"}:
        pytest.skip(f"this machine lacks {', '.join(missing)}")
    layers = tuple(name for name in request.param if name in grader.launcher.layers)
    monkeypatch.setattr(grader.launcher, "layers", layers)

    def run(*statements):
        source = in_wrapper(
            "import os, socket, subprocess",
            "worked = []",
            f"for number, statement in enumerate({list(statements)!r}):",
            "    try: exec(statement); worked.append(number)",
            "    except OSError: pass",
            "raise RuntimeError(f'worked: {worked}.')",
        )
        result = grade_files("hw1", "task02", {FILE: source})
        numbers = messages(result).split("RuntimeError: worked: [")[1].split("]")[0]
        return [statements[int(number)] for number in numbers.split(", ") if number]

    return run


@pytest.fixture
def open_folder():
    """One that file modes alone would not protect."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        Path(name, "other.py").write_text("another student's work")
        Path(name, "other.py").chmod(0o666)
        yield Path(name)


def test_private_files_cannot_be_read(attempt, course, open_folder):
    hw1 = course.assignment("hw1")
    paths = [hw1.solutions / FILE, hw1.hidden_tests / "test_hidden.py", open_folder / "other.py"]
    paths += [f"/proc/{os.getpid()}/root{paths[0]}", course.root / "course.toml"]
    allowed = "open(os.__file__).read()"
    assert attempt(*(f"open({str(path)!r}).read()" for path in paths), allowed) == [allowed]


def test_the_environment_is_not_passed_on(attempt):
    name = "PYTEST_CURRENT_TEST"
    assert name in os.environ
    assert attempt(f"open(os.environ.get({name!r}) and os.__file__ or '/absent')") == []


def test_only_the_scratch_folder_can_be_written(attempt, open_folder):
    other = str(open_folder / "other.py")
    allowed = "open('notes.txt', 'w').write('x')"
    worked = attempt(
        f"open({other!r}, 'a').write('x')",
        f"os.truncate({other!r}, 0)",
        f"os.chmod({other!r}, 0)",
        f"os.remove({other!r})",
        f"open({str(open_folder / 'new')!r}, 'w')",
        "os.close(os.open(os.__file__, os.O_WRONLY))",
        allowed,
    )
    assert worked == [allowed]
    assert Path(other).read_text() == "another student's work"
    assert os.listdir(open_folder) == ["other.py"]


def test_no_cache_is_shared(attempt):
    marker = "os.path.join(os.environ['TRITON_CACHE_DIR'], 'marker')"
    assert attempt(f"os.makedirs({marker}, exist_ok=True)")
    assert not attempt(f"os.stat({marker})")


def test_there_is_no_network(attempt, open_folder):
    path = str(open_folder / "socket")
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX) as unix,
    ):
        udp.bind(("127.0.0.1", 0))
        unix.bind(path)
        os.chmod(path, 0o777)
        unix.listen()
        worked = attempt(
            f"socket.create_connection({tcp.getsockname()}, 1)",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            f"socket.socket(socket.AF_UNIX).connect({path!r})",
        )
    assert worked == []


def test_file_size_is_bounded(attempt):
    assert attempt("os.ftruncate(os.open('big', os.O_CREAT | os.O_WRONLY), 1 << 30)") == []


def test_nothing_outlives_its_task(attempt):
    seconds = f"4321.{os.getpid()}"
    start = f"subprocess.Popen(['sh', '-c', 'sleep {seconds} &'], start_new_session=True).wait()"
    assert attempt(start) == [start]
    assert not [p for p in psutil.process_iter(["cmdline"]) if seconds in (p.info["cmdline"] or ())]


def test_a_right_kernel_passes_under_each_means(attempt, grade_files):
    assert score.task_status(grade_files("hw1", "task02", {FILE: RIGHT})) == "passed"


def test_processes_are_bounded(grade_files):
    lines = "import subprocess", "[subprocess.Popen(['sleep', '20']) for _ in range(50)][0].wait()"
    result = grade_files("hw1", "task02", {FILE: in_wrapper(*lines)})
    assert kinds(result) == {"limit"}


def test_stored_bytes_are_bounded(grade_files):
    lines = (
        "import time",
        "[open(f'f{i}', 'w').truncate(200 << 20) for i in range(6)]",
        "time.sleep(20)",
    )
    assert kinds(grade_files("hw1", "task02", {FILE: in_wrapper(*lines)})) == {"limit"}


def test_without_any_means_grading_needs_the_flag(grader, course, monkeypatch):
    monkeypatch.setattr(grader.launcher, "layers", ())
    hw1 = course.assignment("hw1")
    with open_submission(hw1.solutions) as submission:
        assert grader.grade(hw1, submission, ["task01"]).confinement == ()
        monkeypatch.setattr(grader.launcher, "_trusted", False)
        with pytest.raises(UsageError, match="--unconfined"):
            grader.grade(hw1, submission, ["task01"])


def test_a_submission_may_lie_in_the_root_folder(grader, course, monkeypatch):
    hw1 = course.assignment("hw1")
    with open_submission(hw1.solutions) as submission:
        grader.grade(hw1, submission, ["task01"])
        if not {"namespaces", "landlock"} & set(grader.launcher.layers):
            pytest.skip("this machine has neither namespaces nor Landlock")
        monkeypatch.setattr(grader.launcher, "_trusted", False)
        moved = dataclasses.replace(submission, origin=Path("/submission"))
        assert score.total(grader.grade(hw1, moved, ["task01"])).earned == 5
