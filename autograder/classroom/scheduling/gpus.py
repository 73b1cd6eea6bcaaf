"""The GPUs that this process may use, from the driver: importing torch would take seconds."""

import ctypes
import os
from dataclasses import dataclass

_COMPUTE_CAPABILITY_MAJOR = 75


@dataclass(frozen=True)
class InstalledGpu:
    name: str
    visible: str  # the value of CUDA_VISIBLE_DEVICES that selects it
    memory: int


def find_gpus(device: str) -> list[InstalledGpu]:
    """As for one submission, `auto` passes over cards older than Ampere."""
    if device == "cpu":
        return []
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return []
    count = ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):
        return []
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES")
    cards = []
    for index in range(count.value):
        handle, major, memory = ctypes.c_int(), ctypes.c_int(), ctypes.c_size_t()
        name = ctypes.create_string_buffer(256)
        driver.cuDeviceGet(ctypes.byref(handle), index)
        driver.cuDeviceGetName(name, len(name), handle)
        driver.cuDeviceTotalMem_v2(ctypes.byref(memory), handle)
        driver.cuDeviceGetAttribute(ctypes.byref(major), _COMPUTE_CAPABILITY_MAJOR, handle)
        if major.value >= 8 or device == "cuda":
            visible = chosen.split(",")[index].strip() if chosen else str(index)
            cards.append(InstalledGpu(name.value.decode(), visible, memory.value))
    return cards
