"""Grasps that go wrong on purpose, in real physics, so that the data shows how to recover."""

from dataclasses import replace

import numpy as np

from toyblocks.motion.queries import RELEASED, UNTOUCHED, Asking, Reach
from toyblocks.motion.timing import Leg
from toyblocks.robots.panda import tool_transform
from toyblocks.skills.base import Fit, Request
from toyblocks.skills.transfer import taking_legs

KINDS = ("early", "miss", "drop")
SLIP = "slip"  # the phase of every frame in which the robot does the wrong thing
MISS_GAP = 0.018  # m between the block and the point at which missing fingers close
EARLY_SHARE = 0.45  # of the way down, at which the fingers close while still above the block
DROP_SHARE = 0.3  # of the way up, after which the fingers open


def _empty_handed(column: np.ndarray, opening: float) -> tuple[Leg, ...]:
    approach, *rest = taking_legs(column, opening)
    return approach, *(replace(leg, phase=SLIP, touch=UNTOUCHED) for leg in rest)


def _between(start: np.ndarray, end: np.ndarray, *shares: float) -> np.ndarray:
    return start + np.outer(shares, end - start)


def interrupted(kind: str, request: Request, fit: Fit) -> Asking[tuple[Leg, ...] | None]:
    """The legs of a grasp that closes `early`, will `miss`, or will `drop` the block; None if there is no room to."""
    approach, descend, grasp, lift = fit.legs[:4]
    top, bottom, opening = approach.arms[0], descend.arms[1], approach.width
    if kind == "early":
        return _empty_handed(_between(top, bottom, 0, EARLY_SHARE / 2, EARLY_SHARE), opening)
    if kind == "drop":
        rise = replace(lift, arms=_between(bottom, descend.arms[0], DROP_SHARE, 2 * DROP_SHARE))
        slip = Leg(SLIP, _between(rise.arms[1], top, 0.5, 1), opening, RELEASED)
        return approach, descend, grasp, rise, slip
    tools = tool_transform(np.vstack([top, descend.arms]))
    poses = np.stack([tools, tools])
    sideways = np.cross(tools[0, :3, 1], [0, 0, 1]) * (request.edge / 2 + MISS_GAP)
    poses[..., :3, 3] += np.array([sideways, -sideways])[:, None]
    widths, touches = np.full((2, 3), opening), np.full((2, 3), UNTOUCHED)
    reached = yield Reach(request.scene, request.slot, poses, widths, touches, np.stack([fit.grip] * 2), np.zeros(2))
    return _empty_handed(reached.arms[reached.free][0], opening) if reached.free.any() else None
