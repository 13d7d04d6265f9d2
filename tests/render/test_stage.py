"""Shards of shots: their videos, labels and reproducibility."""

import io
import tracemalloc
from dataclasses import replace

import av
import numpy as np
import pytest

from toyblocks.errors import ToyBlocksError
from toyblocks.render import shots
from toyblocks.render.cameras import Camera, project
from toyblocks.render.look.schema import Look
from toyblocks.render.overlap import MOST_THREADS, side_by_side
from toyblocks.render.renderer import Renderer
from toyblocks.render.settings import RenderSettings, VideoSettings
from toyblocks.render.stage import render_shard
from toyblocks.render.unfilmed import unfilmed_shot, visible_by_geometry
from toyblocks.render.video import open_clip
from toyblocks.vecgen.storage import write_rollouts

SIZE = (98, 66)
SIDE = {"extends": "randomized", "cameras": {"side": {"azimuth": 80}}}


def film(folder, rollouts, copy=0, entry=None, **values):
    settings = RenderSettings.model_validate({"size": SIZE, "passes": [{"name": "a", **(entry or {})}], **values})
    write_rollouts(folder / "rollouts.npz", rollouts)
    render_shard(folder / "rollouts.npz", folder / "out", settings.film("a"), seed=0, copy=copy)
    return list(shots.read_shots(folder / "out"))


def decoded(clip):
    with av.open(str(clip.path)) as video:
        frames = list(video.decode(video=0))
    if frames[0].format.name == "gray12le":
        planes = [np.frombuffer(frame.planes[0], "<u2").reshape(frame.height, -1) for frame in frames]
        return np.array(planes)[..., : frames[0].width]
    return np.array([frame.to_ndarray(format="rgb24") for frame in frames])


@pytest.mark.parametrize("codec", ["h264", "av1"])
def test_the_stored_look_makes_the_stored_clips_again(rollouts, tmp_path, codec):
    rollout, entry = rollouts[0], {"look": SIDE, "swap_colours": True, "swap_glyphs": True}
    values = {"cameras": ["side", "wrist"], "depth": True, "masks": True, "video": {"codec": codec}}
    (shot,) = film(tmp_path, [rollout], entry=entry, **values)
    assert shot.blocks != rollout.scene.blocks and shot.cameras["front"].clips == {}
    renderer = Renderer(
        replace(rollout.scene, blocks=shot.blocks), Look.model_validate(shot.look), values["cameras"], SIZE
    )
    for camera, view in renderer.views.items():
        clips, frames = shot.cameras[camera].clips, rollout.frames
        stored = {kind: decoded(clip) for kind, clip in clips.items()}
        assert {len(images) for images in stored.values()} == {len(frames)}
        for row in (0, 47, len(frames) - 1):
            picture = renderer.render(frames.arm[row], frames.fingers[row], frames.block_poses[row], row)[camera]
            depth, mask = view.labels()
            assert np.abs(stored["rgb"][row] - picture.astype(int)).mean() < 4.5
            np.testing.assert_array_equal(stored["depth"][row], np.round(depth / shots.DEPTH_UNIT))
            np.testing.assert_array_equal(stored["mask"][row], np.dstack([mask] * 3))
        counts = clips["rgb"].histogram
        np.testing.assert_allclose(
            counts @ np.arange(256) / counts.sum(axis=1), stored["rgb"].mean(axis=(0, 1, 2)), atol=4
        )
        for clip in clips.values():
            with av.open(str(clip.path)) as video:
                packets = [packet for packet in video.demux(video=0) if packet.size]
            assert all(packet.pts == packet.dts for packet in packets)
            assert all(packet.is_keyframe for packet in packets[::10])


def test_a_shot_depends_on_its_episode_and_copy_but_not_its_shard(rollouts, tmp_path):
    both, alone = film(tmp_path / "both", rollouts[:2]), film(tmp_path / "alone", rollouts[1:2])
    files = sorted((tmp_path / "alone/out").glob(f"{alone[0].episode}.*"))
    assert len(files) == 3 and all(
        path.read_bytes() == (tmp_path / "both/out" / path.name).read_bytes() for path in files
    )
    (again,) = film(tmp_path / "again", rollouts[1:2], copy=1)
    assert both[0].look != both[1].look != again.look
    headers = set()
    for shot in (*both, again):
        with av.open(str(shot.cameras["front"].clips["rgb"].path)) as video:
            headers.add(video.streams.video[0].codec_context.extradata)
    assert len(headers) == 1  # so their packets can be joined


def test_visible_is_the_mask_at_the_annotated_point_and_geometry_agrees(rollouts, tmp_path):
    # From behind the robot's shoulder the arm often hides the block.
    behind = {"look": {"cameras": {"front": {"azimuth": 150, "elevation": 55, "distance": 1.3}}}}
    rows = []
    for index, (rollout, entry) in enumerate(zip(rollouts, (None, behind, None, behind), strict=True)):
        common = {"entry": entry, "size": (160, 160)}
        (shot,) = film(tmp_path / f"{index}", [rollout], cameras=["front"], masks=True, **common)
        camera = Camera.in_scene(rollout.scene, Look.model_validate(shot.look).cameras["front"], common["size"])
        track, frames = shot.cameras["front"], np.arange(len(rollout.frames))
        centres = rollout.frames.block_poses[frames, rollout.acted_block, :3]
        u, v = project(centres.astype(float), track.poses.astype(float), track.intrinsics).astype(int).T
        shown = decoded(track.clips["mask"])[frames, v, u, 0]
        np.testing.assert_array_equal(shot.visible, shown == shots.FIRST_BLOCK + rollout.acted_block)
        assert (shown >= shots.ROBOT).all()
        rows.append([shot.visible, visible_by_geometry(rollout, camera)])
    rendered, reckoned = np.hstack(rows)
    assert 0.05 < rendered.mean() < 0.97 and (rendered == reckoned).mean() > 0.93


