"""An episode without video: where the front camera stands, and by geometry what it could see."""

import numpy as np

from toyblocks.poses import invert, pose_to_transform
from toyblocks.render.cameras import Camera, pixels_of
from toyblocks.render.look.draws import draw_look
from toyblocks.render.look.schema import FRONT, load_look
from toyblocks.render.shots import Shot
from toyblocks.robots import Robot
from toyblocks.vecgen.rollout import Rollout

SPHERE_FIT = 0.8  # of their radii: the arm's spheres enclose it loosely, and shrunk by this they match its outline


def _transformed(transforms: np.ndarray, points: np.ndarray) -> np.ndarray:
    return (transforms[..., :3, :3] @ points[..., None])[..., 0] + transforms[..., :3, 3]


def _box_entry(to_base: np.ndarray, halves: np.ndarray, eye: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(T, B) the share of the way from eye to point (T, 3) at which it enters each box, or infinity.

    The boxes have frames (T, B, 4, 4) or (B, 4, 4), and half extents (B, 3).
    """
    to_box = invert(to_base)
    start = _transformed(to_box, eye[:, None])
    end = _transformed(to_box, points[:, None])
    with np.errstate(divide="ignore", invalid="ignore"):
        sides = np.array([(side - start) / (end - start) for side in (-halves, halves)])
    enter = sides.min(axis=0).max(axis=-1)
    leave = sides.max(axis=0).min(axis=-1)
    return np.where((enter < leave) & (leave > 0), enter, np.inf)


def _behind_arm(robot: Robot, links: np.ndarray, eye: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(T,) whether the line from eye to point (T, 3) passes through the arm, whose links are at (T, L, 4, 4)."""
    carriers, local_centres, radii = np.split(robot.arm.spheres, [1, 4], axis=1)
    centres = _transformed(links[:, carriers[:, 0].astype(int)], local_centres) - eye[:, None]
    sight = (points - eye)[:, None]
    along = np.clip((centres * sight).sum(axis=-1) / (sight**2).sum(axis=-1), 0, 1)
    beside = np.linalg.norm(centres - along[..., None] * sight, axis=-1)
    return (beside < SPHERE_FIT * radii[:, 0]).any(axis=1)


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
        entries.append(_box_entry(pose_to_transform(poses), halves, eye, points))
    comes_first = np.hstack(entries).argmin(axis=1) == rollout.acted_block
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
