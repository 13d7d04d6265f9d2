"""One way to make a goal true, in the terms that the sampler and the planner work with."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from toyblocks.world.formulas import Condition, Fact, Not
from toyblocks.world.predicates import HAND, TABLE


@dataclass(frozen=True)
class Target:
    """Facts that can all be as asked at once. A fact that only says how a block is turned is in `orientations`."""

    facts: tuple[Fact, ...]  # must hold
    absent: tuple[Fact, ...]  # must not hold
    orientations: Mapping[str, frozenset[int]]  # those allowed, for each block that is constrained
    square: frozenset[str]  # the blocks that must stand within 15 degrees of square
    #: For blocks that must touch, one layout that works: (x, y) in edges from the first block of the same group.
    cells: Mapping[str, tuple[int, int]] = field(default_factory=dict)

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        return (*self.facts, *map(Not, self.absent))

    @cached_property
    def supports(self) -> Mapping[str, str]:
        """What must carry a block: another block, TABLE or, in a start, HAND."""
        return {block: support for fact in self.facts for block, support in fact.predicate.supports(fact).items()}

    @cached_property
    def covers(self) -> Mapping[str, str]:
        """The block that must stand on a block."""
        return {support: block for block, support in self.supports.items() if support not in (TABLE, HAND)}

    @cached_property
    def held(self) -> str | None:
        return next((block for block, support in self.supports.items() if support == HAND), None)

    @cached_property
    def clear(self) -> tuple[str, ...]:
        """The blocks on which nothing may stand."""
        return tuple(dict.fromkeys(block for fact in self.facts for block in fact.predicate.uncovered(fact)))

    @cached_property
    def not_on(self) -> tuple[tuple[str, ...], ...]:
        """The pairs (upper, lower) that may not be stacked."""
        return tuple(fact.args for fact in self.absent if fact.predicate.stacks)

    @cached_property
    def relations(self) -> tuple[Fact, ...]:
        """The facts that must hold, beyond how blocks are stacked and turned."""
        return tuple(fact for fact in self.facts if fact.predicate.is_relation)

    @cached_property
    def unwanted(self) -> tuple[Fact, ...]:
        """The relations that must not hold."""
        return tuple(fact for fact in self.absent if fact.predicate.is_relation)

    @cached_property
    def unhidden(self) -> frozenset[str]:
        """The blocks that no other may hide."""
        return frozenset(fact.args[0] for fact in self.facts if fact.predicate.needs_view)
