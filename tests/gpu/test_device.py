"""What `device: cuda` changes besides physics. Batches of frames and encoder threads are run on the CPU too."""

import threading

import numpy as np
import pytest

from toyblocks.cli import _diagnosis as diagnosis
from toyblocks.config.backends import Backends
from toyblocks.render import overlap, stage
from toyblocks.render.look.draws import draw_look
from toyblocks.render.look.schema import load_look
from toyblocks.render.renderer import Renderer
from toyblocks.render.settings import RenderSettings
from toyblocks.tasks.problem import Problem
from toyblocks.vecgen.generation.episodes import attempt_all
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.formulas import Fact

SIZE = (50, 36)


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
    monkeypatch.setitem(stage.BATCH, "cpu", next(size for size in range(7, 99) if len(rollout.frames) % size))
    assert filmed(rollout, tmp_path / "batched", "cpu", depth=labels, masks=labels) == (visible, clips)


def test_frames_are_written_in_order_while_the_caller_goes_on():
    gate, written = threading.Event(), []
    with overlap.on_a_thread(lambda image: written.append(gate.wait(60) and image)) as write:
        for image in range(1, 4):
            write(image)
        assert written == []
        gate.set()
        for image in range(4, 3 * overlap.BACKLOG):
            write(image)
            assert image - len(written) <= overlap.BACKLOG
    assert written == list(range(1, 3 * overlap.BACKLOG))


def test_an_encoders_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError), overlap.on_a_thread(lambda image: 1 / image) as write:
        write(0)


@pytest.mark.gpu
def test_a_gpu_draws_what_the_cpu_draws(rollouts, tmp_path):
    scene, frames, cameras = rollouts[0].scene, rollouts[0].frames, ["front", "wrist"]
    look = draw_look(load_look("randomized"), ("gpu",), scene, frames.block_poses, (224, 224))
    cpu, gpu = (Renderer(scene, look, cameras, (224, 224), name, batch) for name, batch in stage.BATCH.items())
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
