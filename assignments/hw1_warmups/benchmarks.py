"""What `make bench HW=hw1` times. Speed earns no points in this assignment."""

import torch

from autograder.bench import Benchmark, powers


def vector_and_constant(n):
    return torch.randn(n), 10.0


def two_vectors(n):
    return torch.randn(n), torch.randn(n)


def two_vectors_and_gradient(n):
    return *two_vectors(n), torch.randn(n, n)


def long_rows(t):
    return (torch.randn(1024, t),)


def three_vectors(t):
    return torch.randn(t), torch.randn(t), torch.randn(t)


def outer_add(x, y):
    return x[None, :] + y[:, None]


def mul_relu(x, y):
    return (x[None, :] * y[:, None]).relu()


def mul_relu_back(x, y, dz):
    return torch.where(x[None, :] * y[:, None] > 0, y[:, None] * dz, 0).sum(0)


def attention(q, k, v):
    return (q[:, None] * k[None, :]).softmax(1) @ v


SIDES, LENGTHS = powers(8, 14, 2), powers(9, 15, 2)

BENCHMARKS = [
    Benchmark("task01", vector_and_constant, torch.add, powers(8, 12, 2)),
    Benchmark("task02", vector_and_constant, torch.add, powers(12, 24, 3)),
    Benchmark("task03", two_vectors, outer_add, powers(5, 7), axis="N0 = N1"),
    Benchmark("task04", two_vectors, outer_add, SIDES, axis="N0 = N1"),
    Benchmark("task05", two_vectors, mul_relu, SIDES, axis="N0 = N1"),
    Benchmark("task06", two_vectors_and_gradient, mul_relu_back, SIDES, axis="N0 = N1"),
    Benchmark("task07", long_rows, lambda x: x.sum(1), LENGTHS, axis="T (1024 rows)"),
    Benchmark("task08", long_rows, lambda x: x.softmax(1), LENGTHS, axis="T (1024 rows)"),
    Benchmark("task09", three_vectors, attention, SIDES, axis="T"),
]
