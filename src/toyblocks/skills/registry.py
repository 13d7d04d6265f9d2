"""Every skill by name: those in this package, and those of plug-ins."""

import inspect
import re
from typing import Any

from toyblocks.plugins import Registry, subclasses_in
from toyblocks.skills.actions import STATE_PREDICATES, Schema, read_actions
from toyblocks.skills.base import Skill
from toyblocks.world.predicates import FACTS
from toyblocks.world.steps import DONE, Step

PARAMETER_TYPES = ("block", "option", "orientation", "face")
MOST_BLOCKS = 2  # among the parameters of one action

_WORD = re.compile(r"[a-z][a-z0-9_]*")


def _check_action(skill: Skill, schema: Schema) -> None:
    """Raise ValueError if the planner could not use this action."""
    title = f"its action '{schema.name}'"
    types = list(schema.parameters.values())
    if not set(types) <= set(PARAMETER_TYPES):
        raise ValueError(f"each parameter of {title} needs one of the types {', '.join(PARAMETER_TYPES)}")
    if types[:1] != ["block"] or types.count("block") > MOST_BLOCKS:
        raise ValueError(f"{title} needs the block that it acts on as its first parameter, and at most one more block")
    if "option" in types and not skill.options:
        raise ValueError(f"{title} has a parameter of type option, but the skill has no `options`")
    if not schema.needs:
        raise ValueError(f"{title} needs a precondition, such as (handempty)")
    for atom in (*schema.needs, *schema.adds, *schema.ends):
        if atom.name in STATE_PREDICATES:
            expected = STATE_PREDICATES[atom.name]
        elif atom.name in FACTS:
            expected = FACTS[atom.name].arguments
        else:
            raise ValueError(f"{title} uses '{atom.name}', which is no fact")
        if len(atom.args) != len(expected):
            raise ValueError(f"in {title}, '{atom.name}' takes {len(expected)} arguments, not {len(atom.args)}")
        for argument in atom.args:
            if argument.startswith("?") and argument not in schema.parameters:
                raise ValueError(f"{title} uses {argument}, which is not among its parameters")


def _adopt(kind: Any) -> Skill:
    if not (inspect.isclass(kind) and issubclass(kind, Skill)):
        raise TypeError("it should be a subclass of toyblocks.Skill")
    skill = kind()
    name = getattr(skill, "name", "")
    if name == DONE or not _WORD.fullmatch(name):
        raise ValueError(f"it needs a `name` that is one word in small letters, other than '{DONE}'")
    schemas = read_actions(getattr(skill, "actions", ""))
    if not schemas:
        raise ValueError("it needs `actions`, in PDDL")
    for schema in schemas:
        _check_action(skill, schema)
    return skill


def _built_in() -> dict[str, Skill]:
    kinds = sorted(subclasses_in("toyblocks.skills", Skill), key=lambda kind: kind.rank)  # type: ignore[type-abstract]
    return {kind.name: kind() for kind in kinds}


SKILLS: Registry[Skill] = Registry("skill", _built_in, _adopt, base=Skill)


def commands() -> tuple[str, ...]:
    """Every text that a policy can be given as `goal.action`."""
    return (*(command for skill in SKILLS.values() for command in skill.commands), DONE)


def command_of(step: Step) -> str:
    """The text that a policy is given for this step: `place`, `flip left`, `done`."""
    return DONE if step.skill == DONE else SKILLS[step.skill].command(step.option)


def skill_of(command: str) -> Skill | None:
    """The skill that carries out a command such as `flip left`. None for `done`, and for any unknown text."""
    return SKILLS.get(command.partition(" ")[0])


def skill_that_turns(way: str) -> Skill:
    """The skill that makes this quarter turn, a key of `orientations.TURNED`."""
    return next(skill for skill in SKILLS.values() if skill.turns and way in skill.options)


def achievers(fact_name: str) -> tuple[Skill, ...]:
    """The skills that have this fact among their effects, as `push` has `next_to`."""
    return tuple(skill for skill in SKILLS.values() if fact_name in skill.achieves)
