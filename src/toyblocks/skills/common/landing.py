"""Where to put a block down: at its home, or else where it is in nobody's way, now or later in the plan."""

from dataclasses import dataclass

import numpy as np

from toyblocks.robots import Robot
from toyblocks.skills.base import Request, Spots
from toyblocks.skills.common.effects import stack_under
from toyblocks.skills.common.grasps import opening_choices, size_scale, skew
from toyblocks.skills.registry import SKILLS
from toyblocks.world.facts import NEIGHBOUR_GAP, on_table
from toyblocks.world.facts.orientation import view_slack
from toyblocks.world.scene import Scene
from toyblocks.world.steps import TABLE, Step

SAMPLES = 160  # random spots on the table

# Lengths are in m, for a robot that handles 4 cm blocks. They scale with the robot's blocks.
FINGER_THICKNESS = 0.03  # beyond the open pads, with some air
HAND_ROOM = 0.11  # from a block's centre that the hand takes up, which matters beside anything two blocks high
ARM_HEIGHT = 0.18  # from which a tower is in the way of the wrist and the forearm too
ARM_ROOM = 0.17  # that they take up, on either side of the line from the base to a block
AVOIDED = 0.06  # around a spot that has failed

AT_HOME = 0.002  # m from its home within which a block is there
VIEW_MARGIN = 0.008  # m by which a spot has to be out of the way of a glyph; a flip lands a little off its spot
PLUMB = 0.1  # of an edge by which a block may be set off its support's middle, towards its stack's axis
YAW_SPREAD = np.radians(3)
YAW_LIMIT = np.radians(8)  # off square, for a block that must end within 15 degrees

CROWDING_COST = 25.0  # per m of missing room
CARRYING_COST = 3.0  # per m
HIDING_COST = 10.0  # of a spot where the block hides a glyph, or where its own is hidden
YAW_COST = 0.3  # of the other yaws tried on top of a block
ASKEW_COST = 0.7  # of ending off square there, which is for tight places only


def finger_room(robot: Robot) -> float:
    """How far (m) from a block's centre the open fingers reach."""
    return robot.gripper.max_opening / 2 + FINGER_THICKNESS * size_scale(robot)


def hand_room(robot: Robot) -> float:
    """How far (m) from a block's centre the hand reaches."""
    return HAND_ROOM * size_scale(robot)


def half_diagonal(edge: np.ndarray | float) -> np.ndarray:
    """From a block's centre to a corner, seen from above."""
    return edge / np.sqrt(2)


def with_openings(request: Request, centres: np.ndarray, yaws: np.ndarray, costs: np.ndarray) -> Spots:
    """Each of S spots once for each width to which the gripper may open there."""
    widths, width_costs = opening_choices(request.scene.robot, request.edge)
    return Spots(
        centres=centres.repeat(len(widths), axis=0),
        yaws=yaws.repeat(len(widths)),
        openings=np.tile(widths, len(yaws)),
        costs=(costs[:, None] + width_costs).ravel(),
    )


def _places(request: Request) -> list[Step]:
    """The upcoming steps that put a held block down."""
    return [step for step in request.upcoming if SKILLS[step.skill].starts_holding]


def _future_heights(request: Request) -> np.ndarray:
    """(N,) the height (m) that the plan will stack on each block where it is now, or is about to be put."""
    sizes = request.scene.sizes
    heights = np.zeros(len(sizes))
    base = list(range(len(sizes)))
    moved = set()
    for step in _places(request):
        upper = step.blocks[0]
        if len(step.blocks) == 1:
            base[upper] = upper
            moved.add(upper)
            continue
        base[upper] = base[step.blocks[1]]
        if base[upper] not in moved:
            heights[base[upper]] += sizes[upper]
    return heights


