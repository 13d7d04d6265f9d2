"""Which facts can be true together, and why not the others."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from toyblocks.world.blocks import Block
from toyblocks.world.facts import ORIENTATION_FACTS, orientations_of
from toyblocks.world.formulas import Fact, Not

type Condition = Fact | Not  # a fact or its negation

ALL_ORIENTATIONS = frozenset(range(24))
SIDES = 4


def listed(items: Iterable[object], word: str = "and") -> str:
    """'a, b and c'."""
    *most, last = map(str, items)
    return f"{', '.join(most)} {word} {last}" if most else last


def fact_of(condition: Condition) -> Fact:
    return condition if isinstance(condition, Fact) else fact_of(condition.part)  # type: ignore[arg-type]


def _spellings(fact: Fact) -> tuple[Fact, ...]:
    return (fact, Fact(fact.name, fact.args[::-1])) if fact.name == "next_to" else (fact,)


def _claims(fact: Fact) -> dict[tuple[str, str], str | None]:
    """What the fact says is directly under or over a block: another block, or None for the table or the air."""
    if fact.name == "on":
        upper, lower = fact.args
        return {("under", upper): lower, ("over", lower): upper}
    if fact.name in ("on_table", "next_to"):
        return {("under", name): None for name in fact.args}
    return {("over", fact.args[0]): None} if fact.name == "clear" else {}


@dataclass(frozen=True)
class Conjunction:
    """Conditions that can all hold at once, among `blocks`, with no tower of more than `tallest`."""

    blocks: Mapping[str, Block]
    tallest: int
    conditions: Mapping[Condition, None] = field(default_factory=dict)  # an ordered set
    orientations: Mapping[str, frozenset[int]] = field(default_factory=dict)
    claims: Mapping[tuple[str, str], tuple[str | None, Fact]] = field(default_factory=dict)

    def __contains__(self, condition: Condition) -> bool:
        spellings = _spellings(fact_of(condition))
        return any((fact if isinstance(condition, Fact) else Not(fact)) in self.conditions for fact in spellings)

    def plus(self, condition: Condition) -> "Conjunction":
        """This and one more condition, with which it has no `conflict`."""
        if condition in self:
            return self
        fact, orientations, claims = fact_of(condition), self.orientations, self.claims
        if fact.name in ORIENTATION_FACTS:
            orientations = {**orientations, fact.args[0]: self._orientations_with(condition)}
        elif isinstance(condition, Fact):
            claims = {**claims, **{key: (value, fact) for key, value in _claims(fact).items()}}
        return replace(self, conditions={**self.conditions, condition: None}, orientations=orientations, claims=claims)

    def conflict(self, condition: Condition) -> str | None:
        """Why the condition cannot hold as well, or None if it can."""
        fact = fact_of(condition)
        if condition in self:
            return None
        if (Not(fact) if isinstance(condition, Fact) else fact) in self:
            return f"{fact} and {Not(fact)} contradict each other"
        if fact.name in ORIENTATION_FACTS:
            return self._orientation_conflict(condition)
        if isinstance(condition, Not):
            return None
        if len(set(fact.args)) < len(fact.args):
            return f"{fact} needs two different blocks"
        for (side, name), value in _claims(fact).items():
            claimed, other = self.claims.get((side, name), (value, fact))
            if claimed != value:
                return f"{other} and {fact} contradict each other: {_claim_reason(side, name, (other, fact))}"
        if fact.name == "on":
            return self._tower_conflict(fact)
        return self._neighbour_conflict(fact) if fact.name == "next_to" else None

    def _orientations_with(self, condition: Condition) -> frozenset[int]:
        fact = fact_of(condition)
        before = self.orientations.get(fact.args[0], ALL_ORIENTATIONS)
        true_in = orientations_of(fact, self.blocks[fact.args[0]])
        return before & true_in if isinstance(condition, Fact) else before - true_in

    def _orientation_conflict(self, condition: Condition) -> str | None:
        if self._orientations_with(condition):
            return None
        fact = fact_of(condition)
        name = fact.args[0]
        if fact.name == "readable" and not self.blocks[name].glyph:
            return f"{fact} needs a letter or digit, but {name} is a colour block"
        others = [one for one in self.conditions if fact_of(one).name in ORIENTATION_FACTS]
        involved = [*(one for one in others if fact_of(one).args[0] == name), condition]
        reason = f"none of the 24 orientations of {name} fits"
        if sorted(one.name if isinstance(one, Fact) else "" for one in involved) == ["face_front", "face_up"]:
            reason = "the top and the front are neighbouring faces, never the same or opposite ones"
        return f"{listed(involved)} contradict each other: {reason}"

    def _chain(self, side: str, name: str) -> list[Fact]:
        """The `on` facts that lead down or up from a block."""
        beyond, fact = self.claims.get((side, name), (None, None))
        return [fact, *self._chain(side, beyond)] if beyond and fact else []

    def _tower_conflict(self, fact: Fact) -> str | None:
        upper, lower = fact.args
        below = self._chain("under", lower)
        if below and below[-1].args[1] == upper:
            return f"{listed([*below, fact])} form a cycle, so none of these blocks can be at the bottom"
        height = len(below) + len(self._chain("over", upper)) + 2
        return f"{fact} makes a tower of {height} blocks" if height > self.tallest else None

    def _neighbour_conflict(self, fact: Fact) -> str | None:
        pairs = [one.args for one in self.conditions if isinstance(one, Fact) and one.name == "next_to"]
        for name in fact.args:
            if sum(name in pair for pair in pairs) >= SIDES:
                return f"{name} would be next to more blocks than it has sides ({SIDES})"
        joined = {fact.args[0]}
        for _ in pairs:
            joined.update(*(pair for pair in pairs if not joined.isdisjoint(pair)))
        if fact.args[1] in joined:
            return f"{fact} closes a ring of neighbours, and only rows and branching rows can be built"
        return None


def _claim_reason(side: str, name: str, facts: tuple[Fact, Fact]) -> str:
    kinds = {fact.name for fact in facts}
    if side == "over":
        return "a clear block has nothing on it" if "clear" in kinds else f"only one block fits on {name}"
    return "blocks are next to each other on the table only" if "next_to" in kinds else f"{name} stands in one place"
