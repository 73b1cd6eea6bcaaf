"""Messages over a socket: JSON and raw tensor bytes, never pickle."""

import dataclasses
import json
import math
import socket
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

_HEADER = struct.Struct("<QQ")
_LARGEST_JSON = 4 << 20
_DTYPES = {
    str(dtype): dtype
    for dtype in (
        *(torch.float64, torch.float32, torch.float16, torch.bfloat16),
        *(torch.float8_e5m2, torch.float8_e4m3fn, torch.bool, torch.uint8),
        *(torch.int8, torch.int16, torch.int32, torch.int64),
    )
}


class WireError(Exception):
    """The bytes are not a message."""


@dataclass(frozen=True)
class Random:
    """Standard normal values that the judge and the worker each make on the GPU, from one seed."""

    shape: tuple[int, ...]
    dtype: torch.dtype = torch.float32


@dataclass(frozen=True)
class Other:
    """Stands for a returned value that is no tensor, number or tuple."""

    description: str


def tensors_in(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


def map_tensors(function: Callable[[torch.Tensor], Any], value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return function(value)
    if isinstance(value, tuple | list) and not isinstance(value, torch.Size):
        return tuple(map_tensors(function, item) for item in value)
    return value


def raw(tensor: torch.Tensor) -> torch.Tensor:
    """The bytes of the tensor's whole storage."""
    return torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())


def copy_with_layout(tensor: torch.Tensor, device: str) -> torch.Tensor:
    """Unlike `.to`, this keeps padding and broadcasting."""
    flat = raw(tensor).to(device, copy=True).view(tensor.dtype)
    return flat.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def send(channel: socket.socket, head: dict[str, Any], value: Any = None) -> None:
    """Send plain data, and with it a value that may hold tensors."""
    blobs: list[memoryview] = []
    text = json.dumps([head, _encode(value, blobs)]).encode()
    channel.sendall(_HEADER.pack(len(text), sum(map(len, blobs))) + text)
    for blob in blobs:
        channel.sendall(blob)


def receive(channel: socket.socket, limit: int = 1 << 40) -> tuple[dict[str, Any], Any]:
    """Raises EOFError when the peer has gone, and WireError past `limit` bytes of tensors."""
    text_size, blob_size = _HEADER.unpack(_read(channel, _HEADER.size).tobytes())
    if text_size > _LARGEST_JSON or blob_size > limit:
        raise WireError("the reply is far larger than any right result")
    text, blob = _read(channel, text_size), _read(channel, blob_size)
    try:
        head, value = json.loads(text.tobytes())
        return dict(head), _decode(value, blob, limit)
    except (ValueError, TypeError, LookupError, RuntimeError, OverflowError) as error:
        raise WireError("the reply is garbled") from error


def _read(channel: socket.socket, size: int) -> np.ndarray:
    buffer = np.empty(size, np.uint8)
    rest = buffer.data
    while len(rest):
        count = channel.recv_into(rest)
        if not count:
            raise EOFError
        rest = rest[count:]
    return buffer


def _encode(value: Any, blobs: list[memoryview]) -> Any:
    if value is None or type(value) in (bool, int, float):
        return value
    if isinstance(value, Random):
        return {"random": value.shape, "dtype": str(value.dtype)}
    if isinstance(value, torch.Size):
        return {"size": list(value)}
    if isinstance(value, tuple | list):
        return [_encode(item, blobs) for item in value]
    if not isinstance(value, torch.Tensor):
        return dataclasses.asdict(Other(f"a {type(value).__name__}"))
    if str(value.dtype) not in _DTYPES:
        return dataclasses.asdict(Other(f"a tensor of {value.dtype}"))
    fields = {"shape": value.shape, "dtype": str(value.dtype), "stride": value.stride()}
    if value.is_meta:
        return {**fields, "zeros": value.untyped_storage().nbytes()}
    start = sum(map(len, blobs))
    blobs.append(raw(value).cpu().numpy().data)
    return {**fields, "offset": value.storage_offset(), "bytes": [start, start + len(blobs[-1])]}


def _decode(data: Any, blob: np.ndarray, limit: int) -> Any:
    if isinstance(data, list):
        share = limit // max(1, len(data))
        return tuple(_decode(item, blob, share) for item in data)
    if not isinstance(data, dict):
        return data
    if "size" in data:
        return torch.Size(data["size"])
    if "description" in data:
        return Other(str(data["description"])[:60])
    dtype = _DTYPES[data["dtype"]]
    if "random" in data:
        return Random(tuple(data["random"]), dtype)
    content = _zeros(data["zeros"]) if "zeros" in data else blob[slice(*data["bytes"])]
    if max(len(content), math.prod(map(int, data["shape"]))) > limit:
        raise WireError("the reply is far larger than any right result")
    if not len(content):
        return torch.empty(0, dtype=dtype).view(data["shape"])
    flat = torch.from_numpy(content)
    flat = flat if "zeros" in data else flat.clone()  # torch's allocator aligns as CUDA's does
    return flat.view(dtype).as_strided(data["shape"], data["stride"], data.get("offset", 0))


def _zeros(size: int) -> np.ndarray:
    """Untouched pages, so they cost nothing, aligned as a GPU's allocation is."""
    spare = np.zeros(size + 256, np.uint8)
    start = -spare.ctypes.data % 256
    return spare[start : start + size]
