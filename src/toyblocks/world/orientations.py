"""The 24 ways in which a cube can stand square, and the quarter turns between them.

An orientation is an index 0..23, written `o1`..`o24`. Directions are as the front camera sees them.
"""

import numpy as np

from toyblocks.poses import axis_rotation, matrix_to_quat

FACES = ("one", "two", "three", "four", "five", "six")
FACE_NORMALS = np.array([[0, 0, 1], [0, 0, -1], [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]], dtype=float)
OPPOSITE = {"one": "two", "two": "one", "three": "four", "four": "three", "five": "six", "six": "five"}
GLYPH_FACE = "five"
NAMES = tuple(f"o{number}" for number in range(1, 25))
ALL = frozenset(range(len(NAMES)))

#: The four ways along the table, as (x, y) in the base frame. The front camera stands at +x.
SIDES = {"front": (1, 0), "right": (0, 1), "back": (-1, 0), "left": (0, -1)}

_X, _Y, _Z = range(3)


def _quarter(axis: int, turns: int) -> np.ndarray:
    """The exact rotation (3, 3) by that many quarter turns. Adding zero turns -0.0 into 0.0."""
    return np.round(axis_rotation(axis, turns * np.pi / 2)) + 0.0


#: Each quarter turn as a rotation (3, 3) in the base frame. A flip is named for where the top face goes.
TURNS = {
    "cw": _quarter(_Z, -1),
    "ccw": _quarter(_Z, 1),
    "forward": _quarter(_Y, -1),
    "backward": _quarter(_Y, 1),
    "left": _quarter(_X, 1),
    "right": _quarter(_X, -1),
}
ROTATIONS = ("cw", "ccw")
FLIPS = ("forward", "backward", "left", "right")

# Ai2's numbering: six groups by the face that is up, each going clockwise.
_FIRST_OF_GROUP = [
    *(_quarter(_Y, -turns) for turns in range(4)),
    *(TURNS["cw"] @ TURNS[way] for way in ("left", "right")),
]
MATRICES = np.array([_quarter(_Z, -turns) @ first for first in _FIRST_OF_GROUP for turns in range(4)])
QUATERNIONS = matrix_to_quat(MATRICES)

#: The face that points up, and the one that points at the front camera, in each orientation.
FACE_UP = tuple(FACES[int(np.argmax(FACE_NORMALS @ matrix[_Z]))] for matrix in MATRICES)
FACE_FRONT = tuple(FACES[int(np.argmax(FACE_NORMALS @ matrix[_X]))] for matrix in MATRICES)


def nearest(quat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For quaternions (..., 4): the nearest orientation (...), and the angle to it (...) in radians."""
    closeness = np.abs(quat @ QUATERNIONS.T)
    return closeness.argmax(axis=-1), 2 * np.arccos(np.minimum(closeness.max(axis=-1), 1))


def tilt(pose: np.ndarray) -> float:
    """The angle (rad) between the vertical and the normal of the top face of a block at `pose` (7,)."""
    w, x, y, z = pose[3:]
    heights_of_axes = (2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y))
    upright = max(map(abs, heights_of_axes))
    return float(np.arccos(min(upright, 1.0)))


#: TURNED[direction][orientation] is the orientation after that quarter turn.
TURNED = {name: tuple(nearest(matrix_to_quat(turn @ MATRICES))[0].tolist()) for name, turn in TURNS.items()}