@pytest.mark.parametrize("name", ["lab", "wrist"])
def test_visible_refers_to_the_filmed_camera_through_its_lens(rollouts, tmp_path, name):
    rollout = rollouts[0]
    lab = {"pose": [0.9, 0.3, 0.5, 0.2, -0.4, -0.8, 0.4], "intrinsics": [400, 380, 300, 200], "resolution": [640, 360]}
    entry = {"look": {"cameras": {"lab": lab | {"distortion": [-0.3, 0.1, 0, 0, 0]}}}}
    (shot,) = film(tmp_path, [rollout], entry=entry, cameras=[name], masks=True)
    track = shot.cameras[name]
    rows = np.arange(len(rollout.frames))
    pixels = track.project(rollout.frames.block_poses[rows, rollout.acted_block, :3].astype(float))
    inside = ((pixels >= 0) & (pixels < SIZE)).all(axis=1)
    u, v = pixels[inside].astype(int).T
    shown = decoded(track.clips["mask"])[rows[inside], v, u, 0]
    assert shot.points_camera == name and track.distortion.any() == (name == "lab")
    assert shot.visible.mean() > 0.5 and not shot.visible[~inside].any()
    np.testing.assert_array_equal(shot.visible[inside], shown == shots.FIRST_BLOCK + rollout.acted_block[inside])


@pytest.mark.parametrize("fps", [5, 15, 25, 30, 97])
def test_clips_have_exact_times_in_the_time_base_of_a_plain_recording(tmp_path, fps):
    with av.open(str(tmp_path / "plain.mp4"), "w") as container:  # as LeRobot writes its videos
        stream = container.add_stream("libx264", fps, width=16, height=16)
        container.mux([*stream.encode(av.VideoFrame(16, 16, "yuv420p")), *stream.encode(None)])
    with open_clip(tmp_path / "ours.mp4", "rgb", (16, 16), VideoSettings(), fps) as writer:
        for _ in range(7):
            writer.write(np.zeros((16, 16, 4), np.uint8))
    with av.open(str(tmp_path / "plain.mp4")) as plain, av.open(str(tmp_path / "ours.mp4")) as ours:
        assert ours.streams.video[0].time_base == plain.streams.video[0].time_base
        assert [frame.pts * frame.time_base * fps for frame in ours.decode(video=0)] == list(range(7))


def test_without_video_a_block_behind_another_is_not_visible(rollouts):
    rollout = rollouts[0]
    shot, acted = unfilmed_shot(rollout), rollout.acted_block
    poses, rows = rollout.frames.block_poses.copy(), np.arange(len(acted))
    poses[rows, acted - 1, :3] = (poses[rows, acted, :3] + shot.cameras["front"].poses[:, :3]) / 2
    hidden = unfilmed_shot(replace(rollout, frames=replace(rollout.frames, block_poses=poses)))
    assert shot.visible.mean() > 0.5 and hidden.visible.mean() < 0.1


def test_episodes_filmed_side_by_side_are_the_same_bytes(rollouts, tmp_path):
    settings, stored = RenderSettings(size=SIZE, masks=True).film("random"), {}
    rollouts = [replace(rollout, episode=index) for index, rollout in enumerate(rollouts)]
    write_rollouts(tmp_path / "rollouts.npz", rollouts)
    for name, borrow in (("alone", None), ("helped", io.StringIO)):
        render_shard(tmp_path / "rollouts.npz", tmp_path / name, settings, seed=0, copy=0, borrow=borrow)
        stored[name] = {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}
    assert stored["alone"] == stored["helped"]
    assert [shot.episode for shot in shots.read_shots(tmp_path / "helped")] == [rollout.episode for rollout in rollouts]


def test_an_error_on_one_thread_stops_the_others_from_taking_more():
    items = iter(range(1000))
    with pytest.raises(ZeroDivisionError):
        side_by_side(lambda item: item / 0, items, io.StringIO)
    assert next(items) == MOST_THREADS + 1


def test_an_empty_shard_is_fine_and_a_cut_one_is_noticed(rollouts, tmp_path):
    assert film(tmp_path, []) == []
    path = film(tmp_path, rollouts[:1], cameras=["front"])[0].cameras["front"].clips["rgb"].path
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ToyBlocksError, match="cut short"):
        list(shots.read_shots(tmp_path / "out"))


def test_memory_does_not_grow_with_the_episode(rollouts):
    rollout, peaks = rollouts[0], []
    look = Look.model_validate(unfilmed_shot(rollout).look)
    renderer = Renderer(rollout.scene, look, ["front"], (16, 16))
    for length in (520, 2080):
        rows = np.arange(length) % len(rollout.frames)
        motion = [getattr(rollout.frames, name)[rows] for name in ("arm", "fingers", "block_poses")]
        tracemalloc.start()
        assert sum(1 for _ in renderer.film(*motion)) == length
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]
