"""Which facts can be true together, and why not the others."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from toyblocks.tasks.goals.order import Order, sets_an_order
from toyblocks.tasks.vocabulary import listed
from toyblocks.world import orientations
from toyblocks.world.blocks import Block
from toyblocks.world.facts.orientation import FaceFront, FaceUp
from toyblocks.world.formulas import Condition, Fact, Not, fact_of
from toyblocks.world.glyphs import GlyphFaces
from toyblocks.world.predicates import HAND, TABLE, OrientationPredicate

_AIR = "<air>"  # what is over a clear block


class Place(NamedTuple):
    """Directly under or over a block."""

    side: Literal["under", "over"]
    block: str


class Claim(NamedTuple):
    """What a fact says is in a Place: a block, TABLE, HAND or the air."""

    occupant: str
    fact: Fact


def _claims(fact: Fact) -> dict[Place, Claim]:
    claims = {}
    for block, support in fact.predicate.supports(fact).items():
        claims[Place("under", block)] = Claim(support, fact)
        if support not in (TABLE, HAND):
            claims[Place("over", support)] = Claim(block, fact)
    for block in fact.predicate.uncovered(fact):
        claims[Place("over", block)] = Claim(_AIR, fact)
    return claims


def _why_claims_differ(place: Place, first: Claim, second: Claim) -> str:
    if place.side == "over":
        is_clear = _AIR in (first.occupant, second.occupant)
        return "a clear block has nothing on it" if is_clear else f"only one block fits on {place.block}"
    if first.fact.predicate.sides or second.fact.predicate.sides:
        return "blocks are next to each other on the table only"
    return f"{place.block} stands in one place"


def is_about_orientation(condition: Condition) -> bool:
    return isinstance(fact_of(condition).predicate, OrientationPredicate)


@dataclass(frozen=True)
class Conjunction:
    """Conditions that can all hold at once, among `blocks`, with no tower of more than `tallest`."""

    blocks: Mapping[str, Block]
    tallest: int
    glyph_faces: GlyphFaces
    conditions: Mapping[Condition, None] = field(default_factory=dict)  # an ordered set
    orientations: Mapping[str, frozenset[int]] = field(default_factory=dict)
    claims: Mapping[Place, Claim] = field(default_factory=dict)

    def __contains__(self, condition: Condition) -> bool:
        if condition in self.conditions:
            return True
        fact = fact_of(condition)
        if not fact.predicate.symmetric:
            return False
        mirrored = Fact(fact.name, fact.args[::-1])
        return (mirrored if isinstance(condition, Fact) else Not(mirrored)) in self.conditions

    def plus(self, condition: Condition) -> "Conjunction":
        """This and one more condition, with which it has no `conflict`."""
        if condition in self:
            return self
        conditions = {**self.conditions, condition: None}
        if is_about_orientation(condition):
            allowed = {**self.orientations, fact_of(condition).args[0]: self._orientations_with(condition)}
            return replace(self, conditions=conditions, orientations=allowed)
        claims = {**self.claims, **_claims(condition)} if isinstance(condition, Fact) else self.claims
        return replace(self, conditions=conditions, claims=claims)

    def conflict(self, condition: Condition) -> str | None:
        """Why the condition cannot hold as well, or None if it can, as far as `layout_conflict` agrees."""
        fact = fact_of(condition)
        if condition in self:
            return None
        if (Not(fact) if isinstance(condition, Fact) else fact) in self:
            return f"{fact} and {Not(fact)} contradict each other"
        if is_about_orientation(condition):
            return self._orientation_conflict(condition)
        if isinstance(condition, Not):
            return None
        if len(set(fact.blocks)) < len(fact.blocks):
            return f"{fact} needs two different blocks"
        for place, claim in _claims(fact).items():
            earlier = self.claims.get(place, claim)
            if earlier.occupant != claim.occupant:
                return f"{earlier.fact} and {fact} contradict each other: {_why_claims_differ(place, earlier, claim)}"
        if fact.predicate.stacks:
            return self._tower_conflict(fact)
        return fact.predicate.conflict(fact, self.conditions)

    def order(self) -> Order | None:
        """The blocks' order along x and y, if the conditions set one."""
        return Order.of(self.conditions, self.blocks) if any(map(sets_an_order, self.conditions)) else None

    def layout_conflict(self) -> str | None:
        """Why the conditions, taken all together, leave no places for the blocks. It is slower than `conflict`."""
        for fact in self.conditions:
            if isinstance(fact, Fact) and fact.regions and (cause := fact.predicate.conflict(fact, self.conditions)):
                return cause
        order = self.order()
        return order.conflict() if order else None

    def _true_in(self, fact: Fact) -> frozenset[int]:
        predicate = fact.predicate
        assert isinstance(predicate, OrientationPredicate)
        return predicate.orientations(fact, self.blocks[fact.args[0]], self.glyph_faces)

    def _orientations_with(self, condition: Condition) -> frozenset[int]:
        fact = fact_of(condition)
        before = self.orientations.get(fact.args[0], orientations.ALL)
        return before & self._true_in(fact) if isinstance(condition, Fact) else before - self._true_in(fact)

    def _orientation_conflict(self, condition: Condition) -> str | None:
        if self._orientations_with(condition):
            return None
        fact = fact_of(condition)
        name = fact.args[0]
        if isinstance(fact.predicate, OrientationPredicate) and not self._true_in(fact):
            return fact.predicate.why_never(fact, self.blocks[name])
        earlier = [one for one in self.conditions if is_about_orientation(one) and fact_of(one).args[0] == name]
        involved = [*earlier, condition]
        kinds = [type(one.predicate) if isinstance(one, Fact) else None for one in involved]
        reason = f"none of the 24 orientations of {name} fits"
        if kinds in ([FaceUp, FaceFront], [FaceFront, FaceUp]):
            reason = "the top and the front are neighbouring faces, never the same or opposite ones"
        return f"{listed(involved)} contradict each other: {reason}"

    def _chain(self, place: Place) -> list[Claim]:
        """The claims that lead down or up from a block, one for each further block."""
        claim = self.claims.get(place)
        if claim is None or claim.occupant not in self.blocks:
            return []
        return [claim, *self._chain(Place(place.side, claim.occupant))]

    def _tower_conflict(self, fact: Fact) -> str | None:
        upper, lower = fact.args
        below = self._chain(Place("under", lower))
        if below and below[-1].occupant == upper:
            cycle = [*(claim.fact for claim in below), fact]
            return f"{listed(cycle)} form a cycle, so none of these blocks can be at the bottom"
        height = len(below) + len(fact.args) + len(self._chain(Place("over", upper)))
        return f"{fact} makes a tower of {height} blocks" if height > self.tallest else None
