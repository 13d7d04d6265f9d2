"""Reading the machine's GPUs, from a script that stands in for nvidia-smi."""

import pytest

from toyblocks.config.gpus import visible_gpus, why_no_gpu

LISTING = """\
GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-aa)
  MIG 3g.20gb     Device  0: (UUID: MIG-a0)
  MIG 1g.5gb      Device  1: (UUID: MIG-a1)
GPU 1: Tesla V100-PCIE-16GB (UUID: GPU-bb)"""
A100 = "GPU-aa, 8.0, NVIDIA A100-SXM4-40GB"
V100 = "GPU-bb, 7.0, Tesla V100-PCIE-16GB"
SCRIPT = """#!/bin/sh
case $1 in
  -L) echo '{listing}' ;;
  --query-gpu=driver_version) echo {driver} ;;
  --query-gpu=uuid,compute_cap,name) echo '{gpus}' ;;
  *) exit 2 ;;
esac
"""


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def install(driver="580.65.06", gpus=(A100, V100)):
        (tmp_path / "nvidia-smi").write_text(SCRIPT.format(listing=LISTING, driver=driver, gpus="\n".join(gpus)))
        (tmp_path / "nvidia-smi").chmod(0o755)

    return install


@pytest.mark.parametrize(
    ("variable", "expected"), [("", []), ("-1", []), ("2, 0", ["2", "0"]), ("1,-1,2", ["1"]), ("GPU-ab", ["GPU-ab"])]
)
def test_visible_gpus_are_read_as_cuda_reads_them(monkeypatch, variable, expected):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", variable)
    assert visible_gpus() == expected


def test_a_sliced_gpu_is_listed_as_its_slices(machine):
    machine()
    assert visible_gpus() == ["MIG-a0", "MIG-a1", "GPU-bb"]


def test_without_nvidia_smi_only_the_variable_tells_of_a_gpu(machine, monkeypatch):
    assert "no NVIDIA GPU is visible" in why_no_gpu()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    assert why_no_gpu() == ""


def test_an_old_driver_is_named(machine):
    machine(driver="550.54.15", gpus=[A100])
    assert "driver is 550.54.15, and Warp needs 580" in why_no_gpu()


@pytest.mark.parametrize(
    ("gpus", "variable", "refused"),
    [((A100, V100), None, True), ((A100, V100), "MIG-a1", False), ((A100, V100), "0", False), ((V100,), "0", True)],
)
def test_an_old_gpu_is_named_if_it_would_be_used(machine, monkeypatch, gpus, variable, refused):
    machine(gpus=gpus)
    if variable:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", variable)
    reason = why_no_gpu()
    assert "V100-PCIE-16GB has compute capability 7.0" in reason if refused else reason == ""
