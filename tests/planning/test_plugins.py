"""Facts and skills from outside: the planner uses them, and says what is wrong with broken ones."""

import sys
import types
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from toyblocks import English, InputError, PhysicsSettings, PositionPredicate, Predicate, Skill, carry, plugins
from toyblocks.planning.limits import check_plannable
from toyblocks.planning.search import search
from toyblocks.planning.symbols import Goal
from toyblocks.skills.registry import SKILLS, commands
from toyblocks.tasks.goals import targets_in
from toyblocks.tasks.problem import Problem
from toyblocks.world.blocks import blocks_from_names

EXAMPLE = Path(__file__).parents[2] / "examples/plugin/src"
DIAGONAL = "toyblocks_diagonals.fact:Diagonal"
TWIST = "toyblocks_diagonals.skill:Twist"


@pytest.fixture
def offer(monkeypatch, request):
    """Activates classes, or references into the example, for one test."""
    monkeypatch.setattr(plugins, "_activated", {})
    monkeypatch.syspath_prepend(EXAMPLE)
    # A registry remembers what a reference gave, so each test has a module of its own.
    module = types.ModuleType(f"offered_{abs(hash(request.node.name))}")
    monkeypatch.setitem(sys.modules, module.__name__, module)

    def activate(*offered):
        for one in offered:
            if isinstance(one, type):
                setattr(module, one.__name__, one)
                one = f"{module.__name__}:{one.__name__}"
            plugins.activate([one])

    return activate


class FarFrom(PositionPredicate):
    name = "far_from"
    arguments = ("block", "block")
    english = English("{0} is far from {1}", "put {0} far from {1}")

    def slack(self, fact, scene, centres, strict):
        first, second = map(scene.slot, fact.args)
        return np.linalg.norm(centres[:, first] - centres[:, second], axis=1) - 0.4


class Shown(Predicate):
    name = "shown"
    arguments = ("block", "block")
    english = English("{0} is shown to {1}", "show {0} to {1}")

    def holds(self, fact, scene, strict):
        return False


class Show(Skill):
    name = "show"
    step_parameters = 2
    actions = """(:action show :parameters (?a - block ?b - block)
                  :precondition (and (handempty) (diagonal ?b) (clear ?a)) :effect (shown ?a ?b))"""

    def fit(self, request):
        return carry(request)

    def fault(self, request, after):
        return ""


def steps_of(rollout):
    assert (rollout.failure, rollout.detail) == ("", "")
    return [attempt.step(rollout.scene.names) for attempt in rollout.attempts[:-1]]


def test_the_examples_skill_is_planned_with_ours_and_works(offer, built, goal, pursue):
    offer(DIAGONAL, TWIST)
    rollout = pursue(built(a=(0.45, -0.1), x="a", b=(0.55, 0.15)), goal("diagonal a", "on x b"))
    assert steps_of(rollout) == ["(pick x)", "(place x b)", "(twist a)"]
    w, _, _, z = rollout.frames.block_poses[-1, 0, 3:]
    assert np.degrees(2 * np.arctan(z / w)) == pytest.approx(40, abs=2)
    assert "twist" in commands()


def test_a_plug_ins_fact_is_undone_by_moving_its_block(offer, built, goal, pursue):
    offer(DIAGONAL)
    assert steps_of(pursue(built(a=(0.5, 0, 40)), goal("not diagonal a"))) == ["(pick a)", "(place a table)"]


def test_a_fact_about_positions_needs_no_skill(offer, built, goal, pursue):
    offer(FarFrom)
    rollout = pursue(built(a=(0.5, 0.05), b=(0.5, -0.05)), goal("far_from a b"))
    assert len(steps_of(rollout)) == 4
    assert np.linalg.norm(np.subtract(*rollout.frames.block_poses[-1, :, :3])) > 0.4


def test_what_an_action_needs_is_achieved_first_and_two_blocks_need_not_be_on_the_table(offer, built, goal):
    offer(DIAGONAL, TWIST, Shown, Show)
    scene = built(x=(0.45, -0.1), a="x", b=(0.55, 0.15))
    steps, _ = search(scene, [Goal(target, scene) for target in targets_in(scene, goal("shown a b"))])
    assert [step.text(scene.names) for step in steps] == ["(twist b)", "(show a b)"]


def test_a_fact_that_nothing_achieves_is_refused(offer, built, goal):
    offer(Shown)
    problem = Problem("showing", built(a=(0, 0), b=(0, 1)).blocks, goal("shown a b"))
    with pytest.raises(InputError, match="showing: the goal cannot be reached: no skill has 'shown' among its effects"):
        check_plannable(problem, PhysicsSettings())


def test_a_goal_that_no_layout_satisfies_is_refused(offer, goal):
    offer(FarFrom)
    spread = goal(*(f"far_from {one} {other}" for one, other in combinations("abcd", 2)))
    with pytest.raises(InputError, match="spread: the goal cannot be reached: in none of 6 trial scenes"):
        check_plannable(Problem("spread", blocks_from_names(list("abcd")), spread), PhysicsSettings())


@pytest.mark.parametrize(
    ("parameters", "precondition", "cause"),
    [
        ("?a - block", "(clear ?a", "not valid PDDL"),
        ("?a - block", "(shiny ?a)", "'shiny', which is no fact"),
        ("?a - block", "(on ?a)", "takes 2 arguments"),
        ("?a - block", "(clear ?b)", "not among its parameters"),
        ("?a - block", "(not (clear ?a))", "STRIPS"),
        ("?a - cube", "(clear ?a)", "needs one of the types"),
        ("?o - orientation ?a - block", "(clear ?a)", "first parameter"),
        ("?a - block ?way - option", "(clear ?a)", "no `options`"),
    ],
)
def test_a_broken_action_gets_a_message_that_names_its_plug_in(offer, parameters, precondition, cause):
    text = f"(:action show :parameters ({parameters}) :precondition {precondition} :effect (square ?a))"
    offer(type("Broken", (Show,), {"actions": text}))
    with pytest.raises(InputError, match=f"Broken' can't be used: .*{cause}"):
        SKILLS["show"]
