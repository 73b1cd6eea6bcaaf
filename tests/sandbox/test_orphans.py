"""A command that is killed leaves no process behind."""

import subprocess
import sys
from pathlib import Path

import psutil
import pytest

pytestmark = pytest.mark.slow

STUCK_BENCHMARK = """
import time
from autograder.bench.isolate import isolated
isolated(lambda steps: steps.run("step", lambda: time.sleep(600)), print)
"""
COMMANDS = {
    "audit": ["-m", "autograder", "audit", "hw1", "--task", "task02", "--device", "cpu"],
    "bench": ["-c", STUCK_BENCHMARK],
}


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("arguments", COMMANDS.values(), ids=COMMANDS)
def test_children_end_with_a_killed_command(arguments):
    root = Path(__file__).resolve().parents[2]
    with psutil.Popen([sys.executable, "-u", *arguments], cwd=root, stdout=subprocess.PIPE) as run:
        assert run.stdout.readline()
        left = run.children(recursive=True)
        run.kill()
    assert left
    for _ in range(100):
        left = [child for child in psutil.wait_procs(left, timeout=0.3)[1] if is_running(child)]
    for child in left:
        child.kill()
    assert not left
