"""The front camera of an episode that it doesn't film: where it stands, and by geometry what it could see."""

import numpy as np

from toyblocks.poses import invert, pose_to_transform
from toyblocks.render.cameras import Camera, pixels_of
from toyblocks.render.look.draws import draw_look
from toyblocks.render.look.schema import FRONT, load_look
from toyblocks.render.shots import Shot
from toyblocks.robots.panda import LINKS, link_transforms
from toyblocks.robots.panda_shape import ARM_SPHERES, FINGER_BOXES, HAND_BOXES
from toyblocks.vecgen.rollout import Rollout

SPHERE_FIT = 0.8  # of their radii: the arm's spheres enclose it loosely, and shrunk by this they match its outline


def _box_entry(to_base: np.ndarray, boxes: np.ndarray, eyes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(T, B) how far along each line from eye to point (T, 3) it enters `boxes` (B, 2, 3) in frames (T, B, 4, 4)."""
    back = invert(to_base)
    start, end = ((back[..., :3, :3] @ ends[:, None, :, None])[..., 0] + back[..., :3, 3] for ends in (eyes, points))
    with np.errstate(divide="ignore", invalid="ignore"):
        sides = np.array([(boxes[:, 0] + sign * boxes[:, 1] - start) / (end - start) for sign in (-1, 1)])
    enter, leave = sides.min(axis=0).max(axis=-1), sides.max(axis=0).min(axis=-1)
    return np.where((enter < leave) & (leave > 0), enter, np.inf)


def acted_centres(rollout: Rollout) -> np.ndarray:
    """(T, 3) the centre of the block being acted on."""
    return rollout.frames.block_poses[np.arange(len(rollout.frames)), rollout.acted_block, :3].astype(float)


def visible_by_geometry(rollout: Rollout, camera: Camera) -> np.ndarray:
    """(T,) whether the acted block is the first thing on the camera's line of sight to its centre."""
    frames, points = rollout.frames, acted_centres(rollout)
    track, links = camera.track(frames.arm), link_transforms(frames.arm, frames.fingers)
    eyes = track.poses[:, :3].astype(float)
    cubes = rollout.scene.sizes[:, None, None] * np.array([[0.0] * 3, [0.5] * 3])
    blocks = _box_entry(pose_to_transform(frames.block_poses), cubes, eyes, points)
    gripper = {"hand": HAND_BOXES, "leftfinger": FINGER_BOXES, "rightfinger": FINGER_BOXES * [[1, -1, 1], [1, 1, 1]]}
    owners = [LINKS.index(link) for link, boxes in gripper.items() for _ in boxes]
    hand = _box_entry(links[:, owners], np.concatenate(list(gripper.values())), eyes, points)

    carriers = links[:, ARM_SPHERES[:, 0].astype(int)]
    centres = (carriers[..., :3, :3] @ ARM_SPHERES[:, 1:4, None])[..., 0] + carriers[..., :3, 3] - eyes[:, None]
    sight = (points - eyes)[:, None]
    along = np.clip((centres * sight).sum(axis=-1) / (sight**2).sum(axis=-1), 0, 1)
    arm = np.linalg.norm(centres - along[..., None] * sight, axis=-1) < SPHERE_FIT * ARM_SPHERES[:, 4]
    first = np.hstack([blocks, hand]).argmin(axis=1)
    return (first == rollout.acted_block) & ~arm.any(axis=1) & pixels_of(points, track, camera.size)[1]


def unfilmed_shot(rollout: Rollout, size: tuple[int, int] = (224, 224)) -> Shot:
    """The shot of an episode without video, as the front camera of the `plain` look would have it."""
    scene, frames = rollout.scene, rollout.frames
    drawn = draw_look(load_look("plain"), (), scene, frames.block_poses, size)
    camera = Camera.from_look(drawn.cameras[FRONT], size, scene.table_height)
    look, visible = drawn.model_dump(mode="json"), visible_by_geometry(rollout, camera)
    return Shot(rollout.episode, scene.blocks, look, visible, {FRONT: camera.track(frames.arm)})
