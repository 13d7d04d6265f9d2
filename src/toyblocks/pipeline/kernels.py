"""Compiling each stage's kernels once, rather than in every job that starts before the first is done."""

from collections.abc import Sequence
from functools import partial

from toyblocks.storage.locks import once


def _motion(device: str) -> None:
    from toyblocks.kernels import wp
    from toyblocks.motion import native

    wp.load_module(native, device=device)


def _warp_physics(device: str) -> None:
    from toyblocks.sim.mujoco_warp import warm_up

    warm_up(device)


def _render(device: str) -> None:
    from toyblocks.render.stage import warm_up

    warm_up(device)


COMPILERS = {"plans": _motion, "rollouts": _warp_physics, "renders": _render}


def compile_kernels(stage: str, versions: Sequence[tuple[str, str]], device: str) -> None:
    """Return once the kernels of `stage` are cached. `versions` pairs each stage of the run with a hash of its code."""
    tasks = {
        name: partial(once, f"{name}-{device}-{code}", partial(COMPILERS[name], device)) for name, code in versions
    }
    if (own := tasks.pop(stage, None)) and not own(wait=False):
        for other in tasks.values():  # better than waiting idly
            other(wait=False)
        own(wait=True)