@dataclass(frozen=True, eq=False)
class _Neighbours:
    """K things to keep away from: the other blocks, and the homes that they have yet to reach."""

    slots: np.ndarray  # (K,)
    centres: np.ndarray  # (K, 3)
    tall: np.ndarray  # (K,) whether the hand would meet it, and not only the fingers

    @classmethod
    def of(cls, request: Request, heights: np.ndarray) -> "_Neighbours":
        scene = request.scene
        others = [slot for slot in range(len(scene.sizes)) if slot != request.slot]
        homes = [
            home
            for home in request.homes
            if home.slot != request.slot and np.linalg.norm(scene.poses[home.slot, :2] - home.centre) > AT_HOME
        ]
        home_centres = [(*home.centre, scene.table_height + scene.sizes[home.slot] / 2) for home in homes]
        is_tall = ~on_table(scene) | (heights > 0)
        return cls(
            slots=np.array([*others, *(home.slot for home in homes)], dtype=int),
            centres=np.vstack([scene.poses[others, :3], *home_centres]),
            tall=np.append(is_tall[others], np.zeros(len(homes), dtype=bool)) | (heights[request.slot] > 0),
        )


def _arm_cost(request: Request, centres: np.ndarray) -> np.ndarray:
    """(S,) for a tall tower at each spot: how much it is in the arm's way as that fetches the blocks for its top."""
    scene = request.scene
    scale = size_scale(scene.robot)
    stacked = [step.blocks[0] for step in _places(request) if len(step.blocks) > 1]
    # The base is there already, and the first block that the arm can meet is put there with the tower one lower.
    harmless = round(ARM_HEIGHT * scale / request.edge) - 2
    fetched = scene.poses[stacked[harmless:], :2]
    along_arm = (centres @ fetched.T / (fetched**2).sum(axis=1)).clip(0, 1)
    from_arm = np.linalg.norm(centres[:, None] - along_arm[..., None] * fetched, axis=2)
    return CROWDING_COST * np.linalg.norm(np.maximum(ARM_ROOM * scale - from_arm, 0), axis=1)


def _hiding_cost(request: Request, centres: np.ndarray, neighbours: _Neighbours) -> np.ndarray:
    """(S,) the cost of standing in front of a glyph that has to be read, or behind a block with such a glyph."""
    scene = request.scene
    level = np.full(len(centres), scene.table_height + request.edge / 2)
    to_neighbours = neighbours.centres - np.column_stack([centres, level])[:, None]
    sizes = scene.sizes[neighbours.slots]
    has_glyph = np.isin(neighbours.slots, list(request.unhidden))
    in_the_way = has_glyph & (view_slack(-to_neighbours, sizes, request.edge) < VIEW_MARGIN)
    if request.slot in request.unhidden:
        in_the_way |= view_slack(to_neighbours, request.edge, sizes) < VIEW_MARGIN
    return HIDING_COST * in_the_way.any(axis=1)


def region_cost(scene: Scene, centres: np.ndarray, edge: float) -> np.ndarray:
    """(...) for a block that is to stay out of all regions: infinite over one, and high beside a bin's wall."""
    costs = np.zeros(centres.shape[:-1])
    for region in scene.regions:
        distances = region.distance(centres)
        if region.wall_height:
            costs += CROWDING_COST * np.maximum(finger_room(scene.robot) - distances, 0)
        costs[distances < half_diagonal(edge) + NEIGHBOUR_GAP / 2] = np.inf
    return costs


def turning_costs(scene: Scene, centres: np.ndarray) -> np.ndarray:
    """(S,) for a block at each of `centres` (S, 2), where it takes up room that the robot needs to turn others."""
    nothing = np.zeros(len(centres))
    spots = Spots(centres, yaws=nothing, openings=nothing, costs=nothing)
    for skill in SKILLS.values():
        if skill.turns:
            spots = skill.reserve(scene, spots)
    return spots.costs


def within_reach(scene: Scene, centres: np.ndarray, height: float) -> np.ndarray:
    """(...) whether the robot can build a stack of this height (m) at each of `centres` (..., 2)."""
    radii = np.hypot(centres[..., 0], centres[..., 1])
    return radii < scene.robot.workspace.reach_radius(scene.table_height + height)


