"""What a compiled CUDA kernel asks of a GPU, read from its ELF file, and how many of its threads an H100 holds."""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass

_SECTION_TABLE = struct.Struct("<40xQ10xHHH")  # in ELF's header: offset, entry size, count, the section of names
_SECTION = struct.Struct("<I20xQQ")  # name, offset, size
_SYMBOL = struct.Struct("<I20x")  # name
_ATTRIBUTE = struct.Struct("<BBH")  # in .nv.info: format, kind, and a value or the size of one
_SIZED_FORMAT = 4
_REGISTER_COUNT = 0x2F
_STACK_SIZE = 0x12

# One multiprocessor of compute capability 9.0.
ARCHITECTURE = 90
WARP_THREADS = 32
MOST_WARPS = 64
MOST_BLOCKS = 32
SCHEDULERS = 4  # each has a quarter of the registers
REGISTERS = 65536
REGISTER_UNIT = 256  # a warp is given whole ones
SHARED_BYTES = 228 * 1024
RESERVED_SHARED_BYTES = 1024  # for each block


@dataclass(frozen=True)
class Resources:
    registers: int  # for each thread
    stack_bytes: int  # for each thread: local arrays, and registers that were spilled
    shared_bytes: int  # for each block

    def occupancy(self, block_threads: int) -> float:
        """The most of a multiprocessor's threads that can be at work on this kernel, from 0 to 1."""
        block_warps = math.ceil(block_threads / WARP_THREADS)
        warp_registers = math.ceil(self.registers * WARP_THREADS / REGISTER_UNIT) * REGISTER_UNIT
        warps_by_registers = SCHEDULERS * (REGISTERS // SCHEDULERS // warp_registers)
        blocks_by_warps = min(warps_by_registers, MOST_WARPS) // block_warps
        blocks_by_memory = SHARED_BYTES // (self.shared_bytes + RESERVED_SHARED_BYTES)
        return min(blocks_by_warps, blocks_by_memory, MOST_BLOCKS) * block_warps / MOST_WARPS


def _text_at(content: bytes, start: int) -> str:
    return content[start : content.index(0, start)].decode()


def _sections(cubin: bytes) -> dict[str, range]:
    """Where each lies in the file. Those of shared memory have only a size."""
    table, entry_size, count, names_index = _SECTION_TABLE.unpack_from(cubin)
    entries = [_SECTION.unpack_from(cubin, table + index * entry_size) for index in range(count)]
    _, names, _ = entries[names_index]
    return {_text_at(cubin, names + name): range(offset, offset + size) for name, offset, size in entries}


def _attributes(cubin: bytes, section: range) -> Iterator[tuple[int, int, int]]:
    """The kind, the function's symbol and the value of each register count and stack size."""
    position = section.start
    while position < section.stop:
        form, kind, size = _ATTRIBUTE.unpack_from(cubin, position)
        position += _ATTRIBUTE.size
        if kind in (_REGISTER_COUNT, _STACK_SIZE):
            symbol, value = struct.unpack_from("<II", cubin, position)
            yield kind, symbol, value
        if form == _SIZED_FORMAT:
            position += size


def kernel_resources(cubin: bytes) -> dict[str, Resources]:
    """By the name of the kernel's function."""
    sections = _sections(cubin)
    values: dict[str, dict[int, int]] = {}
    for kind, symbol, value in _attributes(cubin, sections[".nv.info"]):
        (name,) = _SYMBOL.unpack_from(cubin, sections[".symtab"].start + symbol * _SYMBOL.size)
        values.setdefault(_text_at(cubin, sections[".strtab"].start + name), {})[kind] = value
    resources = {}
    for name, own in values.items():
        with_reserve = len(sections.get(f".nv.shared.{name}", ()))
        shared = max(with_reserve - RESERVED_SHARED_BYTES, 0)
        resources[name] = Resources(own[_REGISTER_COUNT], own.get(_STACK_SIZE, 0), shared)
    return resources
