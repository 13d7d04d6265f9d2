"""The ways in which a problem can start: `init` true, the goal false, and what the task names in view."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from toyblocks.tasks.goals import MAX_ALTERNATIVES, Impossible, Target, alternatives, negations_inward
from toyblocks.tasks.problem import Problem
from toyblocks.world import orientations
from toyblocks.world.blocks import Block
from toyblocks.world.formulas import And, Fact, Formula, Not, Or
from toyblocks.world.glyphs import glyph_on_top, glyph_readable, glyph_to_front

#: A start is read loosely, so nothing in it can be hidden: as by the first rules.
_LOOSE_RULES = 1


class Showing(NamedTuple):
    """The orientations in which a block shows what it is: at the front, and on top."""

    front: frozenset[int]
    top: frozenset[int]


@dataclass(frozen=True)
class Start:
    """What to build a scene around. The rest of it is drawn freely."""

    target: Target
    askew: frozenset[str]  # the blocks that must stand more than 15 degrees off square
    showings: Mapping[str, Showing]  # for each block that is to be seen, and can be
    short: tuple[str, ...]  # the blocks that can't start as `Problem.glyph_start` asks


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


def _showing(block: Block, target: Target, problem: Problem) -> Showing:
    front = top = target.orientations.get(block.name, orientations.ALL)
    if block.glyph:
        front = front & glyph_to_front(block, problem.glyph_faces)
        top = top & glyph_on_top(block, problem.glyph_faces)
    is_covered = block.name in target.covers or block.name == target.held
    return Showing(front, frozenset() if is_covered else top)


def _start(problem: Problem, target: Target, askew: frozenset[str]) -> Start:
    showings = {}
    short = []
    square = set(target.square)
    to_be_seen = problem.to_be_seen
    for block in problem.blocks:
        if block.name not in to_be_seen:
            continue
        showing = _showing(block, target, problem)
        is_as_asked = any(showing)
        if block.glyph and problem.glyph_start == "readable":
            upright = showing.front & glyph_readable(block, problem.glyph_faces)
            is_as_asked = bool(upright)
            if upright:
                showing = Showing(upright, frozenset())
                square.add(block.name)
        if any(showing):
            showings[block.name] = showing
        if not is_as_asked:
            short.append(block.name)
    return Start(replace(target, square=frozenset(square)), askew, showings, tuple(short))


def _starts(
    problem: Problem,
    also: Formula,
    tallest: int,
    most: int,
    square: frozenset[str] = frozenset(),
    askew: frozenset[str] = frozenset(),
) -> tuple[Start, ...]:
    """The starts in which `init` and `also` hold, and as few blocks as can be fall short of being seen."""
    formula = And((*problem.init, also))
    targets = alternatives(formula, problem.blocks, tallest, most, problem.glyph_faces, _LOOSE_RULES)
    # `init` need only hold loosely, so its own facts ask no block to stand square.
    starts = [_start(problem, replace(target, square=target.square & square), askew) for target in targets]
    fewest = min(len(start.short) for start in starts)
    return tuple(start for start in starts if len(start.short) == fewest)


@lru_cache(maxsize=1024)
def any_starts(problem: Problem, tallest: int, most: int = MAX_ALTERNATIVES) -> tuple[Start, ...]:
    """The starts that `init` allows, whether or not the goal is true in them. Raises `Impossible` if there is none."""
    return _starts(problem, And(()), tallest, most)


@lru_cache(maxsize=1024)
def unsolved_starts(problem: Problem, tallest: int, most: int = MAX_ALTERNATIVES) -> tuple[Start, ...]:
    """The starts in which the goal is false even loosely or, failing that, for a block standing off square.

    Raises `Impossible` if the goal is true in every start.
    """
    unsolved = negations_inward(problem.goal, negate=True)
    try:
        return _starts(problem, unsolved, tallest, most, square=_square_blocks(unsolved))
    except Impossible:
        goal = negations_inward(problem.goal)
        return _starts(problem, Not(_without_squareness(goal)), tallest, most, askew=_square_blocks(goal))


def never_seen(problem: Problem) -> tuple[str, ...]:
    """The blocks that `init` and the goal keep from starting as `Problem.glyph_start` asks."""
    if not problem.to_be_seen:
        return ()
    tallest = len(problem.blocks)
    try:
        # The first start nearly always does, and is far cheaper than all of them.
        return unsolved_starts(problem, tallest, most=1)[0].short and unsolved_starts(problem, tallest)[0].short
    except Impossible:
        return ()  # the checks refuse it, and say why
