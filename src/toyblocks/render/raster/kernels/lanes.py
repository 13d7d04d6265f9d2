"""What lets the CPU compiler run these kernels eight pixels at a time.

Three things keep a loop vectorized: it is a `while` (Warp's `range` hides the counter from LLVM), it reaches memory
through the accessors below (Warp's indexing adds strides and wraps negative indices), and whatever it looks up at a
computed index is an integer while all that it stores is a float, so that the two can't overlap.
"""

import ctypes
from typing import Any, TypeAlias

import numpy as np

from toyblocks.kernels import wp

LANES = 8

MODULE_OPTIONS = {
    "max_unroll": 4,
    "cpu_compiler_flags": (
        "-march=native -menable-no-nans -fno-signed-zeros -ffp-contract=fast -w"
        " -mllvm=-inline-threshold=200000 -mllvm=-inline-cold-callsite-threshold=200000"
        f" -mllvm=-force-vector-width={LANES} -mllvm=-force-vector-interleave=1"
        " -mllvm=-enable-epilogue-vectorization=false -mllvm=-unroll-runtime=false"
    ),
}

WORD_BITS = 32
SIGN_SHIFT = WORD_BITS - 1  # an integer shifted right by this is -1 if it was negative, else 0
MANTISSA_BITS = 23  # of a float
EXPONENT_BIAS = 127

#: A texel is an integer with three channels of this many bits.
TEXEL_BITS = 10
TEXEL_MAX = (1 << TEXEL_BITS) - 1
#: A pixel is an integer with R, G, B and a spare byte.
BYTE_BITS = 8
BYTE_MAX = (1 << BYTE_BITS) - 1

Floats: TypeAlias = wp.array[float]  # noqa: UP040 (Warp reads no `type` statement)
Ints: TypeAlias = wp.array[int]  # noqa: UP040


@wp.func_native("return values.data[index];")
def get(values: Floats, index: int) -> float: ...  # type: ignore[empty-body]


@wp.func_native("values.data[index] = value;")
def put(values: Floats, index: int, value: float) -> None: ...


@wp.func_native("return values.data[index];")
def get_int(values: Ints, index: int) -> int: ...  # type: ignore[empty-body]


@wp.func_native("values.data[index] = value;")
def put_int(values: Ints, index: int, value: int) -> None: ...


@wp.func_native("int bits; memcpy(&bits, &value, 4); return bits;")
def bits_of(value: float) -> int: ...  # type: ignore[empty-body]


@wp.func_native("float value; memcpy(&value, &bits, 4); return value;")
def from_bits(bits: int) -> float: ...  # type: ignore[empty-body]


@wp.func
def part(values: Any, index: int, parts: int) -> Any:
    """One of that many equal parts of an array. What differs from frame to frame has a part for each in a launch."""
    if parts == 1:
        return values
    size = values.shape[0] // parts
    return values[index * size : (index + 1) * size]


@wp.func
def highest_bit(bits: int) -> int:
    """The position of the highest set bit, read from a float's exponent. `bits` must be exact as a float."""
    exponent = (bits_of(float(bits)) >> MANTISSA_BITS) & BYTE_MAX
    return exponent - EXPONENT_BIAS


@wp.func
def lowest_bit(bits: int) -> int:
    """The position of the lowest set bit."""
    return highest_bit(bits & -bits)


@wp.func
def saturate(value: float) -> float:
    return wp.min(wp.max(value, 0.0), 1.0)


@wp.func
def ease(value: float) -> float:
    """Smoothly from 0 at -1 to 1 at 1."""
    share = saturate(0.5 * value + 0.5)
    return share * share * (3.0 - 2.0 * share)


@wp.func
def unit(vector: wp.vec3) -> wp.vec3:
    """As `wp.normalize`, without its branch."""
    return vector * (1.0 / wp.sqrt(wp.dot(vector, vector) + 1.0e-20))


@wp.func
def levels_of(pixel: int) -> wp.vec3:
    """A pixel's R, G and B, from 0 to 255."""
    red = pixel & BYTE_MAX
    green = (pixel >> BYTE_BITS) & BYTE_MAX
    blue = (pixel >> (2 * BYTE_BITS)) & BYTE_MAX
    return wp.vec3(float(red), float(green), float(blue))


@wp.func
def _texel(texels: Ints, index: int) -> wp.vec3:
    packed = get_int(texels, index)
    first = packed & TEXEL_MAX
    second = (packed >> TEXEL_BITS) & TEXEL_MAX
    third = packed >> (2 * TEXEL_BITS)
    return wp.vec3(float(first), float(second), float(third))


@wp.func
def sample(texels: Ints, width: int, x: float, y: float) -> wp.vec3:
    """Three channels in 0..1 between the texel centres at whole `x` and `y`, which must not be negative."""
    column = int(x)
    row = int(y)
    across = x - float(column)
    down = y - float(row)
    first = wp.min(wp.max(row * width + column, 0), texels.shape[0] - width - 2)
    upper = wp.lerp(_texel(texels, first), _texel(texels, first + 1), across)
    lower = wp.lerp(_texel(texels, first + width), _texel(texels, first + width + 1), across)
    return wp.lerp(upper, lower, down) * (1.0 / float(TEXEL_MAX))


def pack(channels: np.ndarray) -> np.ndarray:
    """Planes (3, ...) of values in 0..1 as the texels (...) that `sample` reads."""
    scaled = channels * TEXEL_MAX
    scaled += 0.5
    first, second, third = np.clip(scaled, 0, TEXEL_MAX, out=scaled).astype(np.int32)
    return first | second << TEXEL_BITS | third << 2 * TEXEL_BITS


def struct(kind: Any, **values: Any) -> Any:
    """A Warp struct with these fields. On the host it has no constructor of its own."""
    made = kind()
    for name, value in values.items():
        setattr(made, name, value)
    return made


def upload(array: Any, values: np.ndarray | int) -> None:
    """Overwrite a device array."""
    if not array.device.is_cpu:
        array.assign(np.asarray(values, dtype=np.int32 if array.dtype is wp.int32 else np.float32))
        return
    if not hasattr(array, "host"):  # making the view takes longer than filling it
        view = array.numpy()
        # From the bare address, as Warp's own view would keep the array alive in a cycle.
        memory = (ctypes.c_char * view.nbytes).from_address(array.ptr)
        array.host = np.ndarray(view.shape, view.dtype, memory)
    array.host[:] = values


def record(kernel: Any, threads: int | tuple[int, int], *inputs: Any, device: Any) -> Any:
    """A launch whose arguments are packed once: call its `launch()` for each frame."""
    launch = wp.launch(kernel, threads, list(inputs), device=device, record_cmd=True)
    launch.inputs = inputs  # it holds only their addresses
    return launch
