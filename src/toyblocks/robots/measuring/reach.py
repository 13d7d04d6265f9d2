"""Measuring by inverse kinematics how an arm stands over a table, and how far it reaches."""

import math

import numpy as np
from numpy.typing import ArrayLike

from toyblocks.errors import InputError
from toyblocks.keys import keyed_rng
from toyblocks.poses import axis_rotation, transform
from toyblocks.robots.arm import FULL_FREEDOM, Posture, chain_frames
from toyblocks.robots.definition import ArmDefinition, Rectangle, WorkspaceDefinition
from toyblocks.robots.gripper import GRIP_ROOM, SMALLEST_BLOCK
from toyblocks.robots.inverse import Chain
from toyblocks.robots.workspace import LeanReach, Workspace

ROUNDS = 40  # of inverse kinematics
SOLVED = 1e-3  # m and rad of error that are left
FACING = 0.9  # the least cosine between the tool's z and the wanted one: the error also vanishes half a turn away
HOME_TRIES = 256  # random postures from which a home is sought
TURN_COST = 0.1  # m of the links' mean height that is worth a radian of the joints' mean turn
OVERHANG_COST = 2.0  # m of it for each m that a joint lies beyond the hand, which is then tucked under the forearm
RISE_STEPS = 8  # from the rest position up to home, so short that each stays on the last one's branch
NATURAL = 1.7  # rad from the first guess, for most joints
NATURAL_SWIVEL = 0.85  # for those that swing the elbow out
SWIVELLING = 0.5  # of the most that any joint turns to swing it, above which a joint is one of those
NATURAL_BEARING = 1.2  # for the first joint of an arm that can't

# Lengths of an arm at scale 1, which are scaled to others.
FULL_LENGTH = 1.0  # m of links, from the second joint to the tool
FULL_REACH = 0.78  # m from the first joint's axis with the tool pointing down, near the table
HOME_POSITION = (0.38, 0.42)  # m out and up
REST_POSITION = (0.5, 0.1)  # m out and up, as for a grasp
HOVER = 0.08  # m above a block's top that the tool must reach too
REACH_MARGIN = 0.05  # m kept from the very end of the reach
BLOCKS = Rectangle(x=(0.34, 0.66), y=(-0.26, 0.26))
TABLE = Rectangle(x=(0.14, 1.10), y=(-0.70, 0.70))
INNER_RADIUS = 0.3  # m
TABLE_HEIGHT = 0.05  # m above and below the base
TABLE_THICKNESS = 0.04  # m, at any scale

# The grids on which reach is tried. Lengths are in m at scale 1, and a lean is the sine of its angle, outward.
HEIGHTS = np.array([0.0, 0.075, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65])
RADII = np.arange(0.1, 1.1, 0.025)
LEANS = np.array([-0.87, -0.71, -0.5, -0.26, 0.0, 0.13, 0.26, 0.5, 0.71, 0.87])
LIFTS = np.arange(0.05, 0.35, 0.05)  # m above home
LIFT_LEANS = np.array([0.0, 0.26, 0.5, 0.71, 0.87])
LEAN_COST = 0.3  # m of lift that a whole lean must gain

SMALL_ARM = 0.6  # the scale below which an arm wants small blocks
BLOCK_SIZES = (0.03, 0.05)  # m
SMALL_BLOCK_SIZES = (SMALLEST_BLOCK, 0.03)

_DOWN = np.diag([1.0, -1.0, -1.0])


def _length(chain: Chain) -> float:
    offsets = np.vstack([chain.origins[2:, :3, 3], chain.tool[:3, 3]])
    return float(np.linalg.norm(offsets, axis=1).sum())


def _ahead(chain: Chain, radius: ArrayLike, height: ArrayLike, outward: ArrayLike = 0.0) -> np.ndarray:
    """Tool poses (..., 4, 4) straight ahead of the first joint, pointing down but for an outward lean."""
    radius, height, outward = np.broadcast_arrays(radius, height, outward)
    x, y = chain.origins[0, :2, 3]
    position = np.stack([x + radius, np.full(radius.shape, y), height], axis=-1)
    return transform(axis_rotation(1, -np.arcsin(outward)) @ _DOWN, position)


def _unrolled(chain: Chain) -> Chain:
    """With a last joint that turns freely: which way the fingers face says nothing about reach."""
    return Chain(chain.origins, chain.tool, np.append(chain.lower[:-1], -np.inf), np.append(chain.upper[:-1], np.inf))


