"""A call's arguments and results as JSON and raw tensor bytes, never pickle."""

import dataclasses
import math
import mmap
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from autograder.emulator.tensors import raw

_DTYPES = {
    str(dtype): dtype
    for dtype in (
        *(torch.float64, torch.float32, torch.float16, torch.bfloat16),
        *(torch.float8_e5m2, torch.float8_e4m3fn, torch.bool, torch.uint8),
        *(torch.int8, torch.int16, torch.int32, torch.int64),
    )
}
_PLAIN = (type(None), bool, int, float, str)


class WireError(Exception):
    """The bytes are not a message."""


@dataclass(frozen=True)
class Random:
    """Stands for a tensor of standard normal values among the inputs of `time_against`.

    The judge and the worker each make it on the GPU, from one seed. With `high`, it holds whole
    numbers from 0 to `high - 1`. With `strides`, it has that layout.

        time_against(student.add, torch.add, [Random((4096,)), Random((4096,))], check)
    """

    shape: tuple[int, ...]
    dtype: torch.dtype = torch.float32
    high: int = 0
    strides: tuple[int, ...] = ()


@dataclass(frozen=True)
class Other:
    """Stands for a returned value that cannot be sent."""

    description: str


def unsendable(value: Any) -> str:
    """What in `value` would arrive as something else, in words. Empty if nothing would."""
    if isinstance(value, tuple | list):
        return next(filter(None, map(unsendable, value)), "")
    if isinstance(value, torch.Tensor) and value.layout != torch.strided:
        return "a sparse tensor"
    if isinstance(value, torch.Tensor | Random | torch.dtype):
        dtype = getattr(value, "dtype", value)
        return "" if str(dtype) in _DTYPES else f"a tensor of {dtype}"
    return "" if type(value) in _PLAIN else f"a {type(value).__name__}"


def encode(value: Any, blobs: list[memoryview]) -> Any:
    """The value as plain data. The bytes of its tensors are appended to `blobs`."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, torch.Size):
        return {"size": list(value)}
    if isinstance(value, tuple | list):
        return [encode(item, blobs) for item in value]
    if problem := unsendable(value):
        return dataclasses.asdict(Other(problem))
    if isinstance(value, torch.dtype):
        return {"dtype": str(value)}
    if isinstance(value, Random):
        return {"random": [value.shape, value.high, value.strides], "dtype": str(value.dtype)}
    fields = {"shape": value.shape, "dtype": str(value.dtype), "stride": value.stride()}
    if value.is_meta:
        return {**fields, "zeros": value.untyped_storage().nbytes()}
    start = sum(map(len, blobs))
    blobs.append(raw(value).cpu().numpy().data)
    return {**fields, "offset": value.storage_offset(), "bytes": [start, start + len(blobs[-1])]}


def decode(data: Any, blob: np.ndarray, limit: int) -> Any:
    if isinstance(data, list):
        share = limit // max(1, sum(isinstance(item, list | dict) for item in data))
        return tuple(decode(item, blob, share) for item in data)
    if not isinstance(data, dict):
        return data
    if "size" in data:
        return torch.Size(data["size"])
    if "description" in data:
        return Other(str(data["description"])[:60])
    dtype = _DTYPES[data["dtype"]]
    if "random" in data:
        shape, high, strides = data["random"]
        return Random(tuple(shape), dtype, high, tuple(strides))
    if "shape" not in data:
        return dtype
    size = int(data["zeros"]) if "zeros" in data else len(blob[slice(*data["bytes"])])
    if max(size, math.prod(map(int, data["shape"]))) > limit:
        raise WireError("the reply is far larger than any right result")
    if not size:
        return torch.empty(0, dtype=dtype).view(data["shape"])
    if "zeros" in data:
        flat = zero_pages(size, writable=size <= 1 << 29)
    else:  # torch's allocator aligns as CUDA's does
        flat = torch.from_numpy(blob[slice(*data["bytes"])]).clone()
    return flat.view(dtype).as_strided(data["shape"], data["stride"], data.get("offset", 0))


def zero_pages(size: int, *, writable: bool) -> torch.Tensor:
    """Bytes that take no memory until written. If read-only, they count against no limit."""
    if not size:
        return torch.empty(0, dtype=torch.uint8)
    protection = mmap.PROT_READ | (mmap.PROT_WRITE if writable else 0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch has no read-only tensors, and says so
        return torch.frombuffer(
            mmap.mmap(-1, size, mmap.MAP_PRIVATE, protection), dtype=torch.uint8
        )
