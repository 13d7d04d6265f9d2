"""Goals about where blocks stand, carried out in physics and judged by arithmetic on the last frame."""

import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from toyblocks.planning.plan import Plan
from toyblocks.robots import load_robot
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Clutter, Problem
from toyblocks.vecgen.engine import Engine
from toyblocks.vecgen.episode import first_plan
from toyblocks.vecgen.generation.episodes import attempt_all, planned_scene
from toyblocks.world.areas import Rectangle
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.regions import Region

EDGE = 0.04
READABLE = "o2"
WAYS = {"left": (0, -1), "right": (0, 1), "front": (1, 0), "back": (-1, 0)}
DIRECTIONS = {"left_of": "left", "right_of": "right", "in_front_of": "front", "behind": "back"}


@pytest.fixture
def finish(pursue):
    """The steps, and each block's last (x, y, z), of an episode that needed no second try."""

    def run(scene, goal):
        rollout = pursue(replace(scene, rules=2), goal)
        assert (rollout.failure, rollout.detail, rollout.misses) == ("", "", ())
        steps = [attempt.step(scene.names) for attempt in rollout.attempts[:-1]]
        return steps, dict(zip(scene.names, rollout.frames.block_poses[-1, :, :3], strict=True))

    return run


def is_row(ends, names):
    steps = np.array([ends[right] - ends[left] for left, right in pairwise(names)])
    return (np.abs(steps[:, 0]) < EDGE / 4).all() and ((steps[:, 1] > EDGE) & (steps[:, 1] < EDGE + 0.01)).all()


@pytest.mark.parametrize("fact", DIRECTIONS)
def test_a_direction_moves_the_block_that_it_is_about(built, goal, finish, fact):
    way = np.array(WAYS[DIRECTIONS[fact]])
    steps, ends = finish(built(a=tuple((0.5, 0) - 0.1 * way), b=(0.5, 0)), goal(f"{fact} a b"))
    assert steps == ["(pick a)", "(place a table)"]
    assert (ends["a"] - ends["b"])[:2] @ way >= EDGE


def test_a_negated_direction_ends_no_further_that_way_at_all(built, goal, finish):
    steps, ends = finish(built(a=(0.4, -0.01), b=(0.55, 0)), goal("not left_of a b"))
    assert len(steps) == 2 and ends["a"][1] >= ends["b"][1]


def test_the_other_block_makes_way_at_the_edge_of_the_table(built, goal, finish):
    _, ends = finish(built(a=(0.4, 0.1), b=(0.5, -0.255)), goal("left_of a b"))
    assert ends["b"][1] - ends["a"][1] >= EDGE and ends["a"][1] > -0.263


def test_a_chain_of_directions_is_turned_round(built, goal, finish):
    names = "abcde"
    scene = built(**{name: (0.36 + 0.07 * index, 0.2 - 0.1 * index) for index, name in enumerate(names)})
    _, ends = finish(scene, goal(*(f"in_front_of {one} {other}" for one, other in pairwise(names))))
    assert (np.diff([ends[name][0] for name in names]) <= -EDGE).all()


def test_a_direction_of_a_stacked_block_places_its_base(built, goal, finish):
    steps, ends = finish(built(a=(0.4, -0.2), b=(0.5, 0.15), c=(0.55, 0)), goal("on a b", "left_of a c"))
    assert steps == ["(pick b)", "(place b table)", "(pick a)", "(place a b)"]
    assert ends["c"][1] - ends["a"][1] >= EDGE and ends["a"][2] > EDGE


@pytest.mark.parametrize("side", WAYS)
def test_a_block_is_put_against_each_side(built, goal, finish, side):
    steps, ends = finish(built(a=(0.4, -0.2, 20), b=(0.52, 0.05)), goal(f"on_{side} a b"))
    assert steps == ["(pick a)", "(place a table)"]
    assert (ends["a"] - ends["b"])[:2] == pytest.approx(np.multiply(WAYS[side], EDGE + 0.005), abs=0.003)


