from dataclasses import replace

import mujoco
import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from toyblocks.errors import InputError
from toyblocks.robots import ROBOTS, load_robot
from toyblocks.sim.replay import replay
from toyblocks.tasks.checks import check_problem
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Clutter
from toyblocks.tasks.sampling.blocks import SINK
from toyblocks.tasks.sampling.scenes import sample_scene
from toyblocks.world import orientations
from toyblocks.world.facts import held_block, holds, on_table, stacking
from toyblocks.world.formulas import And, Fact

PANDA = load_robot("panda")
SIXTEEN = " ".join("abcdefghijklmnop")
TEN_HIGH = " ".join(f"(on {upper} {lower})" for upper, lower in zip("abcdefghi", "bcdefghij", strict=True))
ALL_DOWN = " ".join(f"(on_table {name})" for name in SIXTEEN.split())
MIXED = PhysicsSettings(block_size=[0.02, 0.06], mixed_sizes=True)


def scenes(problem, count, physics=None):
    return [sample_scene(problem, physics or PhysicsSettings(), (0, number)) for number in range(count)]


def gaps(scene):
    """(N, N) distances between the blocks by MuJoCo, negative where they overlap."""
    spec = mujoco.MjSpec()
    for pose, size in zip(scene.poses, scene.sizes, strict=True):
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=[size / 2] * 3, pos=pose[:3], quat=pose[3:])
    model = spec.compile()
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    slots = range(model.ngeom)
    return np.array(
        [[mujoco.mj_geomDistance(model, data, i, j, 1, None) if i != j else 1 for j in slots] for i in slots]
    )


@pytest.mark.parametrize(
    ("init", "physics"),
    [
        ("", PhysicsSettings()),
        ("", MIXED),
        (ALL_DOWN, PhysicsSettings(block_size=0.06)),
        (TEN_HIGH, PhysicsSettings(block_size=0.05, table_height=0.05)),
        ("(next_to a b) (next_to a c) (next_to a d) (next_to a e) (next_to e f) (on g a)", PhysicsSettings()),
    ],
    ids=["open", "mixed sizes", "sixteen of the largest", "ten high", "neighbours"],
)
def test_blocks_rest_on_their_support_apart_and_within_reach(problem, init, physics):
    made = replace(problem("(on p o)", init, SIXTEEN), clutter=Clutter(0.4, 0.6))
    for scene in scenes(made, 25, physics):
        assert holds(And(made.init), scene, strict=False)
        stacked, centres, half = stacking(scene, strict=True), scene.poses[:, :3], scene.sizes / 2
        assert (stacked.sum(axis=1) + on_table(scene) == 1).all()
        floors = np.where(on_table(scene), scene.table_height, stacked @ (centres[:, 2] + half))
        assert centres[:, 2] - half == pytest.approx(floors - SINK, abs=1e-12)
        assert gaps(scene)[~(stacked | stacked.T)].min() > 0.0019
        assert ((centres[:, :2] >= PANDA.workspace.lower) & (centres[:, :2] <= PANDA.workspace.upper)).all()
        assert all(np.hypot(x, y) <= PANDA.workspace.reach_radius(z) for x, y, z in centres + np.outer(half, [0, 0, 1]))


@pytest.mark.parametrize(
    "physics",
    [PhysicsSettings(friction=0.2), PhysicsSettings(block_size=[0.02, 0.05], mixed_sizes=True)],
    ids=["slippery", "mixed sizes"],
)
def test_start_scenes_stand_still_in_the_simulator(problem, physics):
    tower = replace(problem("(on p o)", TEN_HIGH, SIXTEEN), clutter=Clutter(0.4, 0.6))
    for scene in scenes(tower, 3, physics):
        trace = replay(scene, np.tile(scene.last_action, (50, 1)).astype(np.float32))
        moved = np.abs(trace.block_poses[-1, :, :3] - scene.poses[:, :3]).max(axis=1)
        # The simulator's contacts are soft, so a tower of ten sways by millimetres as it settles.
        assert moved[10:].max() < 0.002
        assert holds(And(tower.init), replace(scene, poses=trace.block_poses[-1]), strict=True)


