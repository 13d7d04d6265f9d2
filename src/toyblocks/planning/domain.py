"""The planning domain: the skills' PDDL actions as ground STRIPS operators. Blocks are named by slot: b0, b1, ...

Geometry is not in here. A step that turns out not to fit adds a precondition, and the search runs again.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import product

from pyperplan.task import Operator

from toyblocks.robots import Robot
from toyblocks.skills.actions import Atom, Schema, read_actions
from toyblocks.skills.base import Skill
from toyblocks.skills.registry import SKILLS, achievers
from toyblocks.world.orientations import FACES, NAMES, TURNED
from toyblocks.world.steps import Step

#: The arguments of which the predicate `turns` is true.
_TURNS = {(way, NAMES[before], NAMES[after]) for way, table in TURNED.items() for before, after in enumerate(table)}


class Action(Operator):
    """An operator, and the step that carries it out."""

    def __init__(self, step: Step, name: str, needs: Iterable[str], adds: Iterable[str], ends: Iterable[str]) -> None:
        super().__init__(name, needs, adds, ends)
        self.step = step

    def amended(self, needs: Iterable[str] = (), adds: Iterable[str] = (), ends: Iterable[str] = ()) -> "Action":
        """This action with more preconditions and effects."""
        return Action(
            self.step,
            self.name,
            self.preconditions.union(needs),
            self.add_effects.union(adds),
            self.del_effects.union(ends),
        )


def atom(name: str, *args: int | str) -> str:
    """A ground fact as pyperplan writes it; integers are block slots."""
    words = (arg if isinstance(arg, str) else f"b{arg}" for arg in args)
    return f"({' '.join([name, *words])})"


@cache
def _bindings(skill: Skill, schema: Schema) -> list[dict[str, str]]:
    """The values that an action's parameters other than blocks can take together, in alphabetical order."""
    objects = {"option": skill.options, "orientation": NAMES, "face": FACES}
    choices = {name: sorted(objects[kind]) for name, kind in schema.parameters.items() if kind != "block"}
    turns = [need.args for need in schema.needs if need.name == "turns"]
    bindings = (dict(zip(choices, values, strict=True)) for values in product(*choices.values()))
    return [
        binding for binding in bindings if all(tuple(binding.get(arg, arg) for arg in args) in _TURNS for args in turns)
    ]


def _ground(atoms: Iterable[Atom], values: Mapping[str, int | str]) -> Iterator[str]:
    for one in atoms:
        if one.name != "turns":
            yield atom(one.name, *(values.get(arg, arg) for arg in one.args))


@cache
def _actions_of(skill: Skill, slots: tuple[int, ...]) -> list[Action]:
    found = []
    for schema in read_actions(skill.actions):
        block_parameters = [name for name, kind in schema.parameters.items() if kind == "block"]
        if len(block_parameters) != len(slots):
            continue
        for binding in _bindings(skill, schema):
            values: dict[str, int | str] = {**binding, **dict(zip(block_parameters, slots, strict=True))}
            arguments = [values[name] for name in schema.parameters]
            in_step = arguments[: skill.step_parameters]
            blocks = tuple(argument for argument in in_step if isinstance(argument, int))
            option = next((argument for argument in in_step if isinstance(argument, str)), "")
            action = Action(
                Step(skill.name, blocks, option),
                atom(schema.name, *arguments),
                needs=_ground(schema.needs, values),
                adds=_ground(schema.adds, values),
                ends=_ground(schema.ends, values),
            )
            found.append(action)
    return found


@cache
def _is_able(skill: Skill, robot: Robot, option: str) -> bool:
    return not skill.unable(robot, option)


def actions(robot: Robot, *slots: int) -> list[Action]:
    """The ground actions of this robot whose block parameters are exactly these one or two slots, in this order.

    They come in the order of the skills' ranks, which settles ties between equal plans.
    """
    found = []
    for skill in sorted(SKILLS.values(), key=lambda skill: skill.rank):
        options = {option for option in ("", *skill.options) if _is_able(skill, robot, option)}
        able = [action for action in _actions_of(skill, slots) if action.step.option in options]
        if skill.only_on_table(robot):
            able = [action.amended(needs=[atom("on_table", slots[0])]) for action in able]
        found += able
    return found


def turns_beyond(robot: Robot) -> frozenset[str]:
    """The quarter turns that no skill can make with this robot."""
    turning = (skill for skill in SKILLS.values() if skill.turns)
    return frozenset(TURNED) - {way for skill in turning for way in skill.options if _is_able(skill, robot, way)}


def can_achieve(robot: Robot, fact_name: str) -> bool:
    """Whether some skill that this robot has makes such a fact true."""
    return any(_is_able(skill, robot, option) for skill in achievers(fact_name) for option in skill.options or ("",))
