"""The 24 ways in which a cube can stand square, and the quarter turns between them.

An orientation is an index 0..23, written `o1`..`o24`. Directions are as the front camera sees them.
"""

import numpy as np

from toyblocks.poses import axis_rotation, matrix_to_quat

FACES = ("one", "two", "three", "four", "five", "six")
FACE_NORMALS = np.array([[0, 0, 1], [0, 0, -1], [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]], dtype=float)
GLYPH_FACE = "five"
NAMES = tuple(f"o{number}" for number in range(1, 25))


def _quarter(axis: int, turns: int) -> np.ndarray:
    return np.round(axis_rotation(axis, turns * np.pi / 2)) + 0.0


#: Each quarter turn as a rotation (3, 3) in the base frame. A flip is named for where the top face goes.
TURNS = {
    "cw": _quarter(2, -1),
    "ccw": _quarter(2, 1),
    "forward": _quarter(1, -1),
    "backward": _quarter(1, 1),
    "left": _quarter(0, 1),
    "right": _quarter(0, -1),
}
ROTATIONS, FLIPS = tuple(TURNS)[:2], tuple(TURNS)[2:]

# Ai2's numbering: six groups by the face that is up, each going clockwise.
_FIRST_OF_GROUP = [_quarter(1, -turns) for turns in range(4)] + [TURNS["cw"] @ TURNS[way] for way in ("left", "right")]
MATRICES = np.array([_quarter(2, -turns) @ first for first in _FIRST_OF_GROUP for turns in range(4)])
QUATERNIONS = matrix_to_quat(MATRICES)

#: The face that points up, and the one that points at the front camera, in each orientation.
FACE_UP = tuple(FACES[int(np.argmax(FACE_NORMALS @ matrix[2]))] for matrix in MATRICES)
FACE_FRONT = tuple(FACES[int(np.argmax(FACE_NORMALS @ matrix[0]))] for matrix in MATRICES)


def nearest(quat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For quaternions (..., 4): the nearest orientation (...), and the angle to it (...) in radians."""
    closeness = np.abs(quat @ QUATERNIONS.T)
    return closeness.argmax(axis=-1), 2 * np.arccos(np.minimum(closeness.max(axis=-1), 1))


#: TURNED[direction][orientation] is the orientation after that quarter turn.
TURNED = {name: tuple(nearest(matrix_to_quat(turn @ MATRICES))[0].tolist()) for name, turn in TURNS.items()}
