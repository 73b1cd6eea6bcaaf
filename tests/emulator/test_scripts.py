"""Scripts that were written for a GPU print what a real one printed, and a planted fault is found.

`scripts/record.py` makes `scripts/gpu_output.json`.
"""

import importlib
import json
import multiprocessing
import re
import sys
from pathlib import Path

import pytest
import tomlkit
import torch

from autograder.emulator.cards import CARDS
from autograder.standalone.emulation import Emulation
from autograder.standalone.run_script import run_script

pytestmark = pytest.mark.slow

SCRIPTS = Path(__file__).parent / "scripts"
PRINTED = json.loads((SCRIPTS / "gpu_output.json").read_text())["printed"]
FAULTS = tomlkit.parse((SCRIPTS / "faults.toml").read_text()).unwrap()
FRACTION = re.compile(r"-?\d+\.\d+(?:e[-+]\d+)?")


@pytest.fixture
def run(capfd):
    """What `autograder run --card H100` does, in a fork that has the slow imports already."""
    importlib.import_module("torch._inductor.select_algorithm")

    def child(script):
        torch.set_num_threads(1)  # a fork has none of its parent's threads
        session = Emulation(CARDS["H100"])
        status = run_script(session, script, ())
        print("faults:", *session.journal.faults, file=sys.stderr)
        sys.exit(status)

    def run(script):
        process = multiprocessing.get_context("fork").Process(target=child, args=(script,))
        process.start()
        process.join(120)
        process.kill()
        return process.exitcode, *capfd.readouterr()

    return run


def assert_as_on_the_gpu(name, printed):
    expected = "".join(line + "\n" for line in PRINTED[name])
    assert FRACTION.sub("#", printed) == FRACTION.sub("#", expected)
    ours, theirs = (list(map(float, FRACTION.findall(text))) for text in (printed, expected))
    assert ours == pytest.approx(theirs, rel=1e-3, abs=1e-4)


def test_every_script_has_a_record_and_a_fault():
    assert {path.stem for path in SCRIPTS.glob("*.py")} - {"record"} == set(PRINTED) == set(FAULTS)


@pytest.mark.parametrize("name", PRINTED)
def test_a_script_prints_the_gpus_values(run, name):
    status, printed, report = run(SCRIPTS / f"{name}.py")
    assert status == 0, report
    assert_as_on_the_gpu(name, printed)


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_found_at_its_line(run, tmp_path, name):
    fault, source = FAULTS[name], (SCRIPTS / f"{name}.py").read_text()
    assert source.count(fault["old"]) == 1
    source = source.replace(fault["old"], fault["new"])
    (line,) = (n for n, text in enumerate(source.split("\n"), 1) if fault["at"] in text)
    (script := tmp_path / f"{name}.py").write_text(source)

    status, _, report = run(script)
    assert status == 1, report
    assert f"{name}.py:{line} " in report
    assert report.endswith(f"faults: {fault['kind']}\n")
    assert fault.get("says", "") in report


def test_inductor_is_patched_when_the_script_is_the_first_to_import_it(autograder):
    done = autograder("run", SCRIPTS / "inductor_output.py")
    assert done.returncode == 0, done.stderr
    assert_as_on_the_gpu("inductor_output", done.stdout)
