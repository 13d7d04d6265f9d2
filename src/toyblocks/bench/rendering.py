"""Frames per CPU-second of our renderer in the default look, beside MuJoCo Warp's ray tracer.

Ours films whole episodes with one camera at a time, and pays for drawing the look and for all set-up. The ray
tracer's cost doesn't depend on the frame before, so it renders every STRIDE-th, and its set-up is not counted.
Neither side's compilation or one-off assets count, and neither encodes video. The ray tracer is timed twice: on the
robot's meshes as their maker gives them, and on the simplified ones that we draw.
"""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from toyblocks.bench.ray_tracer import RayTracer
from toyblocks.render.assets.arm import link_triangles
from toyblocks.render.assets.meshes import full_meshes
from toyblocks.render.batching import frames_in_batch
from toyblocks.render.cameras import Camera
from toyblocks.render.look.draws import draw_look
from toyblocks.render.look.schema import Look, load_look
from toyblocks.render.raster.viewport import detail_levels
from toyblocks.render.renderer import Renderer
from toyblocks.render.settings import RenderSettings
from toyblocks.render.stage import render_shard, warm_up
from toyblocks.tasks.problem import Problem
from toyblocks.vecgen.generation.episodes import attempt_all
from toyblocks.vecgen.rollout import Rollout
from toyblocks.vecgen.storage import write_rollouts

SIZE = (224, 224)
LARGE = (640, 360)
STRIDE = 40  # frames
LARGE_FRAMES = 150  # of each episode that are also filmed at the large size


@dataclass(frozen=True)
class _Timing:
    frames: int
    cpu_seconds: float


def _drawn(rollout: Rollout, size: tuple[int, int]) -> Look:
    key = ("bench", rollout.problem, rollout.episode)
    return draw_look(load_look("randomized"), key, rollout.scene, rollout.frames.block_poses, size)


def _ours(rollout: Rollout, camera: str, size: tuple[int, int], most: int | None = None) -> _Timing:
    """For the whole episode, or its first `most` frames."""
    frames = rollout.frames
    began = time.process_time()
    renderer = Renderer(rollout.scene, _drawn(rollout, size), [camera], size, batch=frames_in_batch("cpu", size))
    batches = renderer.batches(frames.arm[:most], frames.fingers[:most], frames.block_poses[:most])
    count = sum(len(pictures[camera]) for _, pictures in batches)
    return _Timing(count, time.process_time() - began)


def _ray_traced(rollout: Rollout, name: str, same_meshes: bool) -> _Timing:
    """As if it had rendered the whole episode."""
    scene = rollout.scene
    frames = rollout.frames
    look = _drawn(rollout, SIZE)
    camera = Camera.in_scene(scene, look.cameras[name], SIZE)
    if same_meshes:
        links = [link_triangles(scene.robot, link, level) for link, level in enumerate(detail_levels(camera))]
    else:
        links = [mesh.corners for mesh in full_meshes(scene.robot)]
    tracer = RayTracer(scene, look, camera, links)
    tracer.render()
    rows = range(min(STRIDE, len(frames)) // 2, len(frames), STRIDE)
    seconds = 0.0
    for row in rows:
        tracer.pose(frames.arm[row], frames.fingers[row], frames.block_poses[row].astype(float))
        began = time.process_time()
        tracer.render()
        seconds += time.process_time() - began
    return _Timing(len(frames), seconds * len(frames) / len(rows))


def _rate(timings: Sequence[_Timing]) -> float:
    return sum(timing.frames for timing in timings) / sum(timing.cpu_seconds for timing in timings)


def measure(rollouts: Sequence[Rollout]) -> dict[str, float]:
    """`render_<camera>_vs_mjwarp`, the same with `_same_meshes`, and the rates behind them, for both cameras."""
    warm_up(robot=rollouts[0].scene.robot)
    figures: dict[str, float] = {}
    for camera in ("front", "wrist"):
        ours = []
        theirs = []
        theirs_on_ours = []
        for rollout in rollouts:  # taking turns, both sides meet the same load on the machine
            ours.append(_ours(rollout, camera, SIZE))
            theirs.append(_ray_traced(rollout, camera, same_meshes=False))
            theirs_on_ours.append(_ray_traced(rollout, camera, same_meshes=True))
        large = [_ours(rollout, camera, LARGE, LARGE_FRAMES) for rollout in rollouts]
        figures |= {
            f"render_{camera}_vs_mjwarp": _rate(ours) / _rate(theirs),
            f"render_{camera}_vs_mjwarp_same_meshes": _rate(ours) / _rate(theirs_on_ours),
            f"render_{camera}_fps": _rate(ours),
            f"mjwarp_{camera}_fps": _rate(theirs),
            f"mjwarp_{camera}_same_meshes_fps": _rate(theirs_on_ours),
            f"render_{camera}_640x360_fps": _rate(large),
        }
    return figures


def _film(rollouts: Sequence[Rollout], seed: int) -> None:
    settings = RenderSettings()
    with tempfile.TemporaryDirectory() as folder:
        shard = Path(folder) / "shard.npz"
        write_rollouts(shard, rollouts)
        render_shard(shard, Path(folder), settings.film(settings.passes[0].name), seed=seed, copy=0)


def filmed_real_time_factor(problems: Sequence[Problem], seed: int) -> float:
    """Seconds of demonstration per CPU-second: planned, simulated, filmed by the default cameras and encoded."""
    first = next(rollout for rollout in attempt_all(problems[:1], 1, seed=seed) if not rollout.failure)
    warm_up()
    _ours(first, "front", SIZE, most=1)  # prepares this robot's meshes
    began = time.process_time()
    rollouts = [rollout for rollout in attempt_all(problems, 1, seed=seed) if not rollout.failure]
    _film(rollouts, seed)
    return sum(rollout.seconds for rollout in rollouts) / (time.process_time() - began)
