from pathlib import Path

import pytest
from hypothesis import strategies as st
from pydantic import TypeAdapter

from toyblocks.tasks.pddl.problems import parse_pddl
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.sampling.scenes import sample_scene
from toyblocks.tasks.sources import TaskSettings, expand
from toyblocks.world.formulas import And, Fact, Not, Or
from toyblocks.world.orientations import FACES, NAMES
from toyblocks.world.predicates import FACTS

ABOUT_BLOCKS = tuple(name for name, one in FACTS.built_in.items() if one.in_goals and "region" not in one.arguments)


@pytest.fixture(scope="session")
def problem():
    """Makes a problem from the insides of its PDDL sections."""

    def problem(goal, init="", blocks="a b c", more=""):
        return parse_pddl(f"(define (problem p)\n(:objects {blocks})\n(:init {init})\n(:goal {goal})\n{more}\n)", "p")

    return problem


@pytest.fixture(scope="session")
def formulas():
    """Makes a strategy for formulas about the named blocks."""

    def formulas(names, kinds=ABOUT_BLOCKS, size=8):
        others = {"face": st.sampled_from(FACES), "orientation": st.sampled_from(NAMES)}

        @st.composite
        def facts(draw):
            name = draw(st.sampled_from(kinds))
            blocks = draw(st.permutations(names))[: FACTS[name].arguments.count("block")]
            return Fact(name, (*blocks, *(draw(others[kind]) for kind in FACTS[name].arguments[len(blocks) :])))

        def combined(parts):
            several = st.lists(parts, min_size=1, max_size=3).map(tuple)
            return several.map(And) | several.map(Or) | parts.map(Not)

        return st.recursive(facts(), combined, max_leaves=size)

    return formulas


@pytest.fixture(scope="session")
def expanded():
    """Makes the problems of some entries of `tasks`."""
    tasks = TypeAdapter(list[TaskSettings])

    def expanded(*entries, physics=None, **options):
        settings = tasks.validate_python(entries)
        return expand(settings, seed=0, folder=Path(), physics=physics or PhysicsSettings(), **options)

    return expanded


@pytest.fixture(scope="session")
def starts():
    """Draws a few start scenes of each problem."""

    def starts(problems, count=1):
        keys = [(problem, number) for problem in problems for number in range(count)]
        return [(problem, sample_scene(problem, PhysicsSettings(), (problem.name, number))) for problem, number in keys]

    return starts
