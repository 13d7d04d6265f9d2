"""Refusing a problem that cannot start, cannot be solved or is solved already, before any job runs."""

from toyblocks.errors import InputError
from toyblocks.robots.table import MAX_BLOCKS, MAX_TOWER_TOP
from toyblocks.tasks.goals import Impossible, TooIntricate, alternatives
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import NO_GOAL, Problem
from toyblocks.tasks.sampling.scenes import sample_scene
from toyblocks.tasks.sampling.starts import any_starts, unsolved_starts
from toyblocks.world.formulas import And, facts_in

#: Far fewer draws than an episode may take, so that a problem which passes here does not fail later.
TRIAL_SCENES, TRIAL_DRAWS = 4, 20


def _check_facts(problem: Problem, tallest: int, advice: str) -> None:
    at_init, at_goal = problem.origin.init or problem.name, problem.origin.goal or problem.name
    try:
        any_starts(problem, tallest, most=1)
    except Impossible as cause:
        raise InputError(f"{at_init}: no start scene fits :init: {cause}.{advice}") from None
    try:
        alternatives(problem.goal, problem.blocks, tallest, most=1)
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
    _check_facts(problem, MAX_BLOCKS, "")


def check_problem(problem: Problem, physics: PhysicsSettings) -> None:
    """Refuse also what is out of reach, or does not fit on the table, in some scene that `physics` allows."""
    if problem.goal == NO_GOAL:
        return
    own = problem.physics(physics)
    too_tall = (
        f" A tower of more than {own.tallest_tower} is out of reach: its top must stay below {MAX_TOWER_TOP} m, "
        f"with block_size up to {own.block_size[1]:g} and table_height up to {own.table_height[1]:g}. "
        "Use smaller blocks, a lower table or a shorter tower."
    )
    try:
        _check_facts(problem, own.tallest_tower, too_tall)
    except InputError:
        check_logic(problem)  # if this passes, the height was to blame
        raise
    # Only rows of neighbours can be consistent and still not fit.
    if any(fact.name == "next_to" for fact in facts_in(And((problem.goal, *problem.init)))):
        for trial in range(TRIAL_SCENES):
            sample_scene(problem, physics, ("trial", trial), TRIAL_DRAWS)
