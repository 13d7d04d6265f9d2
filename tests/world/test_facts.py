from dataclasses import replace

import numpy as np
import pytest

from toyblocks.robots import panda as robot
from toyblocks.world import orientations
from toyblocks.world.facts import held_block, holds, observe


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
    scene.poses[0, :3] = robot.tool_transform(scene.arm)[:3, 3]
    gripping = replace(scene, fingers=np.full(2, 0.02))
    assert (held_block(scene), held_block(gripping)) == (None, 0)
    expected = "(holding a) (ori_of a o1) (on_table b) (clear b) (ori_of b o1)"
    assert " ".join(map(str, observe(gripping))) == expected
