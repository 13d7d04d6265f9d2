"""The ways in which a goal can be true, each as plain facts with no `or` left."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from types import MappingProxyType

from toyblocks.errors import InputError
from toyblocks.robots.table import MAX_BLOCKS
from toyblocks.tasks.conjunctions import Conjunction, fact_of
from toyblocks.tasks.vocabulary import parts_of
from toyblocks.world.blocks import Block
from toyblocks.world.facts import ORIENTATION_FACTS
from toyblocks.world.formulas import And, Fact, Formula, Not, Or

MAX_ALTERNATIVES = 256  # any one of them reaches the goal; more would only offer a shorter plan
WORK_BUDGET = 40_000  # conditions tried, which takes about a second

#: The facts that are strictly true only of a block that stands square.
SQUARE_FACTS = ("ori_of", "face_front", "readable")


@dataclass(frozen=True)
class Target:
    """One way to make a goal true."""

    facts: tuple[Fact, ...]  # must hold: on, on_table, clear and relations such as next_to
    absent: tuple[Fact, ...]  # must not hold: on and relations such as next_to
    orientations: Mapping[str, frozenset[int]]  # those allowed, for each block that is constrained
    square: frozenset[str]  # the blocks that must stand within 15 degrees of square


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


def _spelt_out(formula: Formula, names: Sequence[str]) -> Formula:
    """With `not clear` and `not on_table` as the choice of the block that is over or under."""
    if isinstance(formula, And | Or):
        return type(formula)(tuple(_spelt_out(part, names) for part in formula.parts))
    fact = fact_of(formula)
    if isinstance(formula, Fact) or fact.name not in ("clear", "on_table"):
        return formula
    pairs = [(fact.args[0], other) for other in names if other != fact.args[0]]
    return Or(tuple(Fact("on", pair if fact.name == "on_table" else pair[::-1]) for pair in pairs))


class _Search:
    """Depth first, always settling the choice with the fewest options left, until the budget is spent."""

    def __init__(self) -> None:
        self.work = 0
        self.cause = ""  # of the first dead end

    def run(self, start: Conjunction, formula: Formula) -> Iterator[Conjunction]:
        stack: list[tuple[Conjunction, Formula, list[list[Formula]]]] = [(start, formula, [])]
        while stack and self.work < WORK_BUDGET:
            if step := self._assume(*stack.pop()):
                chosen, choices = step
                if choices:
                    first, *rest = sorted(choices, key=len)
                    stack.extend((chosen, option, rest) for option in reversed(first))
                else:
                    yield chosen

    def _assume(
        self, chosen: Conjunction, formula: Formula, choices: list[list[Formula]]
    ) -> tuple[Conjunction, list[list[Formula]]] | None:
        """Add the formula's conditions, and strike out the options that they rule out. None at a dead end."""
        for part in parts_of(formula, And):
            self.work += 1
            if not isinstance(part, Fact | Not):
                choices = [*choices, list(parts_of(part, Or))]
            elif cause := chosen.conflict(part):
                self.cause = self.cause or cause
                return None
            else:
                chosen = chosen.plus(part)
        remaining = []
        for options in choices:
            self.work += len(options)
            if any(isinstance(option, Fact | Not) and option in chosen for option in options):
                continue
            causes = [chosen.conflict(option) if isinstance(option, Fact | Not) else None for option in options]
            if all(causes):
                self.cause = self.cause or next(filter(None, causes), "there is no block or option left to make it so")
                return None
            remaining.append([option for option, cause in zip(options, causes, strict=True) if not cause])
        return chosen, remaining


def _target(chosen: Conjunction) -> Target:
    true = [one for one in chosen.conditions if isinstance(one, Fact)]
    false = [fact_of(one) for one in chosen.conditions if isinstance(one, Not)]
    return Target(
        facts=tuple(fact for fact in true if fact.name not in ORIENTATION_FACTS),
        absent=tuple(fact for fact in false if fact.name not in ORIENTATION_FACTS),
        orientations=MappingProxyType(dict(chosen.orientations)),
        square=frozenset(fact.args[0] for fact in true if fact.name in SQUARE_FACTS),
    )


@lru_cache(maxsize=4096)
def alternatives(
    goal: Formula, blocks: tuple[Block, ...], tallest: int = MAX_BLOCKS, most: int = MAX_ALTERNATIVES
) -> tuple[Target, ...]:
    """The consistent ways to make `goal` true with no tower of more than `tallest` blocks, in a fixed order.

    Raises `Impossible` if there is none. Of very many, only the first `most` are returned.
    """
    by_name = {block.name: block for block in blocks}
    search, found = _Search(), {}
    for chosen in search.run(Conjunction(by_name, tallest), _spelt_out(negations_inward(goal), list(by_name))):
        found[frozenset(chosen.conditions)] = chosen
        if len(found) == most:
            break
    if found:
        return tuple(map(_target, found.values()))
    if search.work >= WORK_BUDGET:
        example = f" (for one, {search.cause})" if search.cause else ""
        raise TooIntricate(f"it has too many cases to try them all, and none of those tried works{example}")
    raise Impossible(search.cause)
