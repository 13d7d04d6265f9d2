"""Start scenes, drawn from a problem alone: `init` holds, the goal does not, and all else varies."""

from dataclasses import replace

import numpy as np

from toyblocks.errors import InputError
from toyblocks.keys import Key, keyed_rng
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Problem
from toyblocks.tasks.sampling.arm import with_block_in_hand, with_open_hand
from toyblocks.tasks.sampling.blocks import place_blocks
from toyblocks.tasks.sampling.regions import place_regions
from toyblocks.tasks.sampling.sight import Sight, sights
from toyblocks.tasks.sampling.starts import Start, any_starts, unsolved_starts
from toyblocks.tasks.vocabulary import listed
from toyblocks.world.facts import holds
from toyblocks.world.formulas import And, facts_in
from toyblocks.world.scene import Scene

FREE_DRAWS = 4  # scenes drawn from `init` alone, before a false goal is built in
MAX_DRAWS = 300
DRAWS_PER_SIGHT = 8  # that find no room, after which less is asked of what the camera sees


def _unplaced(problem: Problem, physics: PhysicsSettings, rng: np.random.Generator) -> Scene:
    """A scene with its physics drawn, and every block still at the origin."""
    lows, highs = np.transpose([physics.block_size, physics.table_height, physics.friction, physics.finger_friction])
    size, table_height, friction, finger_friction = rng.uniform(lows, highs, len(lows)).tolist()
    return Scene(
        blocks=problem.blocks,
        sizes=np.full(len(problem.blocks), size),
        poses=np.zeros((len(problem.blocks), 7)),
        table_height=table_height,
        friction=friction,
        finger_friction=finger_friction,
        robot=problem.robot,
        fps=problem.fps,
        areas=problem.areas,
        glyph_faces=problem.glyph_faces,
        rules=problem.rules,
    )


def _sight(scene: Scene, start: Start, crowded_out: int) -> Sight | None:
    """What is asked of the view, after that many draws have found no room."""
    demands: list[Sight | None] = [*sights(scene.robot, scene.table_height)]
    if any(fact.predicate.sides for fact in start.target.relations):
        demands.append(None)  # the problem itself may put one block right in front of another
    return demands[min(crowded_out // DRAWS_PER_SIGHT, len(demands) - 1)]


def sample_scene(problem: Problem, physics: PhysicsSettings, key: Key, draws: int = MAX_DRAWS) -> Scene:
    """A start scene that depends on the problem, the physics ranges and `key` alone."""
    if problem.start:
        return problem.start
    rng = keyed_rng(*key, "start scene")
    room = problem.room(physics)
    physics = room.physics
    tallest = room.tallest_tower
    scene = _unplaced(problem, physics, rng)
    crowded_out = 0
    for draw in range(draws):
        if physics.mixed_sizes:
            scene = replace(scene, sizes=rng.uniform(*physics.block_size, len(problem.blocks)))
        starts = (any_starts if draw < FREE_DRAWS else unsolved_starts)(problem, tallest)
        start = starts[rng.integers(len(starts))]
        if problem.regions:
            regions = place_regions(problem, scene, crowded_out, rng)
            if regions is None:
                crowded_out += 1
                continue
            scene = replace(scene, regions=regions)
        sight = _sight(scene, start, crowded_out)
        placed = place_blocks(scene, start, problem.clutter, tallest, sight, rng)
        if placed is None:
            crowded_out += 1
            continue
        scene = placed
        held = start.target.held
        if held:
            placed = with_block_in_hand(scene, scene.slot(held), rng)
        if holds(And(problem.init), placed, strict=False) and not holds(problem.goal, placed, strict=bool(start.askew)):
            return placed if held else with_open_hand(placed, rng)
    raise InputError(
        f"{problem.origin.init or problem.name}: none of {draws} start scenes fitted on the table with :init true "
        f"and the goal false. {_advice(problem)}"
    )


def _advice(problem: Problem) -> str:
    remedies = ["fewer or smaller blocks"]
    if problem.regions:
        remedies.append("fewer zones and bins")
    if problem.areas:
        remedies.append("a larger `region`")
    if problem.to_be_seen:
        remedies.append("`start: any`")
    facts = facts_in(And((problem.goal, *problem.init)))
    relations = {fact.name for fact in facts if fact.predicate.is_relation and not fact.regions}
    remedies += [f"fewer {name} facts" for name in sorted(relations)]
    return f"Use {listed(remedies, 'or')}."
