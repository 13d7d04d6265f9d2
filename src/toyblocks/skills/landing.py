"""Where to put a block down so that it is in nobody's way, now or later in the plan."""

import numpy as np

from toyblocks.robots.table import WORKSPACE_LOWER, WORKSPACE_UPPER, reach_radius
from toyblocks.skills.base import Request, Spots
from toyblocks.skills.effects import stack_under
from toyblocks.skills.grasps import openings, skew
from toyblocks.skills.registry import skills
from toyblocks.world.facts import NEIGHBOUR_GAP, on_table

SAMPLES = 160
FINGER_ROOM = 0.07  # m from a block's centre that the open fingers take up
HAND_ROOM = 0.11  # m that the hand takes up, which matters beside anything two blocks high
ARM_HEIGHT = 0.18  # m from which a tower is in the way of the wrist and the forearm too
ARM_ROOM = 0.17  # m that they take up, on either side of the line from the base to a block
AVOIDED = 0.06  # m around a spot that has failed
PLUMB = 0.1  # of an edge by which a block may be set off its support's middle, towards its stack's axis
CROWDING_COST = 25.0  # per m of missing room
CARRYING_COST = 3.0  # per m
YAW_SPREAD = np.radians(3)
YAW_LIMIT = np.radians(8)  # off square, for a block that must end within 15 degrees
YAW_COST = 0.3  # of the other yaws tried on top of a block
ASKEW_COST = 0.7  # of ending off square there, which is for tight places only


def _future_heights(request: Request) -> np.ndarray:
    """(N,) the height (m) that the plan will stack on each block where it is now, or is about to be put."""
    heights, base = np.zeros(len(request.scene.sizes)), list(range(len(request.scene.sizes)))
    moved = set()
    for step in request.upcoming:
        if step.skill == "place" and len(step.blocks) == 2:
            upper, lower = step.blocks
            base[upper] = base[lower]
            heights[base[lower]] += request.scene.sizes[upper] * (base[lower] not in moved)
        elif step.skill == "place":
            base[step.blocks[0]] = step.blocks[0]
            moved.add(step.blocks[0])
    return heights


def _from_arm(request: Request, centres: np.ndarray) -> np.ndarray:
    """(S, K) how far each spot is from the arm, seen from above, as it fetches each block for the tower's top."""
    later = [step.blocks[0] for step in request.upcoming if step.skill == "place" and len(step.blocks) == 2]
    ends = request.scene.poses[later[round(ARM_HEIGHT / request.edge) - 2 :], :2]
    along = (centres @ ends.T / (ends**2).sum(axis=1)).clip(0, 1)
    return np.linalg.norm(centres[:, None] - along[..., None] * ends, axis=2)


def with_openings(edge: float, centres: np.ndarray, yaws: np.ndarray, costs: np.ndarray) -> Spots:
    """Each of S spots twice: with the gripper opening wide there, and only just."""
    widths, extra = openings(edge)
    return Spots(centres.repeat(2, 0), yaws.repeat(2), np.tile(widths, len(yaws)), (costs[:, None] + extra).ravel())


def table_spots(request: Request) -> Spots:
    """Free spots on the table: the nearer the cheaper, once there is room for the gripper on every side."""
    scene, slot = request.scene, request.slot
    rng = np.random.default_rng([request.choice.seed, 1])
    here = scene.poses[slot, :2].clip(WORKSPACE_LOWER, WORKSPACE_UPPER)
    centres = np.vstack([here, rng.uniform(WORKSPACE_LOWER, WORKSPACE_UPPER, (SAMPLES, 2))])
    others, heights = np.arange(len(scene.sizes)) != slot, _future_heights(request)
    distances = np.linalg.norm(centres[:, None] - scene.poses[others, :2], axis=2)
    tall = (~on_table(scene) | (heights > 0) | (heights[slot] > 0))[others]
    corners = scene.sizes[others] / np.sqrt(2)
    missing = np.maximum(np.where(tall, HAND_ROOM, FINGER_ROOM) + corners - distances, 0)
    costs = CROWDING_COST * np.linalg.norm(missing, axis=1) + CARRYING_COST * np.linalg.norm(centres - here, axis=1)
    if heights[slot] > ARM_HEIGHT:
        costs += CROWDING_COST * np.linalg.norm(np.maximum(ARM_ROOM - _from_arm(request, centres), 0), axis=1)
    for failed in request.avoid:
        costs += CROWDING_COST * (np.linalg.norm(centres - failed, axis=1) < AVOIDED)
    fits = (distances > corners + request.edge / 2 + NEIGHBOUR_GAP).all(axis=1)
    fits &= np.hypot(*centres.T) < reach_radius(scene.table_height + request.edge + heights[slot])
    spots = with_openings(request.edge, centres[fits], np.full(fits.sum(), YAW_SPREAD * request.noise[1]), costs[fits])
    next_use = next(
        (step for step in request.upcoming if slot in step.blocks[: 1 if step.skill == "place" else None]), None
    )
    return skills()[next_use.skill].stage(request, next_use, spots) if next_use else spots


def block_spots(request: Request, support: int) -> Spots:
    """The middle of a block's top, in line with that block as far as standing square allows.

    That holds whatever the goal: a low-level policy is not told the goal, and must not see two motions for one state.
    """
    in_line = skew(request.scene, support) + YAW_SPREAD * request.noise[1] / 2 + np.array([0, 1, -1]) * YAW_LIMIT
    yaws, costs = in_line.clip(-YAW_LIMIT, YAW_LIMIT), np.array([0, YAW_COST, YAW_COST])
    if request.slot not in request.square:
        yaws, costs = np.append(yaws, in_line), np.append(costs, costs + ASKEW_COST)
    # Aiming at the stack's axis keeps a millimetre of error per level from adding up to a lean.
    top, base = request.scene.poses[[support, stack_under(request.scene, support)[-1]], :2]
    reach = PLUMB * request.scene.sizes[support] / np.sqrt(2)
    centres = np.tile(top + (base - top).clip(-reach, reach), (len(yaws), 1))
    return with_openings(request.edge, centres, yaws, costs)
