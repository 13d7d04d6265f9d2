"""A short real check of each back end. Each imports what it needs itself, as that is one of the things that break."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib import metadata

import numpy as np

from toyblocks.config.backends import AUTO, Backends, why_no_curobo
from toyblocks.config.gpus import why_no_cuda
from toyblocks.errors import ToyBlocksError
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.formulas import Fact
from toyblocks.world.scene import Scene

EDGE = 0.04  # m
FALL_TIME = 1.0  # s
TOLERANCE = 0.001  # m: far more than a resting block sinks, far less than its fall
COLOUR_MARGIN = 30  # of 255: no part of the plain look but a green block is that much greener than red and blue


@dataclass(frozen=True)
class Finding:
    kind: str  # physics, motion or device
    name: str
    works: bool
    detail: str  # what was tried, or why it can't be used


def _scene(height: float = 0.0) -> Scene:
    poses = np.array([[0.5, side, EDGE / 2 + height, 1, 0, 0, 0] for side in (-0.1, 0.1)])
    return Scene(blocks_from_names(["red", "green"]), np.full(2, EDGE), poses)


def _drop(backends: Backends) -> None:
    from toyblocks.sim.replay import replay

    scene = _scene(height=0.03)
    trace = replay(scene, np.tile(scene.last_action.astype(np.float32), (scene.clock.frames(FALL_TIME), 1)), backends)
    heights = trace.block_poses[-1, :, 2]
    if trace.unstable or not np.allclose(heights, EDGE / 2, rtol=0, atol=TOLERANCE):
        raise ToyBlocksError(f"dropped blocks ended at heights {heights} m, not on the table")


def _mujoco() -> str:
    _drop(AUTO)
    return f"MuJoCo {metadata.version('mujoco')} let two dropped blocks come to rest"


def _warp() -> str:
    device = "cpu" if why_no_cuda() else "cuda"
    _drop(Backends(physics="warp", device=device))
    return f"MuJoCo Warp {metadata.version('mujoco-warp')} let two dropped blocks come to rest, on device {device}"


def _native(device: str = "cpu") -> str:
    from toyblocks.motion.native import NativeMotion
    from toyblocks.vecgen.engine import Engine
    from toyblocks.vecgen.episode import first_plan

    job = first_plan(_scene(), Fact("on", ("red", "green")), ("doctor",))
    (plan,) = Engine(motion=NativeMotion(device)).run([job])
    if (skills := [planned.step.skill for planned in plan.steps]) != ["pick", "place"]:
        raise ToyBlocksError(f"the plan for stacking two blocks is {skills}")
    return "planned a pick and a place"


def _curobo() -> str:
    if reason := why_no_curobo():
        raise ToyBlocksError(reason)
    if why_no_cuda():
        raise ToyBlocksError("cuRobo is installed, but it needs device cuda")
    from toyblocks.motion.curobo import CuroboMotion
    from toyblocks.motion.queries import UNTOUCHED, Transit

    scene = _scene()
    turned = scene.arm + np.eye(scene.robot.joint_count)[0]
    move = Transit(scene, 0, scene.arm, turned, UNTOUCHED, np.eye(4))
    if CuroboMotion().transit([move])[0] is None:
        raise ToyBlocksError("it found no way to turn the arm over an empty table")
    return "planned a free move"


def _picture(device: str) -> str:
    from toyblocks.render.look.draws import draw_look
    from toyblocks.render.look.schema import FRONT, load_look
    from toyblocks.render.renderer import Renderer

    scene = _scene()
    size = (64, 64)
    look = draw_look(load_look("plain"), (), scene, scene.poses[None], size)
    picture = Renderer(scene, look, [FRONT], size, device).render(scene.arm, scene.fingers, scene.poses)[FRONT]
    red, green, blue = np.moveaxis(picture.astype(int), -1, 0)
    if not (green > np.maximum(red, blue) + COLOUR_MARGIN).any():
        raise ToyBlocksError("a picture of a green block has no green in it")
    return f"Warp {metadata.version('warp-lang')} rendered a picture of two blocks"


def _cuda() -> str:
    if reason := why_no_cuda():
        raise ToyBlocksError(reason)
    return f"{_picture('cuda')}, and {_native('cuda')}"


#: The one with the long first compilation comes last.
_CHECKS: dict[tuple[str, str], Callable[[], str]] = {
    ("physics", "mujoco"): _mujoco,
    ("motion", "native"): _native,
    ("device", "cpu"): partial(_picture, "cpu"),
    ("device", "cuda"): _cuda,
    ("motion", "curobo"): _curobo,
    ("physics", "warp"): _warp,
}


def diagnose() -> Iterator[Finding]:
    """Try every back end that the experiment file can name."""
    for (kind, name), check in _CHECKS.items():
        finding = Finding(kind, name, False, "")
        try:
            yield replace(finding, works=True, detail=check())
        except ToyBlocksError as error:
            yield replace(finding, detail=str(error))
        except Exception as error:
            yield replace(finding, detail=f"{type(error).__name__}: {error}")
