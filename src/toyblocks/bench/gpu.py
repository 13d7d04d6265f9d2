"""The GPU tests, then each back end's yield and speed on the same `towers` scenes: `python -m toyblocks.bench.gpu`.

Speeds are seconds of verified demonstration per second on the wall clock, in one process, with kernels compiled.
"""

import json
import math
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from toyblocks.config.backends import AUTO, Backends, why_no_curobo
from toyblocks.config.gpus import why_no_cuda
from toyblocks.dataset.writing.provenance import code_version
from toyblocks.experiment.schema import Experiment
from toyblocks.kernels import wp
from toyblocks.render.settings import RenderSettings
from toyblocks.render.stage import render_shard, warm_up
from toyblocks.sim.mujoco_warp import WarpSimulator
from toyblocks.storage.files import atomic_file
from toyblocks.tasks.sources import expand
from toyblocks.vecgen.engine import Engine
from toyblocks.vecgen.generation.episodes import episode_job
from toyblocks.vecgen.rollout import Rollout
from toyblocks.vecgen.settings import ExecutionSettings
from toyblocks.vecgen.storage import write_rollouts

TESTS = Path(__file__).parents[3] / "tests" / "gpu"
EPISODES = 4  # of each problem
FILMED = 8  # episodes that are also rendered, with the default two cameras of 224x224, and encoded
AIMS = {"real_time_factor": 1000, "filmed_real_time_factor": 100}  # on an H100


def _simulated(engine: Engine, generator: str, scenes: int) -> tuple[list[Rollout], float]:
    """One try at each scene, and the seconds that planning and simulating took."""
    tasks = [{"generator": generator, "problems": math.ceil(scenes / EPISODES)}]
    experiment = Experiment.model_validate({"tasks": tasks})
    problems = expand(experiment.tasks, seed=0, folder=Path(), physics=experiment.physics)
    once = ExecutionSettings(scenes_per_episode=1)
    episodes = range(min(scenes, EPISODES))
    jobs = [episode_job(problem, episode, 0, experiment.physics, once) for problem in problems for episode in episodes]
    began = time.perf_counter()
    rollouts = [rollout for (rollout,) in engine.run(jobs)]
    return rollouts, time.perf_counter() - began


def _demonstrated(rollouts: Sequence[Rollout]) -> float:
    return sum(rollout.seconds for rollout in rollouts)


def _filming_factor(rollouts: Sequence[Rollout], device: str) -> float:
    settings = RenderSettings()
    warm_up(device)
    with tempfile.TemporaryDirectory() as name:
        shard = Path(name) / "shard.npz"
        write_rollouts(shard, rollouts)
        began = time.perf_counter()
        render_shard(shard, Path(name), settings.film(settings.passes[0].name), seed=0, copy=0, device=device)
        return _demonstrated(rollouts) / (time.perf_counter() - began)


def measure(backends: Backends, scenes: int, filmed: int = FILMED) -> dict[str, Any]:
    """The figures of one choice of back ends. `scenes` is rounded up to whole problems."""
    _simulated(Engine.using(backends), "stack", 1)
    engine = Engine.using(backends)
    rollouts, seconds = _simulated(engine, "towers", scenes)
    verified = [rollout for rollout in rollouts if not rollout.failure]
    simulating = _demonstrated(verified) / seconds
    figures = {
        **backends.to_json(),
        "scenes": len(rollouts),
        "yield": len(verified) / len(rollouts),
        "first_try": sum(rollout.retries == rollout.replans == 0 for rollout in verified) / len(rollouts),
        "real_time_factor": simulating,
    }
    if isinstance(engine.simulator, WarpSimulator):
        figures["batch_fill"] = engine.simulator.fill
    if verified and filmed:
        filming = _filming_factor(verified[:filmed], backends.device)
        figures |= {"render_real_time_factor": filming, "filmed_real_time_factor": 1 / (1 / simulating + 1 / filming)}
    return figures


def _runs(scenes: int, full_batch: int, gpu: bool) -> Iterator[tuple[Backends, int, int]]:
    """Back ends, scenes and filmed episodes."""
    yield AUTO, scenes, FILMED
    yield Backends(physics="warp"), scenes, 0
    if gpu:
        yield Backends("warp", "native", "cuda"), scenes, 0
        yield Backends("warp", "native", "cuda"), full_batch, FILMED
        yield Backends("warp", "native", "cuda", deterministic=True), full_batch, 0
        if not why_no_curobo():
            yield Backends("warp", "curobo", "cuda"), scenes, 0


def _tests_pass(gpu: bool) -> bool | None:
    """None outside a checkout, which has no tests."""
    if not TESTS.is_dir():
        return None
    variables = os.environ | {"TOYBLOCKS_TEST_GPU": "1" if gpu else ""}
    return subprocess.run([sys.executable, "-m", "pytest", "-rs", str(TESTS)], env=variables).returncode == 0


def _setting(key: str, value: Any) -> str:
    return f"{key}={value:.4g}" if isinstance(value, float) else f"{key}={value}"


def main(
    out: Annotated[Path, typer.Option(dir_okay=False, help="Where the figures go.")] = Path("results/gpu.json"),
    scenes: Annotated[int, typer.Option(min=1, help="How many scenes every back end is given.")] = 100,
    full_batch: Annotated[int, typer.Option(min=1, help="How many the GPU is given to show its speed.")] = 2048,
    gpu: Annotated[bool, typer.Option(help="Without it, only what runs on a CPU is tested and measured.")] = True,
    tests: Annotated[bool, typer.Option(help="Whether to run the tests first.")] = True,
) -> None:
    """Run the GPU tests and the benchmark, CPU beside GPU. Exit 1 if a test fails or a back end breaks."""
    if gpu and (reason := why_no_cuda()):
        raise typer.BadParameter(f"{reason}. With --no-gpu, only the CPU's part is run.")
    report: dict[str, Any] = {
        "format_version": 1,
        "toyblocks": code_version(),
        "cpu": f"{platform.machine()}, {os.cpu_count()} cores",
        "gpu": wp.get_device("cuda").name if gpu else None,
        "curobo": why_no_curobo() or "installed",
        "aims_on_an_h100": AIMS,
        "tests_passed": _tests_pass(gpu) if tests else None,
        "runs": [],
    }
    for backends, count, filmed in _runs(scenes, full_batch, gpu):
        try:
            figures = measure(backends, count, filmed)
        except Exception as error:  # the other back ends' figures are still wanted
            figures = {**backends.to_json(), "error": f"{type(error).__name__}: {error}"}
        print(*(_setting(key, value) for key, value in figures.items()))
        report["runs"].append(figures)
        with atomic_file(out) as partial:
            partial.write_text(json.dumps(report, indent=2) + "\n")
    print(f"The figures are in {out}.")
    went_wrong = report["tests_passed"] is False or any("error" in run for run in report["runs"])
    raise typer.Exit(int(went_wrong))


if __name__ == "__main__":
    typer.run(main)
