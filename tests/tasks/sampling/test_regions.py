from dataclasses import replace

import mujoco
import numpy as np
import pytest
from pydantic import ValidationError

from toyblocks.errors import InputError
from toyblocks.tasks.generators.registry import GENERATORS
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.world.facts import holds
from toyblocks.world.formulas import And, Fact, facts_in
from toyblocks.world.regions import region_named


def gaps_to_walls(scene):
    """(W, N + W) distances by MuJoCo from each wall to every block and wall."""
    boxes = [(pose, [size / 2] * 3) for pose, size in zip(scene.poses, scene.sizes, strict=True)]
    boxes += [box for region in scene.regions for box in zip(*region.walls(scene.table_height), strict=True)]
    spec = mujoco.MjSpec()
    for pose, half in boxes:
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=half, pos=pose[:3], quat=pose[3:])
    model = spec.compile()
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    walls = range(len(scene.blocks), model.ngeom)
    return np.array([[mujoco.mj_geomDistance(model, data, i, j, 1, None) for j in range(model.ngeom)] for i in walls])


def test_bins_stand_apart_within_reach_with_room_for_their_blocks_and_the_fingers(expanded, starts):
    for problem, scene in starts(expanded({"generator": "sort", "problems": 15}), 2):
        count = len(scene.blocks)
        gaps = gaps_to_walls(scene)
        own_bin = np.kron(np.eye(len(scene.regions)), np.ones((4, 4))).astype(bool)
        assert gaps[:, :count].min() > 0.025 and gaps[:, count:][~own_bin].min() > 0.015
        for region in scene.regions:
            cells = region.cells(scene.sizes[0], 0.035)
            assert len(cells) >= sum(fact.args[1] == region.name for fact in facts_in(problem.goal))
            assert scene.area.contains(cells).all()
            assert (region.distance(scene.poses[:, :2]) > 0).all()


@pytest.mark.parametrize("kind", ["bin", "zone"])
def test_blocks_start_inside_a_region_if_init_says_so(problem, starts, kind):
    inside = tuple(Fact("in", (name, f"red_{kind}")) for name in "abc")
    regions = (region_named(f"red_{kind}"), region_named("blue_bin"))
    made = replace(
        problem("(on a b)", blocks="a b c d"), goal=Fact("in", ("a", "blue_bin")), init=inside, regions=regions
    )
    for _, scene in starts([made], 15):
        assert holds(And(inside), scene) and gaps_to_walls(scene)[:, :4].min() > 0.002


@pytest.mark.parametrize("generator", GENERATORS.built_in)
def test_every_generator_keeps_to_its_region(expanded, starts, generator):
    region = {"x": [0.35, 0.5], "y": [-1, 0]}
    for _, scene in starts(expanded({"generator": generator, "region": region, "problems": 6})):
        assert ((scene.poses[:, :2] >= [0.35, -0.26]) & (scene.poses[:, :2] <= [0.5, 0])).all()
        assert scene.area.rectangles == (((0.35, -0.26), (0.5, 0)),)


def test_a_list_of_regions_is_drawn_from_by_size(expanded, starts):
    task = {"generator": "flip", "crowding": 0, "region": [{"y": [-0.26, -0.16]}, {"y": [0.06, 0.26]}]}
    across = np.concatenate([scene.poses[:, 1] for _, scene in starts(expanded(task), 80)])
    assert not ((across > -0.16) & (across < 0.06)).any()
    assert np.mean(across > 0) == pytest.approx(2 / 3, abs=0.1)


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"generator": "stack", "region": {"x": [0.7, 0.9]}}, r"covers nothing .* \{x: \[0.34, 0.66\]"),
        ({"generator": "stack", "region": {"x": [35, 50]}}, "outside the limits.*metres"),
        ({"generator": "stack", "region": {"y": [0, -0.2]}}, "the low end comes first"),
        ({"generator": "towers", "region": {"x": [0.4, 0.45], "y": [0, 0.05]}}, "for which the region has room"),
        ({"generator": "towers", "height": 8, "distractors": 0, "region": {"x": [0.58, 0.66]}}, "a nearer region"),
        ({"generator": "spell", "words": "planet", "region": {"y": [0, 0.2]}}, "0.27 m along y, but the region"),
        ({"generator": "spell", "words": "lumberjacks", "distractors": 0}, "the workspace of panda is 0.32 by 0.52"),
        ({"generator": "sort", "colours": 4, "per_colour": 3, "distractors": 0}, "fewer zones and bins"),
    ],
)
def test_what_does_not_fit_is_refused(expanded, task, message):
    with pytest.raises((InputError, ValidationError), match=message):
        expanded(task)


def test_smaller_blocks_make_room(expanded):
    assert expanded({"generator": "spell", "words": "lumberjacks"}, physics=PhysicsSettings(block_size=0.04))


def test_a_bin_is_wide_enough_for_a_row_that_is_to_stand_in_it(problem, starts):
    made = problem(
        "(and (in a red_bin) (on_left a b) (on_left b c) (on_left c d))", blocks="a b c d - block red_bin - bin"
    )
    for _, scene in starts([made], 10):
        assert scene.regions[0].size[1] > 4 * (scene.sizes[0] + 0.004) + 0.03


def test_neighbours_that_start_in_a_bin_have_room_for_the_fingers_across_their_row(problem, starts):
    made = problem("(on a c)", "(in a red_bin) (next_to a b)", blocks="a b c - block red_bin - bin")
    for _, scene in starts([made], 30):
        centres = scene.poses[[scene.slot("a"), scene.slot("b")], :2]
        x, y = (centres[1] - centres[0]) / np.linalg.norm(centres[1] - centres[0])
        to_fingers_back = np.array([y, -x]) * (scene.sizes[0] / 2 + 0.025)
        assert (scene.regions[0].depth(np.vstack([centres + to_fingers_back, centres - to_fingers_back])) > 0).all()
