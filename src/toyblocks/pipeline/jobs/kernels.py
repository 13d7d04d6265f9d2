"""Compiling each stage's kernels once, rather than in every job that starts before the first is done."""

from functools import partial
from typing import Any

from toyblocks.pipeline.jobs.job import Kernels
from toyblocks.storage.locks import once

type Json = dict[str, Any]


def _motion(device: str, robot: Json | None) -> None:
    from toyblocks.kernels import wp
    from toyblocks.motion import native

    wp.load_module(native, device=device)


def _warp_physics(device: str, robot: Json | None) -> None:
    from toyblocks.robots import robot_from_json
    from toyblocks.sim.mujoco_warp import warm_up

    warm_up(device, robot_from_json(robot))


def _render(device: str, robot: Json | None) -> None:
    from toyblocks.render.stage import warm_up
    from toyblocks.robots import robot_from_json

    warm_up(device, robot_from_json(robot))


COMPILERS = {"plans": _motion, "rollouts": _warp_physics, "renders": _render}


def compile_kernels(stage: str, kernels: Kernels) -> None:
    """Return once the kernels of `stage` are cached."""

    def compile_once(name: str, wait: bool) -> bool:
        key = f"{name}-{kernels.devices[name]}-{kernels.versions[name]}"
        return once(key, partial(COMPILERS[name], kernels.devices[name], kernels.robot), wait)

    if stage not in kernels.versions or compile_once(stage, wait=False):
        return
    # Another job is at it. Rather than wait idly, compile for the other stages that use this device.
    for other in kernels.versions.keys() - {stage}:
        if kernels.devices[other] == kernels.devices[stage]:
            compile_once(other, wait=False)
    compile_once(stage, wait=True)
