"""Datasets of real episodes: some filmed in small pictures, and one without video that has failed grasps."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

from toyblocks.cli import main
from toyblocks.dataset.settings import DatasetSettings
from toyblocks.dataset.writing.annotate import annotate
from toyblocks.dataset.writing.merge import merge
from toyblocks.dataset.writing.provenance import Provenance
from toyblocks.dataset.writing.sources import ShardFiles
from toyblocks.experiment.schema import Experiment
from toyblocks.render.stage import render_shard
from toyblocks.robots import load_robot
from toyblocks.tasks.sources import expand
from toyblocks.vecgen.generation.episodes import generate
from toyblocks.vecgen.storage import write_rollouts

torch.set_num_threads(1)


def build(folder, **values):
    """The experiment's dataset, made as the workflow makes it but in this process."""
    experiment = Experiment.model_validate(values, context={"folder": folder})
    rig = {"robot": load_robot(experiment.robot), "fps": experiment.fps}
    problems, shards = expand(experiment.tasks, seed=0, folder=folder, physics=experiment.physics, **rig), []
    for problem in problems:
        path = folder / f"{problem.name}.npz"
        write_rollouts(path, generate(problem, experiment.episodes, execution=experiment.execution))
        renders = {(entry.name, 0): folder / problem.name for entry in experiment.render.passes}
        for (name, _), out in renders.items():
            render_shard(path, out, experiment.render.film(name), seed=0, copy=0)
        shards.append(ShardFiles(path, renders))
    merge(shards, folder / "merged", experiment.dataset.merging, size=experiment.render.size)
    provenance = Provenance("toy", experiment.model_dump(mode="json"), problems)
    annotate(folder / "merged", folder / "dataset", experiment.dataset, provenance)
    return folder / "dataset"


@pytest.fixture(scope="session")
def build_dataset():
    return build


@pytest.fixture(scope="session")
def filmed(tmp_path_factory):
    """Two episodes to train on, and one for validation."""
    tasks = [{"generator": "stack", "problems": 2}, {"generator": "rotate", "split": "validation"}]
    render = {"size": [32, 24], "passes": [{"name": "plain", "look": "plain"}]}
    return build(tmp_path_factory.mktemp("filmed"), tasks=tasks, episodes=1, render=render)


@pytest.fixture(scope="session")
def seen(tmp_path_factory):
    """Five episodes at 10 Hz with detours, in randomized looks and in pictures large enough to learn from."""
    tasks = [{"generator": "stack", "problems": 5}]
    values = {"fps": 10, "episodes": 1, "execution": {"wander": 0.8}, "render": {"size": [80, 64]}}
    return build(tmp_path_factory.mktemp("seen"), tasks=tasks, **values)


@pytest.fixture(scope="session")
def unfilmed(tmp_path_factory):
    """Three episodes each of two `stack` problems and of a flip."""
    tasks = [{"generator": "stack", "problems": 2}, {"generator": "flip"}]
    values = {"episodes": 3, "execution": {"interrupted_grasps": 0.4}, "render": {"passes": []}}
    return build(tmp_path_factory.mktemp("unfilmed"), tasks=tasks, **values)


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """Four episodes of an SO-101 at 30 Hz, filmed by one calibrated camera that distorts."""
    side = {
        "pose": [0.5, 0, 0.3, -0.270598, 0.653281, 0.653281, -0.270598],
        "intrinsics": [520, 500, 335, 235],
        "resolution": [640, 480],
        "distortion": [-0.25, 0.06, 0.002, -0.001, 0],
    }
    render = {"size": [32, 24], "cameras": ["side"], "passes": [{"name": "lab", "look": {"cameras": {"side": side}}}]}
    tasks = [{"goal": "red is on green", "blocks": ["red", "green"]}]
    return build(tmp_path_factory.mktemp("lab"), robot="so101", fps=30, tasks=tasks, episodes=4, render=render)


@pytest.fixture(scope="session")
def in_deltas(unfilmed, tmp_path_factory):
    out = tmp_path_factory.mktemp("deltas") / "dataset"
    provenance = Provenance("toy", {"render": {"size": [224, 224]}}, [])
    annotate(unfilmed.parent / "merged", out, DatasetSettings(action="tool_delta"), provenance)
    return out


@pytest.fixture(scope="session")
def column():
    """Reads a dataset's column with none of the project's code."""

    def read(root, key):
        files = sorted(Path(root).glob("data/*/*.parquet"))
        return np.array(pa.concat_tables(pq.read_table(path, columns=[key]) for path in files)[key].to_pylist())

    return read


@pytest.fixture
def toyblocks(capsys):
    """Runs the command, checks its exit status, and returns all that it printed."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        printed = "".join(capsys.readouterr())
        assert stop.value.code == status, printed
        return printed

    return run


@pytest.fixture(scope="session")
def watched():
    """Wraps a policy so that it gets only the keys with these beginnings, and keeps them in `observations`."""

    class Watched:
        def __init__(self, policy, beginnings):
            self._policy = policy
            self._beginnings = beginnings
            self.observations = []

        def __getattr__(self, name):
            return getattr(self._policy, name)

        def infer(self, observation):
            given = {key: value for key, value in observation.items() if key.startswith(self._beginnings)}
            self.observations.append(given)
            return self._policy.infer(given)

    return Watched
