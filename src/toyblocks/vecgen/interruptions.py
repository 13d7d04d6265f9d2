"""Grasps that go wrong on purpose, in real physics, so that the data shows how to recover."""

from dataclasses import replace

import numpy as np

from toyblocks.motion.queries import RELEASED, UNTOUCHED, Asking, Reach
from toyblocks.motion.timing import Leg
from toyblocks.skills.base import Fit, Request
from toyblocks.skills.common.grasps import UP
from toyblocks.skills.common.transfer import TAKING_PHASES, taking_legs

KINDS = ("early", "miss", "drop")
SLIP = "slip"  # the phase of every frame in which the robot does the wrong thing
MISS_GAP = 0.018  # m between the block and the point at which missing fingers close
EARLY_SHARE = 0.45  # of the way down, at which the fingers close while still above the block
DROP_SHARE = 0.3  # of the way up, after which the fingers open
DROP_SECONDS = 0.22  # from then until they let go


def can_be_interrupted(fit: Fit) -> bool:
    """Whether the step begins by taking its block as a pick does."""
    return tuple(leg.phase for leg in fit.legs[: len(TAKING_PHASES)]) == TAKING_PHASES


def _empty_handed(column: np.ndarray, opening: float) -> tuple[Leg, ...]:
    approach, *rest = taking_legs(column, opening)
    return approach, *(replace(leg, phase=SLIP, touch=UNTOUCHED) for leg in rest)


def _between(start: np.ndarray, end: np.ndarray, *shares: float) -> np.ndarray:
    return start + np.outer(shares, end - start)


def _closing_early(fit: Fit) -> tuple[Leg, ...]:
    approach, descend, *_ = fit.legs
    column = _between(approach.arms[0], descend.arms[-1], 0, EARLY_SHARE / 2, EARLY_SHARE)
    return _empty_handed(column, approach.width)


def _dropping(request: Request, fit: Fit) -> tuple[Leg, ...]:
    approach, descend, grasp, lift, *_ = fit.legs
    middle, bottom = descend.arms
    # Sent no narrower than this, a slow gripper lets go as low as a fast one.
    firm = max(request.edge - request.scene.robot.gripper.speed * DROP_SECONDS, 0)
    rise = replace(lift, arms=_between(bottom, middle, DROP_SHARE, 2 * DROP_SHARE), width=firm)
    slip = Leg(SLIP, _between(rise.arms[-1], approach.arms[0], 0.5, 1), approach.width, RELEASED)
    return approach, descend, replace(grasp, width=firm), rise, slip


def _missing(request: Request, fit: Fit) -> Asking[tuple[Leg, ...] | None]:
    approach, descend, *_ = fit.legs
    column = request.scene.robot.tool_transform(np.vstack([approach.arms, descend.arms]))
    sideways = np.cross(column[0, :3, 1], UP) * (request.edge / 2 + MISS_GAP)
    poses = np.stack([column, column])
    poses[0, :, :3, 3] += sideways
    poses[1, :, :3, 3] -= sideways
    reached = yield Reach(
        request.scene,
        request.slot,
        poses,
        widths=np.full((2, 3), approach.width),
        touches=np.full((2, 3), UNTOUCHED),
        grips=np.stack([fit.grip] * 2),
        swivels=np.zeros(2),
    )
    return _empty_handed(reached.arms[reached.free][0], approach.width) if reached.free.any() else None


def interrupted(kind: str, request: Request, fit: Fit) -> Asking[tuple[Leg, ...] | None]:
    """The legs of a grasp that closes `early`, will `miss`, or will `drop` the block; None if there is no room to."""
    if kind == "early":
        return _closing_early(fit)
    if kind == "drop":
        return _dropping(request, fit)
    return (yield from _missing(request, fit))
