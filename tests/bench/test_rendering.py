import numpy as np
import pytest

from toyblocks.bench import rendering
from toyblocks.bench.ray_tracer import RayTracer
from toyblocks.render.assets.meshes import full_meshes


def test_the_ray_tracer_is_timed_on_the_makers_meshes_and_on_ours(rollouts, monkeypatch):
    traced = []

    class Watched(RayTracer):
        def __init__(self, scene, look, camera, links):
            super().__init__(scene, look, camera, links)
            self.triangles = sum(map(len, links))
            traced.append(self)

    monkeypatch.setattr(rendering, "RayTracer", Watched)
    monkeypatch.setattr(rendering, "LARGE_FRAMES", 2)
    figures = rendering.measure(rollouts[:1])

    for camera, makers, ours in (("front", *traced[:2]), ("wrist", *traced[2:])):
        ratio = figures[f"render_{camera}_fps"] / figures[f"mjwarp_{camera}_same_meshes_fps"]
        assert figures[f"render_{camera}_vs_mjwarp_same_meshes"] == pytest.approx(ratio)
        assert makers.triangles == sum(len(mesh.faces) for mesh in full_meshes(rollouts[0].scene.robot))
        assert ours.triangles < makers.triangles / 10
        assert (np.abs(makers.render().astype(int) - ours.render()).max(axis=-1) > 40).mean() < 0.05