def free_spots(request: Request, yaw: float) -> Spots:
    """Free spots on the table: the nearer the cheaper, once there is room for the gripper on every side."""
    scene = request.scene
    robot = scene.robot
    rng = np.random.default_rng([request.choice.seed, 1])
    here = scene.area.nearest(scene.poses[request.slot, :2])
    centres = np.vstack([here, scene.area.sample(rng, SAMPLES)])

    heights = _future_heights(request)
    own_height = heights[request.slot]
    neighbours = _Neighbours.of(request, heights)
    distances = np.linalg.norm(centres[:, None] - neighbours.centres[:, :2], axis=2)
    corners = half_diagonal(scene.sizes[neighbours.slots])
    room = np.where(neighbours.tall, hand_room(robot), finger_room(robot))
    missing = np.maximum(room + corners - distances, 0)

    costs = CROWDING_COST * np.linalg.norm(missing, axis=1)
    costs += CARRYING_COST * np.linalg.norm(centres - here, axis=1)
    if own_height > ARM_HEIGHT * size_scale(robot):
        costs += _arm_cost(request, centres)
    for failed in request.avoid:
        costs += CROWDING_COST * (np.linalg.norm(centres - failed, axis=1) < AVOIDED * size_scale(robot))
    if request.unhidden:
        costs += _hiding_cost(request, centres, neighbours)
    costs += region_cost(scene, centres, request.edge)

    fits = (distances > corners + request.edge / 2 + NEIGHBOUR_GAP).all(axis=1)
    fits &= np.isfinite(costs) & within_reach(scene, centres, request.edge + own_height)
    return with_openings(request, centres[fits], np.full(fits.sum(), yaw), costs[fits])


def _next_use(request: Request) -> Step | None:
    """The first upcoming step that handles this block or brings another up to it. Stacking on it is no use of it."""
    for step in request.upcoming:
        used = step.blocks[:1] if SKILLS[step.skill].starts_holding else step.blocks
        if request.slot in used:
            return step
    return None


def _is_passing_through(request: Request, next_use: Step | None) -> bool:
    """Whether the next skill takes the block from its home again, and can't do so from just anywhere."""
    if next_use is None or request.step.option != TABLE:
        return False
    return SKILLS[next_use.skill].only_on_table(request.scene.robot)


def table_spots(request: Request) -> Spots:
    """The block's home if the step goes there; else free spots, as the next skill to use the block would have them."""
    next_use = _next_use(request)
    if request.step.to_home and not _is_passing_through(request, next_use):
        home = next(home for home in request.homes if home.slot == request.slot)
        return with_openings(request, np.array([home.centre]), np.array([home.yaw]), np.zeros(1))
    spots = free_spots(request, YAW_SPREAD * request.noise.yaw)
    to_come = [step.skill for step in request.upcoming]
    if request.turns_follow:
        to_come += [skill.name for skill in SKILLS.values() if skill.turns]
    for name in dict.fromkeys(to_come):
        spots = SKILLS[name].reserve(request.scene, spots)
    return SKILLS[next_use.skill].stage(request, next_use, spots) if next_use else spots


def block_spots(request: Request, support: int) -> Spots:
    """The middle of a block's top, in line with that block as far as standing square allows.

    That holds whatever the goal: a low-level policy is not told the goal, and must not see two motions for one state.
    """
    scene = request.scene
    in_line = skew(scene, support) + YAW_SPREAD * request.noise.yaw / 2 + np.array([0, 1, -1]) * YAW_LIMIT
    yaws = in_line.clip(-YAW_LIMIT, YAW_LIMIT)
    costs = np.array([0, YAW_COST, YAW_COST])
    if request.slot not in request.square:
        yaws = np.append(yaws, in_line)
        costs = np.append(costs, costs + ASKEW_COST)

    # Aiming at the stack's axis keeps a millimetre of error per level from adding up to a lean.
    top = scene.poses[support, :2]
    axis = scene.poses[stack_under(scene, support)[-1], :2]
    furthest = PLUMB * scene.sizes[support] / np.sqrt(2)
    centre = top + (axis - top).clip(-furthest, furthest)
    return with_openings(request, np.tile(centre, (len(yaws), 1)), yaws, costs)
