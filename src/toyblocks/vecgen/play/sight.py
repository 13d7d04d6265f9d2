"""What the front camera can see of each block: the views that a search strategy is given."""

from collections.abc import Sequence

import numpy as np

from toyblocks.poses import quat_to_matrix
from toyblocks.tasks.strategies.view import SIDES, Seen
from toyblocks.world import orientations
from toyblocks.world.glyphs import prints
from toyblocks.world.scene import Scene

#: The middle of the places that front cameras are drawn from: m from the workspace's centre, for a full-size arm.
EYE = np.array([0.9, 0.0, 0.68])
LEAST_SLANT = 0.3  # the cosine of the angle between a face's normal and the line of sight, under which it is unread


def left_to_right(scene: Scene) -> list[int]:
    """The slots in an order that the picture gives, as their own order could give the sought block away."""
    return np.lexsort((scene.poses[:, 2], scene.poses[:, 1])).tolist()


def _is_hidden(scene: Scene, slot: int, eye: np.ndarray, point: np.ndarray) -> bool:
    """Whether another block lies on the line of sight, by the slab test in each block's own frame."""
    others = np.arange(len(scene.sizes)) != slot
    rotations = quat_to_matrix(scene.poses[others, 3:])
    centres = scene.poses[others, :3]
    halves = scene.sizes[others, None] / 2
    start = np.einsum("nij,ni->nj", rotations, eye - centres)
    end = np.einsum("nij,ni->nj", rotations, point - centres)
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = np.array([-halves - start, halves - start]) / (end - start)  # as shares of the way
    enters = crossings.min(axis=0).max(axis=1)
    leaves = crossings.max(axis=0).min(axis=1)
    return bool(((enters < leaves) & (enters < 1)).any())


def _seen(scene: Scene, slot: int) -> Seen:
    block = scene.blocks[slot]
    centre = scene.poses[slot, :3]
    workspace = scene.robot.workspace
    eye = np.append(workspace.centre, scene.table_height) + EYE * workspace.scale
    printed = prints(block, scene.glyph_faces)
    normals = orientations.FACE_NORMALS @ quat_to_matrix(scene.poses[slot, 3:]).T
    faces = {}
    for side, direction in SIDES.items():
        face = int(np.argmax(normals @ direction))
        middle = centre + normals[face] * scene.sizes[slot] / 2
        slant = normals[face] @ (eye - middle) / np.linalg.norm(eye - middle)
        if slant > LEAST_SLANT and not _is_hidden(scene, slot, eye, middle):
            on_face = printed[face]
            faces[side] = on_face.character if on_face else ""
    x, y, z = centre.round(3).tolist()
    return Seen((x, y, z), block.colour, faces)


def look_at(scene: Scene, slots: Sequence[int]) -> tuple[Seen, ...]:
    """The blocks in these slots, as the front camera sees them."""
    return tuple(_seen(scene, slot) for slot in slots)