def _solve(chain: Chain, poses: np.ndarray, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Joint angles (..., J), and whether they reach the poses (...)."""
    chain = _unrolled(chain)
    seeds = np.broadcast_to(seeds, np.broadcast_shapes(seeds.shape, (*poses.shape[:-2], 1)))
    arms = chain.approach(poses, seeds, ROUNDS)
    error, _ = chain.linearise(poses, arms)
    faces_the_same_way = (chain.tool_transform(arms)[..., :3, 2] * poses[..., :3, 2]).sum(axis=-1) > FACING
    return arms, (np.abs(error).max(axis=-1) < SOLVED) & faces_the_same_way


def find_home(chain: Chain) -> np.ndarray:
    """(J,) a posture with the tool over the table and pointing down, the elbow up and no joint turned far."""
    size = _length(chain) / FULL_LENGTH
    lower = chain.lower.clip(min=-np.pi)
    upper = chain.upper.clip(max=np.pi)
    seeds = keyed_rng("home").uniform(lower, upper, (HOME_TRIES, len(lower)))
    seeds[0] = (lower + upper) / 2
    if len(lower) > FULL_FREEDOM:  # half of the tries start with the elbow in the arm's plane
        seeds[::2, ::2] = np.clip(0.0, lower, upper)[::2]
    # Near the table, it is plain which way the elbow is up. The tool then rises from there.
    arms, solved = _solve(chain, _ahead(chain, size * REST_POSITION[0], size * REST_POSITION[1]), seeds)
    if not solved.any():
        advice = "Check `base_turn` and the limits, and that the arm's foot is at the model's origin."
        raise InputError(f"arm: the tool can't point down at a table along +x. {advice}")
    arms = arms[solved]
    joints = np.stack(chain_frames(chain.origins, arms), axis=1)[..., :3, 3] / size
    height = joints[..., 2].mean(axis=1)
    overhang = joints[..., 0].max(axis=1) - joints[:, -1, 0]
    turned = np.abs(arms - (lower + upper) / 2)[:, :-1].mean(axis=1) + np.abs(arms[:, 0])
    home = arms[(height - TURN_COST * turned - OVERHANG_COST * overhang).argmax()]
    for radius, level in np.linspace(REST_POSITION, HOME_POSITION, RISE_STEPS) * size:
        raised, solved = _solve(chain, _ahead(chain, radius, level), home)
        if not solved:
            break
        home = raised
    home[-1] = (home[-1] + np.pi) % (2 * np.pi) - np.pi
    return home.clip(chain.lower, chain.upper).round(3) + 0.0


def measure_lift(chain: Chain, home: np.ndarray) -> np.ndarray:
    """(J,) from `home` to the highest posture over the same spot, with the tool leaning no more than it has to."""
    size = _length(chain) / FULL_LENGTH
    tool = chain.tool_transform(home)
    radius = np.linalg.norm(tool[:2, 3] - chain.origins[0, :2, 3])
    heights = tool[2, 3] + size * LIFTS
    arms, solved = _solve(chain, _ahead(chain, radius, heights, LIFT_LEANS[:, None]), home)
    solved &= np.abs(arms - home)[..., :-1].max(axis=-1) < NATURAL
    merit = np.where(solved, LIFTS - LEAN_COST * LIFT_LEANS[:, None], -np.inf)
    lift = arms[np.unravel_index(merit.argmax(), merit.shape)] - home
    lift[-1] = 0
    return lift.round(3) * solved.any() + 0.0


def measure_posture(chain: Chain, definition: ArmDefinition, home: np.ndarray) -> Posture:
    count = len(home)
    radius, height = np.array(REST_POSITION) * _length(chain) / FULL_LENGTH
    pose = _ahead(chain, radius, height)
    rest, solved = _solve(chain, pose, home)
    if not solved:
        raise InputError("arm.home: from there the tool can't get to point down at a table along +x.")
    bearing = np.zeros(count)
    bearing[0] = np.sign(chain.origins[0, 2, 2])
    wrist_sign = float(np.sign(chain.tool[2, 2]))
    wrist_zero = float(rest[-1] + np.pi) % (2 * np.pi) - np.pi
    eighths = round(wrist_zero / (np.pi / 4)) * np.pi / 4
    wrist_zero = eighths if abs(wrist_zero - eighths) < SOLVED else round(wrist_zero, 4)
    lower = chain.lower[-1]
    upper = chain.upper[-1]
    turns_freely = upper - lower > 2 * np.pi
    wrist_middle = float(np.clip(wrist_zero, lower + np.pi, upper - np.pi) if turns_freely else (lower + upper) / 2)

    if given := definition.posture:
        rest, outward, swivel, natural = map(np.array, (given.rest, given.outward, given.swivel, given.natural))
        return Posture(rest, bearing, outward, np.zeros(count), swivel, natural, wrist_zero, wrist_sign, wrist_middle)

    # The joints' response to a lean, from the Jacobian. A turn about -y leans the tool outward, and one about x left.
    _, effects = chain.linearise(pose, rest)
    inverse = np.linalg.pinv(effects.T, rcond=1e-3)
    outward = -inverse[:, 4]
    sideways = inverse[:, 3] * (count >= FULL_FREEDOM)
    swivel = np.zeros(count)
    natural = np.full(count, NATURAL)
    natural[0] = NATURAL_BEARING
    if count > FULL_FREEDOM:
        spare = np.linalg.svd(effects.T)[2][-1]
        swivel = spare / spare[np.abs(spare).argmax()]
        natural[:-1][np.abs(swivel[:-1]) > SWIVELLING] = NATURAL_SWIVEL
    rest, outward, sideways, swivel = (values.round(3) + 0.0 for values in (rest, outward, sideways, swivel))
    return Posture(rest, bearing, outward, sideways, swivel, natural, wrist_zero, wrist_sign, wrist_middle)


def measure_lean_reach(chain: Chain, posture: Posture) -> LeanReach:
    size = _length(chain) / FULL_LENGTH
    heights = (size * HEIGHTS).round(3)
    radii = size * RADII
    poses = _ahead(chain, radii, heights[:, None, None], LEANS[:, None])
    guesses = posture.rest + LEANS[:, None, None] * posture.outward
    guesses[..., -1] = posture.wrist_zero
    arms, solved = _solve(chain, poses, guesses)
    solved &= (np.abs(arms - guesses) < posture.natural)[..., :-1].all(axis=-1)
    nearest = np.where(solved, radii, radii[-1]).min(axis=-1)
    furthest = np.where(solved, radii, radii[0]).max(axis=-1)
    return LeanReach(heights, LEANS, nearest.round(3), furthest.round(3))


def _scaled(rectangle: Rectangle, scale: float, axis: np.ndarray) -> np.ndarray:
    """(2, 2) its lower and upper corner."""
    return (np.array([rectangle.x, rectangle.y]).T * scale + axis).round(10)


def _cut_off(rows: np.ndarray, least_radius: float) -> np.ndarray:
    """Rows (n, 2) of a height and a radius, up to the height at which the radius falls to `least_radius`."""
    too_near = np.flatnonzero(rows[:, 1] < least_radius)
    if not len(too_near):
        return rows
    first = too_near[0]
    if first == 0:
        return rows[:1]
    height = np.interp(least_radius, rows[[first, first - 1], 1], rows[[first, first - 1], 0])
    return np.vstack([rows[:first], [height, least_radius]])


def _block_size(given: WorkspaceDefinition, scale: float, max_opening: float) -> tuple[float, float]:
    """The default range of edges (m)."""
    widest = math.floor(round(1000 * (max_opening - GRIP_ROOM), 3)) / 1000  # in whole millimetres
    if not given.block_size:
        smallest, largest = SMALL_BLOCK_SIZES if scale < SMALL_ARM else BLOCK_SIZES
        return min(smallest, widest), min(largest, widest)
    smallest, largest = given.block_size
    if not SMALLEST_BLOCK <= smallest <= largest <= widest:
        span = f"from {SMALLEST_BLOCK:g} to {widest:g} m, as the gripper opens {max_opening:g} m"
        raise InputError(f"workspace.block_size: expected a range {span}.")
    return smallest, largest


def measure_workspace(chain: Chain, posture: Posture, given: WorkspaceDefinition, max_opening: float) -> Workspace:
    axis = chain.origins[0, :2, 3]
    if given.lean_reach:
        row = given.lean_reach
        table = LeanReach(np.zeros(1), np.array(row.leans), np.array([row.nearest]), np.array([row.furthest]))
    else:
        table = measure_lean_reach(chain, posture)
    upright = np.abs(table.leans).argmin()
    nearest = table.nearest[:, upright]
    furthest = table.furthest[:, upright]
    low = table.heights <= table.heights[-1] / 4
    if furthest[low].min() <= nearest[low].max():
        raise InputError("arm: the tool can't point down at a table along +x, and rise from there.")
    scale = given.scale or round(min(float(furthest[low].min()) / FULL_REACH, 1.0), 2)

    if given.blocks:
        blocks = _scaled(given.blocks, 1.0, np.zeros(2))
    else:
        blocks = _scaled(BLOCKS, scale, axis)
        blocks[0, 0] = max(blocks[0, 0], axis[0] + nearest[low].max() + scale * REACH_MARGIN)
        blocks = blocks.round(3)
    top = _scaled(given.table, 1.0, np.zeros(2)) if given.table else _scaled(TABLE, scale, axis).round(3)
    if (blocks[0] >= blocks[1]).any() or (blocks[0] < top[0]).any() or (blocks[1] > top[1]).any():
        raise InputError("workspace: `blocks` must be a part of `table` that the arm can reach.")

    if given.tower_reach:
        tower_reach = np.array(sorted(given.tower_reach))
    else:
        hover = scale * HOVER if len(chain.origins) >= FULL_FREEDOM else 0.0  # five joints lean to get higher
        margin = scale * REACH_MARGIN
        rows = np.column_stack([table.heights - hover, axis[0] + furthest - margin])
        tower_reach = _cut_off(rows, least_radius=blocks[:, 0].mean() - margin).round(3)

    lift = round(scale * TABLE_HEIGHT, 3)
    return Workspace(
        table_lower=top[0],
        table_upper=top[1],
        table_thickness=TABLE_THICKNESS,
        lower=blocks[0],
        upper=blocks[1],
        inner_radius=given.inner_radius or round(float(blocks[0, 0]) * INNER_RADIUS / BLOCKS.x[0], 3),
        tower_reach=tower_reach,
        lean_table=table,
        block_size=_block_size(given, scale, max_opening),
        table_height=given.table_height or (-lift, lift),
        scale=scale,
    )
