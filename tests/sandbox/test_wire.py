"""Messages between the judge and a worker."""

import random
import socket

import pytest
import torch
from samples import FILE, in_wrapper, kinds

from autograder.sandbox import wire


def packed(head, value):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        wire.send(ours, head, value)
        return theirs.recv(1 << 16)


def unpacked(data):
    ours, theirs = socket.socketpair()
    with theirs:
        with ours:
            ours.sendall(data)
        return wire.receive(theirs, limit=1 << 20)


@pytest.mark.parametrize(
    "dtype", [torch.float32, torch.bfloat16, torch.float8_e5m2, torch.int64, torch.bool]
)
def test_a_tensor_keeps_its_values_and_layout(dtype):
    base = torch.arange(48.0).view(6, 8).to(dtype)
    for tensor in (base, base.T, base[1:, ::3], base[:1].expand(5, 8), base[2, 3]):
        head, (copy, size, number) = unpacked(packed({"do": "call"}, (tensor, tensor.shape, 0.5)))
        assert (head, size, number) == ({"do": "call"}, tensor.shape, 0.5)
        assert (copy.dtype, copy.stride()) == (dtype, tensor.stride())
        assert torch.equal(copy.double(), tensor.double())


def test_damaged_bytes_are_refused_or_read_but_never_a_crash():
    chance, data, refused = random.Random(0), packed({}, (torch.ones(3, 4).T, 1, None)), 0
    for _ in range(1000):
        damaged = bytearray(data)
        damaged[chance.randrange(len(data))] = chance.choice(b'019-"[{,e\xff')
        try:
            unpacked(damaged)
        except (wire.WireError, EOFError):
            refused += 1
    assert refused > 500


def test_a_forged_reply_earns_nothing(grade_files):
    source = in_wrapper(
        "import sys; frame = sys._getframe()",
        "while frame.f_code.co_name != 'serve': frame = frame.f_back",
        "frame.f_locals['self']._channel.sendall(b'passed' * 10)",
    )
    assert kinds(grade_files("hw1", "task02", {FILE: source})) == {"garbled"}