@pytest.mark.parametrize("init", ["", TEN_HIGH], ids=["low", "ten high"])
def test_the_arm_starts_open_and_clear_in_a_pose_that_varies(problem, init):
    drawn = scenes(problem("(on p o)", init, SIXTEEN), 60, PhysicsSettings(block_size=0.05, table_height=0.06))
    for scene in drawn:
        assert (scene.arm == scene.arm.astype(np.float32)).all() and scene.opening == 0.08
        assert ((scene.arm > PANDA.arm.lower) & (scene.arm < PANDA.arm.upper)).all()
        tips = PANDA.link_transforms(scene.arm, scene.fingers)[-2:] @ [0, 0, 0.054, 1]
        assert tips[:, 2].min() > (scene.poses[:, 2] + scene.sizes / 2).max() + 0.05
    assert (np.ptp([scene.arm for scene in drawn], axis=0) > 0.05).all()


def test_what_init_leaves_open_varies_over_its_whole_range(problem):
    drawn = scenes(replace(problem("(on a b)", blocks="a b c d e f"), glyph_start="any"), 200)
    poses = np.concatenate([scene.poses for scene in drawn])
    turns, angles = orientations.nearest(poses[:, 3:])
    assert np.bincount(turns, minlength=24).min() > 25
    assert 29 < np.degrees(angles.max()) <= 30
    assert np.abs(Rotation.from_quat(poses[:, 3:], scalar_first=True).as_matrix()[:, 2]).max(axis=1) == pytest.approx(1)
    assert poses[:, :2].min(axis=0) == pytest.approx(PANDA.workspace.lower, abs=0.005)
    assert poses[:, :2].max(axis=0) == pytest.approx(PANDA.workspace.upper, abs=0.005)
    physics = np.array([(scene.sizes[0], scene.table_height, scene.friction) for scene in drawn])
    assert physics.min(axis=0) == pytest.approx([0.03, -0.05, 0.2], rel=0.1)
    assert physics.max(axis=0) == pytest.approx([0.05, 0.05, 0.9], rel=0.1)
    assert all(np.ptp(scene.sizes) == 0 for scene in drawn)
    assert {round((scene.poses[:, 2].max() - scene.table_height) / scene.sizes[0] + 0.5) for scene in drawn} == {
        1,
        2,
        3,
    }


def test_clutter_sets_how_often_blocks_start_stacked_and_close(problem):
    def shares(clutter):
        drawn = scenes(replace(problem("(on a b)", blocks="a b c d"), clutter=clutter), 60)
        close = [((gap > 0.001) & (gap < 0.026)).any() for gap in map(gaps, drawn)]
        return np.mean([stacking(scene).any() for scene in drawn]), np.mean(close)

    (tidy_stacked, tidy_close), (stacked, _), (_, close) = map(
        shares, [Clutter(0, 0), Clutter(0.5, 0), Clutter(0, 0.8)]
    )
    assert tidy_stacked == 0 and stacked > 0.8
    assert tidy_close < 0.6 and close > 0.9


def test_sizes_can_be_mixed_and_a_problem_brings_its_own_ranges(problem):
    (scene,) = scenes(problem("(on a b)", more=";friction_range = 0.11"), 1, MIXED)
    assert len(set(scene.sizes)) == 3 and scene.friction == 0.11


def test_a_scene_depends_on_its_key_alone(problem):
    made = problem("(on a b)")
    first, other, again = (sample_scene(made, PhysicsSettings(), (0, number)).to_json() for number in (0, 1, 0))
    assert first == again != other


@pytest.mark.parametrize(
    "goal",
    [
        "(not (on a b))",
        "(not (ori_of a o2))",
        "(on_table a)",
        "(clear a)",
        "(not (next_to a b))",
        "(not (and (on a b) (on b c) (on c d) (readable a) (readable d)))",
        "(or (clear a) (on_table a))",
    ],
)
def test_a_goal_that_is_true_almost_everywhere_starts_false(problem, goal):
    made = replace(problem(goal, blocks="a b c d e"), clutter=Clutter(0, 0))
    assert not any(holds(made.goal, scene, strict) for scene in scenes(made, 20) for strict in (True, False))


