"""What comes back is data. Here a script stands in for ssh, and says whatever it is given."""

import base64
import dataclasses
import json
import os
import random

import pytest
from class_course import RIGHT, Classroom, passing

from autograder.classroom import workflow
from autograder.classroom.store.folder import Store
from autograder.classroom.store.records import TaskRuns
from autograder.cli.grade import grade_and_show
from autograder.course.layout import load_course
from autograder.course.targets import Target, find_target
from autograder.errors import GraderError, UsageError
from autograder.judge.grader import Options
from autograder.release import contents
from autograder.remote import commands, messages
from autograder.remote.grading import grade_there
from autograder.remote.login_host import MARK
from autograder.remote.machine import Machine
from autograder.submission.sources import open_submission
from autograder.validation import as_json
from scripts.sample_class import write_export, write_files

TABLE = "size,contender,card,version\n4096,Triton,Card A,1\n"
PNG = b"\x89PNG\r\n\x1a\n"


def message(**fields):
    return f"{MARK}{json.dumps(fields)}\n"


def file(name, content):
    content = content.encode() if isinstance(content, str) else content
    return message(kind="file", name=name, text=base64.b64encode(content).decode())


@pytest.fixture
def room(tmp_path, monkeypatch):
    write_files(tmp_path, {"bin/ssh": f"#!/bin/sh\nexec cat {tmp_path}/replies\n"})
    (tmp_path / "bin/ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.setattr(contents, "grader", dict)
    found = Classroom(tmp_path)
    write_files(found.assignment.parent, RIGHT)
    ending = message(kind="exit", status=0) + message(kind="ended")
    found.answer = lambda *lines: (tmp_path / "replies").write_text("".join(lines) + ending)
    return found


def bench(room):
    course = load_course(room.course)
    assignment = course.assignment()
    return commands.bench(
        Machine(course, "box"), course, assignment, assignment.folder, room.out, []
    )


def test_tables_and_plots_are_saved_and_text_stays_text(room, capsys):
    write_files(room.out, {"old.png": PNG})
    noise = "Welcome\x1b[2J" + message(kind="text", text="\x1b]0;title\x07 They are in outbox.\n")
    room.answer(noise, file("add.csv", TABLE), file("add.png", PNG), file("old.csv", TABLE))
    assert bench(room) == 0
    assert sorted(path.name for path in room.out.iterdir()) == ["add.csv", "add.png", "old.csv"]
    said = capsys.readouterr().out
    assert "\x1b" not in said and f"are in {room.out}." in said


@pytest.mark.parametrize(
    "reply",
    [
        *(
            file(name, TABLE)
            for name in ("../a.csv", "/tmp/a.csv", "a\\b.csv", "C:a.csv", ".a.csv")
        ),
        *(file(name, TABLE) for name in ("a.py", "a.png", "NUL.csv")),
        *(file("a.csv", text) for text in ("", b"\xff", TABLE.replace("Triton", "=1+1"), "a,b\n")),
        message(kind="file", name="a.csv", text="not base64"),
        message(kind="run", text="true"),
        MARK + "[" * 5000 + "\n",
    ],
    ids=lambda reply: reply[20:60],
)
def test_anything_else_is_refused(room, reply):
    room.answer(reply)
    with pytest.raises(GraderError, match="is refused"):
        bench(room)
    assert not room.out.exists() and not (room.out.parent / "a.csv").exists()


@pytest.mark.parametrize("limit", ["LARGEST_MESSAGE", "ALL_MESSAGES", "ALL_TEXT"])
def test_replies_are_bounded(room, monkeypatch, limit):
    monkeypatch.setattr(messages, limit, 1000)
    room.answer(message(kind="text", text="x" * 200_000))
    with pytest.raises(GraderError, match=r"over 64 MiB|far more"):
        bench(room)


def test_lines_do_not_depend_on_how_the_bytes_arrive():
    chance = random.Random(0)
    for _ in range(200):
        data = bytes(chance.choices(b"ab\n", k=chance.randrange(40))) + b"\n"
        cuts = [0, *sorted(chance.choices(range(len(data)), k=4)), len(data)]
        chunks = [data[a:b] for a, b in zip(cuts, cuts[1:], strict=False)]  # noqa: RUF007
        assert list(messages._lines(chunks)) == data.splitlines(keepends=True)


@pytest.mark.parametrize("change", [None, {"id": "double"}, {"points": 99}, {"checks": ()}])
def test_a_grade_must_be_of_what_was_asked(room, change):
    course = load_course(room.course)
    assignment = course.assignment()
    grade = passing(assignment.tasks[0], "Card A")
    grade = dataclasses.replace(grade, tasks=(dataclasses.replace(grade.tasks[0], **change or {}),))
    room.answer(file("whole.json", as_json(grade)))
    with open_submission(assignment.folder) as submission:
        arguments = Machine(course, "box"), course, assignment, submission, ["add"], Options()
        if change is None:
            assert grade_there(*arguments) == grade
            room.answer()
        with pytest.raises(GraderError):
            grade_there(*arguments)


def test_a_run_that_had_no_gpu_says_so_and_how_to_repeat_it(room, capsys):
    course = load_course(room.course)
    assignment = course.assignment()
    grade = passing(assignment.tasks[0], "")
    failed = dataclasses.replace(grade.tasks[0].checks[0], status="failed")
    task = dataclasses.replace(grade.tasks[0], checks=(failed,))
    room.answer(file("whole.json", as_json(dataclasses.replace(grade, tasks=(task,)))))
    options = Options(public_only=True)
    grade_and_show(course, assignment, assignment.folder, ["add"], options, "box")
    said = capsys.readouterr().out
    assert "make doctor ON=box" in said and "add ON=box" in said


def test_one_student_s_result_cannot_become_another_s(room):
    write_export(room.export, [RIGHT, {**RIGHT, "add.py": RIGHT["add.py"] + "# other\n"}])
    room.invent_results()
    store = Store(room.out)
    first = store.path(TaskRuns, "student-01").read_text()
    for key in ("student-01", "student-02"):
        store.path(TaskRuns, key).unlink()
    room.answer(file("0.json", first), file("1.json", first))
    _, failures = workflow.grade_class(room.request(), workflow.ClassOptions(on="box"), print)
    assert "of other code" in failures["student-02"]
    assert {key for key, _ in room.run_times()} == {"student-01"}


def test_targets_are_found_by_name_or_host_and_are_released(tmp_path):
    text = (
        '[slurm]\naccount = "c"\noptions = ["--mail-user=staff", "--qos=q"]\n[modal]\ngpu = "L4"\n'
    )
    text += '[targets.cluster]\nhost = "ta@login.example.edu"\nlauncher = "slurm"\n'
    room = Classroom(tmp_path, text)
    course = load_course(room.course)
    (room.course / "course.toml").write_bytes(contents.course_settings(course, "lab"))
    released = load_course(room.course).settings
    assert (released.targets, released.modal) == (course.settings.targets, course.settings.modal)
    assert (released.slurm.account, released.slurm.options) == ("c", ("--qos=q",))
    for wanted in ("me@cluster", "me@Login.example.edu"):
        assert find_target(released.targets, wanted) == Target("me@login.example.edu", "slurm")
    assert find_target(released.targets, "ssh://me@other:2222") == Target("ssh://me@other:2222")
    for wanted in ("-oProxyCommand=x", "a b", "a;b", ""):
        with pytest.raises(UsageError, match="no destination"):
            Machine(course, wanted)
