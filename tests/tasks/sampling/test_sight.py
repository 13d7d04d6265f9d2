"""What a task names can be seen at the start: held against MuJoCo's rays."""

from dataclasses import replace
from itertools import product

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from toyblocks.errors import InputError
from toyblocks.robots import load_robot
from toyblocks.tasks.checks import check_problem
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.sampling.cubes import Cube
from toyblocks.tasks.sampling.sight import Sight, recognisable
from toyblocks.world.facts import holds
from toyblocks.world.facts.orientation import view_slack
from toyblocks.world.formulas import Fact, blocks_in

FRONT, UP = np.eye(3)[[0, 2]]


def cameras(table_height):
    """The corners of the `randomized` look's range of front cameras."""
    for distance, azimuth, elevation in product((0.85, 1.25), np.radians([-20, 0, 20]), np.radians([18, 45])):
        way = [np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)]
        yield np.array([0.5, 0, table_height + 0.04]) + distance * np.array(way)


def seen_from_every_camera(scene, slot, normal):
    """Whether a ray to the middle of the face with this normal meets that block first."""
    spec = mujoco.MjSpec()
    for pose, size in zip(scene.poses, scene.sizes, strict=True):
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=[size / 2] * 3, pos=pose[:3], quat=pose[3:])
    model = spec.compile()
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    middle = scene.poses[slot, :3] + normal * scene.sizes[slot] / 2
    hit = np.zeros(1, dtype=np.int32)
    for camera in cameras(scene.table_height):
        mujoco.mj_ray(model, data, camera, middle - camera, None, 1, -1, hit)
        if hit[0] != slot:
            return False
    return True


def glyph_normal(scene, slot):
    return Rotation.from_quat(scene.poses[slot, 3:], scalar_first=True).apply([0, 1, 0])


def glyph_is_seen(scene, name):
    slot = scene.slot(name)
    normal = glyph_normal(scene, slot)
    return max(normal @ FRONT, normal @ UP) > 0.85 and seen_from_every_camera(scene, slot, normal)


@pytest.mark.parametrize("generator", ["stack", "flip", "rotate", "towers", "spell", "arrange"])
def test_every_glyph_that_a_task_names_starts_in_view(expanded, starts, generator):
    task = {"generator": generator, "kinds": ["letter"], "problems": 25, "start": "visible"}
    sides = set()
    for problem, scene in starts(expanded(task)):
        for name in blocks_in(problem.goal):
            assert glyph_is_seen(scene, name) and recognisable(scene)[scene.slot(name)]
            sides.add("top" if glyph_normal(scene, scene.slot(name)) @ UP > 0.9 else "front")
    assert sides == {"front", "top"}


def test_a_colour_that_a_task_names_starts_in_view(expanded, starts):
    task = {"generator": "towers", "kinds": ["colour"], "distractors": 8, "stacking": 0.5, "start": "visible"}
    for problem, scene in starts(expanded(task), 25):
        for slot in map(scene.slot, blocks_in(problem.goal)):
            assert any(seen_from_every_camera(scene, slot, normal) for normal in (FRONT, UP))


def test_with_any_start_most_glyphs_are_out_of_sight(expanded, starts):
    drawn = starts(expanded({"generator": "stack", "kinds": ["letter"], "problems": 30, "start": "any"}))
    seen = [recognisable(scene)[scene.slot(name)] for problem, scene in drawn for name in blocks_in(problem.goal)]
    assert 0.15 < np.mean(seen) < 0.5


def test_a_readable_start_has_each_glyph_upright_square_and_in_view(expanded, starts):
    for problem, scene in starts(expanded({"generator": "spell", "problems": 15, "start": "readable"})):
        for name in blocks_in(problem.goal):
            assert holds(Fact("readable", (name,)), replace(scene, rules=2)) and glyph_is_seen(scene, name)


def test_a_glyph_on_every_face_may_start_in_any_orientation(expanded):
    task = {"generator": "flip", "kinds": ["letter"], "problems": 120, "start": "visible"}
    assert len({problem.init[1].args[1] for problem in expanded(task)}) == 8
    assert len({problem.init[1].args[1] for problem in expanded(task, glyph_faces="all")}) == 24


def test_a_task_that_needs_the_glyph_out_of_sight_names_a_colour_or_is_refused(expanded):
    task = {"generator": "rotate", "face": "five", "problems": 10, "start": "visible"}
    for problem in expanded(task):
        assert next(block for block in problem.blocks if block.name == problem.goal.args[0]).colour
    with pytest.raises(InputError, match=r"can't start visible.*`start: any`"):
        expanded({**task, "kinds": ["letter"]})


def test_a_start_that_the_user_fixes_has_its_way_and_the_rest_is_in_view(problem, starts):
    made = problem("(and (on a b) (on c d))", "(face_up a six) (on_front d b) (face_front b five)", "a b c d")
    for _, scene in starts([replace(made, glyph_start="visible")], 5):
        assert glyph_normal(scene, scene.slot("a")) @ UP < -0.99
        assert max(glyph_normal(scene, scene.slot("c")) @ way for way in (FRONT, UP)) > 0.85


def test_glyphs_that_look_alike_when_turned_are_not_drawn_together(expanded):
    def has_twins(start):
        drawn = expanded({"generator": "towers", "problems": 40, "start": start})
        glyphs = [{block.glyph for block in problem.blocks} for problem in drawn]
        return any(set(twins) <= scene for scene in glyphs for twins in ("NZ", "MW", "69", "O0", "HI"))

    assert has_twins("any") and not has_twins("visible")


def test_with_no_camera_a_front_is_hidden_exactly_as_readable_has_it():
    rng = np.random.default_rng(0)
    offsets = rng.uniform([-0.02, -0.06, -0.04], [0.12, 0.06, 0.04], (1000, 3))
    edges = rng.uniform(0.02, 0.06, (1000, 2))
    hidden = [
        Sight().hides(Cube(1, *offset, other_edge, 0), Cube(0, 0, 0, 0, edge, 0), "front")
        for offset, (edge, other_edge) in zip(offsets, edges, strict=True)
    ]
    assert any(hidden) and hidden == (view_slack(offsets, *edges.T) < 0).tolist()


def test_a_table_too_full_to_show_every_named_glyph_is_refused_before_any_job(problem):
    names = "abcdefghijklmn"
    init = " ".join(f"(on_table {name}) (face_front {name} five)" for name in names)
    made = problem(" ".join(f"(face_up {name} five)" for name in names), init, " ".join(names))
    made = replace(made, robot=load_robot("so101"))
    check_problem(replace(made, glyph_start="any"), PhysicsSettings())
    with pytest.raises(InputError, match=r"none of 40 start scenes fitted.*`start: any`"):
        check_problem(made, PhysicsSettings())


@pytest.mark.parametrize("generator", ["flip", "rotate"])
def test_a_block_that_is_turned_by_its_faces_numbers_has_pips(expanded, generator):
    for problem in expanded({"generator": generator, "problems": 12, "distractors": 3}, glyph_faces="all"):
        assert next(block for block in problem.blocks if block.name == problem.goal.args[0]).colour
        assert len({block.glyph or block.colour for block in problem.blocks}) == 4
