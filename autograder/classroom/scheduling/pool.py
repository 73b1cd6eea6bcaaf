"""Grade submissions in parallel: each process has its own grader, and one card."""

import contextlib
import multiprocessing
import os
import signal
import time
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

import psutil

from autograder.classroom.scheduling.class_job import ClassJob, Request
from autograder.classroom.scheduling.gpus import InstalledGpu, find_gpus
from autograder.classroom.scheduling.plan import Stage
from autograder.errors import GraderError, MachineFault, UsageError, machine_faults, require_linux
from autograder.sandbox.orphans import end_with_parent
from autograder.text import counted

_MOST_PER_CARD = 16
_MOST_TIMERS_PER_CARD = 8  # these keep it busy, and each one's first timing takes longer
_MEMORY_EACH = 3 << 30  # for each process, on the host and the GPU; half with no GPU
_MEMORY_EACH_TIMER = 9 << 30  # a timing process holds its inputs on the GPU while it waits
_TRIES = 2


@dataclass(eq=False)
class _Process:
    card: InstalledGpu | None
    process: BaseProcess
    pipe: Connection
    ready: bool = False
    key: str = ""
    stage: Stage = "correctness"

    def give(self, key: str, stage: Stage) -> None:
        self.key, self.stage = key, stage
        with contextlib.suppress(OSError):  # its death is noticed when its answer is read
            self.pipe.send((key, stage))

    def stop(self) -> None:
        self.pipe.close()
        if self.key or not self.ready:
            self.process.terminate()


