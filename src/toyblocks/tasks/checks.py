"""Refusing a problem that cannot start, cannot be solved or is solved already, before any job runs."""

import math
from dataclasses import replace

from toyblocks.errors import InputError, suggest
from toyblocks.robots import MAX_BLOCKS, Robot
from toyblocks.robots.gripper import GRIP_ROOM
from toyblocks.tasks.goals import MAX_ALTERNATIVES, Impossible, Target, TooIntricate, alternatives
from toyblocks.tasks.goals.order import Order, sets_an_order
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import NO_GOAL, Problem
from toyblocks.tasks.sampling.room import Room
from toyblocks.tasks.sampling.scenes import sample_scene
from toyblocks.tasks.sampling.starts import any_starts, unsolved_starts
from toyblocks.world import orientations
from toyblocks.world.formulas import And, Formula, blocks_in, facts_in, regions_in, renamed
from toyblocks.world.regions import MAX_REGIONS

#: Far fewer draws than an episode may take, so that a problem which passes here does not fail later.
TRIAL_SCENES = 4
TRIAL_DRAWS = 40
FULL_TABLE = 0.5  # of the blocks for which there is room; with fewer, a start with no relations is always found

TABLE_HEIGHT_LIMIT = 0.15  # m above or below the base, for a robot of scale 1
_ROUNDING = 1e-9  # m

_CHOICES = {"face": orientations.FACES, "orientation": orientations.NAMES}


def check_arguments(formula: Formula, where: str) -> None:
    """Refuse unknown facts, and facts with the wrong arguments, as a generator of the user's may write them."""
    for fact in facts_in(formula):
        kinds = fact.predicate.arguments
        if not isinstance(fact.args, tuple) or len(fact.args) != len(kinds):
            raise InputError(f"{where}: '{fact.name}' takes a tuple of ({', '.join(kinds)}), not {fact.args!r:.100}.")
        for arg, kind in zip(fact.args, kinds, strict=True):
            if kind in _CHOICES and arg not in _CHOICES[kind]:
                raise InputError(f"{where}: {fact} has an unknown {kind}. {suggest(arg, _CHOICES[kind])}")


def check_names(problem: Problem) -> None:
    """Refuse a problem that speaks of what it doesn't have."""
    where = problem.origin.goal or problem.name
    everything = And((problem.goal, *problem.init))
    blocks = [block.name for block in problem.blocks]
    regions = [region.name for region in problem.regions]
    for kind, named, known in (("block", blocks_in(everything), blocks), ("region", regions_in(everything), regions)):
        for name in named:
            if name not in known:
                raise InputError(f"{where}: '{name}' is no {kind} of the scene. {suggest(name, known)}")
    if len(regions) > MAX_REGIONS:
        raise InputError(f"{where}: {len(regions)} zones and bins are more than fit. The limit is {MAX_REGIONS}.")
    for fact in facts_in(problem.goal):
        if not fact.predicate.in_goals:
            raise InputError(f"{where}: {fact} can't be part of a goal, which is judged with every block released.")


def _targets(problem: Problem, tallest: int, most: int) -> tuple[Target, ...]:
    return alternatives(problem.goal, problem.blocks, tallest, most, problem.glyph_faces, problem.rules)


def _check_facts(problem: Problem, tallest: int, advice: str) -> None:
    at_init = problem.origin.init or problem.name
    at_goal = problem.origin.goal or problem.name
    try:
        any_starts(problem, tallest, most=1)
    except Impossible as cause:
        raise InputError(f"{at_init}: no start scene fits :init: {cause}.{advice}") from None
    try:
        _targets(problem, tallest, most=1)
    except Impossible as cause:
        raise InputError(f"{at_goal}: the goal cannot be reached: {cause}.{advice}") from None
    try:
        unsolved_starts(problem, tallest, most=1)
    except TooIntricate as cause:
        raise InputError(f"{at_goal}: found no start in which the goal is false: {cause}.{advice}") from None
    except Impossible:
        scenes = "that :init allows" if problem.init else "with these blocks"
        raise InputError(f"{at_goal}: the goal is already true in every start scene {scenes}.{advice}") from None


def check_logic(problem: Problem) -> None:
    """Refuse what no physics settings could mend."""
    check_names(problem)
    _check_facts(problem, MAX_BLOCKS, "")


def check_physics(physics: PhysicsSettings, robot: Robot, where: str = "physics") -> None:
    """Refuse blocks that the robot can't grip, and a table that it can't work on."""
    physics = physics.for_robot(robot)
    largest = robot.gripper.max_opening - GRIP_ROOM
    if physics.block_size[1] > largest + _ROUNDING:
        raise InputError(
            f"{where}: block_size {physics.block_size[1]:g} is too large for {robot.name}, whose gripper opens "
            f"{robot.gripper.max_opening:.3g} m. The limit is {math.floor(largest * 1000 + 1e-6) / 1000:g}."
        )
    furthest = round(TABLE_HEIGHT_LIMIT * robot.workspace.scale, 3)
    for height in physics.table_height:
        if abs(height) > furthest + _ROUNDING:
            limits = f"{-furthest:g} to {furthest:g} metres"
            raise InputError(f"{where}: table_height {height:g} is outside the limits for {robot.name}, {limits}.")


