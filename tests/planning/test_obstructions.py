"""Each kind of obstruction in a built scene: the way is cleared when it is blocked, and only then."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest

from toyblocks.cli import main
from toyblocks.planning.plan import Plan
from toyblocks.robots import load_robot
from toyblocks.vecgen.engine import Engine
from toyblocks.vecgen.episode import first_plan
from toyblocks.world.formulas import And, Or
from toyblocks.world.regions import Region


@pytest.fixture
def solve(pursue):
    """The steps and their reasons, once the plan has worked in physics at the first try."""

    def run(scene, goal):
        (plan,) = Engine().run([first_plan(scene, goal, (0,))])
        rollout = pursue(scene, goal)
        steps = [planned.step.text(scene.names) for planned in plan.steps]
        assert (rollout.failure, rollout.misses) == ("", ())
        assert [attempt.step(scene.names) for attempt in rollout.attempts[:-1]] == steps
        assert Plan.from_json(plan.to_json()) == plan
        return steps, [planned.reason for planned in plan.steps]

    return run


def test_a_block_on_top_is_unstacked(built, goal, solve):
    steps, reasons = solve(built(a=(0.45, -0.1), c="a", b=(0.55, 0.15)), goal("on a b"))
    assert steps == ["(pick c)", "(place c table)", "(pick a)", "(place a b)"]
    assert reasons[0] == "c stands on a, which (pick a) needs clear" and reasons[2:] == ["", ""]


def test_unstacking_that_the_goal_asks_for_is_not_clearing(built, goal, solve):
    assert solve(built(a=(0.45, -0.1), c="a"), goal("clear a")) == (["(pick c)", "(place c table)"], ["", ""])


def test_a_neighbour_on_one_side_only_changes_the_grasp(built, goal, solve):
    scene = built(a=(0.45, -0.1), c=(0.45, -0.056), b=(0.55, 0.15))
    assert solve(scene, goal("on a b")) == (["(pick a)", "(place a b)"], ["", ""])


def test_neighbours_on_both_sides_cost_one_move(built, goal, solve):
    steps, reasons = solve(built(a=(0.45, -0.1), c=(0.45, -0.056), d=(0.494, -0.1), b=(0.55, 0.15)), goal("on a b"))
    assert steps[:2] in (["(pick c)", "(place c table)"], ["(pick d)", "(place d table)"])
    assert steps[2:] == ["(pick a)", "(place a b)"]
    assert reasons[0] == "(pick a) needs the side where c or d stands"


def test_a_neighbour_that_has_to_move_anyway_is_moved_first(built, goal, solve):
    scene = built(a=(0.45, -0.1), c=(0.45, -0.056), d=(0.494, -0.1), b=(0.55, 0.2), e=(0.38, 0.12))
    assert solve(scene, goal("on a b", "on d e"))[0] == ["(pick d)", "(place d e)", "(pick a)", "(place a b)"]


def test_a_flip_is_blocked_only_on_the_side_that_the_fingers_need(built, goal, solve):
    assert solve(built(a=(0.5, 0), c=(0.5, 0.05)), goal("ori_of a o20"))[0] == ["(flip a left)"]
    steps, reasons = solve(built(a=(0.5, 0), c=(0.544, 0)), goal("ori_of a o20"))
    assert len(steps) == 3 and "(flip a left) needs the side where c stands" in reasons[0]


def test_stacks_beside_the_destination_are_in_the_hands_way(built, goal, solve):
    stacks = {"c": (0.5, 0.145), "d": "c", "e": (0.545, 0.1), "f": "e"}
    steps, reasons = solve(built(a=(0.42, -0.18), b=(0.5, 0.1), **stacks), goal("on a b"))
    assert len(steps) == 4 and steps[1].endswith("table)") and steps[2:] == ["(pick a)", "(place a b)"]
    assert reasons[0].startswith("(place a b) needs room to land where")


def test_a_flip_that_is_out_of_reach_takes_another_route(built, goal, solve):
    steps, reasons = solve(built(b=(0.35, 0), a="b"), goal("ori_of a o13"))
    assert len(steps) == 3 and "(flip a backward) is out of reach there" in reasons[0]


def test_a_tall_tower_is_begun_within_reach(built, goal, solve):
    names = "abcdefghij"
    spots = {name: (0.38 + 0.12 * (index % 3), -0.24 + 0.12 * (index // 3)) for index, name in enumerate(names[:-1])}
    scene = built(0.05, 0.05, j=(0.7, 0.3), **spots)
    steps, reasons = solve(scene, goal(*(f"on {upper} {lower}" for upper, lower in pairwise(names))))
    assert steps[:2] == ["(pick j)", "(place j table)"] and reasons[0].endswith("is out of reach there")


def test_a_block_whose_faces_are_blocked_in_the_middle_is_taken_by_a_corner(built, goal, solve):
    scene = built(0.0493, a=(0.482, -0.034, 28), b=(0.417, -0.042, -13), c=(0.552, 0.004, -3), d=(0.539, -0.065, -12))
    assert solve(scene, goal("on a b"))[0] == ["(pick b)", "(place b table)", "(pick a)", "(place a b)"]


@pytest.mark.parametrize(("robot", "side"), [("panda", 2), ("panda", 3), ("fr3_robotiq", 2)])
def test_a_pack_in_which_no_block_can_be_grasped_is_shoved_open(built, goal, pursue, robot, side):
    cells = product(range(side), repeat=2)
    packed = built(**{name: (0.48 + 0.042 * x, 0.042 * y) for name, (x, y) in zip("abcdefghi", cells, strict=False)})
    robot = load_robot(robot)
    rollout = pursue(replace(packed, robot=robot, arm=robot.arm.home, fingers=robot.home_fingers), goal("on a d"))
    assert (rollout.failure, rollout.detail) == ("", "")
    assert rollout.attempts[0].skill == "shove" and rollout.attempts[0].clearing
    upper, lower = rollout.frames.block_poses[-1, [0, 3], :3]
    assert upper - lower == pytest.approx([0, 0, 0.04], abs=0.005)


def test_a_scene_with_no_way_in_is_given_up_with_the_cause(built, goal, pursue):
    """The bin's walls leave no room to shove."""
    packed = built(a=(0.5, 0), b=(0.542, 0), c=(0.5, 0.042), d=(0.542, 0.042))
    tight_bin = Region("red_bin", "bin", (0.521, 0.021), (0.15, 0.15))
    rollout = pursue(replace(packed, regions=(tight_bin,)), goal("on a d"))
    assert rollout.failure == "no plan was found" and "needs the side where" in rollout.detail
    assert len(rollout.frames) == 0


