"""Which jobs an experiment with `device: cuda` is divided into. None of this needs a GPU."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from toyblocks.config.backends import Backends, BackendSettings, resolve
from toyblocks.experiment.loading import load_experiment
from toyblocks.pipeline.graph.code import OwnCode
from toyblocks.pipeline.graph.experiments import experiment_steps
from toyblocks.pipeline.graph.schedule import schedule
from toyblocks.pipeline.machine import machine_settings

CHECKOUT = Path(__file__).parents[3]
CODE = OwnCode()
PROFILE = machine_settings(yaml.safe_load((CHECKOUT / "slurm/config.yaml").read_text())["config"])


def batches(file, folder):
    """For each rollout job under the Slurm profile: whether it has a GPU, its episodes, and its block counts."""
    loaded = load_experiment(file)
    counts = {problem.name: len(problem.blocks) for problem in loaded.problems}
    jobs = schedule(experiment_steps(loaded, CODE), folder, gpu_environments=PROFILE.gpu_environments).jobs.values()
    rollouts = [job for job in jobs if job.stage == "rollouts"]
    return [(job.gpu, job.episodes, {counts[piece.problem] for piece in job.pieces}) for job in rollouts]


def test_towers_full_fills_every_gpu_job_with_mixed_block_counts(tmp_path):
    jobs = batches(CHECKOUT / "config/experiments/towers_full.yaml", tmp_path)
    assert sum(episodes for _, episodes, _ in jobs) == 32_000
    assert all(gpu and episodes >= 256 and len(counts) > 1 for gpu, episodes, counts in jobs)


@pytest.mark.parametrize(
    ("problems", "episodes", "device", "sizes"),
    [
        (20, 40, "cuda", [256, 256, 288]),
        (3, 16, "cuda", [48]),
        (1, 600, "cuda", [256, 344]),
        (2, 20, "cpu", [16, 4] * 2),
    ],
)
def test_small_batches_are_joined_for_a_gpu_only(tmp_path, problems, episodes, device, sizes):
    tasks = [{"generator": "towers", "problems": problems}]
    (tmp_path / "x.yaml").write_text(
        yaml.safe_dump({"tasks": tasks, "episodes": episodes, "backend": {"device": device}})
    )
    assert sorted(count for _, count, _ in batches(tmp_path / "x.yaml", tmp_path)) == sorted(sizes)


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
