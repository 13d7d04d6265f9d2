"""Ways out of dead ends, and out of steps that fail however they are tried."""

from dataclasses import replace

import numpy as np

from toyblocks.keys import keyed_rng
from toyblocks.planning.obstructions import Setback
from toyblocks.planning.preludes import turn_first
from toyblocks.planning.refine import make_plan
from toyblocks.planning.symbols import Goal
from toyblocks.robots import load_robot
from toyblocks.tasks.goals import targets_in
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Problem
from toyblocks.vecgen.engine import Engine
from toyblocks.vecgen.generation.episodes import planned_scene
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.facts import holds
from toyblocks.world.steps import Step


def test_a_step_that_fails_with_every_grasp_is_done_elsewhere(built, goal, pursue):
    """The fault drops the block in every place on `b`, until `b` has been moved."""
    scene = built(a=(0.42, -0.15), b=(0.55, 0.15))
    tried = []

    def fault(step, path):
        tried.append(step.text(scene.names))
        if tried[-1] != "(place a b)" or "(place b table)" in tried:
            return path
        actions = path.actions.copy()
        actions[:, -1] = np.minimum(np.arange(len(actions)) * 0.002 + 0.04, 0.08)
        return replace(path, actions=actions)

    rollout = pursue(scene, goal("on a b"), fault)
    assert (rollout.failure, rollout.replans) == ("", 3)
    steps = [attempt.step(scene.names) for attempt in rollout.attempts[:-1]]
    assert steps == ["(pick b)", "(place b table)", "(pick a)", "(place a b)"]


def test_a_neighbour_that_a_step_keeps_knocking_is_cleared_away(built, goal):
    scene = built(a=(0.42, -0.15), x=(0.42, -0.09), b=(0.55, 0.15))
    knock = Setback(Step("pick", (0,)), disturbed=(1,))
    once, often = Engine().run(make_plan(scene, goal("on a b"), (0,), setbacks=[knock] * count) for count in (1, 3))
    assert [planned.step.text(scene.names) for planned in once.steps] == ["(pick a)", "(place a b)"]
    assert often.steps[0].step.text(scene.names) == "(pick x)" and often.steps[0].clearing


def test_a_small_arm_clears_its_place_for_flips_of_the_stack_that_holds_the_block(built, goal):
    robot = load_robot("so101")
    scene = built(0.025, w=(0.265, 0.02, -19), a="w", e=(0.26, -0.045, -21), t=(0.18, 0.1, 21))
    scene = replace(scene, robot=robot, arm=robot.arm.home, fingers=robot.home_fingers)
    turned = goal("face_up a three", "face_up w four")
    (target,) = targets_in(scene, turned)
    (prelude,) = Engine().run([turn_first(scene, Goal(target, scene), keyed_rng(0))])
    assert holds(turned, prelude.scene)
    assert any(planned.reason == "w stands where blocks are turned" for planned in prelude.steps)


def test_a_block_whose_push_fails_is_placed_beside_its_neighbour(built, goal, pursue):
    """The fault holds the arm still in every push."""
    scene = built(a=(0.5, -0.08), b=(0.5, 0))

    def fault(step, path):
        return replace(path, actions=path.actions[[0] * len(path.actions)]) if step.skill == "push" else path

    rollout = pursue(scene, goal("next_to a b"), fault)
    assert (rollout.failure, rollout.misses) == ("", ("push",) * 3)
    assert [attempt.skill for attempt in rollout.attempts] == ["pick", "place", "done"]


def test_neighbours_are_not_pushed_together_only_to_be_parted_again(goal):
    problem = Problem("row", blocks_from_names(list("abcdefghk")), goal("next_to a b", "next_to c b"))
    for _, plan in Engine().run(planned_scene(problem, PhysicsSettings(), 0, episode) for episode in range(16)):
        steps = [planned.step for planned in plan.steps]
        assert steps
        for index, step in enumerate(steps):
            if step.skill == "push":
                assert not {later.blocks[0] for later in steps[index + 1 :]} & set(step.blocks)
