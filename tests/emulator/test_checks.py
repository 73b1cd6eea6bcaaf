"""The emulator by itself, with no course and no grader."""

import contextlib
import dataclasses
import io
from pathlib import Path

import pytest
import torch
import triton
import triton.language as tl

from autograder.emulator.cards import A100, CARDS
from autograder.emulator.policy import Policy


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


@pytest.mark.parametrize(
    "card, fits", [("A100", True), ("H100", True), ("L4", False), ("T4", False)]
)
def test_shared_memory_counts_without_a_product(emulate, card, fits):
    @triton.jit
    def reverse(x_ptr, SIZE: tl.constexpr):
        i = tl.arange(0, SIZE)
        tl.store(x_ptr + i, tl.gather(tl.load(x_ptr + i), SIZE - 1 - i, 0))

    def launch():
        squared()
        reverse[(1,)](torch.ones(1 << 15, device="cuda"), 1 << 15, num_warps=32)

    assert list(emulate(launch, card=CARDS[card])[1].faults) == ([] if fits else ["resources"])


@triton.jit
def read_back(x_ptr, out_ptr, HOW: tl.constexpr):
    i = tl.arange(0, 256)
    tl.store(x_ptr + i, 0.0 if HOW == "unchanged" else i + 1.0)
    if HOW == "after a barrier":
        tl.debug_barrier()
    if HOW == "same lanes":
        x = tl.load(x_ptr + i)
    elif HOW == "same lanes, as a matrix":
        x = tl.load(x_ptr + i.reshape(16, 16)).reshape(256)
    elif HOW == "a scalar":
        x = tl.load(x_ptr)
    elif HOW == "an atomic":
        x = tl.atomic_add(x_ptr + 255 - i, 1.0)
    else:
        x = tl.load(x_ptr + 255 - i)
    tl.store(out_ptr + i, x)


@pytest.mark.parametrize(
    "how, races",
    [(how, True) for how in ("reversed", "a scalar", "an atomic")]
    + [
        (how, False)
        for how in ("same lanes", "same lanes, as a matrix", "after a barrier", "unchanged")
    ],
)
def test_reading_back_what_other_lanes_stored_is_a_race(emulate, how, races):
    journal = emulate(lambda: read_back[(1,)](*torch.zeros(2, 256, device="cuda"), how) and None)[1]
    assert list(journal.faults) == ["thread_race"] * races


@pytest.mark.parametrize("size, faults", [(4, []), (3, ["out_of_bounds"])])
def test_a_table_of_pointers_reaches_tensors_that_are_no_arguments(emulate, size, faults):
    @triton.jit
    def fill(table_ptr):
        row = tl.load(table_ptr + tl.program_id(0)).to(tl.pointer_type(tl.float32))
        tl.store(row + tl.arange(0, 4), 7.0)

    def launch():
        rows = [torch.zeros(size, device="cuda") for _ in range(2)]
        fill[(2,)](torch.tensor([row.data_ptr() for row in rows], device="cuda"))
        return torch.cat(rows).tolist()

    result, journal = emulate(launch)
    assert list(journal.faults) == faults and result == (None if faults else [7] * 8)


def test_pointers_print_by_their_tensor(emulate):
    @triton.jit
    def show(x_ptr):
        print(x_ptr + 12, x_ptr + tl.arange(0, 2) - 1, f"{x_ptr}")

    def printed():
        with contextlib.redirect_stdout(io.StringIO()) as text:
            show[(1,)](torch.zeros(16, device="cuda"))
        return text.getvalue()

    assert emulate(printed, policy=Policy(debug=True))[0] == "x[12] [x[-1] x[0]] x[0]\n"
