"""Which jobs an experiment is divided into. None of this needs a GPU."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from toyblocks.config.backends import Backends, BackendSettings, resolve
from toyblocks.experiment.loading import load_experiment
from toyblocks.pipeline import layout
from toyblocks.pipeline.graph.batches import Capacity
from toyblocks.pipeline.graph.code import OwnCode
from toyblocks.pipeline.graph.experiments import experiment_steps
from toyblocks.pipeline.graph.schedule import schedule
from toyblocks.pipeline.machine import machine_settings

CHECKOUT = Path(__file__).parents[3]
CODE = OwnCode()
PROFILE = machine_settings(yaml.safe_load((CHECKOUT / "slurm/config.yaml").read_text())["config"])
CLUSTER = Capacity(200, 200, is_cluster=True, gpu_environments=PROFILE.gpu_environments)


def jobs_of(folder, capacity, problems, **keys):
    values = {"tasks": [{"generator": "towers", "problems": problems}], **keys}
    (folder / "x.yaml").write_text(yaml.safe_dump(values))
    return list(schedule(experiment_steps(load_experiment(folder / "x.yaml"), CODE), folder, capacity).jobs.values())


def sizes(jobs, stage):
    return sorted(job.episodes for job in jobs if job.stage == stage)


@pytest.mark.parametrize(
    ("problems", "episodes", "capacity", "simulations", "renders"),
    [
        (2, 2, Capacity(64), [4], [4]),
        (40, 4, Capacity(1), [160], [160]),
        (40, 4, Capacity(2), [80] * 2, [80] * 2),
        (8, 8, Capacity(64), [32] * 2, [8] * 8),
        (5, 128, Capacity(2), [160] * 4, [160] * 4),
        (8, 48, CLUSTER, [128] * 3, [48] * 8),
    ],
)
def test_a_stage_has_as_few_jobs_as_fill_the_machine(tmp_path, problems, episodes, capacity, simulations, renders):
    jobs = jobs_of(tmp_path, capacity, problems, episodes=episodes)
    assert (sizes(jobs, "plans"), sizes(jobs, "rollouts"), sizes(jobs, "renders")) == (
        simulations,
        simulations,
        renders,
    )
    # Otherwise a cluster's groups would hang together as one job.
    for job in jobs:
        if job.stage == "rollouts":
            assert sum(one.pattern == layout.PLANS for one in job.prerequisites) == 1


def test_larger_pictures_make_smaller_jobs_that_ask_for_more_memory(tmp_path):
    def render_job(size, device="cpu"):
        jobs = jobs_of(tmp_path, Capacity(), 1, episodes=256, render={"size": size}, backend={"device": device})
        return next(job for job in jobs if job.stage == "renders")

    small, large, on_gpu = render_job([64, 64]), render_job([1280, 720]), render_job([1280, 720], "cuda")
    assert (small.episodes, large.episodes) == (256, 16)
    assert 0 < small.megabytes < large.megabytes < on_gpu.megabytes


def test_longer_episodes_make_smaller_jobs(tmp_path):
    tall = [{"generator": "towers", "height": 6, "distractors": 0}]
    assert sizes(jobs_of(tmp_path, Capacity(), 1, tasks=tall, episodes=256), "rollouts") == [128, 128]


@pytest.mark.parametrize(
    ("problems", "episodes", "sharing", "count"), [(20, 40, 1, 3), (3, 16, 1, 1), (1, 600, 1, 2), (16, 64, 2, 2)]
)
def test_each_process_that_simulates_on_a_gpu_fills_it(tmp_path, problems, episodes, sharing, count):
    capacity = replace(CLUSTER, processes_per_gpu_job=sharing)
    found = sizes(jobs_of(tmp_path, capacity, problems, episodes=episodes, backend={"device": "cuda"}), "rollouts")
    assert (len(found), sum(found)) == (count, problems * episodes)
    assert min(found) >= min(sharing * 256, problems * episodes)


def test_auto_is_the_cpu_even_beside_a_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    assert resolve(BackendSettings()) == Backends("mujoco", "native", "cpu")
    assert resolve(BackendSettings(physics="warp")) == Backends("warp", "native", "cpu")


def test_a_local_run_without_a_gpu_stops_before_any_job(tmp_path):
    (tmp_path / "x.yaml").write_text("tasks: [{generator: stack}]\nbackend: {device: cuda}")
    command = [sys.executable, "-m", "toyblocks.cli", "run", "x.yaml", "--out", "out"]
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, cwd=tmp_path, env=hidden, capture_output=True, text=True)
    assert done.returncode == 2
    assert "--profile slurm" in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "out/problems").exists()
