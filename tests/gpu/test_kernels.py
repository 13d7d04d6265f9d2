"""Our kernels compiled for an H100, and what is read from the result."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import toyblocks
from toyblocks.bench import kernels
from toyblocks.bench.cubins import Resources, kernel_resources

#: One kernel with a local array that is indexed at run time, and one with shared memory.
SOURCE = """
extern "C" __global__ void stacked(float* values, int count) {
    float own[100];
    for (int i = 0; i < count; i++) own[i] = values[i] * threadIdx.x;
    values[threadIdx.x] = own[(int)values[0]];
}
extern "C" __global__ void sharing(float* values) {
    __shared__ float common[512];
    common[threadIdx.x] = values[threadIdx.x];
    __syncthreads();
    values[threadIdx.x] = common[511 - threadIdx.x];
}
"""


def test_every_kernel_compiles_for_an_h100_and_is_reported(capsys):
    root = Path(toyblocks.__file__).parent
    written = {
        f"{path.stem}.{name}"
        for package in kernels.PACKAGES
        for path in (root / package).rglob("*.py")
        for name in re.findall(r"@wp\.kernel.*\n *def (\w+)", path.read_text())
        if "VECTORIZED_OPTIONS" not in path.read_text()
    }
    kernels.main()
    printed = capsys.readouterr().out
    rows = re.findall(r"^\| `(\S+)` \| (\d+) \|.* (\d+)% \|$", printed, re.MULTILINE)
    assert {name for name, _, _ in rows} == written > {"native._reach", "at_once.draw_tiles"}
    assert all(8 <= int(registers) <= 255 and int(occupancy) > 0 for _, registers, occupancy in rows)
    assert 10 < int(re.search(r"keeps (\d+) kB", printed)[1]) < 2000  # 4,096 worlds fit in 8 GB


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_resources_are_those_that_nvidias_compiler_reports(tmp_path):
    (tmp_path / "two.cu").write_text(SOURCE)
    command = ["nvcc", "-cubin", "-arch=sm_90", "--resource-usage", "two.cu"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    pattern = r"properties for (\w+)\s+(\d+) bytes stack frame.*\n.*Used (\d+) registers(?:.* (\d+) bytes smem)?"
    expected = {
        name: Resources(int(registers), int(stack), int(shared or 0))
        for name, stack, registers, shared in re.findall(pattern, said)
    }
    assert (expected["stacked"].stack_bytes, expected["sharing"].shared_bytes) == (400, 2048)
    assert kernel_resources((tmp_path / "two.cubin").read_bytes()) == expected


@pytest.mark.parametrize(
    ("registers", "shared_bytes", "block_threads", "warps"),
    [(32, 0, 256, 64), (33, 0, 256, 48), (154, 0, 256, 8), (154, 0, 64, 12), (16, 0, 32, 32), (16, 100_000, 128, 8)],
)
def test_occupancy_is_held_down_by_registers_blocks_or_shared_memory(registers, shared_bytes, block_threads, warps):
    assert Resources(registers, 0, shared_bytes).occupancy(block_threads) == warps / 64
