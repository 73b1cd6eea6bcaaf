"""The emulator by itself, with no course and no grader."""

import dataclasses
import multiprocessing
from pathlib import Path

import pytest
import torch
import triton
import triton.language as tl

from autograder.emulator.cards import A100
from autograder.emulator.exceptions import explain
from autograder.emulator.journal import Fault, Journal
from autograder.emulator.launch import Emulator
from autograder.emulator.policy import Policy


@pytest.fixture
def emulate():
    """Call a function on the emulator, in a fork. Returns its result and the journal."""

    def child(pipe, function, options):
        journal, result = Journal(str(Path(__file__).parent)), None
        emulator = Emulator(journal, **options)
        emulator.install()
        try:
            with emulator.running():
                result = function()
        except Fault:
            pass
        except Exception as error:
            journal.fail(explain(error, journal))
        pipe.send((result, journal))

    def run(function, **options):
        ours, theirs = multiprocessing.Pipe()
        process = multiprocessing.get_context("fork").Process(
            target=child, args=(theirs, function, options)
        )
        process.start()
        theirs.close()
        try:
            return ours.recv()
        finally:
            process.join()

    return run


@triton.jit
def copy(x_ptr, out_ptr, n, STEP: tl.constexpr = 8, BLOCK: tl.constexpr = 8):
    offsets = tl.program_id(0) * STEP + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets, mask=offsets < n, other=0)
    tl.store(out_ptr + offsets, x + tl.program_id(0), mask=offsets < n)


@triton.jit
def count(total_ptr):
    tl.atomic_add(total_ptr, 1.0)


@triton.jit
def square(x_ptr, SIDE: tl.constexpr):
    cells = x_ptr + tl.arange(0, SIDE)[:, None] * SIDE + tl.arange(0, SIDE)
    x = tl.load(cells)
    tl.store(cells, tl.dot(x, x))


def copied(n=12, **constants):
    x, out = torch.ones(12, device="cuda"), torch.empty(12, device="cuda")
    copy[(2,)](x, out, n, **constants)
    return out.tolist()


def squared():
    square[(1,)](torch.ones(32, 32, device="cuda"), 32)


def test_a_right_kernel_gives_its_values(emulate):
    result, journal = emulate(copied)
    assert result == [1] * 8 + [2] * 4
    assert not journal.faults


FAULTS = {
    "out_of_bounds": (lambda: copied(n=13), "x = tl.load(x_ptr + offsets"),
    "race": (lambda: copied(STEP=4), "tl.store(out_ptr + offsets"),
    "compile": (lambda: copied(BLOCK=7), "offsets = tl.program_id"),
    "uninitialised": (lambda: count[(2,)](torch.empty(1, device="cuda")), "tl.atomic_add"),
    "device": (lambda: count[(1,)](torch.zeros(1)), '"device"'),
    "resources": (lambda: count[(1, 70_000)](torch.zeros(1, device="cuda")), '"resources"'),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_is_found_at_its_line(emulate, kind):
    function, line = FAULTS[kind]
    (finding,) = emulate(function)[1].faults.values()
    assert finding.kind == kind
    assert Path(__file__).read_text().split("\n")[finding.line - 1].strip().startswith(line)


@pytest.mark.parametrize(
    "kind, policy",
    [("tf32", Policy(tf32=False)), ("changed_input", Policy(read_only=lambda tensor: "x"))],
)
def test_a_rule_holds_only_if_the_client_asks(emulate, kind, policy):
    assert not emulate(squared)[1].faults
    assert list(emulate(squared, policy=policy)[1].faults) == [kind]


def test_the_card_decides_what_is_reported_and_what_fits(emulate):
    def multiprocessors():
        by_triton = triton.runtime.driver.active.utils.get_device_properties(0)
        by_torch = torch.cuda.get_device_properties(0)
        return by_triton["multiprocessor_count"], by_torch.multi_processor_count

    small = dataclasses.replace(A100, multiprocessors=3, shared_memory=1024)
    assert emulate(multiprocessors, card=small)[0] == (3, 3)
    assert list(emulate(squared, card=small)[1].faults) == ["resources"]
