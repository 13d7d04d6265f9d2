"""The render stage: a shard of rollouts, filmed in one pass."""

from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from toyblocks.render.batching import frames_in_batch
from toyblocks.render.cameras import Camera, pixels_of
from toyblocks.render.look.draws import draw_look
from toyblocks.render.look.schema import FRONT, load_look
from toyblocks.render.look.swaps import swapped_for_goal
from toyblocks.render.overlap import Borrow, Write, on_a_thread, side_by_side
from toyblocks.render.renderer import Renderer
from toyblocks.render.settings import Film
from toyblocks.render.shots import FIRST_BLOCK, INDEX, Shot, Track, write_index, write_shot
from toyblocks.render.unfilmed import acted_centres
from toyblocks.render.video import YuvConverter, open_clip
from toyblocks.robots import DEFAULT_ROBOT, Robot, load_robot
from toyblocks.tasks.generators.spell import Spell
from toyblocks.vecgen.rollout import Rollout
from toyblocks.vecgen.storage import read_rollouts
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.scene import Scene

ENCODED_MEANWHILE = {"cuda"}  # devices that leave the host free to encode
WARM_UP_SIZE = (16, 16)


def _pictured_scene(rollout: Rollout, film: Film, seed: int, copy: int) -> Scene:
    key = (seed, rollout.problem, rollout.order, "swap", film.name, copy)  # a play chain keeps its blocks
    blocks = swapped_for_goal(
        rollout.scene,
        rollout.goal,
        rollout.split,
        key,
        glyphs=film.swap_glyphs,
        colours=film.swap_colours,
        is_spelling=rollout.problem.startswith(Spell().generator),  # a problem is named after its generator
    )
    return replace(rollout.scene, blocks=blocks)


def _open_clips(
    stack: ExitStack, rollout: Rollout, out: Path, film: Film, tracks: dict[str, Track], device: str
) -> dict[tuple[str, str], Write]:
    """What writes a batch of frames, by camera and kind. The clips are entered in the tracks."""
    writes = {}
    for name in film.cameras:
        for kind in film.kinds:
            path = out / f"{rollout.episode}.{name}.{kind}.mp4"
            writer = stack.enter_context(open_clip(path, kind, film.size, film.video, rollout.scene.fps))
            tracks[name].clips[kind] = writer.clip
            write: Write = writer.write_all
            writes[name, kind] = stack.enter_context(on_a_thread(write)) if device in ENCODED_MEANWHILE else write
    return writes


def film_rollout(rollout: Rollout, out: Path, film: Film, seed: int, copy: int, device: str = "cpu") -> Shot:
    """Write one episode's clips into the folder `out`."""
    frames = rollout.frames
    scene = _pictured_scene(rollout, film, seed, copy)
    key = (seed, rollout.problem, rollout.episode, "render", film.name, copy)
    look = draw_look(film.look, key, scene, frames.block_poses, film.size)
    cameras = {name: Camera.in_scene(scene, look.cameras[name], film.size) for name in (FRONT, *film.cameras)}
    tracks = {name: camera.track(frames.arm) for name, camera in cameras.items()}
    pixels, visible = pixels_of(acted_centres(rollout), tracks[film.points_camera], film.size)
    acted = FIRST_BLOCK + rollout.acted_block

    batch = min(frames_in_batch(device, film.size), len(frames.arm))
    renderer = Renderer(scene, look, film.cameras, film.size, device, batch)
    batches = renderer.batches(frames.arm, frames.fingers, frames.block_poses, probed={film.points_camera: pixels})
    with ExitStack() as stack:
        writes = _open_clips(stack, rollout, out, film, tracks, device)
        for rows, pictures in batches:
            length = rows.stop - rows.start
            for name, view in renderer.views.items():
                images = {"rgb": pictures[name]}
                if film.depth or film.masks:
                    images["depth"], images["mask"] = view.batch_labels()
                for kind in film.kinds:
                    writes[name, kind](images[kind][:length])
            visible[rows] &= renderer.views[film.points_camera].probed_instances()[:length] == acted[rows]
    return Shot(rollout.episode, scene.blocks, look.model_dump(mode="json"), visible, tracks, film.points_camera)


def render_shard(
    rollouts: Path, out: Path, film: Film, *, seed: int, copy: int, device: str = "cpu", borrow: Borrow | None = None
) -> None:
    """Film the rollouts in that file into the folder `out`, for `shots.read_shots`. Borrowed cores change no byte."""

    def shoot(rollout: Rollout) -> int:
        write_shot(out, film_rollout(rollout, out, film, seed, copy, device))
        return rollout.episode

    def warmed_up(rollout: Rollout) -> Rollout:
        warm_up(device, rollout.scene.robot)
        return rollout

    out.mkdir(parents=True, exist_ok=True)
    (out / INDEX).unlink(missing_ok=True)
    # With the shortest last, the threads end at about the same time.
    waiting = read_rollouts(rollouts, longest_first=True)
    # Warp must not load a kernel on two threads at once.
    episodes = side_by_side(shoot, map(warmed_up, waiting), borrow) if borrow else map(shoot, waiting)
    write_index(out, sorted(episodes))


@cache
def warm_up(device: str = "cpu", robot: Robot | None = None) -> None:
    """Compile the kernels and derive a robot's cached assets, so that jobs which start together don't each do it."""
    robot = robot or load_robot(DEFAULT_ROBOT)
    edge = robot.workspace.block_size[0]
    poses = np.array([[*robot.workspace.centre, edge / 2, 1, 0, 0, 0]])
    scene = Scene(blocks_from_names(["a"]), np.array([edge]), poses, robot=robot)
    look = load_look("plain").draw(scene, size=WARM_UP_SIZE)
    renderer = Renderer(scene, look, [FRONT], WARM_UP_SIZE, device)
    _, pictures = next(renderer.batches(scene.arm[None], scene.fingers[None], scene.poses[None]))
    YuvConverter().convert(pictures[FRONT])
