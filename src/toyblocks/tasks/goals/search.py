"""The search through a formula's `or`s for the sets of facts that make it true."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from types import MappingProxyType
from typing import NamedTuple

from toyblocks.errors import InputError
from toyblocks.robots import MAX_BLOCKS
from toyblocks.tasks.goals.conjunctions import Conjunction, is_about_orientation
from toyblocks.tasks.goals.rows import grid_layout
from toyblocks.tasks.goals.targets import Target
from toyblocks.tasks.vocabulary import listed, parts_of
from toyblocks.world.blocks import Block
from toyblocks.world.facts.orientation import FIRST_RULES_WITH_HIDING
from toyblocks.world.formulas import And, Fact, Formula, Not, Or, fact_of, facts_in
from toyblocks.world.glyphs import GlyphFaces
from toyblocks.world.predicates import HAND
from toyblocks.world.scene import CURRENT_RULES, Scene

MAX_ALTERNATIVES = 256  # any one of them reaches the goal; more would only offer a shorter plan
WORK_BUDGET = 40_000  # conditions tried, which takes about a second
LAYOUT_WORK = 200  # what a failed search for a layout of rows counts as


class Impossible(InputError):
    """No way was found to make a formula true. The message is the cause alone."""


class TooIntricate(Impossible):
    """The work budget ran out before any way was found."""


def negations_inward(formula: Formula, negate: bool = False) -> Formula:
    """The same formula, or its negation, with `not` directly around facts only."""
    if isinstance(formula, Not):
        return negations_inward(formula.part, not negate)
    if isinstance(formula, Fact):
        return Not(formula) if negate else formula
    parts = tuple(negations_inward(part, negate) for part in formula.parts)
    return And(parts) if isinstance(formula, And) != negate else Or(parts)


def _spelt_out(formula: Formula, names: Sequence[str], holding: Mapping[str, Fact]) -> Formula:
    """With facts such as `not clear` replaced by what they come to: here, the choice of the block that is on top.

    `holding` has the fact that says so for each block that may be in the hand, which is one more way to be on nothing.
    """
    if isinstance(formula, And | Or):
        return type(formula)(tuple(_spelt_out(part, names, holding) for part in formula.parts))
    fact = fact_of(formula)
    wanted = isinstance(formula, Fact)
    meaning = fact.predicate.spelt_out(fact, wanted, names)
    if meaning is None:
        return formula
    meaning = _spelt_out(negations_inward(meaning), names, holding)
    in_hand = [holding[block] for block in fact.predicate.supports(fact) if block in holding]
    return Or((meaning, *in_hand)) if in_hand and not wanted else meaning


def _holding_facts(formula: Formula) -> dict[str, Fact]:
    return {
        block: fact
        for fact in facts_in(formula)
        for block, support in fact.predicate.supports(fact).items()
        if support == HAND
    }


class _Branch(NamedTuple):
    """What has been chosen, what is to be assumed next, and the options of each `or` that is still open."""

    chosen: Conjunction
    assumed: Formula
    choices: list[list[Formula]]


class _Search:
    """Depth first, always settling the choice with the fewest options left, until the budget is spent."""

    def __init__(self, has_relations: bool, has_hiding: bool) -> None:
        self._has_relations = has_relations
        self._has_hiding = has_hiding
        self.work = 0
        self.cause = ""  # of the first dead end

    def run(self, start: Conjunction, formula: Formula) -> Iterator[Target]:
        branches = [_Branch(start, formula, [])]
        seen = set()
        while branches and self.work < WORK_BUDGET:
            branch = self._follow(branches.pop())
            if branch is None:
                continue
            if branch.choices:
                fewest, *others = sorted(branch.choices, key=len)
                branches.extend(_Branch(branch.chosen, option, others) for option in reversed(fewest))
            elif (conditions := frozenset(branch.chosen.conditions)) not in seen:
                seen.add(conditions)
                if target := self._target(branch.chosen):
                    yield target

    def _dead_end(self, cause: str) -> None:
        self.cause = self.cause or cause

    def _follow(self, branch: _Branch) -> _Branch | None:
        """Add the assumed conditions, and strike out the options that they rule out. None at a dead end."""
        chosen = branch.chosen
        choices = list(branch.choices)
        for part in parts_of(branch.assumed, And):
            self.work += 1
            if not isinstance(part, Fact | Not):
                choices.append(list(parts_of(part, Or)))
            elif cause := chosen.conflict(part):
                self._dead_end(cause)
                return None
            else:
                chosen = chosen.plus(part)
        if self._has_relations and (cause := chosen.layout_conflict()):
            self.work += len(chosen.conditions)
            self._dead_end(cause)
            return None
        still_open = []
        for options in choices:
            self.work += len(options)
            if any(isinstance(option, Fact | Not) and option in chosen for option in options):
                continue
            causes = [chosen.conflict(option) if isinstance(option, Fact | Not) else None for option in options]
            if all(causes):
                self._dead_end(next(filter(None, causes), "there is no block or option left to make it so"))
                return None
            still_open.append([option for option, cause in zip(options, causes, strict=True) if not cause])
        return _Branch(chosen, And(()), still_open)

    def _target(self, chosen: Conjunction) -> Target | None:
        true = [one for one in chosen.conditions if isinstance(one, Fact)]
        false = [fact_of(one) for one in chosen.conditions if isinstance(one, Not)]
        in_view = [fact for fact in true if self._has_hiding and fact.predicate.needs_view]
        target = Target(
            facts=tuple(fact for fact in true if fact in in_view or not is_about_orientation(fact)),
            absent=tuple(fact for fact in false if not is_about_orientation(fact)),
            orientations=MappingProxyType(dict(chosen.orientations)),
            square=frozenset(fact.args[0] for fact in true if fact.predicate.needs_square),
        )
        touching = [fact for fact in true if fact.predicate.sides]
        if not touching:
            return target
        cells = grid_layout(target, chosen.order())
        if cells is None:
            self.work += LAYOUT_WORK
            how = "a block would hide one that must be readable, or " if in_view else ""
            self._dead_end(f"{listed(touching)} can't be laid out: {how}blocks would be in each other's place")
            return None
        return replace(target, cells=MappingProxyType(cells))


@lru_cache(maxsize=4096)
def alternatives(
    goal: Formula,
    blocks: tuple[Block, ...],
    tallest: int = MAX_BLOCKS,
    most: int = MAX_ALTERNATIVES,
    glyph_faces: GlyphFaces = "one",
    rules: int = CURRENT_RULES,
) -> tuple[Target, ...]:
    """The consistent ways to make `goal` true with no tower of more than `tallest` blocks, in a fixed order.

    Raises `Impossible` if there is none. Of very many, only the first `most` are returned.
    """
    by_name = {block.name: block for block in blocks}
    formula = _spelt_out(negations_inward(goal), list(by_name), _holding_facts(goal))
    search = _Search(
        has_relations=any(fact.predicate.is_relation for fact in facts_in(formula)),
        has_hiding=rules >= FIRST_RULES_WITH_HIDING,
    )
    found = tuple(islice(search.run(Conjunction(by_name, tallest, glyph_faces), formula), most))
    if found:
        return found
    if search.work >= WORK_BUDGET:
        example = f" (for one, {search.cause})" if search.cause else ""
        raise TooIntricate(f"it has too many cases to try them all, and none of those tried works{example}")
    raise Impossible(search.cause)


def targets_in(scene: Scene, goal: Formula) -> tuple[Target, ...]:
    """The `alternatives` of a goal in this scene: with its blocks, its rules, and no tower beyond its robot's reach."""
    headroom = scene.robot.workspace.max_tower_top - scene.table_height
    tallest = int(headroom / scene.sizes.mean() + 1e-6)  # a tower that just fits is not lost to rounding
    return alternatives(goal, scene.blocks, tallest, MAX_ALTERNATIVES, scene.glyph_faces, scene.rules)
