"""The order in which the pool hands work out. Threads stand in for processes on a GPU."""

import multiprocessing
import threading
from unittest import mock

from autograder.classroom.scheduling import pool
from autograder.classroom.scheduling.gpus import InstalledGpu

CARD = InstalledGpu("A100", "0", 13 << 30)  # room for one timing beside one other process


def test_idle_processes_time_finished_work_while_the_last_is_graded(monkeypatch):
    orders, timing_began, stage_ended = [], threading.Event(), threading.Event()

    def serve(pipe):
        while order := pool._next_order(pipe):
            orders.append(order)
            if order[1] == "timing":
                timing_began.set()
                stage_ended.wait(30)
            elif order[0] == "slow":
                timing_began.wait(30)

    def start(self, card):
        mine, theirs = multiprocessing.Pipe()
        threading.Thread(target=serve, args=(theirs,), daemon=True).start()
        self._helpers.append(pool._Process(card, mock.Mock(), mine))

    monkeypatch.setattr(pool._Pool, "_start", start)
    graders, keys = pool._Pool(None, print, [CARD]), ["slow", "a", "b"]
    meanwhile = mock.Mock()
    graders.run("correctness", keys, [CARD] * 3, meanwhile)
    assert graders.running in (["a"], ["b"])
    stage_ended.set()
    graders.run("timing", keys, [CARD], meanwhile)
    graders.close()
    meanwhile.assert_called_once()
    assert sorted(orders) == sorted((k, stage) for k in keys for stage in ("correctness", "timing"))
    assert graders.failures == {}
