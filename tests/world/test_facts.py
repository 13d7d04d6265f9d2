from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from toyblocks.poses import quat_to_matrix
from toyblocks.world import orientations
from toyblocks.world.facts import held_block, hiding, holds, observe
from toyblocks.world.formulas import Fact
from toyblocks.world.glyphs import prints
from toyblocks.world.predicates import FACTS
from toyblocks.world.regions import Region


@pytest.mark.parametrize(
    ("offset", "on", "not_on"), [(0.009, True, False), (0.015, False, False), (0.021, False, True)]
)
def test_a_block_that_hangs_half_off_is_neither_on_nor_off(built, goal, offset, on, not_on):
    scene = built(b=(0.5, 0), a="b")
    scene.poses[1, 0] += offset
    assert (holds(goal("on a b"), scene), holds(goal("not on a b"), scene)) == (on, not_on)


def test_a_block_in_the_air_is_on_nothing(built, goal):
    scene = built(b=(0.5, 0), a="b")
    scene.poses[1, 2] += 0.006
    assert holds(goal("not on a b", "not on_table a", "clear b", "on_table b"), scene)


@pytest.mark.parametrize(("yaw", "strictly"), [(14, True), (16, False)])
def test_orientations_are_strict_only_as_goals(built, goal, yaw, strictly):
    scene = built(a=(0.5, 0, yaw, "o2"))
    for fact in ("ori_of a o2", "face_front a five", "readable a"):
        assert holds(goal(fact), scene) == strictly and holds(goal(fact), scene, strict=False)
    assert holds(goal("face_up a one"), scene)


@pytest.mark.parametrize(
    ("name", "readable"), [("a", {"o2"}), ("h", {"o2", "o10"}), ("x", {"o2", "o6", "o10", "o14"}), ("red", set())]
)
def test_readable_follows_the_glyphs_symmetry(built, goal, name, readable):
    scenes = {one: built(**{name: (0.5, 0, 0, one)}) for one in orientations.NAMES}
    assert {one for one, scene in scenes.items() if holds(goal(f"readable {name}"), scene)} == readable


def test_next_to_allows_a_centimetre_on_the_table(built, goal):
    beside = goal("next_to a b", "next_to b a")
    assert holds(beside, built(a=(0.5, 0), b=(0.5, 0.049)))
    assert not holds(beside, built(a=(0.5, 0), b=(0.5, 0.051)))
    assert not holds(beside, built(a=(0.5, 0), b="a"))


def test_a_block_is_held_only_between_closed_fingers(built):
    scene = built(a=(0.5, 0), b=(0.6, 0.1))
    scene.poses[0, :3] = scene.robot.tool_transform(scene.arm)[:3, 3]
    gripping = replace(scene, fingers=np.full(2, 0.02))
    assert (held_block(scene), held_block(gripping)) == (None, 0)
    expected = "(holding a) (ori_of a o1) (on_table b) (clear b) (ori_of b o1)"
    assert " ".join(map(str, observe(gripping))) == expected


@pytest.mark.parametrize(
    ("direction", "side", "way"),
    [
        ("left_of", "on_left", (0, -1)),
        ("right_of", "on_right", (0, 1)),
        ("in_front_of", "on_front", (1, 0)),
        ("behind", "on_back", (-1, 0)),
    ],
)
def test_directions_and_sides_are_as_the_front_camera_sees_them(built, goal, direction, side, way):
    def at(along, across=0.0):
        x, y = np.array([0.5, 0]) + along * np.array(way) + across * np.array(way)[::-1]
        return built(a=(x, y), b=(0.5, 0))

    further = goal(f"{direction} a b")
    not_further = goal(f"not {direction} a b")
    assert holds(further, at(0.04, 0.2)) and not holds(further, at(0.039, 0.2))
    assert holds(not_further, at(0, 0.2)) and not holds(not_further, at(0.001, 0.2))
    beside = goal(f"{side} a b")
    assert holds(beside, at(0.045, 0.009))
    assert not any(holds(beside, scene) for scene in (at(0.045, 0.011), at(0.051), at(-0.045), at(0, 0.045)))
    assert not holds(goal(f"not {side} a b"), at(0.045, 0.019)) and holds(goal(f"not {side} a b"), at(0.044, 0.021))


