"""Messages as openpi's servers and clients exchange them: msgpack, with NumPy values as tagged maps. No pickles."""

from typing import Any

import msgpack
import numpy as np

ARRAY = b"__ndarray__"
SCALAR = b"__npgeneric__"
PLAIN_KINDS = "biufSU"  # NumPy's letters for booleans, real numbers and text


def _plain(name: Any) -> np.dtype:
    dtype = np.dtype(name)
    if dtype.kind not in PLAIN_KINDS:
        raise ValueError(f"arrays of {dtype} can't be sent")
    return dtype


def _encode(value: Any) -> dict[bytes, Any]:
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"a {type(value).__name__} can't be sent")
    tagged = {b"dtype": _plain(value.dtype).str}
    if isinstance(value, np.generic):
        return {SCALAR: True, b"data": value.item(), **tagged}
    return {ARRAY: True, b"data": value.tobytes(), b"shape": value.shape, **tagged}


def _decode(values: dict) -> Any:
    if ARRAY in values:
        return np.frombuffer(values[b"data"], _plain(values[b"dtype"])).reshape(values[b"shape"])
    if SCALAR in values:
        return _plain(values[b"dtype"]).type(values[b"data"])
    return values


def pack(message: Any) -> bytes:
    return msgpack.packb(message, default=_encode)


def unpack(data: bytes) -> Any:
    """Raises ValueError for anything but one whole message."""
    try:
        return msgpack.unpackb(data, object_hook=_decode)
    except (KeyError, TypeError, OverflowError, SyntaxError, msgpack.UnpackException) as error:
        raise ValueError(f"{type(error).__name__}: {error}") from error