def test_a_negated_side_is_left(built, goal, finish):
    steps, ends = finish(built(a=(0.5, -0.045), b=(0.5, 0)), goal("not on_left a b"))
    assert len(steps) == 2 and np.linalg.norm(ends["a"] - ends["b"]) > EDGE + 0.01


def test_a_row_that_is_begun_is_carried_on(built, goal, finish):
    scene = built(c=(0.5, -0.045), a=(0.5, 0), t=(0.4, 0.2, 25))
    steps, ends = finish(scene, goal("on_left c a", "on_left a t"))
    assert steps == ["(pick t)", "(place t table)"] and is_row(ends, "cat")


@pytest.mark.parametrize("robot", ["panda", "fr3_robotiq"])
def test_a_row_is_built_from_the_left_where_the_table_is_full(built, goal, finish, robot):
    names = "abcdefghijkl"
    places = {name: (0.36 + 0.14 * (index % 3), -0.23 + 0.15 * (index // 3), 20) for index, name in enumerate(names)}
    robot = load_robot(robot)
    scene = replace(built(**places), robot=robot, arm=robot.arm.home, fingers=robot.home_fingers)
    row = "ladje"
    steps, ends = finish(scene, goal(*(f"on_left {left} {right}" for left, right in pairwise(row))))
    last_places = [max(index for index, step in enumerate(steps) if step == f"(place {name} table)") for name in row]
    assert is_row(ends, row) and last_places == sorted(last_places)


def test_a_block_gets_four_neighbours(built, goal, finish):
    scene = built(a=(0.5, 0, 25), b=(0.38, -0.2), c=(0.38, 0.2), d=(0.62, -0.2), e=(0.62, 0.2))
    _, ends = finish(scene, goal(*(f"next_to a {other}" for other in "bcde")))
    assert all(np.linalg.norm(ends[other] - ends["a"]) < EDGE + 0.01 for other in "bcde")


def test_towers_side_by_side_rise_in_an_order_that_leaves_the_hand_room(built, goal, finish):
    scene = built(0.035, a=(0.38, -0.2), b=(0.38, 0), c=(0.38, 0.2), d=(0.62, -0.2), e=(0.62, 0), f=(0.62, 0.2))
    _, ends = finish(scene, goal("on_left a e", "on b a", "on c b", "on d c", "on f e"))
    assert [round(ends[name][2] / 0.035 - 0.5) for name in "abcdef"] == [0, 1, 2, 3, 0, 1]


@pytest.mark.parametrize("kind", ["bin", "zone"])
def test_blocks_fill_a_region_from_which_another_is_taken(built, goal, finish, kind):
    region = Region(f"blue_{kind}", kind, (0.52, 0.14), (0.19, 0.19), yaw=0.2)
    scene = built(a=(0.38, -0.2), b=(0.5, -0.2), c=(0.62, -0.2), d=(0.4, -0.07), x=(0.52, 0.14))
    wanted = goal(*(f"in {name} {region.name}" for name in "abcd"), f"not in x {region.name}")
    steps, ends = finish(replace(scene, regions=(region,)), wanted)
    assert len(steps) == 10 and f"(place a {region.name})" in steps and "(place x table)" in steps
    turn = np.array([[np.cos(0.2), -np.sin(0.2)], [np.sin(0.2), np.cos(0.2)]])
    off_middle = {name: np.abs((end[:2] - region.centre) @ turn).max() for name, end in ends.items()}
    assert max(off_middle[name] for name in "abcd") < 0.095 - EDGE / 4 and off_middle["x"] > 0.095


def test_a_block_that_is_cleared_away_is_not_left_in_a_region(built, goal, finish):
    zones = (Region("red_zone", "zone", (0.5, 0.13), (0.32, 0.2)), Region("blue_zone", "zone", (0.6, -0.1), (0.1, 0.2)))
    _, ends = finish(replace(built(a=(0.45, -0.01), x="a"), regions=zones), goal("clear a"))
    assert ends["x"][0] < 0.55 - EDGE / 2 or ends["x"][1] < -0.2 - EDGE / 2
    assert ends["x"][1] < 0.03 - EDGE / 2


def test_blocks_are_put_down_only_in_the_area(built, goal, finish):
    area = Rectangle((0.36, -0.25), (0.5, -0.02))
    scene = built(a=(0.55, 0.2), b=(0.6, 0.05, 20), x="a", y="b")
    _, ends = finish(replace(scene, areas=(area,)), goal("on_left a b"))
    for end in ends.values():
        assert 0.358 < end[0] < 0.502 and -0.252 < end[1] < -0.018


def test_what_hides_a_glyph_is_cleared_away(built, goal, finish):
    scene = built(a=(0.45, 0, 0, READABLE), x=(0.51, 0.01))
    steps, ends = finish(scene, goal("readable a"))
    ahead, aside, _ = ends["x"] - ends["a"]
    assert len(steps) == 2
    assert not (0 < ahead < 2 * EDGE and abs(aside) < 0.75 * EDGE)
    (plan,) = Engine().run([first_plan(replace(scene, rules=2), goal("readable a"), (0,))])
    assert plan.steps[0].reason == "x would hide a"


def test_readable_neighbours_stand_side_by_side(built, goal, finish):
    scene = built(c=(0.4, 0, 0, READABLE), a=(0.5, 0, 0, READABLE), t=(0.6, 0, 0, READABLE))
    _, ends = finish(scene, goal("next_to c a", "next_to a t", *(f"readable {name}" for name in "cat")))
    assert is_row(ends, "cat") or is_row(ends, "tac")


def test_a_plan_with_homes_survives_json(built, goal):
    scene = replace(built(a=(0.4, -0.2, 0, READABLE), b=(0.52, 0.05)), rules=2)
    (plan,) = Engine().run([first_plan(scene, goal("on_left a b", "readable a"), (0,))])
    assert plan.homes and plan.unhidden and Plan.from_json(json.loads(json.dumps(plan.to_json()))) == plan


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [("on a b", ["(place a b)"]), ("left_of a b", ["(place a table)"]), ("on b c", ["(place a table)", "(pick b)"])],
)
def test_a_plan_begins_by_putting_down_a_held_block(goal, wanted, expected):
    init = goal("holding a", "on_table b", "on_table c").parts
    problem = Problem("held", blocks_from_names(list("abc")), goal(wanted), init, clutter=Clutter(0, 0))
    (rollout,) = attempt_all([problem], 1)
    steps = [attempt.step(rollout.scene.names) for attempt in rollout.attempts]
    assert not rollout.failure and steps[: len(expected)] == expected


def test_a_row_keeps_off_the_place_where_a_small_arm_flips_its_letters(goal):
    word = goal("on_left l o", "on_left o g", *(f"readable {name}" for name in "log"))
    problem = Problem("log", blocks_from_names(list("logx")), word, robot=load_robot("so101"))
    planned = Engine().run(planned_scene(problem, PhysicsSettings(), 0, episode) for episode in range(4))
    for _, plan in planned:
        assert not plan.failure and any(entry.step.skill == "flip" for entry in plan.steps)


@pytest.mark.parametrize("kind", ["bin", "zone"])
def test_a_row_goes_into_the_region_of_one_of_its_blocks(built, goal, finish, kind):
    region = Region(f"red_{kind}", kind, (0.52, 0.12), (0.13, 0.16))
    scene = replace(built(a=(0.4, -0.2), b=(0.55, -0.15)), regions=(region,))
    _, ends = finish(scene, goal("on_left a b", f"in a {region.name}"))
    assert is_row(ends, "ab") and (np.abs(ends["a"][:2] - region.centre) < [0.055, 0.07]).all()


def test_towers_that_are_to_be_neighbours_are_not_pushed_up_to_one_that_stands_askew(built, goal, finish):
    scene = built(0.033, a=(0.4, -0.2), b=(0.4, 0.2), c=(0.62, -0.2), d=(0.53, 0.05, 29))
    steps, _ = finish(scene, goal("on a c", "on b d", "next_to c d"))
    assert not any(step.startswith("(push") for step in steps)
