"""Send and receive one message on a socket, within limits on its size."""

import json
import socket
import struct
from typing import Any

import numpy as np

from autograder.sandbox.deadline import TimedChannel
from autograder.sandbox.values import WireError, decode, encode

_HEADER = struct.Struct("<QQ")
_LARGEST_JSON = 4 << 20
Channel = socket.socket | TimedChannel


def send(channel: Channel, head: dict[str, Any], value: Any = None) -> None:
    """Send plain data, and with it a value that may hold tensors."""
    blobs: list[memoryview] = []
    text = json.dumps([head, encode(value, blobs)]).encode()
    channel.sendall(_HEADER.pack(len(text), sum(map(len, blobs))) + text)
    for blob in blobs:
        channel.sendall(blob)


def receive(channel: Channel, limit: int = 1 << 40) -> tuple[dict[str, Any], Any]:
    """Raises EOFError when the peer has gone, and WireError past `limit` bytes of tensors."""
    text_size, blob_size = _HEADER.unpack(_read(channel, _HEADER.size).tobytes())
    if text_size > _LARGEST_JSON or blob_size > limit:
        raise WireError("the reply is far larger than any right result")
    text, blob = _read(channel, text_size), _read(channel, blob_size)
    try:
        head, value = json.loads(text.tobytes())
        return dict(head), decode(value, blob, limit)
    except (ValueError, TypeError, LookupError, RuntimeError, OverflowError) as error:
        raise WireError("the reply is garbled") from error


def _read(channel: Channel, size: int) -> np.ndarray:
    buffer = np.empty(size, np.uint8)
    rest = buffer.data
    while len(rest):
        count = channel.recv_into(rest)
        if not count:
            raise EOFError
        rest = rest[count:]
    return buffer
