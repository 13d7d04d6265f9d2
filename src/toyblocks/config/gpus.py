"""This machine's NVIDIA GPUs, as nvidia-smi reports them. That is much faster than importing Warp."""

import os
import re
import subprocess
from importlib import metadata
from itertools import pairwise, takewhile

from toyblocks.config.backends import NO_GPU

#: What Warp's wheels from PyPI need, which are built with CUDA 13. Those whose version ends in +cu12 need less.
LEAST_DRIVER = 580
LEAST_CAPABILITY = 7.5
SMI_TIMEOUT = 60  # s; it is slow on a machine whose GPUs have been idle


def _smi(*arguments: str) -> list[str]:
    """The lines that nvidia-smi prints; none if it is missing or fails."""
    try:
        done = subprocess.run(
            ["nvidia-smi", *arguments], capture_output=True, text=True, check=True, timeout=SMI_TIMEOUT
        )
    except (OSError, subprocess.SubprocessError):
        return []
    return done.stdout.splitlines()


def _query(*fields: str) -> list[list[str]]:
    """These fields of each GPU."""
    lines = _smi(f"--query-gpu={','.join(fields)}", "--format=csv,noheader")
    return [[value.strip() for value in line.split(",")] for line in lines if line]


def _devices() -> list[str]:
    """The UUID of each whole GPU and each MIG slice. A GPU that is sliced takes no work itself."""
    uuids = re.findall(r"\(UUID: ([^)]+)\)", "\n".join(_smi("-L")))
    sliced = {uuid for uuid, following in pairwise(uuids) if uuid.startswith("GPU-") and following.startswith("MIG-")}
    return [uuid for uuid in uuids if uuid not in sliced]


def visible_gpus() -> list[str]:
    """The GPUs and MIG slices that this process may use, as CUDA_VISIBLE_DEVICES names them."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None:
        return _devices()
    # CUDA ignores everything from the first invalid entry on, such as -1.
    names = (name.strip() for name in listed.split(","))
    return list(takewhile(lambda name: name.isdigit() or name.startswith(("GPU-", "MIG-")), names))


def _why_too_old(visible: list[str]) -> str:
    """Why the driver or one of these GPUs is too old for Warp, or ''."""
    for (version,) in _query("driver_version"):
        major = version.partition(".")[0]
        if major.isdigit() and int(major) < LEAST_DRIVER:
            return (
                f"the NVIDIA driver is {version}, and Warp needs {LEAST_DRIVER} or newer, for CUDA 13. "
                "Update the driver, install Warp's +cu12 wheel, or use 'cpu'"
            )
    gpus = _query("uuid", "compute_cap", "name")
    too_old = {}
    for uuid, capability, name, *_ in gpus:
        is_known = capability.replace(".", "", 1).isdigit()
        if is_known and float(capability) < LEAST_CAPABILITY:
            too_old[uuid] = f"{name} has compute capability {capability}"
    # CUDA numbers the GPUs in another order than nvidia-smi, so a number is known to be too old only if all are.
    chosen = [uuid for uuid in too_old if len(too_old) == len(gpus) or uuid.startswith(tuple(visible))]
    if chosen:
        advice = "Choose another in CUDA_VISIBLE_DEVICES, or use 'cpu'"
        return f"the {too_old[chosen[0]]}, and Warp needs {LEAST_CAPABILITY}. {advice}"
    return ""


def why_no_gpu() -> str:
    """Why Warp can't compute on this process's GPUs, or ''. Without nvidia-smi, CUDA_VISIBLE_DEVICES is believed."""
    visible = visible_gpus()
    if not visible:
        return NO_GPU
    return "" if "+cu12" in metadata.version("warp-lang") else _why_too_old(visible)


def why_no_cuda() -> str:
    """As `why_no_gpu`, but Warp then has the last word."""
    from toyblocks.kernels import sees_gpu

    if reason := why_no_gpu():
        return reason
    if not sees_gpu():
        return "Warp can't start CUDA, though a GPU is listed. Check that the driver's libcuda.so.1 can be loaded"
    return ""
