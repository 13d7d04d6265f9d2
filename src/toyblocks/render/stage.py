"""The render stage: a shard of rollouts, filmed in one pass."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from toyblocks.render.cameras import Camera, pixels_of
from toyblocks.render.look.draws import draw_look
from toyblocks.render.look.schema import FRONT, load_look
from toyblocks.render.look.swaps import swap_blocks
from toyblocks.render.overlap import Borrow, on_a_thread, side_by_side
from toyblocks.render.renderer import Renderer
from toyblocks.render.settings import Film
from toyblocks.render.shots import FIRST_BLOCK, INDEX, Shot, write_index, write_shot
from toyblocks.render.unfilmed import acted_centres, visible_by_geometry
from toyblocks.render.video import open_clip, yuv_converter
from toyblocks.vecgen.rollout import Rollout
from toyblocks.vecgen.storage import read_rollouts
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.scene import Scene

#: Frames to a launch. With more than one, the device is not the host, which encodes meanwhile.
BATCH = {"cpu": 1, "cuda": 64}


def film_rollout(rollout: Rollout, out: Path, film: Film, seed: int, copy: int, device: str = "cpu") -> Shot:
    """Write one episode's clips into the folder `out`."""
    frames, size = rollout.frames, film.size
    key = (seed, rollout.problem, rollout.episode, "render", film.name, copy)
    chain_key = (seed, rollout.problem, rollout.order, "swap", film.name, copy)  # a play chain keeps its blocks
    blocks = swap_blocks(
        rollout.scene.blocks, rollout.split, chain_key, glyphs=film.swap_glyphs, colours=film.swap_colours
    )
    scene = replace(rollout.scene, blocks=blocks)
    look = draw_look(film.look, key, scene, frames.block_poses, size)
    cameras = {name: Camera.from_look(look.cameras[name], size, scene.table_height) for name in (FRONT, *film.cameras)}
    tracks = {name: camera.track(frames.arm) for name, camera in cameras.items()}
    (pixels, visible), acted = pixels_of(acted_centres(rollout), tracks[FRONT], size), FIRST_BLOCK + rollout.acted_block
    if FRONT not in film.cameras:
        visible = visible_by_geometry(rollout, cameras[FRONT])

    renderer = Renderer(scene, look, film.cameras, size, device, BATCH[device])
    kinds = [kind for kind, wanted in (("rgb", True), ("depth", film.depth), ("mask", film.masks)) if wanted]
    with ExitStack() as stack:
        writers = {
            (name, kind): stack.enter_context(
                open_clip(out / f"{rollout.episode}.{name}.{kind}.mp4", kind, size, film.video)
            )
            for name in film.cameras
            for kind in kinds
        }
        writes = {
            stream: stack.enter_context(on_a_thread(writer.write)) if BATCH[device] > 1 else writer.write
            for stream, writer in writers.items()
        }
        for frame, pictures in enumerate(renderer.film(frames.arm, frames.fingers, frames.block_poses)):
            for name, view in renderer.views.items():
                images = {"rgb": pictures[name]}
                if film.depth or film.masks:
                    images["depth"], images["mask"] = view.labels()
                for kind in kinds:
                    writes[name, kind](images[kind])
                if name == FRONT and visible[frame]:
                    visible[frame] = view.instance_at(*pixels[frame]) == acted[frame]
    for (name, kind), writer in writers.items():
        tracks[name].clips[kind] = writer.clip
    return Shot(rollout.episode, blocks, look.model_dump(mode="json"), visible, tracks)


def render_shard(
    rollouts: Path, out: Path, film: Film, *, seed: int, copy: int, device: str = "cpu", borrow: Borrow | None = None
) -> None:
    """Film the rollouts in that file into the folder `out`, for `shots.read_shots`. Borrowed cores change no byte."""

    def shoot(rollout: Rollout) -> int:
        write_shot(out, film_rollout(rollout, out, film, seed, copy, device))
        return rollout.episode

    out.mkdir(parents=True, exist_ok=True)
    (out / INDEX).unlink(missing_ok=True)
    if borrow:
        warm_up(device)  # Warp must not load a kernel on two threads at once
    # With the shortest last, the threads end at about the same time.
    waiting = read_rollouts(rollouts, longest_first=True)
    write_index(out, sorted(side_by_side(shoot, waiting, borrow) if borrow else map(shoot, waiting)))


def warm_up(device: str = "cpu") -> None:
    """Compile the kernels and derive the cached assets, so that jobs which start together don't each do it."""
    scene = Scene(blocks_from_names(["a"]), np.array([0.04]), np.array([[0.5, 0, 0.02, 1, 0, 0, 0]]))
    look = draw_look(load_look("plain"), (), scene, scene.poses[None], (16, 16))
    Renderer(scene, look, [FRONT], (16, 16), device).render(scene.arm, scene.fingers, scene.poses)
    yuv_converter((16, 16))
