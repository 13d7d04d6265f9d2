"""Calibrated cameras, against OpenCV."""

import json

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import binary_erosion
from scipy.spatial.transform import Rotation

from toyblocks.errors import InputError
from toyblocks.render import shots
from toyblocks.render.cameras import Camera, orbited, pixels_of, project, rays
from toyblocks.render.look import Look, load_look
from toyblocks.render.look.checks import check_cameras
from toyblocks.render.renderer import Renderer
from toyblocks.render.settings import RenderSettings
from toyblocks.robots import load_robot

SIDE = {
    "mount": "base",
    "pose": [0.9, 0.3, 0.5, 0.2, -0.4, -0.8, 0.4],
    "intrinsics": [525, 490, 352, 161],
    "resolution": [640, 360],
}
WRIST = {**SIDE, "mount": "wrist", "pose": [0.07, -0.02, -0.06, 0.69, -0.15, -0.15, 0.69]}
FACING = [0.945, 0.05, 0.484, -0.3265056, 0.6272114, 0.6272114, -0.3265056]  # the robot, across the table
BARREL = [-0.32, 0.11, 0.004, -0.003, -0.015]
PINCUSHION = [0.25, 0.05, -0.006, 0.002, 0]
BLOCKS = {"a": [0.5, 0, 0.02], "red": [0.75, -0.12, 0.02], "b": [0.42, 0.3, 0.02], "blue": [0.38, 0.05, 0.02]}
REACHING = np.array([0, 0, 0, -2.3, 0, 2.3, 0.8])


def look_with(**cameras):
    return Look.model_validate({"blocks": {"bevel": 0}, "cameras": cameras})


def camera_matrix(intrinsics):
    fx, fy, cx, cy = intrinsics
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]], dtype=float)


def opencv_pixels(points, pose, intrinsics, distortion):
    to_camera = Rotation.from_quat(pose[3:], scalar_first=True).inv()
    extrinsics = (to_camera.as_rotvec(), -to_camera.apply(pose[:3]))
    return cv2.projectPoints(points, *extrinsics, camera_matrix(intrinsics), np.array(distortion, dtype=float))[0][:, 0]


def opencv_slopes(camera):
    centres = np.dstack(np.meshgrid(*(np.arange(side) + 0.5 for side in camera.size)))
    exact = (cv2.TERM_CRITERIA_COUNT, 200, 0)
    lens = (camera_matrix(camera.intrinsics), camera.distortion)
    return cv2.undistortPointsIter(centres.reshape(-1, 1, 2), *lens, None, None, exact).reshape(centres.shape)


@settings(max_examples=50)
@given(st.integers(0, 10**6))
def test_points_are_projected_as_by_opencv_and_rays_lead_back_to_them(seed):
    rng = np.random.default_rng(seed)
    turn = Rotation.random(random_state=rng)
    pose = np.append(rng.uniform(-1, 1, 3), turn.as_quat(scalar_first=True))
    intrinsics = rng.uniform([200, 200, 100, 100], [900, 900, 500, 300])
    distortion = rng.uniform([-0.3, 0, -0.01, -0.01, -0.02], [0.3, 0.1, 0.01, 0.01, 0.02])
    depths = rng.uniform(0.05, 3, (20, 1))
    points = pose[:3] + turn.apply(depths * np.column_stack([rng.uniform(-0.55, 0.55, (20, 2)), np.ones(20)]))
    pixels = project(points, pose, intrinsics, distortion)
    np.testing.assert_allclose(pixels, opencv_pixels(points, pose, intrinsics, distortion), atol=1e-6)
    np.testing.assert_allclose(pose[:3] + depths * rays(pixels, pose, intrinsics, distortion), points, atol=1e-7)


def test_a_calibration_is_recorded_as_given_and_scaled_to_the_size(make_scene):
    scene = make_scene(BLOCKS, table_height=0.04, arm=REACHING)
    look = Look.model_validate({"extends": "randomized", "cameras": {"front": SIDE | {"distortion": BARREL}}})
    track = Camera.in_scene(scene, look.draw(scene, 3).cameras["front"], (320, 240)).track(scene.arm[None])
    np.testing.assert_allclose(track.poses[0, :3], SIDE["pose"][:3], atol=1e-6)
    assert abs(track.poses[0, 3:] @ SIDE["pose"][3:]) == pytest.approx(1)
    np.testing.assert_allclose(track.intrinsics, [525 / 2, 490 / 1.5, 352 / 2, 161 / 1.5], rtol=1e-6)
    np.testing.assert_allclose(track.distortion, BARREL, rtol=1e-6)

    on_wrist = Camera.in_scene(scene, look_with(wrist=WRIST).cameras["wrist"], (64, 64))
    expected = scene.robot.tool_transform(scene.arm) @ [*WRIST["pose"][:3], 1]
    np.testing.assert_allclose(on_wrist.poses(scene.arm)[:3], expected[:3])


