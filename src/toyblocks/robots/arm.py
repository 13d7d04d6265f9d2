"""An arm: a chain of hinges, its limits, its collision shapes and how it likes to stand. In its base frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from toyblocks.robots.links import Array, Link

#: Links before this one stay over the stand, out of the way of the table and the blocks.
FIRST_REACHING_LINK = 3

#: The spheres bulge out of the links. With their radii shrunk by this, they lie near the true surface.
SPHERE_SHRINK = 0.8

#: With fewer joints than this, an arm can't give its tool every rotation.
FULL_FREEDOM = 6
MOST_JOINTS = 7

SERVO_LAG = 0.05  # s, damping over stiffness: the same for every joint, so the arm runs late but on its path


@dataclass(frozen=True, eq=False)
class Posture:
    """The first guess of inverse kinematics, as a function of the tool's pose alone. Each array is (J,) rad."""

    rest: Array  # with the tool pointing down, straight ahead
    bearing: Array  # added for each radian by which the tool lies to the left
    outward: Array  # for the component of the tool's z axis that points away from the base
    sideways: Array  # and for the component that points to the left of that
    swivel: Array  # for each radian by which a spare joint swings the elbow out
    natural: Array  # how far a solution may be from the guess: further is another branch, reached by a wide swing
    wrist_zero: float  # the last joint's angle with the tool straight ahead and the fingers closing along y
    wrist_sign: float  # +1 if it then grows with the bearing
    wrist_middle: float  # it is kept within half a turn of this


@dataclass(frozen=True, eq=False)
class Arm:
    """J hinges. The first is vertical, and the last rolls the tool. Each turns its link about the link's z axis."""

    joint_names: tuple[str, ...]
    links: tuple[Link, ...]  # the base, then the link after each joint
    lower: Array  # (J,) rad
    upper: Array  # (J,) rad
    plan_lower: Array  # (J,) rad: plans keep clear of the limits, and of singular postures
    plan_upper: Array  # (J,) rad
    speed: Array  # (J,) rad/s
    acceleration: Array  # (J,) rad/s^2
    torque: Array  # (J,) N m
    tool_speed: float  # m/s
    tool_turn_speed: float  # rad/s
    stiffness: Array  # (J,) N m/rad of the servos
    armature: Array  # (J,) kg m^2 of motor inertia
    home: Array  # (J,) rad
    lift: Array  # (J,) rad: added to `home`, it raises the tool as high as is of use
    posture: Posture
    spheres: Array  # (S, 5) link, x, y, z, radius: together they enclose each link
    trunk_radius: float  # m: a cylinder about the first joint's axis, from which the hand keeps away
    trunk_top: float  # m
    implicit_damping: bool = False  # how format 1 simulated the servos: see `sim.robot_bodies`

    def __post_init__(self) -> None:
        if not FULL_FREEDOM - 1 <= self.joint_count == len(self.links) - 1 <= MOST_JOINTS:
            raise ValueError(f"{self.joint_count} joints and {len(self.links)} links don't make an arm")
        for name, values in (vars(self) | vars(self.posture)).items():
            if isinstance(values, np.ndarray) and name != "spheres" and values.shape != (self.joint_count,):
                raise ValueError(f"`{name}` needs one value for each joint")

    @property
    def joint_count(self) -> int:
        return len(self.joint_names)

    @cached_property
    def joint_origins(self) -> np.ndarray:
        """(J, 4, 4) each joint's frame in the link before it."""
        return np.stack([link.origin for link in self.links[1:]])

    @property
    def shoulder(self) -> np.ndarray:
        """(3,) the origin of the first joint."""
        return self.joint_origins[0, :3, 3]

    @property
    def axis(self) -> np.ndarray:
        """(2,) x and y of the first joint's axis, about which bearings are taken."""
        return self.shoulder[:2]

    def frames(self, angles: ArrayLike) -> list[np.ndarray]:
        """Link to base (..., 4, 4) for the link after each joint, from joint angles (..., J)."""
        return chain_frames(self.joint_origins, angles)

    def wrist_angle(self, bearing: ArrayLike, heading: ArrayLike) -> np.ndarray:
        """The last joint's angle (...) for a tool that points down at this bearing, with this yaw."""
        posture = self.posture
        angle = posture.wrist_sign * np.asarray(bearing) + posture.wrist_zero - posture.wrist_sign * np.asarray(heading)
        return (angle - posture.wrist_middle + np.pi) % (2 * np.pi) - np.pi + posture.wrist_middle


def chain_frames(origins: np.ndarray, angles: ArrayLike) -> list[np.ndarray]:
    """Link to base (..., 4, 4) for each link of a chain with these joint `origins` (J, 4, 4) and `angles` (..., J)."""
    # Read as x + iy, a frame's first two axes turn about its third by one multiplication.
    turns = np.exp(-1j * np.asarray(angles, dtype=float))
    shape = (*turns.shape[:-1], 4, 4)
    frame = np.empty(shape)
    frame[...] = origins[0]
    frames = []
    for joint, origin in enumerate(origins):
        if joint:
            frame = frame.reshape(-1, 4).dot(origin).reshape(shape)  # one product for the whole batch
        frame.view(complex)[..., 0] *= turns[..., joint, None]
        frames.append(frame)
    return frames