def grade_all(
    job: ClassJob,
    keys: Sequence[str],
    say: Callable[[str], None],
    meanwhile: Callable[[], object] = lambda: None,
) -> dict[str, str]:
    """Returns the submissions on which the grader failed, each with the cause.

    `meanwhile` runs while the first processes start, if any do.
    """
    require_linux()
    cards = find_gpus(job.request.device)
    if job.request.device == "cuda" and not cards:
        raise GraderError("--device cuda was given, but there is no GPU. Try `autograder doctor`.")
    timing = _timing_cards(cards, job.request.card, job.course.settings.gpu)
    slots = _assign_gpus(cards, job.request.jobs)
    room = {
        card: min(slots.count(card), card.memory // _MEMORY_EACH_TIMER, _MOST_TIMERS_PER_CARD)
        for card in timing
    }
    timers = [card for card in timing for _ in range(room[card] or 1)]
    stages: dict[Stage, Sequence[InstalledGpu | None]] = {
        "correctness": slots,
        "timing": timers or slots,
        "second try": timing or [None],
    }
    gpu = timing[0].name if timing else ""
    timed = any(task.speed for task in job.tasks)
    pool = _Pool(job.request, say, timing if timed else [])
    keys = job.due(keys, gpu, "second try")  # the last stage takes up all that is due in any
    try:
        for stage, places in stages.items():
            left = [key for key in keys if key not in pool.failures]
            if due := list(dict.fromkeys([*pool.running, *job.due(left, gpu, stage)])):
                pool.run(stage, due, places[: len(due)], meanwhile)
    finally:
        pool.close()
    return pool.failures


def _timing_cards(
    cards: Sequence[InstalledGpu], class_card: str, wanted: str
) -> list[InstalledGpu]:
    """The GPUs to time on. All are one model: the class's if it is here, or else the course's."""
    names = [card.name for card in cards]
    names.sort(key=lambda name: (name != class_card, wanted.lower() not in name.lower()))
    return [card for card in cards if card.name == names[0]]


def _assign_gpus(cards: Sequence[InstalledGpu], jobs: int) -> list[InstalledGpu | None]:
    """Assign GPUs to processes round-robin."""
    room = psutil.virtual_memory().available // (_MEMORY_EACH if cards else _MEMORY_EACH // 2)
    count = jobs or max(1, len(cards), min(len(os.sched_getaffinity(0)), room))
    if not cards:
        return [None] * count
    rounds = range(count if jobs else _MOST_PER_CARD)
    fitting = [c for n in rounds for c in cards if jobs or n < max(1, c.memory // _MEMORY_EACH)]
    return list(fitting[:count])


class _Pool:
    def __init__(
        self, request: Request, say: Callable[[str], None], timing: Sequence[InstalledGpu]
    ) -> None:
        self.failures: dict[str, str] = {}
        self._request, self._say, self._timing = request, say, timing
        self._helpers: list[_Process] = []
        self._stopped: list[_Process] = []

    @property
    def running(self) -> list[str]:
        return [helper.key for helper in self._helpers if helper.key]

    def run(
        self,
        stage: Stage,
        keys: Sequence[str],
        slots: Sequence[InstalledGpu | None],
        meanwhile: Callable[[], object],
    ) -> None:
        """Processes that the end of the correctness stage leaves idle start on the timings."""
        is_first = not (self._helpers or self._stopped)
        self._resize(slots)
        where = ", ".join(dict.fromkeys(card.name if card else "the CPU" for card in slots))
        amount = counted(len(keys), "submission")
        self._say(f"{stage.capitalize()}: {amount}, {len(slots)} at a time, on {where}")
        if is_first:
            meanwhile()
        waiting = deque(key for key in keys if key not in self.running)
        tries, untimed = dict.fromkeys(keys, 0), deque[str]()
        done, started = 0, time.monotonic()
        while done < len(keys):
            idle = [helper for helper in self._helpers if helper.ready and not helper.key]
            for helper in sorted(idle, key=_preference):
                if waiting:
                    helper.give(waiting.popleft(), stage)
                elif untimed and self._has_room_to_time(helper.card):
                    helper.give(untimed.popleft(), "timing")
            answered = wait([helper.pipe for helper in self._helpers])
            for helper in [helper for helper in self._helpers if helper.pipe in answered]:
                key, failure = helper.key, self._receive(helper)
                if not key or helper.stage != stage:  # an early timing is no part of this stage
                    continue
                tries[key] += 1
                if failure and tries[key] < _TRIES:
                    waiting.append(key)
                    continue
                done += 1
                if failure:
                    self.failures[key] = failure
                elif stage == "correctness":
                    untimed.append(key)
                outcome = "the grader failed" if failure else f"{time.monotonic() - started:.0f} s"
                self._say(f"  {done}/{len(keys)}  {key}  ({outcome})")
                if len(self.failures) >= 5 and len(self.failures) >= done:
                    raise GraderError(f"The grader fails on every submission.\n{failure}")

    def close(self) -> None:
        self._resize([])
        for helper in self._stopped:
            helper.process.join(10)
            helper.process.kill()

    def _has_room_to_time(self, card: InstalledGpu | None) -> bool:
        if card is None or card not in self._timing:
            return False
        busy = [helper.stage for helper in self._helpers if helper.key and helper.card == card]
        used = sum(_MEMORY_EACH_TIMER if stage == "timing" else _MEMORY_EACH for stage in busy)
        fits = used + _MEMORY_EACH_TIMER <= card.memory
        return fits and busy.count("timing") < _MOST_TIMERS_PER_CARD

    def _receive(self, helper: _Process) -> str:
        """Read a process's answer: the error, or "". A process that failed is replaced."""
        try:
            error = helper.pipe.recv()
        except (EOFError, OSError):
            error = GraderError("A grading process was killed, perhaps for lack of memory.")
        if error and (isinstance(error, UsageError | MachineFault) or not helper.ready):
            raise error
        helper.ready, helper.key = True, ""
        if error:
            self._retire(helper)
            self._start(helper.card)
        return str(error or "")

    def _resize(self, slots: Sequence[InstalledGpu | None]) -> None:
        free = list(slots)
        for helper in sorted(self._helpers, key=_preference):
            if helper.card in free:
                free.remove(helper.card)
            elif not (helper.key and slots):  # a timing that started early goes on
                self._retire(helper)
        for card in free:
            self._start(card)

    def _start(self, card: InstalledGpu | None) -> None:
        context = multiprocessing.get_context("spawn")
        mine, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, self._request, card), daemon=True)
        process.start()
        theirs.close()
        self._helpers.append(_Process(card, process, mine))

    def _retire(self, helper: _Process) -> None:
        helper.stop()
        self._helpers.remove(helper)
        self._stopped.append(helper)


def _preference(helper: _Process) -> tuple[bool, ...]:
    """Sorts first those to keep and to use: the busy, the ready, and those that timed last."""
    return not helper.key, not helper.ready, helper.stage != "timing"


def _serve(pipe: Connection, request: Request, card: InstalledGpu | None) -> None:
    """Answers None when it is ready and after each submission, or else with what went wrong."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with_parent()
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    if card:
        os.environ["CUDA_VISIBLE_DEVICES"] = card.visible
        os.environ["THP_MEM_ALLOC_ENABLE"] = "1"  # huge pages, for the tensors of a GPU's cases
    try:
        with machine_faults(f"grade into {request.out}"):
            job = ClassJob(request)
            with job.start_grader() as grader:
                while order := _next_order(pipe):
                    job.grade(grader, *order)
    except (UsageError, GraderError) as error:
        pipe.send(error)
    except Exception:
        pipe.send(GraderError(traceback.format_exc(limit=-3)))
    os._exit(0)  # all is stored, and unloading torch takes a second


def _next_order(pipe: Connection) -> Any:
    try:
        pipe.send(None)
        return pipe.recv()
    except (EOFError, OSError):
        return None