def test_a_goal_that_init_makes_loosely_true_starts_off_square(problem):
    made = problem("(readable a)", "(ori_of a o2)")
    for scene in scenes(made, 20):
        assert holds(made.goal, scene, strict=False) and not holds(made.goal, scene)


@settings(max_examples=150)
@given(st.data())
def test_any_problem_that_is_accepted_starts_with_init_true_and_the_goal_false(problem, formulas, data):
    try:
        made = problem(data.draw(formulas("abox")), data.draw(formulas("abox", size=4)), "a b o x red")
    except InputError:
        reject()
    check_problem(made, PhysicsSettings())
    for scene in scenes(made, 2):
        assert holds(And(made.init), scene, strict=False) and not holds(made.goal, scene)


def test_rows_that_cannot_lie_on_a_table_are_refused(problem):
    # Neighbours of neighbours of one block would have to share the places at its corners.
    pairs = ["ab", "ac", "ad", "ae", "bf", "bg", "bh", "ci", "cj", "ck", "dl", "dm", "dn"]
    with pytest.raises(InputError, match=r"line 3: .*can't be laid out"):
        problem("(on p o)", " ".join(f"(next_to {one} {other})" for one, other in pairs), SIXTEEN)


@pytest.mark.parametrize(
    "init",
    [
        "(left_of a b) (left_of b c) (left_of c d) (left_of d e) (left_of e f) (behind a f)",
        "(on_left a b) (on_left b c) (on_front d b) (on e a) (right_of f c)",
        "(not (left_of a b)) (not (in_front_of b c)) (next_to c d) (behind d c)",
    ],
    ids=["directions", "sides", "negations"],
)
def test_directions_and_sides_are_built_into_the_start(problem, init):
    made = problem("(on g f)", init, "a b c d e f g")
    for scene in scenes(made, 15):
        assert holds(And(made.init), scene, strict=True)
        assert gaps(scene)[~(stacking(scene) | stacking(scene).T)].min() > 0.0019


@pytest.mark.parametrize("robot", ROBOTS.built_in)
def test_every_robot_starts_within_its_own_ranges_and_clear_of_the_blocks(problem, robot):
    robot = load_robot(robot)
    workspace = robot.workspace
    for scene in scenes(replace(problem("(on a b)", blocks="a b c d e f"), robot=robot, fps=15), 20):
        assert (scene.robot, scene.fps) == (robot, 15)
        assert workspace.block_size[0] <= scene.sizes[0] <= workspace.block_size[1]
        assert workspace.table_height[0] <= scene.table_height <= workspace.table_height[1]
        assert ((scene.poses[:, :2] >= workspace.lower) & (scene.poses[:, :2] <= workspace.upper)).all()
        assert ((scene.arm > robot.arm.lower) & (scene.arm < robot.arm.upper)).all()
        assert robot.tool_transform(scene.arm)[2, 3] > (scene.poses[:, 2] + scene.sizes / 2).max() + 0.01


@pytest.mark.parametrize("robot", ROBOTS.built_in)
def test_a_block_that_starts_in_the_hand_stays_there_by_friction(problem, robot):
    made = problem("(on_table a)", "(on b c) (face_up a three)")
    made = replace(made, init=(*made.init, Fact("holding", ("a",))), robot=load_robot(robot))
    check_problem(made, PhysicsSettings())
    for scene in scenes(made, 2):
        trace = replay(scene, np.tile(scene.last_action, (25, 1)).astype(np.float32))
        after = replace(scene, poses=trace.block_poses[-1], arm=trace.arm[-1], fingers=trace.fingers[-1])
        assert held_block(after) == scene.slot("a") and holds(And(made.init), after, strict=False)
        assert np.abs(after.poses - scene.poses)[:, :3].max() < 0.003
