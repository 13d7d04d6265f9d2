"""Facts and their combinations, as data. `str()` of any of them is PDDL."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Fact:
    """`Fact("on", ("a", "b"))` is `(on a b)`. Block names come first among the arguments."""

    name: str
    args: tuple[str, ...] = ()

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

#: What each fact takes. `holding` describes states only: a goal is judged with every block released.
SIGNATURES: Mapping[str, tuple[str, ...]] = {
    "on": ("block", "block"),
    "on_table": ("block",),
    "clear": ("block",),
    "ori_of": ("block", "orientation"),
    "face_up": ("block", "face"),
    "face_front": ("block", "face"),
    "readable": ("block",),
    "next_to": ("block", "block"),
    "holding": ("block",),
}


def facts_in(formula: Formula) -> Iterator[Fact]:
    """Every fact that the formula mentions, in order."""
    if isinstance(formula, Fact):
        yield formula
    else:
        for part in (formula.part,) if isinstance(formula, Not) else formula.parts:
            yield from facts_in(part)


def blocks_in(formula: Formula) -> tuple[str, ...]:
    """The names of the blocks that the formula mentions, each once, in order."""
    names = (name for fact in facts_in(formula) for name in fact.args[: SIGNATURES[fact.name].count("block")])
    return tuple(dict.fromkeys(names))


def renamed(formula: Formula, names: Mapping[str, str]) -> Formula:
    """The formula with its blocks renamed."""
    if isinstance(formula, Fact):
        count = SIGNATURES[formula.name].count("block")
        return Fact(formula.name, (*(names.get(arg, arg) for arg in formula.args[:count]), *formula.args[count:]))
    if isinstance(formula, Not):
        return Not(renamed(formula.part, names))
    return type(formula)(tuple(renamed(part, names) for part in formula.parts))


def formula_to_json(formula: Formula) -> list:
    """The formula as nested lists, head first."""
    if isinstance(formula, Fact):
        return [formula.name, *formula.args]
    parts = (formula.part,) if isinstance(formula, Not) else formula.parts
    return [type(formula).__name__.lower(), *map(formula_to_json, parts)]


def formula_from_json(values: list) -> Formula:
    head, *rest = values
    if head in SIGNATURES:
        return Fact(head, tuple(rest))
    parts = tuple(map(formula_from_json, rest))
    return Not(parts[0]) if head == "not" else And(parts) if head == "and" else Or(parts)
