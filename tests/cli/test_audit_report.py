"""What the audit and doctor say, from verdicts and machines that are made up."""

import shutil

import pytest

from autograder.audit.trials import Trial, Verdict
from autograder.cli.audit import _show, _summarise
from autograder.cli.doctor import _course
from autograder.grades.record import Check, TaskResult


def verdict(role, task, file, status, kind="", message=""):
    trial = Trial(role, task, "the solution" if role == "right" else "a change", {})
    check = Check("test", "Test", status, kind=kind, message=message)
    return Verdict(trial, TaskResult(task, task, 10, (check,)), file)


def test_the_mutants_of_a_failing_solution_are_not_counted(capsys):
    solution = verdict("right", "a", "a.py", "failed", "changed_input")
    places = ("a", "a.py"), ("neighbour", "a.py"), ("b", "b.py")
    _show(solution)
    _summarise([solution, *(verdict("mutant", *place, "failed", "values") for place in places)])
    said = capsys.readouterr().out
    assert "Mutants caught: 1 of 1" in said and "not counted: 2 in a.py" in said
    assert "`writes`" in said


@pytest.mark.parametrize("kind, words", [("no_compiler", "No nvcc."), ("needs_gpu", "a GPU.")])
def test_the_audit_names_what_a_cuda_kernel_waits_for(capsys, kind, words):
    _summarise([verdict("right", "a", "a.cu", "pending", kind, "No nvcc.")])
    assert capsys.readouterr().out.endswith(f"{words}\n")


@pytest.mark.parametrize("path, status", [("/bin/nvcc", "ok"), (None, "note")])
def test_doctor_looks_for_nvcc(course, monkeypatch, path, status):
    monkeypatch.setattr(shutil, "which", lambda name: path)
    assert (status, "nvcc") in [line[:2] for line in _course(course)]
