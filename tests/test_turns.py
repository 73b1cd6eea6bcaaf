"""Turns on a card, with real locks and a real worker. None of it needs the card itself."""

import fcntl
import threading

import pytest
import torch
from samples import FILE, RIGHT

from autograder.judge.kinds import Failure
from autograder.judge.turns import Turns
from autograder.judge.worker import Clock
from autograder.protocol import Job

CALL = {"do": "call", "names": ["x", "const_val"]}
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
    started = grader.workshop.start(job, {FILE: source + SLOW_COMPILER}, [])
    yield started
    started.stop()


def test_sharers_admit_each_other_and_a_timing_admits_nobody(name):
    turns = Turns(name)
    with turns.shared():
        assert is_free(name, fcntl.LOCK_SH) and not is_free(name)
    with turns.alone():
        with turns.shared():
            pass
        assert not is_free(name, fcntl.LOCK_SH)
        with turns.lent():
            assert is_free(name)
        assert not is_free(name, fcntl.LOCK_SH)
    assert is_free(name)


def test_others_have_the_card_while_a_worker_compiles(name, worker):
    launched, seen = worker.root / "launched", []

    def borrow():
        with Turns(name).alone():
            (worker.root / "go").touch()
            threading.Event().wait(1.5)
            seen.append(launched.exists())

    turns, other = Turns(name), threading.Thread(target=borrow)
    with turns.alone():
        other.start()
        reply, result = worker.request(Clock(60), CALL, [torch.ones(5), 2.0], turns)
        assert seen == [False] and launched.exists()  # the launch waited for the card
        assert not is_free(name, fcntl.LOCK_SH)
        again = worker.request(Clock(60), CALL, [torch.ones(32), 1.0], turns)[1]
    assert not reply.faults
    assert (result.tolist(), again.tolist()) == ([3.0] * 5, [2.0] * 32)


def test_a_worker_that_dies_off_the_card_leaves_the_turn_whole(name, worker):
    (worker.root / "die").touch()
    (worker.root / "go").touch()
    turns = Turns(name)
    with turns.alone():
        with pytest.raises(Failure, match="ended the program"):
            worker.request(Clock(60), CALL, [torch.ones(5), 2.0], turns)
        assert not is_free(name, fcntl.LOCK_SH)
    assert is_free(name)