def test_a_block_is_in_a_region_when_it_rests_well_inside_the_border(built, goal):
    turned = Region("red_bin", "bin", (0.5, 0), (0.1, 0.2), np.pi / 2)

    def judged(scene, name="a"):
        scene = replace(scene, regions=(turned,))
        return holds(goal(f"in {name} red_bin"), scene), holds(goal(f"not in {name} red_bin"), scene)

    assert judged(built(a=(0.589, 0.039))) == (True, False)
    assert judged(built(a=(0.591, 0))) == judged(built(a=(0.5, 0.049))) == (False, False)
    assert judged(built(a=(0.5, 0.051))) == (False, True)
    assert judged(built(a=(0.5, 0), b="a"), "b") == (True, False)
    in_the_air = built(a=(0.5, 0))
    in_the_air.poses[0, 2] += 0.01
    assert judged(in_the_air) == (False, True)
    assert Fact("in", ("a", "red_bin")) in observe(replace(built(a=(0.5, 0)), regions=(turned,)))


@pytest.mark.parametrize(
    ("other", "hides"),
    [((0.579, 0), True), ((0.581, 0), False), ((0.545, 0.029), True), ((0.545, 0.031), False), ((0.455, 0), False)],
)
def test_a_hidden_glyph_is_not_readable_except_by_the_rules_of_format_1(built, goal, other, hides):
    scene = replace(built(a=(0.5, 0, 0, "o2"), b=other, c="a"), rules=2)
    assert holds(goal("readable a"), scene) != hides and hiding(scene)[1, 0] == hides
    assert holds(goal("readable c"), scene) and not holds(goal("not readable a"), scene)
    assert holds(goal("readable a"), replace(scene, rules=1))


@pytest.mark.parametrize(
    ("glyph_faces", "name", "count"),
    [
        ("one", "c", 1),
        ("two", "c", 2),
        ("two", "a", 1),
        ("two", "x", 8),
        ("two", "8", 2),
        ("all", "a", 6),
        ("all", "h", 12),
    ],
)
def test_more_faces_make_more_orientations_readable(built, goal, glyph_faces, name, count):
    scenes = [replace(built(**{name: (0.5, 0, 0, one)}), glyph_faces=glyph_faces) for one in orientations.NAMES]
    assert sum(holds(goal(f"readable {name}"), scene) for scene in scenes) == count


def test_a_readable_block_has_a_print_at_the_front_whose_top_points_up(built, goal):
    normals = dict(zip(orientations.FACES, orientations.FACE_NORMALS, strict=True))
    for orientation in orientations.NAMES:
        scene = replace(built(a=(0.5, 0, 0, orientation)), glyph_faces="all")
        rotation = quat_to_matrix(scene.poses[0, 3:])
        front = prints(scene.blocks[0], "all")[np.argmax(orientations.FACE_NORMALS @ rotation[0])]
        assert holds(goal("readable a"), scene) == (rotation[2] @ normals[front.up] > 0.9)
    assert [one and one.character for one in prints(scene.blocks[0], "two")] == [None] * 4 + ["A", "a"]


@given(st.floats(-0.1, 0.1), st.floats(-0.1, 0.1), st.booleans())
def test_slack_changes_no_faster_than_a_block_moves(built, x, y, strict):
    """So a slack of some millimetres is a promise that the fact survives an error of as many."""
    zone = Region("red_zone", "zone", (0.5, 0), (0.1, 0.1), 0.1)
    scene = replace(built(a=(0.5 + x, y, 0, "o2"), b=(0.5, 0)), regions=(zone,), rules=2)
    centres = np.tile(scene.poses[:, :3], (9, 1, 1))
    turns = np.arange(8) * np.pi / 4
    centres[1:, 0, :2] += 0.003 * np.column_stack([np.cos(turns), np.sin(turns)])
    for name, predicate in FACTS.built_in.items():
        fact = Fact(name, ("a", "red_zone" if "region" in predicate.arguments else "b")[: len(predicate.arguments)])
        if predicate.positional and np.isfinite(slack := predicate.slack(fact, scene, centres, strict)).all():
            assert np.abs(slack - slack[0]).max() < 0.00301
            assert slack[0] == 0 or holds(fact, scene, strict) == (slack[0] > 0)
