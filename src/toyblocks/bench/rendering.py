"""Frames per CPU-second of our renderer in the default look, beside MuJoCo Warp's ray tracer.

Ours films whole episodes with one camera at a time, and pays for drawing the look and for all set-up. The ray
tracer's cost doesn't depend on the frame before, so it renders every STRIDE-th, and its set-up is not counted.
Neither side's compilation or one-off assets count, and neither encodes video.
"""

import time
from collections.abc import Sequence

from toyblocks.bench.ray_tracer import RayTracer
from toyblocks.render.cameras import Camera
from toyblocks.render.look.draws import draw_look
from toyblocks.render.look.schema import Look, load_look
from toyblocks.render.renderer import Renderer
from toyblocks.render.stage import warm_up
from toyblocks.vecgen.rollout import Rollout

SIZE, LARGE = (224, 224), (640, 360)
STRIDE = 40  # frames
LARGE_FRAMES = 150  # of each episode that are also filmed at the large size


def _drawn(rollout: Rollout, size: tuple[int, int]) -> Look:
    key = ("bench", rollout.problem, rollout.episode)
    return draw_look(load_look("randomized"), key, rollout.scene, rollout.frames.block_poses, size)


def _ours(rollout: Rollout, camera: str, size: tuple[int, int], most: int | None = None) -> tuple[int, float]:
    """Frames and CPU-seconds, for the whole episode or its first `most` frames."""
    frames, start = rollout.frames, time.process_time()
    renderer = Renderer(rollout.scene, _drawn(rollout, size), [camera], size)
    count = sum(1 for _ in renderer.film(frames.arm[:most], frames.fingers[:most], frames.block_poses[:most]))
    return count, time.process_time() - start


def _ray_traced(rollout: Rollout, camera: str) -> tuple[int, float]:
    """Frames and CPU-seconds, as if it had rendered the whole episode."""
    scene, frames, look = rollout.scene, rollout.frames, _drawn(rollout, SIZE)
    tracer = RayTracer(scene, look, Camera.from_look(look.cameras[camera], SIZE, scene.table_height))
    tracer.render()
    rows, seconds = range(min(STRIDE, len(frames)) // 2, len(frames), STRIDE), 0.0
    for row in rows:
        tracer.pose(frames.arm[row], frames.fingers[row], frames.block_poses[row].astype(float))
        start = time.process_time()
        tracer.render()
        seconds += time.process_time() - start
    return len(frames), seconds * len(frames) / len(rows)


def _rate(runs: Sequence[tuple[int, float]]) -> float:
    return sum(count for count, _ in runs) / sum(seconds for _, seconds in runs)


def measure(rollouts: Sequence[Rollout]) -> dict[str, float]:
    """`render_<camera>_vs_mjwarp` and the rates behind it, for the front and wrist cameras."""
    warm_up()
    figures: dict[str, float] = {}
    for camera in ("front", "wrist"):
        # Taking turns, both sides meet the same load on the machine.
        ours, theirs = zip(*((_ours(one, camera, SIZE), _ray_traced(one, camera)) for one in rollouts), strict=True)
        figures |= {
            f"render_{camera}_vs_mjwarp": _rate(ours) / _rate(theirs),
            f"render_{camera}_fps": _rate(ours),
            f"mjwarp_{camera}_fps": _rate(theirs),
            f"render_{camera}_640x360_fps": _rate([_ours(one, camera, LARGE, LARGE_FRAMES) for one in rollouts]),
        }
    return figures
