"""What lets the CPU compiler run these kernels sixteen pixels or triangles at a time.

Three things keep a loop vectorized: it is a `while` (Warp's `range` hides the counter from LLVM), it reaches memory
through the accessors below (Warp's indexing adds strides and wraps negative indices), and it looks nothing up at a
computed index. Such look-ups have scalar loops of their own, which are faster than a processor's gathers.

Some large functions are marked `inline=False`, which gives their loops all the registers.
"""

import platform
from typing import Any, TypeAlias

from toyblocks.kernels import wp

LANES = 16
INTERLEAVED = 32  # threads whose scratch is interleaved word by word, so that a GPU's warp reads it as one line

#: Vectors on the stack are aligned, and the `rough_` functions take the processor's estimate. Arm's is too coarse.
_X86_FLAGS = " -mstackrealign -mstack-alignment=64 -mrecip=vec-divf:0,vec-sqrtf:0"

MODULE_OPTIONS = {"max_unroll": 4}
#: For kernels that run on one thread of a CPU.
VECTORIZED_OPTIONS = MODULE_OPTIONS | {
    "cpu_compiler_flags": (
        "-DONE_THREAD -march=native -menable-no-nans -fno-signed-zeros -ffp-contract=fast -w"
        " -mllvm=-inline-threshold=200000 -mllvm=-inline-cold-callsite-threshold=200000"
        f" -mllvm=-force-vector-width={LANES} -mllvm=-force-vector-interleave=1"
        " -mllvm=-enable-epilogue-vectorization=false -mllvm=-unroll-runtime=false -mllvm=-unroll-full-max-count=9"
        + (_X86_FLAGS if platform.machine() == "x86_64" else "")
    ),
}

WORD_BITS = 32
SIGN_SHIFT = WORD_BITS - 1  # an integer shifted right by this is -1 if it was negative, else 0
MANTISSA_BITS = 23  # of a float

#: A pixel is an integer with R, G, B and a spare byte.
BYTE_BITS = 8
BYTE_MAX = (1 << BYTE_BITS) - 1

Floats: TypeAlias = wp.array[float]  # noqa: UP040 (Warp reads no `type` statement)
Ints: TypeAlias = wp.array[int]  # noqa: UP040


@wp.func_native("return values.data[index];")
def load(values: Floats, index: int) -> float: ...  # type: ignore[empty-body]


@wp.func_native("values.data[index] = value;")
def store(values: Floats, index: int, value: float) -> None: ...


@wp.func_native("return values.data[index];")
def load_int(values: Ints, index: int) -> int: ...  # type: ignore[empty-body]


@wp.func_native("values.data[index] = value;")
def store_int(values: Ints, index: int, value: int) -> None: ...


@wp.func_native("return (values.data + start)[offset];")
def load_from(values: Floats, start: int, offset: int) -> float:  # type: ignore[empty-body]
    """This and the next three keep a start apart from an offset. LLVM loses sight of a sum that might overflow."""


@wp.func_native("(values.data + start)[offset] = value;")
def store_from(values: Floats, start: int, offset: int, value: float) -> None: ...


@wp.func_native("return (values.data + start)[offset];")
def load_int_from(values: Ints, start: int, offset: int) -> int: ...  # type: ignore[empty-body]


@wp.func_native("(values.data + start)[offset] = value;")
def store_int_from(values: Ints, start: int, offset: int, value: int) -> None: ...


_ADD_WEIGHTED = """
#ifdef ONE_THREAD
float __attribute__((vector_size(16))) whole, added;
memcpy(&whole, &total, 16);
memcpy(&added, &{value}, 16);
whole += weight * added;
memcpy(&total, &whole, 16);
return total;
#else
return wp::add(total, wp::mul({value}, weight));
#endif
"""


@wp.func_native(_ADD_WEIGHTED.format(value="value"))
def add_weighted(total: wp.vec4, weight: float, value: wp.vec4) -> wp.vec4:
    """`total + weight * value` as one instruction, which LLVM would not find."""


@wp.func_native(_ADD_WEIGHTED.format(value="(values.data + start)[offset]"))
def add_loaded(total: wp.vec4, weight: float, values: wp.array[wp.vec4], start: int, offset: int) -> wp.vec4:
    """The same for a value in an array."""


@wp.func_native("\n#ifdef __AVX512F__\nreturn true;\n#else\nreturn false;\n#endif\n")
def has_fast_masked_stores() -> bool: ...  # type: ignore[empty-body]


@wp.func_native("return values.data[index];")
def load4(values: wp.array[wp.vec4], index: int) -> wp.vec4: ...


@wp.func_native("values.data[index] = value;")
def store4(values: wp.array[wp.vec4], index: int, value: wp.vec4) -> None: ...


@wp.func_native(f"\n#ifdef ONE_THREAD\nreturn 1;\n#else\nreturn {INTERLEAVED};\n#endif\n")
def scratch_stride() -> int: ...  # type: ignore[empty-body]


@wp.func
def get(work: Floats, index: int) -> float:
    """This and the next four are for a thread's scratch."""
    return load(work, index * scratch_stride())


@wp.func
def get_from(work: Floats, start: int, offset: int) -> float:
    return load_from(work, start * scratch_stride(), offset * scratch_stride())


@wp.func
def put(work: Floats, index: int, value: float) -> None:
    store(work, index * scratch_stride(), value)


@wp.func
def get_int(samples: Ints, index: int) -> int:
    return load_int(samples, index * scratch_stride())


@wp.func
def put_int(samples: Ints, index: int, value: int) -> None:
    store_int(samples, index * scratch_stride(), value)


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


@wp.func_native("\n#ifdef __CUDA_ARCH__\nreturn __ffs(bits) - 1;\n#else\nreturn __builtin_ctz(bits);\n#endif\n")
def lowest_bit(bits: int) -> int:  # type: ignore[empty-body]
    """The position of the lowest set bit. There must be one."""


_ROUGHLY = """
#ifdef ONE_THREAD
{{
#pragma float_control(precise, off)
return 1.0f / {divisor};
}}
#else
return 1.0f / {exact_divisor};
#endif
"""


@wp.func_native(_ROUGHLY.format(divisor="value", exact_divisor="value"))
def rough_inverse(value: float) -> float:  # type: ignore[empty-body]
    """This and the next two are good to about 1 part in 3,000, which is enough for light but not for places."""


@wp.func_native(_ROUGHLY.format(divisor="__builtin_sqrtf(value)", exact_divisor="wp::sqrt(value)"))
def rough_inverse_root(value: float) -> float: ...  # type: ignore[empty-body]


@wp.func
def rough_root(value: float) -> float:
    return value * rough_inverse_root(wp.max(value, 1.0e-20))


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
