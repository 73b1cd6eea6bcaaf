"""GpuLock on a card, with real locks and a real worker. None of it needs the card itself."""

import fcntl
import threading

import pytest
import torch
from samples import FILE, RIGHT

from autograder.errors import GraderError
from autograder.judge.feedback.bugs import Failure
from autograder.judge.worker_connection import TaskClock
from autograder.sandbox.protocol import Job
from autograder.timing.gpu_lock import GpuLock

CALL = {"do": "call", "callee": {"name": "", "parameters": ["x", "const_val"]}}
SLOW_COMPILER = """
import os, time
from triton.compiler import ASTSource
make_ir = ASTSource.make_ir

def held_up(*args):
    while not os.path.exists("go"):
        time.sleep(0.01)
    if os.path.exists("die"):
        os._exit(1)
    return make_ir(*args)

ASTSource.make_ir = held_up
"""


def is_free(name, mode=fcntl.LOCK_EX):
    with open(f"{name}.lock") as file:
        try:
            fcntl.flock(file, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


@pytest.fixture
def name(tmp_path):
    return str(tmp_path / "card")


@pytest.fixture
def worker(grader):
    source = RIGHT.replace("    return ", '    open("launched", "w").close()\n    return ')
    job = Job("cpu", "", FILE, "add_block_triton")
    started = grader.launcher.start(job, {FILE: source + SLOW_COMPILER}, [])
    yield started
    started.stop()


def test_sharers_admit_each_other_and_a_timing_admits_nobody(name):
    lock = GpuLock(name)
    with lock.shared():
        assert is_free(name, fcntl.LOCK_SH) and not is_free(name)
    with lock.exclusive():
        with lock.shared():
            pass
        assert not is_free(name, fcntl.LOCK_SH)
        with lock.released():
            assert is_free(name)
        assert not is_free(name, fcntl.LOCK_SH)
    assert is_free(name)


def test_an_upgrade_waits_for_other_sharers_and_lasts_to_the_end_of_the_block(name):
    lock, upgraded, seen = GpuLock(name), threading.Event(), []

    def time():
        with lock.shared():
            lock.upgrade()
            upgraded.set()
            with lock.released():
                seen.append(is_free(name))
            lock.upgrade()
            seen.append(is_free(name, fcntl.LOCK_SH))

    timer = threading.Thread(target=time)
    with GpuLock(name).shared():
        timer.start()
        assert not upgraded.wait(0.3)
    timer.join()
    assert seen == [True, False] and is_free(name)


def test_others_have_the_card_while_a_worker_compiles(name, worker):
    launched, seen = worker.root / "launched", []

    def borrow():
        with GpuLock(name).exclusive():
            (worker.root / "go").touch()
            threading.Event().wait(1.5)
            seen.append(launched.exists())

    lock, other = GpuLock(name), threading.Thread(target=borrow)
    with lock.exclusive():
        other.start()
        reply, result = worker.request(TaskClock(60), CALL, [torch.ones(5), 2.0], lock)
        assert seen == [False] and launched.exists()  # the launch waited for the card
        assert not is_free(name, fcntl.LOCK_SH)
        again = worker.request(TaskClock(60), CALL, [torch.ones(32), 1.0], lock)[1]
    assert not reply.faults
    assert (result.tolist(), again.tolist()) == ([3.0] * 5, [2.0] * 32)


def test_a_worker_that_dies_off_the_card_leaves_the_turn_whole(name, worker):
    (worker.root / "die").touch()
    (worker.root / "go").touch()
    lock = GpuLock(name)
    with lock.exclusive():
        with pytest.raises(Failure, match="ended the program"):
            worker.request(TaskClock(60), CALL, [torch.ones(5), 2.0], lock)
        assert not is_free(name, fcntl.LOCK_SH)
    assert is_free(name)


def test_a_sharer_gets_in_before_the_timings_that_were_already_waiting(name):
    order, threads = [], []

    def take(mode):
        with getattr(GpuLock(name), mode)():
            order.append(mode)

    with GpuLock(name).exclusive():
        for mode in ("exclusive", "exclusive", "shared"):
            threads.append(threading.Thread(target=take, args=(mode,)))
            threads[-1].start()
            threading.Event().wait(0.2)
    for thread in threads:
        thread.join()
    assert order == ["shared", "exclusive", "exclusive"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a card that cannot be opened")
def test_a_worker_starts_without_the_card_and_failing_to_open_it_is_no_verdict(grader):
    worker = grader.launcher.start(Job("cuda", "", FILE, "add_block_triton"), {FILE: RIGHT}, [])
    with pytest.raises(GraderError, match=r"(?s)failed to start.*in synchronize"):
        grader.launcher.open_gpu(worker)