@pytest.mark.parametrize(
    ("calibration", "size"),
    [
        (SIDE, (150, 100)),
        (SIDE | {"distortion": BARREL}, (160, 90)),
        (SIDE | {"distortion": PINCUSHION}, (90, 130)),
        (WRIST | {"distortion": BARREL}, (128, 72)),
    ],
)
def test_depth_and_masks_follow_the_lens(make_scene, ray_cast, calibration, size):
    scene = make_scene(BLOCKS, arm=REACHING)
    renderer = Renderer(scene, look_with(lab=calibration), ["lab"], size)
    renderer.render(scene.arm, scene.fingers, scene.poses)
    view = renderer.views["lab"]
    middle_row = np.column_stack([np.arange(size[0]), np.full(size[0], size[1] // 2)])
    still = (np.array([state] * size[0]) for state in (scene.arm, scene.fingers, scene.poses))
    alone = [view.probed_instances()[0] for _ in renderer.batches(*still, probed={"lab": middle_row})]
    depth, mask = view.labels()
    true_depth, true_mask = ray_cast(scene, view.camera.poses(scene.arm), opencv_slopes(view.camera))

    assert alone == mask[size[1] // 2].tolist()
    on_blocks = true_mask >= shots.FIRST_BLOCK
    assert on_blocks.sum() > 100 and (on_blocks & (mask != true_mask)).sum() <= 1
    assert (mask == true_mask)[true_mask != shots.BACKDROP].mean() > 0.99
    error = np.abs(depth - true_depth)
    assert error[on_blocks & (mask == true_mask)].max() < shots.DEPTH_UNIT / 10
    assert np.quantile(error[(mask == shots.TABLE) & (true_mask == shots.TABLE)], 0.95) < 2e-5


@pytest.mark.parametrize("distortion", [BARREL, PINCUSHION])
def test_the_picture_is_a_pinhole_picture_distorted_by_opencv(make_scene, distortion):
    scene = make_scene(BLOCKS, arm=REACHING)
    wide = SIDE | {"intrinsics": [525, 490, 452, 261], "resolution": [840, 560]}

    def picture(calibration, size):
        renderer = Renderer(scene, look_with(lab=calibration), ["lab"], size)
        return renderer.render(scene.arm, scene.fingers, scene.poses)["lab"], renderer.views["lab"].camera

    distorted, camera = picture(SIDE | {"distortion": distortion}, (320, 180))
    undistorted, _ = picture(SIDE, (320, 180))
    source, pinhole = picture(wide, (420, 280))
    places = opencv_slopes(camera) * pinhole.intrinsics[:2] + pinhole.intrinsics[2:] - 0.5

    def error(picture, shift=(0, 0)):
        expected = cv2.remap(source, (places + shift).astype(np.float32), None, cv2.INTER_CUBIC)
        return np.abs(picture - expected.astype(int)).mean()

    assert error(distorted) < 2 and error(undistorted) > 3 * error(distorted)
    assert all(error(distorted) < error(distorted, shift) for shift in 0.25 * np.vstack([np.eye(2), -np.eye(2)]))


def test_beyond_the_fold_of_a_lens_nothing_is_seen(make_scene):
    scene = make_scene(BLOCKS)
    folding = SIDE | {"distortion": [-0.3, 0, 0, 0]}
    renderer = Renderer(scene, look_with(lab=folding), ["lab"], (160, 90))
    picture = renderer.render(scene.arm, scene.fingers, scene.poses)["lab"]
    depth, _ = renderer.views["lab"].labels()
    assert not picture[-1, 0].any() and depth[-1, 0] == 0
    assert picture[-1, 40].all() and depth[-1, 40] > 0

    camera = renderer.views["lab"].camera
    far_outside = (camera.to_mount @ [1.7, 0, 1, 1])[None, :3]
    assert 0 < camera.project(far_outside, scene.arm)[0, 0] < 160  # where the polynomial puts it
    assert not pixels_of(far_outside, camera.track(scene.arm[None]), camera.size)[1][0]


def test_batches_and_kept_tiles_change_no_pixel_of_a_distorted_picture(rollouts):
    rollout = rollouts[0]
    look = look_with(lab=SIDE | {"distortion": BARREL})
    motion = [getattr(rollout.frames, name)[20:60:8] for name in ("arm", "fingers", "block_poses")]
    films = []
    for batch in (1, 3):
        renderer = Renderer(rollout.scene, look, ["lab"], (96, 54), batch=batch)
        films.append([(pictures["lab"], *renderer.views["lab"].labels()) for pictures in renderer.film(*motion)])
    np.testing.assert_equal(*films)
    assert binary_erosion(films[0][-1][2] == shots.ROBOT).any()


def test_ranges_vary_a_camera_around_its_calibration(make_scene):
    scene = make_scene(BLOCKS)
    look = look_with(lab=SIDE | {"vary": {"position": 0.03, "angle": 5, "fov": 3, "centre": 0.02}})
    draws = [look.draw(scene, seed) for seed in range(150)]
    poses = np.array([drawn.cameras["lab"].pose for drawn in draws])
    fx, fy, cx, cy = np.array([drawn.cameras["lab"].intrinsics for drawn in draws]).T
    given = Rotation.from_quat(SIDE["pose"][3:], scalar_first=True)
    turns = (given.inv() * Rotation.from_quat(poses[:, 3:], scalar_first=True)).as_rotvec(degrees=True)
    widening = 2 * np.degrees(np.arctan(180 / fy) - np.arctan(180 / 490))
    shifts = np.column_stack([(cx - 352) / 640, (cy - 161) / 360])
    shares = np.column_stack([(poses[:, :3] - SIDE["pose"][:3]) / 0.03, turns / 5, widening / 3, shifts / 0.02])
    assert np.abs(shares).max() <= 1 and (shares.min(axis=0) < -0.9).all() and (shares.max(axis=0) > 0.9).all()
    np.testing.assert_allclose(fx / fy, 525 / 490)
    stored = Look.model_validate_json(json.dumps(draws[0].model_dump(mode="json")))
    assert stored.draw(scene, 99) == draws[0]


def test_keep_in_view_chooses_among_the_draws_around_a_calibration(make_scene):
    scene = make_scene({"a": [0.6, 0, 0.02]})
    corners = scene.poses[0, :3] + 0.04 * (np.array(list(np.ndindex(2, 2, 2))) - 0.5)
    shown = {}
    for keep in (False, True):
        look = look_with(lab=SIDE | {"pose": FACING, "vary": {"angle": 10}, "keep_in_view": keep})
        cameras = [look.draw(scene, seed, (640, 360)).cameras["lab"] for seed in range(30)]
        rows = [opencv_pixels(corners, np.array(one.pose), one.intrinsics, one.distortion)[:, 1] for one in cameras]
        shown[keep] = np.mean(np.max(rows, axis=1) < 360)
        assert len({camera.pose for camera in cameras}) == 30
    assert shown[False] < 0.8 and shown[True] == 1


def test_an_orbited_camera_sees_the_centre_of_the_workspace_where_it_did(make_scene):
    scene = make_scene(BLOCKS, table_height=0.03)
    points = np.array([[0.5, 0, 0.1], [0.6, 0.2, 0]])
    for drawn in look_with(lab=SIDE | {"distortion": BARREL}).draw(scene).cameras.values():
        before = Camera.in_scene(scene, drawn, (200, 100))
        after = Camera.in_scene(scene, orbited(scene, drawn, (200, 100), 30), (200, 100))
        moved = np.linalg.norm(after.project(points, scene.arm) - before.project(points, scene.arm), axis=1)
        assert moved[1] > 5 and (before.on_wrist or moved[0] < 1e-6)


def _in_convention(name):
    position = np.array(FACING[:3])
    optical = Rotation.from_quat(FACING[3:], scalar_first=True)
    right, down, ahead = optical.as_matrix().T
    if name == "SciPy":
        return [*position, *optical.as_quat()]
    if name == "extrinsics":
        return [*-optical.inv().apply(position), *optical.inv().as_quat(scalar_first=True)]
    axes = {"OpenGL": [right, -down, -ahead], "camera_link": [ahead, -right, -down]}[name]
    return [*position, *Rotation.from_matrix(np.transpose(axes)).as_quat(scalar_first=True)]


@pytest.mark.parametrize("convention", ["OpenGL", "camera_link", "SciPy", "extrinsics"])
def test_a_pose_in_another_convention_is_refused_with_the_right_one(convention):
    render = {
        "cameras": ["lab"],
        "passes": [{"name": "a", "look": look_with(lab=SIDE | {"pose": _in_convention(convention)})}],
    }
    with pytest.raises(InputError, match=f"pass 'a', the camera 'lab' sees .*{convention}") as refusal:
        RenderSettings.model_validate(render).check_cameras(load_robot("panda"))
    advised = json.loads(str(refusal.value).partition(convention)[2].split("`")[1].removeprefix("pose: "))
    np.testing.assert_allclose(advised[:3], FACING[:3], atol=1e-5)
    assert abs(np.dot(advised[3:], FACING[3:])) == pytest.approx(1, abs=1e-5)


def test_a_wrist_camera_must_face_the_table():
    robot = load_robot("panda")
    check_cameras(look_with(wrist=WRIST, lab=SIDE), ["wrist", "lab", "front"], robot)
    with pytest.raises(InputError, match=r"sees no table with the arm at home.*OpenGL"):
        check_cameras(look_with(wrist=WRIST | {"pose": [0.07, 0, -0.06, 0, 1, 0, 0]}), ["wrist"], robot)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"resolution": None}, "needs `resolution"),
        ({"pose": None}, "needs `pose"),
        ({"pose": [0.9, 0.3, 0.5, 0, 1.2, 3.1]}, "seven numbers"),
        ({"pose": [900, 300, 500, 1, 0, 0, 0]}, "in metres"),
        ({"pose": [0.9, 0.3, 0.5, 0, 0, 0, 0]}, "quaternion"),
        ({"intrinsics": [525, 0, 320, 0, 525, 180, 0, 0, 1]}, "four numbers"),
        ({"intrinsics": [525, -524, 322, 181]}, "above 0"),
        ({"intrinsics": [2.1, 2.1, 322, 181]}, "in pixels"),
        ({"resolution": [320, 180]}, "principal point"),
        ({"resolution": [360, 640], "intrinsics": [525, 524, 322, 181]}, r"`resolution: \[640, 360\]`"),
        ({"resolution": [480, 640], "intrinsics": [525, 524, 316, 245]}, r"`resolution: \[640, 480\]`"),
        ({"distortion": [0.1, 0, 0, 0, 0, 0.3, 0, 0]}, "five numbers"),
        ({"distortion": [-2, 0, 0, 0, 0]}, "folds"),
        ({"distortion": [-0.3, 0, 0, 0], "vary": {"fov": 20}}, "folds"),
        ({"azimuth": 30}, "use `vary`"),
        ({"vary": {"postion": 0.1}}, "Did you mean 'position'"),
    ],
)
def test_a_bad_calibration_is_refused_with_its_cause(tmp_path, changes, expected):
    camera = {key: value for key, value in (SIDE | changes).items() if value is not None}
    (tmp_path / "lab.yaml").write_text(json.dumps({"cameras": {"front": camera}}))
    with pytest.raises(InputError, match=f"lab.yaml, line 1: cameras.front.*{expected}"):
        load_look("lab.yaml", tmp_path)


