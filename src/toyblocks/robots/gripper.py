"""A gripper with two pads and one drive. Its opening is the distance between the pads, in metres."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from toyblocks.poses import transform
from toyblocks.robots.links import Array, Link, Triple

#: How far (m) the fingertips reach past the middle of a grip.
FINGERTIP = 0.0095

SMALLEST_BLOCK = 0.02  # m of edge
GRIP_ROOM = 0.02  # m by which a gripper must open wider than a block, to get around it


@dataclass(frozen=True, eq=False)
class Box:
    """A collision shape, square to its link."""

    link: int
    centre: Array  # (3,) m
    half: Array  # (3,) m
    is_pad: bool = False

    @property
    def transform(self) -> np.ndarray:
        """(4, 4) box to link."""
        return transform(np.eye(3), self.centre)


@dataclass(frozen=True, eq=False)
class Mechanism:
    """The gripper as it is simulated. Every body after the first has one of its G joints, zero when closed."""

    bodies: tuple[Link, ...]
    boxes: tuple[Box, ...]
    drive: Array  # (G,) the servo's stroke (m) is the sum of the joints, weighted by these
    coupling: Array  # (5, G) each joint as a polynomial in the last, lowest power first
    levers: Array  # (G,) m that a pad moves for each unit of a joint
    travel: float  # of the last joint, from closed to open

    @cached_property
    def stroke_per_travel(self) -> float:
        return float(self.drive @ self.coupling[1])


@dataclass(frozen=True, eq=False)
class Gripper:
    """Its first link, the hand, is fixed to the arm's last. It has the tool's axes, as do pads that stay parallel.

    Polynomials have their coefficients along the first axis, lowest power first.
    """

    links: tuple[Link, ...]
    boxes: tuple[Box, ...]  # together they enclose the links
    mechanism: Mechanism
    link_paths: Array | None  # (5, L - 1) the links' joints by the mechanism's last; None if they are its own joints
    tool: Array  # (3,) the tool's origin in the hand's frame. Its z axis is along the fingers, and y across them
    max_opening: float  # m
    speed: float  # m/s of opening
    force: float  # N at each pad
    stiffness: float  # N for each m of stroke
    opening_by_stroke: Array
    stroke_by_opening: Array
    centre_by_opening: Array  # (n, 3)
    palm_depth: float  # m from the middle of a grip back to the palm
    outline: Array  # (K, 3) points in the tool's frame: however it is turned, one is the open gripper's lowest
    shade_boxes: tuple[tuple[int, Triple, Triple, float], ...]  # link, centre, half, reach: they darken what is near

    def __post_init__(self) -> None:
        mechanism = self.mechanism
        _check_tree(self.links, self.boxes)
        _check_tree(mechanism.bodies, mechanism.boxes)
        count = len(mechanism.bodies) - 1
        posed = count if self.link_paths is None else self.link_paths.shape[-1]
        shapes = {mechanism.drive.shape, mechanism.levers.shape, mechanism.coupling.shape[1:]}
        if shapes != {(count,)} or posed != len(self.links) - 1:
            raise ValueError("the gripper's joints don't match its links")

    @property
    def joint_count(self) -> int:
        return len(self.mechanism.drive)

    @cached_property
    def closes_off_centre(self) -> bool:
        """Whether the middle of the grip moves sideways as it closes, as with one fixed jaw."""
        return bool(self.centre_by_opening[:, 1].any())

    def stroke(self, opening: ArrayLike) -> np.ndarray:
        """The servo's target (...) for an opening (...). For fingers that slide, the two are the same."""
        return polynomial(self.stroke_by_opening, opening)

    def joints(self, opening: ArrayLike) -> np.ndarray:
        """The joints (..., G) at an opening (...)."""
        last = np.maximum(self.stroke(opening), 0) / self.mechanism.stroke_per_travel
        return polynomial(self.mechanism.coupling, last[..., None])

    def opening(self, joints: np.ndarray) -> np.ndarray:
        """The opening (...) at these joints (..., G)."""
        joints = np.asarray(joints)
        stroke = (joints * self.mechanism.drive.astype(joints.dtype)).sum(axis=-1)
        return polynomial(self.opening_by_stroke, stroke).astype(joints.dtype)

    def opening_rate(self, joints: np.ndarray, joint_rates: np.ndarray) -> np.ndarray:
        """How fast (m/s) the opening grows (...), from the joints (..., G) and their rates (..., G)."""
        drive = self.mechanism.drive
        opening_per_stroke = polynomial(np.polynomial.polynomial.polyder(self.opening_by_stroke), joints @ drive)
        return opening_per_stroke * (joint_rates @ drive)

    def grip_centre(self, opening: ArrayLike) -> np.ndarray:
        """(..., 3) in the tool's frame: the point midway between the pads, FINGERTIP behind their ends."""
        return polynomial(self.centre_by_opening, np.asarray(opening)[..., None])

    def flare(self, opening: float) -> float:
        """By how much (m) the gap between the pads widens for each m towards their tips. Zero if they are parallel."""
        pads = self.box_frames(opening)[[box.is_pad for box in self.boxes]]
        lower_y, upper_y = pads[pads[:, 1, 3].argsort()]
        return float(upper_y[1, 2] / upper_y[2, 2] - lower_y[1, 2] / lower_y[2, 2])

    def frames(self, hand: np.ndarray, joints: np.ndarray) -> list[np.ndarray]:
        """The frame (..., 4, 4) of each link, from the hand's (..., 4, 4) and the joints (..., G)."""
        values = np.asarray(joints, dtype=float)
        if self.link_paths is not None:
            values = polynomial(self.link_paths, values[..., -1:])
        frames = [hand]
        for index, link in enumerate(self.links[1:]):
            frames.append(frames[link.parent] @ link.placed(values[..., index]))
        return list(np.broadcast_arrays(*frames))

    def box_frames(self, opening: ArrayLike) -> np.ndarray:
        """Box to tool (..., B, 4, 4) for each of `boxes`, at an opening (...)."""
        frames = self.frames(transform(np.eye(3), -self.tool), self.joints(opening))
        return np.stack([frames[box.link] @ box.transform for box in self.boxes], axis=-3)


def _check_tree(links: tuple[Link, ...], boxes: tuple[Box, ...]) -> None:
    in_order = all(0 <= link.parent < index for index, link in enumerate(links) if index)
    if not in_order or not boxes or not all(0 <= box.link < len(links) for box in boxes):
        raise ValueError("the gripper's links and boxes don't fit together")


def polynomial(coefficients: np.ndarray, value: ArrayLike) -> np.ndarray:
    """Horner's rule, broadcast over the other axes of `coefficients`. NumPy's own is too slow for every tick."""
    value = np.asarray(value)
    result = coefficients[-1] + np.zeros(value.shape)
    for coefficient in coefficients[-2::-1]:
        result = result * value + coefficient
    return result
