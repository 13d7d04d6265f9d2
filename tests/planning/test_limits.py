"""What a robot can't do is planned around, or refused before any job."""

from dataclasses import replace

import pytest

from toyblocks import InputError, PhysicsSettings
from toyblocks.planning import domain
from toyblocks.planning.limits import check_plannable
from toyblocks.planning.search import search
from toyblocks.planning.symbols import Goal
from toyblocks.robots import load_robot
from toyblocks.skills.flip import Flip
from toyblocks.tasks.goals import targets_in
from toyblocks.tasks.problem import Problem
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.orientations import NAMES, TURNED


@pytest.fixture
def without_flips(monkeypatch):
    """Takes these directions from every robot."""

    def take(*ways):
        monkeypatch.setattr(Flip, "unable", lambda self, robot, option: "its wrist is stiff" if option in ways else "")
        domain._is_able.cache_clear()

    yield take
    domain._is_able.cache_clear()


def test_every_orientation_is_reached_with_one_direction_of_flip(without_flips, built, goal):
    without_flips("left", "right", "backward")
    scene = built(a=(0.5, 0))
    for name in NAMES:
        steps, _ = search(scene, [Goal(target, scene) for target in targets_in(scene, goal(f"ori_of a {name}"))])
        orientation = 0
        for step in steps:
            assert step.option in ("cw", "ccw", "forward")
            orientation = TURNED[step.option][orientation]
        assert NAMES[orientation] == name


def test_a_goal_that_may_need_a_flip_is_refused_to_a_robot_without_any(without_flips, goal):
    without_flips("left", "right", "forward", "backward")
    blocks = blocks_from_names(["a", "b"])
    check_plannable(Problem("stacking", blocks, goal("on a b")), PhysicsSettings())
    with pytest.raises(InputError, match=r"a may need a turn that panda can't make \(flip .*: its wrist is stiff\)"):
        check_plannable(Problem("reading", blocks, goal("readable a")), PhysicsSettings())


def test_an_arm_that_cannot_push_places_a_neighbour(built, goal, pursue):
    robot = load_robot("so101")
    x, y = robot.workspace.centre
    scene = built(0.025, a=(x, y - 0.07, 20), b=(x, y + 0.03))
    rollout = pursue(replace(scene, robot=robot, arm=robot.arm.home, fingers=robot.home_fingers), goal("next_to a b"))
    assert (rollout.failure, rollout.detail) == ("", "")
    assert [attempt.skill for attempt in rollout.attempts] == ["pick", "place", "done"]


SQUARE = ("on_left a b", "on_front c a", "on_front d b")


def test_a_goal_that_packs_blocks_in_a_square_is_refused_by_their_names(goal):
    problem = Problem("square", blocks_from_names(list("abcde")), goal(*SQUARE, "on_left e a"))
    with pytest.raises(InputError, match="a, b, c and d would end packed together"):
        check_plannable(problem, PhysicsSettings())


def test_a_packed_start_is_refused_only_if_it_must_be_opened_by_an_arm_that_cannot_shove(goal):
    packed = Problem("packed", blocks_from_names(list("abcdx")), goal("on a x"), goal(*SQUARE).parts)
    check_plannable(packed, PhysicsSettings())
    packed = replace(packed, robot=load_robot("so101"))
    check_plannable(replace(packed, goal=goal("on x a")), PhysicsSettings())
    with pytest.raises(InputError, match=r"a, b, c and d start packed together.*shove: with 5 joints"):
        check_plannable(packed, PhysicsSettings())
