import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from toyblocks import poses
from toyblocks.keys import keyed_rng
from toyblocks.world import orientations
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.scene import Scene

rotations = st.tuples(*[st.floats(-4, 4)] * 3).map(Rotation.from_rotvec)


@given(st.lists(st.floats(-1.8, 1.8), min_size=3, max_size=3))
def test_rotation_vectors_agree_with_scipy(vector):
    matrix = Rotation.from_rotvec(vector).as_matrix()
    assert np.allclose(poses.rotation_matrix(np.array(vector)), matrix)
    assert np.allclose(poses.rotation_vector(matrix), vector)


@given(st.lists(st.booleans(), min_size=30, max_size=30))
def test_quaternions_along_a_motion_never_jump(negated):
    quats = Rotation.from_euler("z", np.linspace(0, 12, 30)[:, None]).as_quat(scalar_first=True)
    jumping = np.hstack([np.ones((30, 3)), quats * np.where(negated, -1, 1)[:, None]])
    assert np.array_equal(poses.without_jumps(jumping, quats[0]), np.hstack([np.ones((30, 3)), quats]))


@given(rotations, st.tuples(*[st.floats(-2, 2)] * 3))
def test_poses_agree_with_scipy(rotation, position):
    matrix = poses.pose_to_transform(np.array([*position, *rotation.as_quat(scalar_first=True)]))
    assert np.allclose(matrix[:3, :3], rotation.as_matrix())
    assert np.allclose(poses.invert(matrix), np.linalg.inv(matrix))
    assert np.allclose(poses.pose_to_transform(poses.transform_to_pose(matrix)), matrix)


@given(rotations)
def test_nearest_orientation_is_the_nearest(rotation):
    angles = (Rotation.from_matrix(orientations.MATRICES) * rotation.inv()).magnitude()
    index, angle = orientations.nearest(rotation.as_quat(scalar_first=True))
    assert angles[index] == pytest.approx(angles.min(), abs=1e-6) == angle


@pytest.mark.parametrize(
    ("name", "up", "front"),
    [("o1", "one", "three"), ("o2", "one", "five"), ("o7", "three", "one"), ("o12", "two", "six"),
     ("o15", "four", "two"), ("o20", "five", "three"), ("o21", "six", "one")],
)  # fmt: skip
def test_orientations_are_numbered_as_published(name, up, front):
    index = orientations.NAMES.index(name)
    assert (orientations.FACE_UP[index], orientations.FACE_FRONT[index]) == (up, front)


def test_turns_are_named_as_the_front_camera_sees_them():
    top_goes = {"left": [0, -1, 0], "right": [0, 1, 0], "forward": [-1, 0, 0], "backward": [1, 0, 0]}
    assert {way: (orientations.TURNS[way] @ [0, 0, 1]).tolist() for way in top_goes} == top_goes
    assert (orientations.TURNS["cw"] @ [0, 1, 0]).tolist() == [1, 0, 0]
    assert all(sorted(table) == list(range(24)) for table in orientations.TURNED.values())


def test_names_give_looks():
    blocks = blocks_from_names(["block_red1", "a", "block_7", "b12", "a_2", "Gray-Cube", "b"])
    assert [block.glyph or block.colour for block in blocks] == ["red", "A", "7", "C", "A", "grey", "B"]


def test_a_scene_survives_json_bit_for_bit(built):
    rng = np.random.default_rng(0)
    scene = Scene(**{**vars(built(a=(0.5, 0.1, 17.3), red="a")), "velocity": rng.normal(size=21)})
    back = Scene.from_json(json.loads(json.dumps(scene.to_json())))
    assert back.blocks == scene.blocks and back.command is None
    assert back.poses.tobytes() == scene.poses.tobytes() and back.velocity.tobytes() == scene.velocity.tobytes()


def test_keys_that_only_look_alike_give_different_numbers():
    keys = [(1, 23), (12, 3), ("1", 23), (1, 23, "")]
    assert len({keyed_rng(*key).random() for key in keys}) == len(keys)
    assert keyed_rng(np.int64(1), 23).random() == keyed_rng(1, 23).random()
