"""Each task's answer. ReLU and pooling only choose among their inputs, so they must be exact."""

import torch

from autograder.testing import Expected


def relu(x):
    return Expected(x.relu())


def relu_backward(x, grad):
    return Expected(torch.where(x > 0, grad, 0))


def max_pool(x):
    values, indices = torch.max(x, dim=0)  # of equal values, torch gives the first
    return Expected(values, name="values"), Expected(indices, dtype=torch.int64, name="indices")


def max_pool_backward(indices, grad, shape):
    return Expected(torch.zeros(shape).scatter_(0, indices[None], grad[None]))
