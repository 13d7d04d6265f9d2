"""Our kernels' registers, memory and occupancy on an H100: `python -m toyblocks.bench.kernels`. It needs no GPU."""

import importlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import numpy as np

import toyblocks
from toyblocks.bench.cubins import ARCHITECTURE, Resources, kernel_resources
from toyblocks.kernels import wp
from toyblocks.render.raster.kernels.tiles import SCRATCH_FLOATS, SCRATCH_INTS
from toyblocks.render.raster.schedules import threads_on
from toyblocks.sim.mujoco_warp_layout import padded_layout
from toyblocks.sim.mujoco_warp_worlds import Worlds
from toyblocks.world.scene import Scene

PACKAGES = ("motion", "render/raster", "sim")  # whose kernels run on a device
DEFAULT_BLOCK_THREADS = 256  # Warp's, unless a kernel's file has a BLOCK_THREADS
MULTIPROCESSORS = 132  # of an H100
WORD_BYTES = 4


@dataclass(frozen=True)
class CompiledKernel:
    name: str  # with its file
    resources: Resources
    block_threads: int


def _files_with_kernels() -> Iterator[ModuleType]:
    root = Path(toyblocks.__file__).parent
    for package in PACKAGES:
        for path in sorted((root / package).rglob("*.py")):
            if "\n@wp.kernel" in path.read_text(encoding="utf-8"):
                yield importlib.import_module(".".join(path.relative_to(root.parent).with_suffix("").parts))


def compiled_kernels() -> Iterator[CompiledKernel]:
    """All that can run on a GPU, compiled by Warp as for a launch."""
    for file in _files_with_kernels():
        module = wp.get_module(file.__name__)
        if "ONE_THREAD" in (module.options["cpu_compiler_flags"] or ""):  # written for a CPU alone
            continue
        (cubin,) = wp.compile_aot_module(module, arch=ARCHITECTURE, use_ptx=False)
        resources = kernel_resources(cubin.read_bytes())
        block_threads = getattr(file, "BLOCK_THREADS", DEFAULT_BLOCK_THREADS)
        for name, kernel in vars(file).items():
            if isinstance(kernel, wp.Kernel) and kernel.module is module:
                own = resources[f"{kernel.get_mangled_name()}_cuda_kernel_forward"]
                yield CompiledKernel(f"{file.__name__.rpartition('.')[2]}.{name}", own, block_threads)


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
    threads = threads_on(MULTIPROCESSORS)
    scratch = threads * (SCRATCH_FLOATS + SCRATCH_INTS) * WORD_BYTES
    print(f"\nThe renderer draws tiles on {threads:,} threads, with {scratch / 1e6:,.0f} MB of scratch in all.")
    print(f"MuJoCo Warp keeps {bytes_per_world() / 1e3:.0f} kB for each world.")


if __name__ == "__main__":
    main()
