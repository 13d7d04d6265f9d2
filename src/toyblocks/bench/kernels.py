"""Our kernels' registers, memory and occupancy on an H100: `python -m toyblocks.bench.kernels`. It needs no GPU."""

import importlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import toyblocks
from toyblocks.bench.cubins import ARCHITECTURE, Resources, kernel_resources
from toyblocks.kernels import wp
from toyblocks.sim.mujoco_warp_layout import padded_layout
from toyblocks.sim.mujoco_warp_worlds import Worlds
from toyblocks.world.scene import Scene

BLOCK_THREADS = 256  # Warp's default
KILOBYTE = 1024


@dataclass(frozen=True)
class CompiledKernel:
    name: str  # with its module
    resources: Resources
    block_threads: int


def our_kernels() -> list[wp.Kernel]:
    """Every kernel in the package, in the order of its files."""
    package = Path(toyblocks.__file__).parent
    kernels = []
    for path in sorted(package.rglob("*.py")):
        if "\n@wp.kernel" in path.read_text(encoding="utf-8"):
            module = importlib.import_module(".".join(path.relative_to(package.parent).with_suffix("").parts))
            kernels += [member for member in vars(module).values() if isinstance(member, wp.Kernel)]
    return list(dict.fromkeys(kernels))


def compiled_kernels() -> Iterator[CompiledKernel]:
    """Compiled by Warp as for a launch."""
    by_module = {}
    for kernel in our_kernels():
        if kernel.module not in by_module:
            (cubin,) = wp.compile_aot_module(kernel.module, arch=ARCHITECTURE, use_ptx=False)
            by_module[kernel.module] = kernel_resources(cubin.read_bytes())
        resources = by_module[kernel.module][f"{kernel.get_mangled_name()}_cuda_kernel_forward"]
        module = kernel.func.__module__.removeprefix("toyblocks.")
        yield CompiledKernel(f"{module}.{kernel.func.__name__}", resources, BLOCK_THREADS)


def bytes_per_world() -> int:
    """That MuJoCo Warp keeps on the device for each world of the default robot, without a step's temporary arrays."""
    layout = padded_layout(Scene((), np.zeros(0), np.zeros((0, 7))))
    fewer, more = 16, 32
    return (Worlds(layout, more, "cpu").nbytes - Worlds(layout, fewer, "cpu").nbytes) // (more - fewer)


def main() -> None:
    print("| Kernel | Registers | Stack, bytes | Shared, bytes | Threads a block | Occupancy |")
    print("|---|---|---|---|---|---|")
    for kernel in compiled_kernels():
        used = kernel.resources
        cells = [f"`{kernel.name}`", used.registers, used.stack_bytes, used.shared_bytes, kernel.block_threads]
        print("|", *(f"{cell} |" for cell in cells), f"{used.occupancy(kernel.block_threads):.0%} |", flush=True)
    print(f"\nMuJoCo Warp keeps {bytes_per_world() / KILOBYTE:.0f} kB for each world.")


if __name__ == "__main__":
    main()
