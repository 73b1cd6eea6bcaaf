"""hw3's speed tasks: each shape's time against torch's, on a GPU."""

import pytest
import reference
import torch

from autograder.testing import Random, assert_matches, blank, probe, time_against

task, cases, gpu = pytest.mark.task, pytest.mark.parametrize, pytest.mark.gpu


@task("vector_add_speed", weight=0)
def test_add_fits(student):
    """The timed sizes compile for the course's card"""
    probe(student.vector_add, blank(1 << 24), blank(1 << 24))


@task("vector_add_speed")
@gpu
def test_add(student, size):
    """Against x + y"""

    def check(result, x, y):
        assert_matches(result, reference.vector_add(x, y))

    time_against(student.vector_add, torch.add, [Random((size,)), Random((size,))], check)


@task("fused_softmax_speed", weight=0)
def test_softmax_fits(student):
    """The timed shapes compile for the course's card"""
    probe(student.fused_softmax, blank(4096, 12672))


@task("fused_softmax_speed")
@gpu
def test_softmax(student, size):
    """Against torch.softmax"""

    def check(result, x):
        assert_matches(result, reference.softmax(x))

    time_against(student.fused_softmax, lambda x: x.softmax(1), [Random((4096, size))], check)


@task("matmul_speed", weight=0)
def test_matmul_fits(student):
    """The timed shapes compile for the course's card"""
    operand = blank(2048, 2048, dtype=torch.float16)
    probe(student.matmul, operand, operand)


@task("matmul_speed")
@gpu
def test_matmul(student, size):
    """Against cuBLAS"""

    def check(result, a, b):
        assert_matches(result, reference.matmul(a, b))

    time_against(student.matmul, torch.matmul, [Random((size, size), torch.float16)] * 2, check)


@task("dropout_seeded_speed", weight=0)
def test_dropout_fits(student):
    """The timed sizes compile for the course's card"""
    probe(student.dropout_seeded, blank(1 << 24), 0.3, 123)


@task("dropout_seeded_speed")
@gpu
def test_dropout(student, size):
    """Against torch.nn.functional.dropout"""
    time_against(
        student.dropout_seeded,
        baseline=lambda x, p, seed: torch.nn.functional.dropout(x, p),
        inputs=[Random((size,)), 0.3, 123],
        check=lambda result, x, p, seed: reference.kept(result, x, p),
    )