def test_plan_explains_its_extra_steps(tmp_path, capsys):
    path = tmp_path / "buried.pddl"
    path.write_text(
        "(define (problem p) (:objects a b c) (:init (on c a) (on_table a) (on_table b) (clear b)) (:goal (on a b)))"
    )
    with pytest.raises(SystemExit) as ended:
        main(["plan", str(path), "--seed", "3", "--explain"])
    printed = capsys.readouterr()
    lines = printed.out.splitlines()
    assert "goal: (on a b)\ntask: Put the A block on the B block.\n" in printed.err
    assert ended.value.code == 0
    assert lines[0] == "(pick c) ; c stands on a, which (pick a) needs clear" and lines[-1] == "(place a b)"


def test_a_tower_that_is_too_tall_for_its_scene_is_not_begun(built, goal, pursue):
    names = "abcdefghij"
    scene = built(0.06, **{name: (0.38 + 0.12 * (at % 3), -0.24 + 0.12 * (at // 3)) for at, name in enumerate(names)})
    rollout = pursue(scene, goal(*(f"on {upper} {lower}" for upper, lower in pairwise(names))))
    assert rollout.failure == "no plan was found" and "tower" in rollout.detail


def test_a_goal_of_sixty_random_clauses_gets_a_plan(built, goal):
    rng = np.random.default_rng(0)
    names = list("abcdefgh")
    arities = {"on": 2, "next_to": 2, "on_table": 1, "clear": 1, "readable": 1}

    def condition():
        fact = rng.choice(list(arities))
        blocks = rng.choice(names, arities[fact], replace=False)
        return " ".join(["not"] * rng.integers(2) + [fact, *blocks])

    clauses = And(tuple(Or(goal(condition(), condition(), condition()).parts) for _ in range(60)))
    scene = built(**{name: (0.4 + 0.2 * (at % 2), -0.21 + 0.14 * (at // 2), 20) for at, name in enumerate(names)})
    (plan,) = Engine().run([first_plan(scene, clauses, (0,))])
    assert not plan.failure and plan.steps
