"""`autograder run`, and plain `python` where there is no GPU."""

import os
import subprocess
import sys
import textwrap

import pytest
from samples import ADD_ONE

from autograder.emulator.cards import A100
from autograder.standalone import emulation
from autograder.standalone.run_script import run_script


@pytest.fixture
def run(tmp_path, capfd):
    """The command's own function, in a fork. Returns the status, stdout and stderr."""

    def run(body):
        (tmp_path / "try.py").write_text(ADD_ONE + textwrap.dedent(body))
        if not (child := os.fork()):
            status = 99
            try:
                os.chdir(tmp_path)
                status = run_script(emulation.Emulation(A100), tmp_path / "try.py", [])
            finally:
                os._exit(status)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), *capfd.readouterr()

    return run


@pytest.mark.slow
def test_the_script_gets_its_arguments_its_folder_and_the_card(autograder, tmp_path):
    (tmp_path / "kernels.py").write_text(ADD_ONE)
    script = (
        "from kernels import *\nimport sys\nprint(sys.argv[1:], torch.cuda.get_device_name())\n"
    )
    (tmp_path / "my try.py").write_text(script + "print(add_one(torch.ones(2).cuda()).tolist())")
    done = autograder("run", "--card", "t4", tmp_path / "my try.py", "--card", "--help", cwd="/")
    assert done.stdout == "['--card', '--help'] NVIDIA T4 (emulated)\n[2.0, 2.0]\n"
    assert (done.returncode, done.stderr) == (0, "No fault in 1 launch.\n")


def test_bad_usage_is_exit_2(autograder, tmp_path):
    assert "no file" in (done := autograder("run", tmp_path / "absent.py")).stderr
    assert done.returncode == autograder("run", "--card", "V100", __file__).returncode == 2


def test_a_fault_names_its_line_even_if_the_script_catches_it(run):
    status, out, err = run("""
        try:
            add_one(torch.ones(5, device="cuda"), n=6)
        except Exception:
            print("caught")
    """)
    assert (status, out) == (1, "caught\n")
    assert err.startswith("try.py:9   x = tl.load(") and "x[5], past the end" in err


def test_an_expanded_gradient_is_named(run):
    status, _, err = run("""
        x = torch.ones(9, device="cuda", requires_grad=True)
        x.register_hook(lambda dy: add_one(dy))
        x.sum().backward()
    """)
    assert status == 1 and "x is expanded" in err and "(0,)" in err


def test_uninitialised_memory_is_a_fault_once_it_is_stored(run):
    status, _, err = run("add_one(torch.empty(5, device='cuda'))")
    assert status == 1 and "try.py:9" in err and "x[0] before anything wrote it" in err


def test_every_configuration_is_tried(run):
    status, _, err = run("""
        tuned = triton.autotune([triton.Config({"BLOCK": b}) for b in (4, 8)], [])(kernel)
        x = torch.ones(4, device="cuda")
        tuned[(1,)](x, torch.empty_like(x), 8)
    """)
    assert status == 1 and "x[4] to x[7]" in err


def test_the_script_s_own_failure_and_status_are_kept(run):
    status, _, err = run("assert add_one(torch.ones(1).cuda()).item() == 3, 'not three'")
    assert status == 1 and err.endswith("AssertionError: not three\n")
    assert "autograder" not in err and "runpy" not in err
    assert run("raise SystemExit(7)")[0] == 7


def test_what_only_a_gpu_can_run_is_exit_3(run):
    status, _, err = run("""
        @triton.jit
        def clock(out):
            tl.store(out, tl.inline_asm_elementwise("mov.u32 $0, %clock;", "=r", [], tl.int32, False, 1))

        clock[(1,)](torch.empty(1, dtype=torch.int32, device="cuda"))
    """)  # noqa: E501
    assert status == 3 and "cannot run it" in err


def test_a_long_run_shows_progress(run, monkeypatch):
    monkeypatch.setattr(emulation, "_QUIET_SECONDS", -1)
    assert "kernel: 2 of 3 programs" in run("add_one(torch.ones(20).cuda())")[2]


@pytest.mark.slow
@pytest.mark.parametrize(
    "demo, advised",
    [("torch.ones(1).cuda()", True), ("add_one(torch.ones(1))", True), ("1 / 0", False)],
)
def test_plain_python_says_what_to_type(tmp_path, demo, advised):
    if not any(os.path.exists(f"{folder}/autograder_no_gpu.pth") for folder in sys.path):
        pytest.skip("needs the package to be installed")
    (tmp_path / "try.py").write_text(ADD_ONE + demo)
    options = {"cwd": tmp_path, "env": {**os.environ, "CUDA_VISIBLE_DEVICES": ""}}
    done = subprocess.run(
        [sys.executable, "try.py", "a b"], capture_output=True, text=True, **options
    )
    assert done.returncode == 1
    assert done.stderr.endswith("autograder run try.py 'a b'\n") == advised
