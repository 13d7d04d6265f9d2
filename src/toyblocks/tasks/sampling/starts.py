"""The ways in which a problem can start: `init` true and the goal false."""

from dataclasses import dataclass, replace
from functools import lru_cache

from toyblocks.tasks.goals import MAX_ALTERNATIVES, Impossible, Target, alternatives, negations_inward
from toyblocks.tasks.problem import Problem
from toyblocks.world.formulas import And, Fact, Formula, Not, Or


@dataclass(frozen=True)
class Starts:
    """Each option is what to build a scene around; the rest of it is drawn freely."""

    options: tuple[Target, ...]
    askew: frozenset[str] = frozenset()  # the blocks that must stand more than 15 degrees off square


def _without_squareness(formula: Formula) -> Formula:
    """A formula with its negations inward, as it reads when no block stands square."""
    if isinstance(formula, And | Or):
        return type(formula)(tuple(map(_without_squareness, formula.parts)))
    return Or(()) if isinstance(formula, Fact) and formula.predicate.needs_square else formula


def _square_blocks(formula: Formula) -> frozenset[str]:
    """The blocks that a formula, with its negations inward, may ask to stand square."""
    if isinstance(formula, Not):
        return frozenset()
    if isinstance(formula, Fact):
        return frozenset(formula.args[:1] if formula.predicate.needs_square else ())
    return frozenset().union(*map(_square_blocks, formula.parts))


def _options(problem: Problem, also: Formula, tallest: int, most: int, square: frozenset[str]) -> tuple[Target, ...]:
    # `init` need only hold loosely, so its own facts ask no block to stand square.
    targets = alternatives(And((*problem.init, also)), problem.blocks, tallest, most, problem.glyph_faces, rules=1)
    return tuple(replace(target, square=target.square & square) for target in targets)


@lru_cache(maxsize=1024)
def any_starts(problem: Problem, tallest: int, most: int = MAX_ALTERNATIVES) -> Starts:
    """The starts that `init` allows, whether or not the goal is true in them. Raises `Impossible` if there is none."""
    return Starts(_options(problem, And(()), tallest, most, frozenset()))


@lru_cache(maxsize=1024)
def unsolved_starts(problem: Problem, tallest: int, most: int = MAX_ALTERNATIVES) -> Starts:
    """The starts in which the goal is false even loosely or, failing that, for a block standing off square.

    Raises `Impossible` if the goal is true in every start.
    """
    unsolved = negations_inward(problem.goal, negate=True)
    try:
        return Starts(_options(problem, unsolved, tallest, most, _square_blocks(unsolved)))
    except Impossible:
        goal = negations_inward(problem.goal)
        return Starts(
            _options(problem, Not(_without_squareness(goal)), tallest, most, frozenset()), _square_blocks(goal)
        )
