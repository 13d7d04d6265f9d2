"""The path of a gripper's pads from closed to open, and the mechanism that stands for the gripper in the simulator."""

from dataclasses import replace

import numpy as np

from toyblocks.errors import InputError
from toyblocks.robots.gripper import FINGERTIP, GRIP_ROOM, SMALLEST_BLOCK, Box, Mechanism
from toyblocks.robots.links import Inertia, Link
from toyblocks.robots.measuring.model import tidy

SHARES = np.linspace(0, 1, 17)  # of the way from closed to open, at which the gripper is measured
PAD_SIDES = (1, -1)  # the sign of y on which the first pad lies, and the second
HIGHEST_POWER = 4  # that MuJoCo's joint equalities take
FIT_TOLERANCE = 1e-7
DECIMALS = 8  # of what is fitted; the rest would differ between machines
PARALLEL = 0.02  # rad by which pads may turn, and still count as parallel
LEAST_OPENING = SMALLEST_BLOCK + GRIP_ROOM
LARGEST_CLOSED_GAP = 0.01  # m
OPENING_TOLERANCE = 0.001  # m by which a data sheet's opening may exceed the model's

#: For a body that only carries a joint, or that the model gives no mass.
LIGHT = Inertia(mass=0.005, centre=np.zeros(3), axes=np.array([1.0, 0, 0, 0]), moments=np.full(3, 1e-6))

_Y, _Z = np.eye(3)[1:]


def fit_polynomial(inputs: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """The polynomials (n, ...) of the lowest power that give `outputs` (K, ...) for `inputs` (K,), or the nearest."""
    for power in range(1, HIGHEST_POWER + 1):
        coefficients = np.polynomial.polynomial.polyfit(inputs, outputs, power).round(DECIMALS) + 0.0
        if np.abs(np.polynomial.polynomial.polyval(inputs, coefficients).T - outputs).max() < FIT_TOLERANCE:
            break
    return coefficients


def joint_polynomials(inputs: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """(5, G) as `fit_polynomial`, with every power."""
    coefficients = fit_polynomial(inputs, joints)
    return np.pad(coefficients, [(0, HIGHEST_POWER + 1 - len(coefficients)), (0, 0)])


class Sweep:
    """A gripper at each of the K SHARES, in the hand's frame. Its links' joints move in step over their `travels`."""

    def __init__(self, links: list[Link], boxes: list[Box], pads: list[int], travels: np.ndarray) -> None:
        self.links = links
        self.boxes = boxes
        self._pads = pads
        self.joints = SHARES[:, None] * travels  # (K, L - 1)
        self.frames = [np.broadcast_to(np.eye(4), (len(SHARES), 4, 4))]  # (K, 4, 4) for each link
        for link, values in zip(links[1:], self.joints.T, strict=True):
            self.frames.append(self.frames[link.parent] @ link.placed(values))

        self._faces = [self._face(pad, side) for pad, side in zip(pads, PAD_SIDES, strict=True)]
        self.gaps = self._faces[0][:, 1] - self._faces[1][:, 1]  # (K,) m
        self.slides = (self.gaps - self.gaps[0]) / 2  # (K,) m that each of two moving pads has gone
        self.centres = (self._faces[0] + self._faces[1]) / 2  # (K, 3) of the grip
        if 0 in pads:  # a block lies along the fixed jaw, wherever the other has swung to
            self.centres[:, 2] = self._faces[pads.index(0)][:, 2]

    def _face(self, pad: int, side: int) -> np.ndarray:
        """(K, 3) the point on a pad's inner face that lies FINGERTIP behind its end."""
        box = next(box for box in self.boxes if box.link == pad and box.is_pad)
        point = box.centre + np.array([0, -side * box.half[1], box.half[2] - FINGERTIP])
        return self.frames[pad][:, :3, :3] @ point + self.frames[pad][:, :3, 3]

    def check(self, max_opening: float | None) -> None:
        closed, opened = self.gaps[[0, -1]]
        measured = f"the pads are {1000 * closed:.0f} mm apart when closed and {1000 * opened:.0f} mm when open"
        if (np.diff(self.gaps) <= 0).any():
            raise InputError(f"gripper.joints: {measured}, and must part all the way. Each joint is [closed, open].")
        if closed > LARGEST_CLOSED_GAP or round(opened, 4) < LEAST_OPENING:
            needed = f"at most {1000 * LARGEST_CLOSED_GAP:.0f} mm and at least {1000 * LEAST_OPENING:.0f} mm"
            raise InputError(f"gripper.joints: {measured}. Gripping blocks takes {needed}.")
        if max_opening and not LEAST_OPENING <= max_opening <= opened + OPENING_TOLERANCE:
            raise InputError(f"gripper.max_opening: {measured}, and blocks take {1000 * LEAST_OPENING:.0f} mm.")

    @property
    def is_parallel_linkage(self) -> bool:
        """Whether more than two joints move two pads that keep their direction."""
        turn = max(np.abs(self.frames[pad][:, :3, :3] - np.eye(3)).max() for pad in self._pads)
        return self.joints.shape[1] > 2 and 0 not in self._pads and turn < PARALLEL

    def pads_on_their_path(self, inertias: list[Inertia]) -> Mechanism:
        """Two fingers that slide on a carriage, which advances as the linkage does. That is far cheaper to simulate."""
        bodies = [replace(self.links[0], visuals=()), Link("carriage", 0, np.eye(4), "slide", _Z, LIGHT)]
        boxes = [box for box in self.boxes if box.link == 0]
        for pad, side, inertia in zip(self._pads, PAD_SIDES, inertias, strict=True):
            boxes += [replace(box, link=len(bodies)) for box in self.boxes if box.link == pad]
            bodies.append(Link(self.links[pad].name, 1, tidy(self.frames[pad][0]), "slide", side * _Y, inertia))
        advances = self._faces[0][:, 2] - self._faces[0][0, 2]
        return Mechanism(
            bodies=tuple(bodies),
            boxes=tuple(boxes),
            drive=np.array([0.0, 1.0, 1.0]),
            coupling=joint_polynomials(self.slides, np.column_stack([advances, self.slides, self.slides])),
            levers=np.ones(3),
            travel=round(float(self.slides[-1]), DECIMALS),
        )

    def own_joints(self) -> Mechanism:
        """The model's joints, in step with each other."""
        travels = self.joints[-1]
        coupling = np.zeros((HIGHEST_POWER + 1, len(travels)))
        coupling[1] = travels / travels[-1]
        gap_per_joint = (self.gaps[-1] - self.gaps[0]) / travels
        return Mechanism(
            bodies=tuple(replace(link, visuals=()) for link in self.links),
            boxes=tuple(self.boxes),
            drive=(gap_per_joint / len(travels)).round(DECIMALS),
            coupling=coupling,
            levers=(gap_per_joint / np.count_nonzero(self._pads)).round(DECIMALS),
            travel=float(travels[-1]),
        )