def _check_reach(problem: Problem, room: Room) -> None:
    tallest = room.tallest_tower
    top = f"its top must stay below {problem.robot.workspace.max_tower_top:.3g} m"
    is_too_far = tallest < replace(room, areas=()).tallest_tower
    advice = (
        f" A tower of more than {tallest} is out of reach{' in this region' if is_too_far else f': {top}'}, "
        f"with block_size up to {room.edge:g} and table_height up to {room.physics.table_height[1]:g}. "
        f"Use smaller blocks, a lower table{', a nearer region' if is_too_far else ''} or a shorter tower."
    )
    try:
        _check_facts(problem, tallest, advice)
    except InputError:
        check_logic(problem)  # if this passes, the height was to blame
        raise


def _place_name(room: Room) -> str:
    return "the region" if room.areas else f"the workspace of {room.robot.name}"


def _check_count(problem: Problem, room: Room) -> None:
    """Any block may have to be put down on the table, so all must fit there."""
    if room.tallest_tower < 1:
        raise InputError(
            f"{problem.origin.init or problem.name}: with block_size up to {room.edge:g} and table_height up to "
            f"{room.physics.table_height[1]:g}, no block in {_place_name(room)} is within reach. Use a lower table."
        )
    if len(problem.blocks) > room.most_blocks:
        raise InputError(
            f"{problem.origin.init or problem.name}: {len(problem.blocks)} blocks of up to {room.edge:g} m are more "
            f"than the {room.most_blocks} for which {_place_name(room)} has room. Use fewer or smaller blocks."
        )


def _overreach(target: Target, problem: Problem, room: Room) -> str:
    """Why the blocks that this way to the goal lines up don't fit the problem's area; '' if they do."""
    order = Order.of(target.conditions, (block.name for block in problem.blocks))
    needed = order.extent * room.row_pitch
    area = room.area
    # Blocks that touch can't span the gap between two rectangles.
    sizes = [one.size for one in area.rectangles] if target.cells else [tuple(area.upper - area.lower)]
    if any((needed <= size).all() for size in sizes):
        return ""
    length, width = max(sizes, key=math.prod)
    return (
        f"with block_size up to {room.edge:g}, its outermost blocks are {needed[0]:.2f} m apart along x and "
        f"{needed[1]:.2f} m along y, but {_place_name(room)} is {length:.2f} by {width:.2f} m"
    )


def _check_lines(problem: Problem, room: Room) -> None:
    (first,) = _targets(problem, room.tallest_tower, most=1)
    cause = _overreach(first, problem, room) if any(map(sets_an_order, first.conditions)) else ""
    if cause and all(_overreach(one, problem, room) for one in _targets(problem, room.tallest_tower, MAX_ALTERNATIVES)):
        where = problem.origin.goal or problem.name
        raise InputError(f"{where}: the goal does not fit: {cause}. Use fewer or smaller blocks.")


def _shape(problem: Problem) -> tuple:
    """What decides whether a problem's starts fit on the table. Most of a generator's problems share theirs."""
    everything = And((problem.goal, *problem.init))
    named = (*blocks_in(everything), *regions_in(everything))
    nameless = renamed(everything, {name: str(number) for number, name in enumerate(named)})
    placing = tuple(fact for fact in facts_in(nameless) if not fact.predicate.needs_square)
    return placing, len(problem.blocks), len(problem.regions), problem.areas, problem.ranges, problem.glyph_start


def _check_starts(problem: Problem, room: Room, tried: set[tuple]) -> None:
    """Draw a few scenes with the largest blocks, if there is more to them than a few stacks on an open table."""
    has_relations = any(fact.predicate.is_relation for fact in facts_in(And((problem.goal, *problem.init))))
    is_full = len(problem.blocks) > FULL_TABLE * room.most_blocks
    if not (has_relations or is_full or problem.regions or problem.areas) or (shape := _shape(problem)) in tried:
        return
    largest = {**dict(problem.ranges), "block_size": (room.edge, room.edge)}
    hardest = replace(problem, ranges=tuple(largest.items()))
    for trial in range(TRIAL_SCENES):
        sample_scene(hardest, room.physics, ("trial", trial), TRIAL_DRAWS)
    tried.add(shape)


def check_problem(problem: Problem, physics: PhysicsSettings, tried: set[tuple] | None = None) -> None:
    """Refuse also what is out of reach, or does not fit on the table, in some scene that `physics` allows.

    Pass one set as `tried` for all the problems of an experiment, and those of one shape are tried only once.
    """
    room = problem.room(physics)
    check_physics(room.physics, problem.robot, problem.origin.init or "physics")
    _check_count(problem, room)
    if problem.goal != NO_GOAL:
        _check_reach(problem, room)
        _check_lines(problem, room)
    _check_starts(problem, room, set() if tried is None else tried)
