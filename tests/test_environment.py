"""What `make` does before any package is there."""

import ast
import contextlib
import os
import runpy
import subprocess
import sys
import venv
import zipfile
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement
from samples import teaching

from autograder.release.contents import requirements
from autograder.release.repository import write_release
from scripts.sample_class import write_files

# The libraries are loaded first, since some would look for parts of the pretended system.
PRETEND = """
import argparse, getpass, runpy, subprocess, sys, tarfile, uuid, zipfile
sys.platform, sys.argv = sys.argv[1], sys.argv[2:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture
def clone(course, tmp_path):
    write_release(teaching(course, "hw1", "hw2"), ["hw1", "hw2"], tmp_path / "clone")
    return tmp_path / "clone"


def run(clone, *command, **variables):
    env = {"PATH": os.environ["PATH"], "PIP_NO_INDEX": "1", **variables}
    return subprocess.run(command, cwd=clone, env=env, capture_output=True, text=True, check=False)


def run_bare(clone, platform, *arguments):
    """-S leaves only the standard library."""
    script = ("scripts/environment.py", "-m", "autograder", *arguments)
    return run(clone, sys.executable, "-I", "-S", "-c", PRETEND, platform, *script)


@pytest.mark.parametrize("platform", ["darwin", "win32"])
def test_other_systems_get_the_container_command_and_no_download(clone, platform):
    done = run_bare(clone, platform, "test")
    commands = [line.strip() for line in done.stderr.splitlines() if line.startswith("    docker")]
    assert done.returncode == 1 and len(commands) == 2
    assert "\n".join(commands) in (clone / "docs/setup.md").read_text()
    assert not (clone / ".venv").exists()


@pytest.mark.parametrize("platform", ["darwin", "win32"])
def test_other_systems_still_pack(clone, platform):
    done = run_bare(clone, platform, "submit", "hw1", "--name", "student-01")
    assert done.returncode == 0 and "UNTESTED" in done.stdout, done.stderr
    with zipfile.ZipFile(next((clone / "out").glob("*.zip"))) as archive:
        names = {name.rpartition("/")[2] for name in archive.namelist()}
    assert {"UNTESTED.txt", "task01_constant_add.py", "task09_flash_attention.py"} <= names
    assert not (clone / ".venv").exists()


@pytest.mark.parametrize("platform", ["darwin", "win32"])
def test_other_systems_get_a_venv_without_torch_for_a_target(course, tmp_path, platform):
    applies = (each for each in map(Requirement, requirements(course)) if each.marker)
    left_out = {r.name for r in applies if not r.marker.evaluate({"sys_platform": platform})}
    assert left_out >= {"torch", "triton", "py-landlock"}

    script = runpy.run_path(course.root / "scripts/environment.py")["main"].__globals__
    venv, commands, started = tmp_path / ".venv", [], []
    programs = venv / ("Scripts" if platform == "win32" else "bin")
    python = programs / ("python.exe" if platform == "win32" else "python")

    def install(command, remedy):
        commands.append(command)
        write_files(programs, {python.name: "", python.name.replace("python", "pip"): ""})

    def start(*arguments):
        with contextlib.suppress(SystemExit):
            script["main"](["-m", "autograder", *arguments])

    system = {"platform": platform, "prefix": sys.base_prefix, "path": []}
    windows = {"name": "nt"} if platform == "win32" else {}
    processes = {"environ": {}, "execv": lambda _, command: started.append(command), **windows}
    script.update(
        VENV=venv,
        run=install,
        sys=SimpleNamespace(**vars(sys) | system),
        os=SimpleNamespace(**vars(os) | processes),
        subprocess=SimpleNamespace(call=started.append),
    )
    start("test")
    assert not commands and not started
    start("test", "--on", "cluster")
    start("bench", "--on=cluster")
    assert [command[2] for command in commands] == ["venv", "pip"]
    start("doctor", "--on", "Modal")
    start("test", "--on", "cluster")
    assert [command[-1] for command in commands[1:]] == [str(course.root), f"{course.root}[modal]"]
    assert [command[0] for command in started] == [str(python)] * 4


@pytest.mark.parametrize("name", ["ON", "on"])
def test_make_passes_the_target_on(course, name):
    done = run(course.root, "make", "test", "PYTHON=echo", f"{name}=you@cluster")
    assert done.stdout.split()[-2:] == ["--on", "you@cluster"]


def test_the_login_host_s_script_keeps_to_python_3_6(course):
    source = (course.root / "autograder/remote/login_host.py").read_text()
    nodes = list(ast.walk(ast.parse(source, feature_version=(3, 6))))
    notes = [getattr(node, key, None) for node in nodes for key in ("annotation", "returns")]
    assert not [note for note in notes if isinstance(note, ast.BinOp | ast.Subscript)]
    assert not [node for node in nodes if isinstance(node, ast.ImportFrom)]  # such as __future__
    imported = {
        alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names
    }
    assert imported <= sys.stdlib_module_names


def test_bare_packing_names_what_is_wrong(clone):
    done = run_bare(clone, "darwin", "submit", "HW2")
    assert done.returncode == 1 and "no report.pdf" in done.stdout
    done = run_bare(clone, "darwin", "submit", "hw9")
    assert done.returncode == 2 and "Choose from: hw1, hw2." in done.stderr


def test_bare_packing_keeps_to_an_old_pythons_syntax(course):
    names = ("submission/pack_untested", "submission/pack", "course/handin_name", "errors")
    for name in names:
        source = (course.root / f"autograder/{name}.py").read_text()
        tree = ast.parse(source, feature_version=(3, 8))
        notes = [node.annotation for node in ast.walk(tree) if isinstance(node, ast.arg)]
        modern = [note for note in notes if isinstance(note, ast.BinOp | ast.Subscript)]
        assert not modern or "from __future__ import annotations" in source, name


def test_an_active_environment_is_told_what_it_lacks(clone, tmp_path):
    venv.create(tmp_path / "shared", symlinks=True)
    done = run(clone, "make", "test", f"PYTHON={tmp_path}/shared/bin/python")
    assert done.returncode and "lacks: torch triton" in done.stderr
    assert not (clone / ".venv").exists()


def test_nothing_is_installed_inside_a_slurm_job(clone):
    python = os.path.realpath(sys.executable)  # outside any virtual environment
    done = run(clone, "make", "test", f"PYTHON={python}", SLURM_JOB_ID="7")
    assert done.returncode and "`make setup` on the login node" in done.stderr
    assert not (clone / ".venv").exists()


@pytest.mark.parametrize("words, remedy", [(["test", "hw2"], "HW=hw2"), (["debug"], "TASK=")])
def test_a_slip_on_make_s_command_line_is_named_before_any_install(clone, words, remedy):
    done = run(clone, "make", *words)
    assert done.returncode and remedy in done.stderr
    assert not (clone / ".venv").exists()


def test_a_python_that_is_too_new_is_named_before_any_download(clone):
    code = "import runpy, sys; sys.version_info = (3, 15, 0); del sys.argv[0]; "
    code += "runpy.run_path(sys.argv[0], run_name='__main__')"
    python = os.path.realpath(sys.executable)
    done = run(clone, python, "-c", code, "scripts/environment.py", "-c", "pass")
    assert "Python 3.15 is too new" in done.stderr
    assert not (clone / ".venv").exists()


@pytest.mark.slow
def test_an_old_driver_is_named_by_set_up_and_by_doctor(clone, tmp_path):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'Version: 470.82   CUDA Version: 11.4 |'")
    (tmp_path / "nvidia-smi").chmod(0o755)
    machine = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": ""}
    doctor = run(clone, sys.executable, "-m", "autograder", "doctor", **machine)
    set_up = run(clone, "make", "setup", f"PYTHON={os.path.realpath(sys.executable)}", **machine)
    for done in (doctor, set_up):
        assert "driver is too old: it supports CUDA 11" in done.stdout, done.stderr
