"""What a search strategy is told, and what it may ask for. It holds nothing that the front camera couldn't see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from toyblocks.poses import quat_to_matrix
from toyblocks.world import orientations
from toyblocks.world.scene import Scene

EYE = np.array([1.4, 0.0, 0.68])  # m, z above the table: the middle of the places that front cameras are drawn from
LEAST_SLANT = 0.3  # the cosine of the angle between a face's normal and the line of sight, under which it is unread

#: The sides of a block that can face the camera, and their directions in the base frame.
SIDES = {"front": (1, 0, 0), "top": (0, 0, 1), "left": (0, -1, 0), "right": (0, 1, 0)}


@dataclass(frozen=True)
class Seen:
    """One block, as the camera has it."""

    position: tuple[float, float, float]  # m, of its centre in the robot's base frame
    colour: str  # '' for a letter or digit block
    faces: Mapping[str, str]  # for each of the SIDES that can be read now: its glyph, or '' if it has none


@dataclass(frozen=True)
class View:
    """The scene, and the task. Blocks are numbered from left to right as they began, and keep their numbers."""

    blocks: tuple[Seen, ...]
    letter: str  # the glyph that is sought
    copies: int  # how many blocks must show it to the front
    turns_left: int


@dataclass(frozen=True)
class Turn:
    """Give block number `block` a quarter turn: `left`, `right`, `forward`, `backward`, `cw` or `ccw`."""

    block: int
    way: str


def left_to_right(scene: Scene) -> list[int]:
    """The slots in an order that the picture gives, as their own order could give the sought block away."""
    return np.lexsort((scene.poses[:, 2], scene.poses[:, 1])).tolist()


def _hidden(scene: Scene, slot: int, eye: np.ndarray, point: np.ndarray) -> bool:
    """Whether another block lies on the line of sight."""
    others = np.arange(len(scene.sizes)) != slot
    rotations, halves = quat_to_matrix(scene.poses[others, 3:]), scene.sizes[others, None] / 2
    start, end = (np.einsum("nij,ni->nj", rotations, place - scene.poses[others, :3]) for place in (eye, point))
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = np.array([(sign * halves - start) / (end - start) for sign in (-1, 1)])
    enter, leave = crossings.min(axis=0).max(axis=1), crossings.max(axis=0).min(axis=1)
    return bool(((enter < leave) & (enter < 1)).any())


def _seen(scene: Scene, slot: int) -> Seen:
    block, centre, eye = scene.blocks[slot], scene.poses[slot, :3], EYE + np.array([0, 0, scene.table_height])
    normals, faces = orientations.FACE_NORMALS @ quat_to_matrix(scene.poses[slot, 3:]).T, {}
    for side, direction in SIDES.items():
        face = int(np.argmax(normals @ direction))
        middle = centre + normals[face] * scene.sizes[slot] / 2
        slant = normals[face] @ (eye - middle) / np.linalg.norm(eye - middle)
        if slant > LEAST_SLANT and not _hidden(scene, slot, eye, middle):
            faces[side] = block.glyph if orientations.FACES[face] == orientations.GLYPH_FACE else ""
    x, y, z = centre.round(3).tolist()
    return Seen((x, y, z), block.colour, faces)


def look_at(scene: Scene, order: Sequence[int]) -> tuple[Seen, ...]:
    """The blocks in these slots, as the front camera sees them."""
    return tuple(_seen(scene, slot) for slot in order)
