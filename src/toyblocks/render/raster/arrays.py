"""The host's side of the kernels: their arrays, structs and launches."""

import math
from typing import Any

import numpy as np

from toyblocks.kernels import wp

CACHE_LINE = 64  # bytes: a vector that lies across two is read at half the speed


def zeros(length: int, dtype: Any, device: Any) -> Any:
    """A flat array. On a CPU only the pages that are used cost time, and `host` is its memory as 32-bit words."""
    if not device.is_cpu:
        return wp.zeros(length, dtype=dtype, device=device)
    size = length * wp.types.type_size_in_bytes(dtype)
    memory = np.zeros(size + 2 * CACHE_LINE, dtype=np.uint8)
    aligned = memory[-memory.ctypes.data % CACHE_LINE :]
    array = wp.array(ptr=aligned.ctypes.data, dtype=dtype, shape=length, device=device)
    array.host = aligned[: 4 * math.ceil(size / 4)].view(np.int32 if dtype is int else np.float32)
    return array


def upload(array: Any, values: np.ndarray) -> None:
    """Overwrite an array from `zeros`, of integers or of floats, vectors or matrices."""
    if array.device.is_cpu:
        array.host.reshape(values.shape)[:] = values
    else:
        words = np.ascontiguousarray(values, dtype=np.int32 if array.dtype is wp.int32 else np.float32)
        wp.copy(array, wp.array(ptr=words.ctypes.data, dtype=array.dtype, shape=array.shape, device="cpu"))


def filled(values: np.ndarray, dtype: Any, device: Any) -> Any:
    """A flat array with these values."""
    array = zeros(4 * values.size // wp.types.type_size_in_bytes(dtype), dtype, device)
    upload(array, values)
    return array


def download(array: Any) -> np.ndarray:
    """An array of integers or floats from `zeros`. On a CPU it is the same memory."""
    return array.host if array.device.is_cpu else array.numpy()


def struct(kind: Any, **values: Any) -> Any:
    """A Warp struct with these fields. On the host it has no constructor of its own."""
    made = kind()
    for name, value in values.items():
        setattr(made, name, value)
    return made


def record(kernel: Any, threads: int | tuple[int, int], *inputs: Any, device: Any, **options: Any) -> Any:
    """A launch whose arguments are packed once: call its `launch()` for each batch."""
    launch = wp.launch(kernel, threads, list(inputs), device=device, record_cmd=True, **options)
    launch.inputs = inputs  # it holds only their addresses
    return launch