@pytest.mark.parametrize(
    ("resolution", "principal_point"),
    [
        ([360, 640], [181, 322]),  # portrait
        ([480, 480], [320, 240]),  # cropped to a square, from one side
        ([500, 480], [241, 251]),  # nearly square
        ([640, 360], [450, 100]),  # cropped at a corner
        ([360, 640], [300, 420]),
    ],
)
def test_portrait_and_cropped_cameras_are_taken_as_given(tmp_path, resolution, principal_point):
    camera = SIDE | {"resolution": resolution, "intrinsics": [525, 524, *principal_point]}
    (tmp_path / "lab.yaml").write_text(json.dumps({"cameras": {"front": camera}}))
    assert load_look("lab.yaml", tmp_path).cameras["front"].resolution == tuple(resolution)


def test_a_stored_draw_may_have_its_principal_point_anywhere():
    drawn = SIDE | {"resolution": [640, 480], "intrinsics": [525, 524, 240, 320]}
    assert Look.model_validate({"cameras": {"front": drawn}}).cameras["front"].intrinsics[2:] == (240, 320)


@pytest.mark.parametrize(
    ("filmed", "expected"),
    [(["wrist", "lab", "front"], "front"), (["wrist", "hand", "lab"], "lab"), (["hand", "wrist"], "hand")],
)
def test_points_refer_to_a_filmed_camera(filmed, expected):
    render = RenderSettings(cameras=filmed, passes=[{"name": "a", "look": look_with(lab=SIDE, hand=WRIST)}])
    assert render.points_camera == render.film("a").points_camera == expected
    assert RenderSettings(cameras=filmed, passes=[]).points_camera == "front"


def test_passes_must_agree_on_the_camera_of_the_points():
    looks = [look_with(one=SIDE, two=WRIST), look_with(one=WRIST, two=SIDE)]
    with pytest.raises(ValueError, match="same `mount`"):
        RenderSettings(cameras=["one", "two"], passes=[{"name": f"p{n}", "look": look} for n, look in enumerate(looks)])
