"""When times stand and when they are taken again. These decisions need no GPU to be tested."""

import time
from dataclasses import replace

import pytest
from class_course import RIGHT, Classroom, edit, passing

from autograder.classroom.scheduling import plan, pool
from autograder.classroom.scheduling.class_job import ClassJob
from autograder.classroom.scheduling.gpus import InstalledGpu
from autograder.classroom.store.fingerprints import code_fingerprint
from autograder.course.settings import Ramp, Task
from autograder.errors import UsageError
from autograder.grades.record import Check
from scripts.sample_class import write_export

SPEED = Task("speed", "Speed", "add.py", 20, "add(x)", speed=Ramp(1.25, 4))
ON_A = plan.Conditions({"speed": "tests"}, "Card A", "", 60, "Card A", 0)


def ran(now, runs=None, ratio=1.0, code="code"):
    grade = passing(SPEED, now.gpu, ratio)
    return {"speed": plan.after_run(SPEED, code, runs or {}, now, "timing", grade)}


def due(runs, now, stage="timing"):
    return plan.is_due(SPEED, "code", runs, now, stage)


def microseconds(runs):
    return runs["speed"].grade["tasks"][0]["checks"][0]["timings"][0]["student_us"]


def test_a_gpu_settles_what_the_cpu_left():
    cpu = replace(ON_A, gpu="")
    assert not due(ran(cpu), cpu)
    assert due(ran(cpu), ON_A)
    assert not due(ran(cpu), ON_A, "correctness")
    assert not due(ran(ON_A), cpu)


def test_times_stand_through_changed_tests_even_by_way_of_a_cpu():
    changed = replace(ON_A, tests={"speed": "stricter"})
    assert due(ran(ON_A), changed)
    runs = ran(changed, ran(replace(changed, gpu=""), ran(ON_A)), ratio=2)
    assert microseconds(runs) == 100
    assert microseconds(ran(changed, runs, ratio=2, code="new")) == 200


@pytest.mark.parametrize("whole_class", [True, False])
def test_retiming_happens_once(whole_class):
    runs = ran(ON_A)
    again = replace(ON_A, round=1) if whole_class else replace(ON_A, retime_before=time.time())
    assert due(runs, again)
    runs = ran(again, runs, ratio=2)
    assert microseconds(runs) == 200
    assert not due(runs, again)


def test_a_stray_card_s_times_are_taken_again_on_the_class_s():
    on_b = replace(ON_A, gpu="Card B")
    assert not due(ran(ON_A), on_b)
    assert not due(ran(on_b), on_b)
    assert due(ran(on_b), ON_A)
    assert microseconds(ran(ON_A, ran(on_b), ratio=2)) == 200


def test_a_crash_counts_only_the_second_time():
    grade = passing(SPEED, "Card A")
    crashed = replace(grade.tasks[0], checks=(Check("test", "Test", "failed", kind="crash"),))
    grade, runs = replace(grade, tasks=(crashed,)), {}
    for stage in ("timing", "second try"):
        assert due(runs, ON_A, stage)
        runs = {"speed": plan.after_run(SPEED, "code", runs, ON_A, stage, grade)}
        assert not due(runs, ON_A)
    assert not due(runs, ON_A, "second try")


def test_cards_are_never_mixed_and_thresholds_need_no_run(tmp_path):
    room = Classroom(tmp_path)
    write_export(room.export, [RIGHT] * 2)
    room.invent_results(ratios=[2, 2], cards=["Card A", "Card B"])
    edit(room.assignment, "full = 1.25", "full = 1")
    room.grade()
    first, second = room.table().values()
    assert (first["speed"], second["speed"]) == ("10", "pending")
    assert "Card B" in second["attention"]
    with pytest.raises(UsageError, match="needs a GPU"):
        room.grade(retime=True)


def test_every_card_gets_work_and_one_kind_times():
    cards = [InstalledGpu(name, str(i), 40 << 30) for i, name in enumerate(["B", "A100", "A100"])]
    assert pool._assign_gpus(cards, 6) == cards * 2
    assert set(pool._assign_gpus(cards, 0)) == set(cards)
    assert pool._timing_cards(cards, "", "a100") == cards[1:]
    assert pool._timing_cards(cards, "B", "") == cards[:1]


def test_a_task_depends_on_the_files_that_it_imports(tmp_path):
    assignment = ClassJob(Classroom(tmp_path).request()).assignment
    files = {
        "add.py": "from helper import add",
        "helper.py": "import deep",
        "deep.py": "",
        "plot.py": "",
    }

    def after(name):
        return code_fingerprint(assignment, SPEED, {**files, name: "# changed"})

    assert after("plot.py") == code_fingerprint(assignment, SPEED, files) != after("deep.py")


@pytest.mark.parametrize("package", ["torch", "triton"])
def test_what_the_emulator_left_runs_again_when_its_packages_change(package):
    def stored(gpu, **changes):
        grade = passing(SPEED, gpu)
        grade = replace(grade, tasks=(replace(grade.tasks[0], **changes),))
        now = replace(ON_A, gpu=gpu, software=grade.software)
        runs = {"speed": plan.after_run(SPEED, "code", {}, now, "timing", grade)}
        assert not due(runs, now)
        return runs, replace(now, software={**grade.software, package: "0"})

    assert due(*stored("", checks=(Check("test", "Test", "pending", kind="unsupported"),)))
    assert due(*stored("Card A", emulated=False))
    assert not due(*stored(""))
    assert not due(*stored("Card A"))


def test_a_new_version_runs_all_again_but_a_cpu_replaces_no_gpu_result():
    newer, cpu = replace(ON_A, software={"autograder": "99"}), replace(ON_A, gpu="")
    assert due(ran(ON_A), newer)
    assert due(ran(cpu), replace(newer, gpu=""))
    assert not due(ran(ON_A), replace(newer, gpu=""))
