"""The rasterizer against MuJoCo's ray cast, and against itself without its caches."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import binary_erosion, maximum_filter, minimum_filter

from toyblocks.errors import InputError
from toyblocks.render import shots
from toyblocks.render.assets.clusters import MOST_BLOCKS_DRAWN
from toyblocks.render.look.draws import draw_look
from toyblocks.render.look.schema import Look, load_look
from toyblocks.render.renderer import Renderer

CAMERAS = ("front", "wrist")


def drawn_for(rollout, draw, size, look=None):
    return draw_look(look or load_look("randomized"), (draw,), rollout.scene, rollout.frames.block_poses, size)


def state(rollout, row):
    return rollout.frames.arm[row], rollout.frames.fingers[row], rollout.frames.block_poses[row]


@pytest.mark.parametrize(("camera", "size"), [("front", (250, 142)), ("wrist", (126, 150))])
def test_depth_and_masks_match_an_independent_ray_cast(rollouts, ray_cast, pinhole_slopes, camera, size):
    rollout = rollouts[0]
    arm, fingers, poses = state(rollout, len(rollout.frames) // 2)
    look = Look.model_validate({"extends": "randomized", "blocks": {"bevel": 0}})
    renderer = Renderer(rollout.scene, drawn_for(rollout, 1, size, look), [camera], size)
    renderer.render(arm, fingers, poses)
    view = renderer.views[camera]
    depth, mask = view.labels()
    scene = replace(rollout.scene, arm=arm, fingers=fingers, poses=poses)
    true_depth, true_mask = ray_cast(scene, view.camera.track(arm[None]).poses[0], pinhole_slopes(view.camera))

    hit = true_mask != shots.BACKDROP  # the ray cast has no stand
    assert (mask == true_mask)[hit].mean() > 0.99
    assert set(np.unique(mask[~hit & (minimum_filter(~hit, 3))])) <= {shots.BACKDROP, shots.TABLE}
    assert ((depth == 0) == (mask == shots.BACKDROP)).all()
    error, agreed = np.abs(depth - true_depth), mask == true_mask
    on_blocks, on_robot = agreed & (mask >= shots.FIRST_BLOCK), binary_erosion(true_mask == shots.ROBOT)
    assert on_blocks.sum() > 100 and error[on_blocks].max() < shots.DEPTH_UNIT / 2
    assert np.quantile(error[agreed & (mask == shots.TABLE)], 0.95) < 2e-5
    # Nothing shows through the robot, however near it is.
    assert on_robot.sum() > 500 and (mask[on_robot] == shots.ROBOT).all()
    assert np.median(error[on_robot]) < 0.002


@pytest.mark.parametrize("draw", range(3))
def test_cached_frames_equal_frames_drawn_from_nothing(rollouts, draw):
    rollout, size = rollouts[draw], (160, 120)
    look, frames = drawn_for(rollout, draw, size), rollout.frames
    film = Renderer(rollout.scene, look, CAMERAS, size).film(frames.arm, frames.fingers, frames.block_poses)
    for row, pictures in enumerate(film):
        if row % 17 == 16 or row == len(frames) - 1:
            fresh = Renderer(rollout.scene, look, CAMERAS, size).render(*state(rollout, row), frame=row)
            for camera in CAMERAS:
                np.testing.assert_array_equal(pictures[camera][..., :3], fresh[camera])


def test_a_block_that_jumps_while_the_robot_rests_leaves_no_ghost(rollouts):
    rollout, size, rng = rollouts[0], (160, 120), np.random.default_rng(0)
    look, (arm, fingers, poses) = drawn_for(rollout, 5, size), state(rollout, 0)
    renderer, poses = Renderer(rollout.scene, look, ["front"], size), poses.copy()
    for step in range(8):
        poses[step % len(poses), :3] = rng.uniform([0.35, -0.25, 0.03], [0.65, 0.25, 0.25])
        fresh = Renderer(rollout.scene, look, ["front"], size).render(arm, fingers, poses)
        np.testing.assert_array_equal(renderer.render(arm, fingers, poses)["front"], fresh["front"])


@pytest.mark.parametrize("draw", range(4))
@pytest.mark.parametrize("camera", CAMERAS)
def test_tiles_leave_no_seams(rollouts, camera, draw):
    """Moving the principal point by whole pixels moves the picture across the tiles, and must change nothing else."""
    rollout, size = rollouts[draw], (256, 128)
    values = drawn_for(rollout, 10 + draw, size).model_dump()
    values["sensor"]["noise"], pictures = 0, []
    for across, down in ((0, 0), (7, 3)):
        values["cameras"][camera] |= {"shift_x": across / size[0], "shift_y": down / size[1]}
        renderer = Renderer(rollout.scene, Look.model_validate(values), [camera], size)
        pictures.append(renderer.render(*state(rollout, 25 * (draw + 1)))[camera].astype(int))
    differences = np.abs(pictures[0][:-3, :-7] - pictures[1][3:, 7:]).max(axis=-1)
    assert (differences > 3).sum() <= 2  # a sample on the very edge of a triangle can fall either way


def test_slow_motion_does_not_flicker(rollouts):
    """As the arm creeps, its shadow moves in small steps, and no pixel swings back by more than a few levels."""
    rollout, size = rollouts[0], (224, 224)
    renderer = Renderer(rollout.scene, drawn_for(rollout, 0, size, load_look("plain")), ["front"], size)
    (arm, fingers, poses), pictures, clear = state(rollout, 30), [], True
    for step in range(12):
        pictures.append(renderer.render(arm + 0.002 * step * np.eye(7)[0], fingers, poses)["front"].astype(int))
        mask = renderer.views["front"].labels()[1]
        clear &= (maximum_filter(mask, 3) == shots.TABLE) & (minimum_filter(mask, 3) == shots.TABLE)
    steps = np.diff(pictures, axis=0)[:, clear]
    net = np.abs(steps.sum(axis=0))
    assert net.max() > 10 and np.abs(steps).max() < 12  # a quarter of a shadow texel, which is under a pixel
    swing = np.minimum(steps.max(axis=0), -steps.min(axis=0))
    assert swing.max() <= 2


def test_as_many_blocks_are_drawn_as_have_a_bit_and_more_are_refused(make_scene, shoot):
    places = {
        f"b{10 + slot}": [0.4 + slot // 5 * 0.06, slot % 5 * 0.08 - 0.16, 0.02] for slot in range(MOST_BLOCKS_DRAWN)
    }
    picture, _, mask = shoot(make_scene(places))
    for slot in range(MOST_BLOCKS_DRAWN):
        assert picture[mask == shots.FIRST_BLOCK + slot].max() > 150
    with pytest.raises(InputError, match="at most"):
        shoot(make_scene(places | {"red": [0.8, 0, 0.02]}))


def test_an_empty_batch_and_a_probe_outside_the_picture_are_refused(make_scene):
    scene = make_scene({"a": [0.5, 0, 0.02]})
    with pytest.raises(InputError, match="batch"):
        Renderer(scene, Look(), ["front"], (16, 16), batch=0)
    renderer = Renderer(scene, Look(), ["front"], (16, 16))
    motion = (scene.arm[None], scene.fingers[None], scene.poses[None])
    with pytest.raises(ValueError, match="outside the picture"):
        next(renderer.batches(*motion, probed={"front": np.array([[16, 0]])}))


def test_a_look_with_ranges_is_refused_with_the_way_to_draw_from_it(make_scene):
    with pytest.raises(InputError, match=r"look\.draw"):
        Renderer(make_scene({"a": [0.5, 0, 0.02]}), load_look("randomized"), ["front"], (16, 16))
