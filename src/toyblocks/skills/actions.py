"""Reading the PDDL actions that a skill brings."""

from dataclasses import dataclass
from functools import cache

from pyperplan.pddl.errors import ParseError
from pyperplan.pddl.lisp_parser import parse_lisp_iterator
from pyperplan.pddl.parser import Formula, parse_action_stmt

#: What the planner knows of every block at every step, with the types of the arguments. Any other predicate of an
#: action is a fact that is measured at the start, and that ends when one of its blocks is moved.
STATE_PREDICATES = {
    "handempty": (),
    "holding": ("block",),
    "on_table": ("block",),
    "on": ("block", "block"),
    "clear": ("block",),
    "ori_of": ("block", "orientation"),
    # Goals are strict and start scenes are not. The robot centres each block that it puts down, and squares it too,
    # unless it is stacked on a block that stands askew and the goal doesn't mind.
    "centred": ("block",),  # within a quarter of an edge of the middle of its support
    "square": ("block",),  # within 15 degrees of its orientation
    "turns": ("option", "orientation", "orientation"),  # where a quarter turn leads; this never changes
}


@dataclass(frozen=True)
class Atom:
    """A predicate applied to parameters such as `?a`, or to constants."""

    name: str
    args: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Schema:
    """A STRIPS action with its parameters still open."""

    name: str
    parameters: dict[str, str]  # the type of each, in order
    needs: tuple[Atom, ...]
    adds: tuple[Atom, ...]
    ends: tuple[Atom, ...]


def _conjuncts(formula: Formula) -> list[Formula]:
    return formula.children if formula.key == "and" else [formula]


def _atom(formula: Formula) -> Atom:
    if any(argument.children for argument in formula.children):
        raise ValueError(f"its actions must be STRIPS, which has no '{formula.key}' there")
    # pyperplan wraps a parameter in an object, and leaves a constant as text.
    words = (getattr(argument.key, "name", argument.key) for argument in formula.children)
    return Atom(formula.key, tuple(words))


@cache
def read_actions(text: str) -> tuple[Schema, ...]:
    """The actions in `text`. Raises ValueError if it is not a series of STRIPS actions."""
    try:
        statements = [parse_action_stmt(part) for part in parse_lisp_iterator(f"({text}\n)".splitlines())]
    except (ParseError, ValueError, StopIteration, IndexError) as error:
        raise ValueError(f"its actions are not valid PDDL: {error}") from error
    schemas = []
    for statement in statements:
        effects = _conjuncts(statement.effect.formula)
        schema = Schema(
            name=statement.name,
            parameters={variable.name: (variable.types or [""])[0] for variable in statement.parameters},
            needs=tuple(map(_atom, _conjuncts(statement.precond.formula))),
            adds=tuple(_atom(effect) for effect in effects if effect.key != "not"),
            ends=tuple(_atom(part) for effect in effects if effect.key == "not" for part in effect.children),
        )
        schemas.append(schema)
    return tuple(schemas)
