"""Every robot in pictures: its meshes, its shadow, and the built-in looks that follow it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import binary_erosion

from toyblocks.render import shots
from toyblocks.render.assets.meshes import robot_meshes
from toyblocks.render.cameras import Camera
from toyblocks.render.look import Look, load_look
from toyblocks.render.preview import sample_scene
from toyblocks.render.renderer import Renderer
from toyblocks.robots import ROBOTS, load_robot
from toyblocks.robots.links import Visual
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.regions import Region

CAMERAS = ("front", "wrist")


@pytest.fixture(scope="module", params=sorted(ROBOTS.built_in))
def scene(request):
    robot = load_robot(request.param)
    return sample_scene(robot, robot.workspace.table_height[1], 0)


def test_the_robot_is_where_a_ray_cast_finds_its_makers_meshes(scene, ray_cast, pinhole_slopes):
    scene = replace(scene, fingers=scene.robot.gripper.joints(0.03))
    renderer = Renderer(scene, load_look("plain"), ["wrist", "front"], (96, 96))
    renderer.render(scene.arm, scene.fingers, scene.poses)
    poses = [view.camera.poses(scene.arm) for view in renderer.views.values()]
    for view, pose in zip(renderer.views.values(), poses, strict=True):
        depth, mask = view.labels()
        true_depth, true_mask = ray_cast(scene, pose, pinhole_slopes(view.camera))
        on_robot = true_mask == shots.ROBOT
        assert 0.03 < on_robot.mean() < 0.4
        assert ((mask == shots.ROBOT) != on_robot).sum() < 0.06 * on_robot.sum()
        assert np.median(np.abs(depth - true_depth)[binary_erosion(on_robot)]) < 0.002


def test_a_robot_has_about_as_many_triangles_as_the_panda(scene):
    for level in range(4):
        own, panda = (
            sum(len(mesh.faces) for mesh in robot_meshes(robot, level)) for robot in (scene.robot, load_robot("panda"))
        )
        assert own < 1.4 * panda


def test_the_built_in_cameras_show_the_workspace_and_what_is_gripped(scene):
    robot = scene.robot
    edge = float(np.mean(robot.workspace.block_size))
    gripped = (robot.tool_transform(scene.arm) @ [*robot.gripper.grip_centre(edge), 1])[:3]
    middle = np.append(robot.workspace.centre, scene.table_height)
    for seed in range(20):
        drawn = load_look("randomized").draw(scene, seed)
        front, wrist = (Camera.in_scene(scene, drawn.cameras[name], (224, 224)) for name in CAMERAS)
        left, right = front.project(middle + np.outer([-0.5, 0.5], [0, edge, 0]), scene.arm)
        assert 10 < right[0] - left[0] < 28 and (np.abs(left - 112) < 90).all()
        assert (np.abs(wrist.project(gripped, scene.arm) - 112) < [35, 75]).all()


def test_lengths_that_a_look_gives_are_not_fitted_to_the_robot():
    robot = load_robot("so101")
    look = Look.model_validate({"extends": "randomized", "cameras": {"front": {"distance": 0.7}}})
    camera = Look.model_validate_json(look.model_dump_json()).cameras["front"].for_robot(robot)
    assert camera.distance == 0.7
    assert np.mean(camera.x) == pytest.approx(robot.workspace.centre[0])


def test_the_shadow_falls_under_the_hand(scene, shoot):
    scene = replace(scene, blocks=(), sizes=np.zeros(0), poses=np.zeros((0, 7)), arm=scene.robot.arm.home)
    hand = scene.robot.link_transforms(scene.arm, scene.fingers)[scene.robot.hand_link, :3, 3]
    on_table = np.array([hand[0], hand[1] + hand[2] - scene.table_height, scene.table_height])
    above = {"z": 0, "elevation": 80, "fov": 70, "keep_in_view": False}
    look = {"cameras": {"front": above}, "fill_lights": [], "table": {"material": "laminate", "gloss": 0}}
    lit, _, _ = shoot(scene, look | {"key_lights": {"azimuth": -90, "elevation": 45, "softness": 0}})
    unlit, _, _ = shoot(scene, look | {"key_lights": []})
    camera = Camera.in_scene(scene, Look.model_validate(look).cameras["front"], (224, 224))
    pixels = camera.project(on_table * [[1, 1, 1], [1, -1, 1]], scene.arm).astype(int)
    shaded, sunny = (lit[row, column].sum() / unlit[row, column].sum() for column, row in pixels)
    assert shaded < 1.1 and sunny > 1.3


def test_more_bodies_than_bits_leave_no_ghosts():
    robot = load_robot("fr3_robotiq")
    scene = sample_scene(robot, 0.0, 0)
    places = [[0.36 + 0.08 * row, 0.1 * column - 0.15, 0.02, 1, 0, 0, 0] for row, column in np.ndindex(4, 4)]
    regions = tuple(Region("red_bin", "bin", (0.8, 0.2 * index - 0.3), (0.1, 0.1)) for index in range(4))
    blocks = blocks_from_names(list("abcdefghijklmnop"))
    scene = replace(scene, blocks=blocks, sizes=np.full(16, 0.04), poses=np.array(places), regions=regions)
    look = load_look("plain").draw(scene)
    renderer = Renderer(scene, look, ["front"], (128, 128))
    poses = scene.poses.copy()
    before = renderer.render(scene.arm, scene.fingers, poses)["front"]
    for opening, shift in ((0.04, 0), (0.0, 0), (0.0, 0.03)):
        poses[-1, 0] += shift
        state = (scene.arm, robot.gripper.joints(opening), poses)
        picture = renderer.render(*state)["front"]
        np.testing.assert_array_equal(picture, Renderer(scene, look, ["front"], (128, 128)).render(*state)["front"])
        assert (picture != before).any()
        before = picture


def test_a_robot_of_primitives_keeps_their_shapes_and_colours(make_scene, shoot):
    panda = load_robot("panda")
    mirrored_cube = Visual("box", np.diag([0.05, -0.05, 0.05, 1]), (20, 200, 40))
    arm = replace(panda.arm, links=tuple(replace(link, visuals=()) for link in panda.arm.links))
    hand, *fingers = (replace(link, visuals=()) for link in panda.gripper.links)
    gripper = replace(panda.gripper, links=(replace(hand, visuals=(mirrored_cube,)), *fingers), shade_boxes=())
    scene = make_scene({"a": [0.5, 0, 0.02]}, robot=replace(panda, arm=arm, gripper=gripper))
    x, y, z = panda.link_transforms(scene.arm, scene.fingers)[panda.hand_link, :3, 3]
    head_on = {"x": x, "y": y, "z": z, "elevation": 0, "distance": 0.5, "keep_in_view": False}
    picture, depth, mask = shoot(scene, {"cameras": {"front": head_on}}, (64, 64))
    red, green, blue = picture[32, 32]
    assert mask[32, 32] == shots.ROBOT and depth[32, 32] == pytest.approx(0.45, abs=0.002)
    assert green > 2 * max(red, blue)
