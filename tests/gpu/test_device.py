"""What `device: cuda` changes besides physics. Batches of frames and encoder threads are run on the CPU too."""

import threading

import numpy as np
import pytest

from toyblocks.cli import _diagnosis as diagnosis
from toyblocks.config.backends import Backends
from toyblocks.kernels import wp
from toyblocks.render import batching, overlap, stage
from toyblocks.render.look.draws import draw_look
from toyblocks.render.look.schema import Look, load_look
from toyblocks.render.raster import schedules
from toyblocks.render.raster.kernels.lanes import INTERLEAVED
from toyblocks.render.raster.kernels.tiles import tile_counts
from toyblocks.render.renderer import Renderer
from toyblocks.render.settings import RenderSettings
from toyblocks.tasks.problem import Problem
from toyblocks.vecgen.generation.episodes import attempt_all
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.formulas import Fact

SIZE = (50, 36)
BATCHES = {"cpu": 1, "cuda": 64}


def filmed(rollout, folder, device, **values):
    settings = RenderSettings(size=SIZE, **values)
    folder.mkdir()
    shot = stage.film_rollout(rollout, folder, settings.film(settings.passes[0].name), 0, 0, device)
    return shot.visible.tolist(), {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("labels", [False, True])
def test_batches_of_frames_and_encoder_threads_change_no_byte(rollouts, tmp_path, monkeypatch, labels):
    rollout = rollouts[0]
    visible, clips = filmed(rollout, tmp_path / "single", "cpu", depth=labels, masks=labels)
    assert any(visible) and len(clips) == (6 if labels else 2)
    monkeypatch.setattr(stage, "ENCODED_MEANWHILE", {"cpu"})
    for batch in (1, next(size for size in range(7, 99) if len(rollout.frames) % size)):
        monkeypatch.setattr(stage, "frames_in_batch", lambda device, size, batch=batch: batch)
        assert filmed(rollout, tmp_path / str(batch), "cpu", depth=labels, masks=labels) == (visible, clips)


def drawn_in_batches(rollout, batch):
    """Pictures, depths, masks and probed pixels of a fixed camera, a distorted one and the wrist's."""
    lab = {"pose": [0.9, 0.3, 0.5, 0.2, -0.4, -0.8, 0.4], "intrinsics": [400, 380, 300, 200], "resolution": [640, 360]}
    look = Look.model_validate(
        {"extends": "randomized", "cameras": {"lab": lab | {"distortion": [-0.3, 0.1, 0, 0, 0]}}}
    )
    motion = [getattr(rollout.frames, name)[10:90:8] for name in ("arm", "fingers", "block_poses")]
    renderer = Renderer(rollout.scene, look.draw(rollout.scene, 3, SIZE), ["front", "lab", "wrist"], SIZE, batch=batch)
    probed = dict.fromkeys(renderer.views, np.random.default_rng(0).integers(SIZE, size=(10, 2)))
    frames = []
    for _, pictures in renderer.batches(*motion, probed=probed):
        for name, view in renderer.views.items():
            parts = (pictures[name].copy(), *(labels.copy() for labels in view.batch_labels()))
            frames += zip(*parts, view.probed_instances().tolist(), strict=False)
    return [np.array(kind) for kind in zip(*frames, strict=True)]


def test_a_gpus_launches_draw_the_same_on_a_cpu(rollouts, monkeypatch):
    """Two builds round apart, which can flip a sample on the very edge of a triangle, or the last level."""
    pictures, depths, masks, probed = drawn_in_batches(rollouts[0], 4)
    monkeypatch.setitem(schedules.SCHEDULES, "cpu", schedules.AtOnce)
    at_once = drawn_in_batches(rollouts[0], 4)
    differences = np.abs(pictures.astype(int) - at_once[0])
    assert (differences > 0).mean() < 0.01 and (differences > 1).mean() < 0.0005
    assert (np.abs(depths - at_once[1]) > 1e-4).mean() < 0.0005 and (masks != at_once[2]).mean() < 0.0001
    assert probed.tolist() == at_once[3].tolist() and len(set(probed)) > 2

    monkeypatch.setattr(schedules, "CPU_THREADS_AT_ONCE", INTERLEAVED)
    monkeypatch.setattr(schedules, "_pool", schedules._pool.__wrapped__)
    np.testing.assert_equal(drawn_in_batches(rollouts[0], 4), at_once)


@pytest.mark.parametrize("size", [(224, 224), (640, 360), (1280, 720)])
def test_a_batch_has_a_tile_for_nearly_every_thread_of_an_h100(size):
    tiles = batching.frames_in_batch("cuda", size) * np.prod(tile_counts(size))
    assert 0.95 < tiles / schedules.threads_on(multiprocessors=132) < 1.05


def test_renderers_share_a_devices_scratch():
    first, second = (schedules.AtOnce(wp.get_device("cpu"), frames, bodies=1) for frames in (2, 5))
    assert first._scratch is second._scratch


def test_frames_are_written_in_order_while_the_caller_goes_on():
    gate, written = threading.Event(), []
    with overlap.on_a_thread(lambda image: written.append(gate.wait(60) and image)) as write:
        for image in np.arange(1, 1 + overlap.BACKLOG):
            write(image)
        assert written == []
        gate.set()
        for image in np.arange(1 + overlap.BACKLOG, 50):
            write(image)
            assert image - len(written) <= overlap.BACKLOG
    assert written == list(range(1, 50))


def test_an_encoders_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError), overlap.on_a_thread(lambda image: 1 / len(image)) as write:
        write(np.zeros(0))


@pytest.mark.gpu
def test_a_gpu_draws_what_the_cpu_draws(rollouts, tmp_path):
    scene, frames, cameras = rollouts[0].scene, rollouts[0].frames, ["front", "wrist"]
    look = draw_look(load_look("randomized"), ("gpu",), scene, frames.block_poses, (224, 224))
    cpu, gpu = (Renderer(scene, look, cameras, (224, 224), name, batch) for name, batch in BATCHES.items())
    films = (renderer.film(frames.arm, frames.fingers, frames.block_poses) for renderer in (cpu, gpu))
    for expected, found in zip(*films, strict=True):
        for name in cameras:
            assert np.abs(expected[name][..., :3].astype(int) - found[name][..., :3]).mean() < 0.5
            assert (cpu.views[name].labels()[1] == gpu.views[name].labels()[1]).mean() > 0.999
    assert all(filmed(rollouts[0], tmp_path / "clips", "cuda", depth=True, masks=True)[1].values())


@pytest.mark.gpu
def test_a_gpu_plans_what_the_cpu_plans():
    problem = Problem("p", blocks_from_names(["red", "green", "a", "7"]), Fact("on", ("red", "green")))
    cpu, gpu = (attempt_all([problem], 8, backends=Backends(device=name)) for name in ("cpu", "cuda"))
    for expected, found in zip(cpu, gpu, strict=True):
        assert found.failure == expected.failure
        assert np.allclose(found.frames.block_poses[-1, :, :3], expected.frames.block_poses[-1, :, :3], atol=0.001)


@pytest.mark.gpu
def test_the_doctor_finds_the_gpu():
    assert "rendered" in diagnosis._CHECKS["device", "cuda"]()
