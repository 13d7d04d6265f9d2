import pytest
from hypothesis import strategies as st

from toyblocks.tasks.pddl.problems import parse_pddl
from toyblocks.world.formulas import SIGNATURES, And, Fact, Not, Or
from toyblocks.world.orientations import FACES, NAMES


@pytest.fixture(scope="session")
def problem():
    """Makes a problem from the insides of its PDDL sections."""

    def problem(goal, init="", blocks="a b c", more=""):
        return parse_pddl(f"(define (problem p)\n(:objects {blocks})\n(:init {init})\n(:goal {goal})\n{more}\n)", "p")

    return problem


@pytest.fixture(scope="session")
def formulas():
    """Makes a strategy for formulas about the named blocks."""

    def formulas(names, kinds=tuple(name for name in SIGNATURES if name != "holding"), size=8):
        others = {"face": st.sampled_from(FACES), "orientation": st.sampled_from(NAMES)}

        @st.composite
        def facts(draw):
            name = draw(st.sampled_from(kinds))
            blocks = draw(st.permutations(names))[: SIGNATURES[name].count("block")]
            return Fact(name, (*blocks, *(draw(others[kind]) for kind in SIGNATURES[name][len(blocks) :])))

        def combined(parts):
            several = st.lists(parts, min_size=1, max_size=3).map(tuple)
            return several.map(And) | several.map(Or) | parts.map(Not)

        return st.recursive(facts(), combined, max_leaves=size)

    return formulas
