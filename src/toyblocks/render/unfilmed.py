"""An episode without video: where the front camera stands, and by geometry what it could see."""

import numpy as np

from toyblocks.poses import pose_to_transform
from toyblocks.render.cameras import Camera, pixels_of
from toyblocks.render.look.draws import draw_look
from toyblocks.render.look.schema import FRONT, load_look
from toyblocks.render.shots import Shot
from toyblocks.robots import Robot
from toyblocks.vecgen.rollout import Rollout

SPHERE_FIT = 0.8  # of their radii: the arm's spheres enclose it loosely, and shrunk by this they match its outline


def _into_frames(to_base: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points (T, 3) of the base frame as (3, B, T), in frames (T, B, 4, 4). NumPy is fastest with T innermost."""
    to_base = np.ascontiguousarray(to_base[..., :3, :].transpose(2, 3, 1, 0))
    x, y, z = points.T[:, None] - to_base[:, 3]
    return x * to_base[0, :3] + y * to_base[1, :3] + z * to_base[2, :3]


def _box_entry(to_base: np.ndarray, halves: np.ndarray, eye: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(B, T) the share of the way from eye to point (T, 3) at which it enters each box, or infinity.

    The boxes have frames (T, B, 4, 4) or (1, B, 4, 4), and half extents (B, 3).
    """
    start = _into_frames(to_base, eye)
    way = _into_frames(to_base, points) - start
    far_sides = np.copysign(halves.T[..., None], way)
    with np.errstate(divide="ignore", invalid="ignore"):
        enter = ((-far_sides - start) / way).max(axis=0)
        leave = ((far_sides - start) / way).min(axis=0)
    return np.where((enter < leave) & (leave > 0), enter, np.inf)


def _behind_arm(robot: Robot, links: np.ndarray, eye: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(T,) whether the line from eye to point (T, 3) passes through the arm, whose links are at (T, L, 4, 4)."""
    carriers, centres, radii = np.split(robot.arm.spheres, [1, 4], axis=1)
    arm_links = links[:, : robot.hand_link]
    starts = _into_frames(arm_links, eye)
    sights = _into_frames(arm_links, points) - starts
    squared_length = ((points - eye) ** 2).sum(axis=1)
    hidden = np.zeros(len(points), dtype=bool)
    for link in range(robot.hand_link):
        own = carriers[:, 0] == link
        sight = sights[:, [link]]
        to_centres = centres[own].T[..., None] - starts[:, [link]]  # (3, spheres, T)
        along = np.clip((to_centres * sight).sum(axis=0) / squared_length, 0, 1)
        squared_distances = ((to_centres - along * sight) ** 2).sum(axis=0)
        hidden |= (squared_distances < (SPHERE_FIT * radii[own]) ** 2).any(axis=0)
    return hidden


def acted_centres(rollout: Rollout) -> np.ndarray:
    """(T, 3) the centre of the block being acted on."""
    return rollout.frames.block_poses[np.arange(len(rollout.frames)), rollout.acted_block, :3].astype(float)


def visible_by_geometry(rollout: Rollout, camera: Camera) -> np.ndarray:
    """(T,) whether the acted block is the first thing on the camera's line of sight to its centre."""
    scene = rollout.scene
    frames = rollout.frames
    robot = scene.robot
    points = acted_centres(rollout)
    track = camera.track(frames.arm)
    eye = track.poses[:, :3].astype(float)
    links = robot.link_transforms(frames.arm, frames.fingers)

    entries = [_box_entry(pose_to_transform(frames.block_poses), np.outer(scene.sizes, np.full(3, 0.5)), eye, points)]
    for box in robot.gripper.boxes:
        to_base = links[:, [robot.hand_link + box.link]] @ box.transform
        entries.append(_box_entry(to_base, box.half[None], eye, points))
    for region in scene.regions:
        poses, halves = region.walls(scene.table_height)
        entries.append(_box_entry(pose_to_transform(poses)[None], halves, eye, points))
    comes_first = np.vstack(entries).argmin(axis=0) == rollout.acted_block
    _, in_picture = pixels_of(points, track, camera.size)
    return comes_first & in_picture & ~_behind_arm(robot, links, eye, points)


def unfilmed_shot(rollout: Rollout, size: tuple[int, int] = (224, 224)) -> Shot:
    """The shot of an episode without video, as the front camera of the `plain` look would have it."""
    scene = rollout.scene
    drawn = draw_look(load_look("plain"), (), scene, rollout.frames.block_poses, size)
    camera = Camera.in_scene(scene, drawn.cameras[FRONT], size)
    tracks = {FRONT: camera.track(rollout.frames.arm)}
    visible = visible_by_geometry(rollout, camera)
    return Shot(rollout.episode, scene.blocks, drawn.model_dump(mode="json"), visible, tracks)
