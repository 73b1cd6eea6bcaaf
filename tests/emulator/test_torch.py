"""Torch on the emulator answers as it does on a GPU. `scripts/torch_calls.txt` has the answers."""

import doctest
import importlib
import multiprocessing
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import triton
import triton.language as tl
import triton.testing

from autograder.emulator import benchmarking
from autograder.emulator.cards import CARDS
from autograder.emulator.journal import Fault, Journal
from autograder.emulator.launch import Emulator

CALLS = Path(__file__).parent / "scripts" / "torch_calls.txt"
SECTIONS = dict(part.split("\n", 1) for part in CALLS.read_text().split("\n## ")[1:])
IMPORT_DYNAMO = {"Autograd and modules", "torch.library", "Compiling and tracing", "CUDA graphs"}


def emulate(function):
    """Call the function on the emulator, in a fork. It must not raise."""

    def child():
        torch.set_num_threads(1)  # a fork has none of its parent's threads
        emulator = Emulator(Journal(str(Path(__file__).parent)), CARDS["H100"])
        emulator.install()
        with emulator.running():
            function()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(120)
    process.kill()
    assert process.exitcode == 0


@triton.jit
def increment(x_ptr):
    tl.atomic_add(x_ptr, 1.0)


@pytest.mark.parametrize(
    "title",
    [pytest.param(t, marks=[pytest.mark.slow] if t in IMPORT_DYNAMO else []) for t in SECTIONS],
)
def test_calls_get_the_gpus_answers(title):
    if title in IMPORT_DYNAMO:
        importlib.import_module("torch._dynamo")  # once for all the forks

    def check():
        scope = {"__name__": "calls"}
        calls = doctest.DocTestParser().get_doctest(SECTIONS[title], scope, title, None, 0)
        runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.IGNORE_EXCEPTION_DETAIL)
        failed, attempted = runner.run(calls)
        assert attempted and not failed

    emulate(check)


def test_a_benchmarked_function_runs_once_and_its_time_is_disowned_once(capfd):
    def check():
        x = torch.zeros(1, device="cuda")
        assert triton.testing.do_bench(lambda: increment[(1,)](x)) > 0
        times = triton.testing.do_bench_cudagraph(lambda: increment[(1,)](x), quantiles=[0.2, 0.8])
        assert len(times) == 2 and x.item() == 2

    emulate(check)
    assert capfd.readouterr().err.count(benchmarking.NOTE) == 1


def test_events_disown_their_times_too(capfd):
    def check():
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        end.record()
        assert start.elapsed_time(end) > 0

    emulate(check)
    assert benchmarking.NOTE in capfd.readouterr().err


def test_a_tensor_of_unknown_place_is_never_refused():
    def check():
        unknown = torch.FloatTensor(2).zero_()  # no mode sees this constructor
        for tensor in (unknown, torch.zeros(2, device=unknown.device), unknown.cuda()):
            assert (tensor + torch.ones(2)).numpy().sum() == 2
            assert (tensor + torch.ones(2, device="cuda")).sum() == 2
        increment[(1,)](unknown)

    emulate(check)


def test_an_operators_body_is_checked_and_a_graph_replays_it_once():
    def check():
        library = torch.library.Library("checked", "DEF")
        library.define("step(Tensor(a!) x) -> ()")
        library.define("careless(Tensor x) -> ()")
        library.impl("step", lambda x: increment[(1,)](x) and None, "CUDA")
        library.impl("careless", lambda x: increment[(1,)](torch.empty_like(x)), "CUDA")
        x, graph = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            torch.ops.checked.step(x)
        graph.replay()
        assert x.item() == 1
        with pytest.raises(Fault):
            torch.ops.checked.careless(x)

    emulate(check)


@pytest.mark.slow
def test_compiling_imports_neither_dynamo_nor_inductor():
    program = """
import sys, torch
from autograder.emulator.journal import Journal
from autograder.emulator.launch import Emulator
emulator = Emulator(Journal("."))
emulator.install()
with emulator.running(), torch.autocast("cuda"):
    model = torch.compile(torch.nn.Linear(2, 2).cuda())
    model(torch.randn(2, device="cuda")).sum().backward()
sys.exit(" ".join({"torch._dynamo", "torch._inductor"} & set(sys.modules)) or 0)
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)


@pytest.mark.gpu
@pytest.mark.slow
def test_the_answers_are_a_real_gpus():
    if "H100" not in torch.cuda.get_device_name():
        pytest.skip("large random tensors depend on the card")
    command = [sys.executable, "-m", "doctest", "-o", "IGNORE_EXCEPTION_DETAIL", CALLS]
    subprocess.run(command, check=True, timeout=300)
