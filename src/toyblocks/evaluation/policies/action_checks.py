"""Telling when a model's actions are plainly in another space than the one that they would be run in."""

import numpy as np

from toyblocks.evaluation.env.actions import ACTION_SPACES, ActionSpace, action_box
from toyblocks.world.scene import Scene

FAR_OUTSIDE = 5  # times a number's whole range beyond it: further than even an untrained network strays
JUMP = 0.5  # rad or m, over all of an action's numbers: no policy means to begin an episode with such a step
NEARER = 0.6  # of that distance, within which the action has to lie of what holds the arm still in another space


def _far_outside(actions: np.ndarray, space: ActionSpace, scene: Scene) -> np.ndarray:
    box = action_box(space, scene.robot)
    margin = FAR_OUTSIDE * (box.high - box.low)
    return (actions < box.low - margin) | (actions > box.high + margin)


def arm_misfit(actions: np.ndarray, space: ActionSpace, scene: Scene) -> str:
    """What shows that the arm's numbers in a chunk (H, A) have other units, or ''."""
    outside = actions[:, :-1][_far_outside(actions, space, scene)[:, :-1]]
    return f"it asks for {outside[0]:.4g}, as if in degrees or millimetres" if outside.size else ""


def gripper_misfit(actions: np.ndarray, space: ActionSpace, scene: Scene) -> str:
    """The same for the gripper's number."""
    outside = actions[_far_outside(actions, space, scene)[:, -1], -1]
    bound = space.gripper_bound(scene.robot)
    return f"it asks for a gripper at {outside[0]:.4g}, where the range is 0 to {bound:.3g}" if outside.size else ""


def start_misfit(first_action: np.ndarray, space: ActionSpace, scene: Scene) -> str:
    """What shows that an episode's first action, sent in `scene`, belongs to another space, or ''."""
    numbers = first_action[:-1]
    jump = space.distance_to_standstill(numbers, scene)
    if jump < JUMP:
        return ""
    of_that_size = [other for other in ACTION_SPACES.values() if len(other.standstill(scene)) == len(numbers)]
    nearest = min(of_that_size, key=lambda other: other.distance_to_standstill(numbers, scene))
    if nearest.distance_to_standstill(numbers, scene) >= NEARER * jump:
        return ""
    is_relative = not nearest.standstill(scene).any()
    kind = "deltas or velocities" if is_relative else nearest.name
    return f"its first action, {np.round(first_action, 2).tolist()}, looks like {kind}"
