"""The PDDL domain as ground STRIPS operators. Blocks are named by slot: b0, b1, ...

Grounding is pyperplan's slowest part, so it is done once, for two nameless blocks, and copied for the real ones.
"""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from pyperplan.grounding import ground
from pyperplan.pddl.parser import Parser
from pyperplan.task import Operator

from toyblocks.skills.registry import skills
from toyblocks.world.orientations import FLIPS, NAMES, TURNED
from toyblocks.world.steps import Step

DOMAIN = Path(__file__).with_name("domain.pddl")


class Action(Operator):
    """An operator, and the step that carries it out."""

    def __init__(self, step: Step, name: str, needs: Iterable[str], adds: Iterable[str], ends: Iterable[str]) -> None:
        super().__init__(name, needs, adds, ends)
        self.step = step

    def amended(self, needs: Iterable[str] = (), adds: Iterable[str] = (), ends: Iterable[str] = ()) -> "Action":
        more = (self.preconditions.union(needs), self.add_effects.union(adds), self.del_effects.union(ends))
        return Action(self.step, self.name, *more)


def atom(name: str, *args: int | str) -> str:
    """A ground fact as pyperplan writes it; integers are block slots."""
    return f"({' '.join([name, *(arg if isinstance(arg, str) else f'b{arg}' for arg in args)])})"


@cache
def _templates() -> list[Operator]:
    turns = " ".join(
        atom("flips" if way in FLIPS else "rotates", way, NAMES[before], NAMES[after])
        for way, table in TURNED.items()
        for before, after in enumerate(table)
    )
    parser = Parser(None)
    parser.domInput = DOMAIN.read_text()
    parser.probInput = f"""(define (problem template) (:domain toyblocks)
        (:objects _a _b - block table - surface {" ".join(TURNED)} - way {" ".join(NAMES)} - orientation)
        (:init {turns}) (:goal (handempty)))"""
    domain = parser.parse_domain(read_from_file=False)
    task = ground(parser.parse_problem(domain, read_from_file=False), remove_irrelevant_operators=False)
    # pyperplan's order depends on the hash seed. Ours is the domain's, which settles ties between equal plans.
    order = list(domain.actions)
    return sorted(task.operators, key=lambda operator: (order.index(operator.name[1:-1].split()[0]), operator.name))


@cache
def actions(*slots: int) -> tuple[Action, ...]:
    """The ground actions whose block parameters are exactly these one or two slots, in this order."""

    def named(text: str) -> str:
        return text.replace(" _a", f" b{slots[0]}").replace(" _b", f" b{slots[-1]}")

    found, stand_ins = [], ["_a", "_b"][: len(slots)]
    for template in _templates():
        name, *args = template.name[1:-1].split()
        if [arg for arg in args if arg.startswith("_")] == stand_ins:
            skill = skills()[name.partition("-")[0]]
            words = args[: skill.words]
            blocks = tuple(slots[stand_ins.index(word)] for word in words if word in stand_ins)
            step = Step(skill.name, blocks, "" if words[-1] in stand_ins else words[-1])
            facts = (template.preconditions, template.add_effects, template.del_effects)
            found.append(Action(step, named(template.name), *(map(named, part) for part in facts)))
    return tuple(found)
