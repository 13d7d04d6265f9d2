"""Facts and their combinations, as data. `str()` of any of them is PDDL."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from toyblocks.world.predicates import FACTS, Predicate


@dataclass(frozen=True, order=True)
class Fact:
    """`Fact("on", ("a", "b"))` is `(on a b)`. Block names come first among the arguments."""

    name: str
    args: tuple[str, ...] = ()

    @property
    def predicate(self) -> Predicate:
        """The object that knows what this kind of fact means."""
        return FACTS[self.name]

    @property
    def blocks(self) -> tuple[str, ...]:
        """The arguments that name blocks."""
        return self.args[: self.predicate.arguments.count("block")]

    @property
    def regions(self) -> tuple[str, ...]:
        """The arguments that name regions."""
        return tuple(arg for arg, kind in zip(self.args, self.predicate.arguments, strict=True) if kind == "region")

    def __str__(self) -> str:
        return f"({' '.join((self.name, *self.args))})"


@dataclass(frozen=True)
class And:
    parts: tuple["Formula", ...]

    def __str__(self) -> str:
        return f"({' '.join(('and', *map(str, self.parts)))})"


@dataclass(frozen=True)
class Or:
    parts: tuple["Formula", ...]

    def __str__(self) -> str:
        return f"({' '.join(('or', *map(str, self.parts)))})"


@dataclass(frozen=True)
class Not:
    part: "Formula"

    def __str__(self) -> str:
        return f"(not {self.part})"


type Formula = Fact | And | Or | Not
type Condition = Fact | Not  # a fact or its negation


def fact_of(condition: Condition) -> Fact:
    """The fact that a condition affirms or denies."""
    return condition if isinstance(condition, Fact) else condition.part  # type: ignore[return-value]


def facts_in(formula: Formula) -> Iterator[Fact]:
    """Every fact that the formula mentions, in order."""
    if isinstance(formula, Fact):
        yield formula
    else:
        for part in _operands(formula):
            yield from facts_in(part)


def _operands(formula: And | Or | Not) -> tuple[Formula, ...]:
    return (formula.part,) if isinstance(formula, Not) else formula.parts


def blocks_in(formula: Formula) -> tuple[str, ...]:
    """The names of the blocks that the formula mentions, each once, in order."""
    return tuple(dict.fromkeys(name for fact in facts_in(formula) for name in fact.blocks))


def regions_in(formula: Formula) -> tuple[str, ...]:
    """The names of the regions that the formula mentions, each once, in order."""
    return tuple(dict.fromkeys(name for fact in facts_in(formula) for name in fact.regions))


def renamed(formula: Formula, names: Mapping[str, str]) -> Formula:
    """The formula with its blocks and regions renamed."""
    if isinstance(formula, Fact):
        kinds = zip(formula.args, formula.predicate.arguments, strict=True)
        args = (names.get(arg, arg) if kind in ("block", "region") else arg for arg, kind in kinds)
        return Fact(formula.name, tuple(args))
    if isinstance(formula, Not):
        return Not(renamed(formula.part, names))
    return type(formula)(tuple(renamed(part, names) for part in formula.parts))


def formula_to_json(formula: Formula) -> list:
    """The formula as nested lists, head first."""
    if isinstance(formula, Fact):
        return [formula.name, *formula.args]
    return [type(formula).__name__.lower(), *map(formula_to_json, _operands(formula))]


def formula_from_json(values: list) -> Formula:
    head, *rest = values
    if head not in ("and", "or", "not"):
        return Fact(head, tuple(rest))
    parts = tuple(map(formula_from_json, rest))
    if head == "not":
        return Not(parts[0])
    return And(parts) if head == "and" else Or(parts)
