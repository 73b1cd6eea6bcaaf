"""The primer's code runs, and it teaches all the Triton that the assignments need."""

import re
import subprocess
import sys

import pytest

from scripts import primer

TEXT = primer.PRIMER.read_text(encoding="utf-8")
ROOT = primer.PRIMER.parent.parent
HOPPER_ONLY = {"tl.assume", "tl.tensor_descriptor"}


def names_in(text):
    return set(re.findall(r"\b(?:tl|triton)\.\w+", text))


@pytest.mark.slow
def test_the_blocks_run_as_one_program(tmp_path):
    script = tmp_path / "try.py"
    script.write_text("\n".join(block.code for block in primer.blocks()), encoding="utf-8")
    command = [sys.executable, "-m", "autograder", "run", script]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert "No fault in" in done.stderr


def test_each_block_checks_itself_against_torch():
    imports, *examples = primer.blocks()
    assert "import triton" in imports.code
    assert len(examples) + 1 == TEXT.count("```python")
    assert all("torch.testing.assert_close(" in block.code for block in examples)


def test_each_name_that_a_solution_uses_is_taught():
    solutions = [
        path.read_text(encoding="utf-8") for path in ROOT.glob("solutions_private/hw*/*.py")
    ]
    used = names_in("\n".join(solutions)) - HOPPER_ONLY - {"triton.tools"}
    assert "tl.arange" in used
    assert used - names_in(TEXT) == set()


def test_the_first_part_is_enough_for_the_warm_ups():
    solutions = [
        path.read_text(encoding="utf-8") for path in ROOT.glob("solutions_private/hw1*/*.py")
    ]
    first_part, marker, _ = TEXT.partition("**You are ready for hw1.**")
    assert solutions
    assert marker
    assert names_in("\n".join(solutions)) - names_in(first_part) == set()


def test_pictures_and_links():
    pictures = [block.picture for block in primer.blocks() if block.shown]
    assert pictures == [f"figures/primer/{name}.png" for name in primer.FOLLOWED]
    links = re.findall(r"\]\(([\w.]+/[\w./]+)\)", TEXT)
    assert [link for link in links if not (primer.PRIMER.parent / link).is_file()] == []
