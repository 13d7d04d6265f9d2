import threading
from contextlib import contextmanager

import pytest
import yaml
from websockets.sync.server import serve

from toyblocks.dataset.writing.annotate import annotate
from toyblocks.dataset.writing.merge import merge
from toyblocks.dataset.writing.provenance import Provenance
from toyblocks.dataset.writing.sources import ShardFiles
from toyblocks.evaluation.suites.loading import from_experiment
from toyblocks.experiment.loading import load_input
from toyblocks.poses import matrix_to_quat
from toyblocks.render.cameras import facing_back
from toyblocks.render.stage import render_shard
from toyblocks.robots import load_robot
from toyblocks.vecgen.generation.episodes import generate
from toyblocks.vecgen.storage import write_rollouts

EXPERIMENT = """
tasks: [{goal: the red block is on the k block, blocks: [red, k, a]}]
episodes: 2
render: {size: [48, 32], passes: [{name: plain, look: plain}]}
"""


@pytest.fixture(scope="session")
def experiment(tmp_path_factory):
    path = tmp_path_factory.mktemp("experiment") / "stack.yaml"
    path.write_text(EXPERIMENT)
    return path


@pytest.fixture(scope="session")
def source(experiment):
    return from_experiment(str(experiment))


@pytest.fixture(scope="session")
def benchmark(tmp_path_factory):
    """Makes the benchmark of an experiment with one task and these keys. By default it has tiny, plain pictures."""

    def make(task, **keys):
        path = tmp_path_factory.mktemp("benchmark") / "experiment.yaml"
        tasks = task if isinstance(task, list) else [{"goal": task} if isinstance(task, str) else task]
        render = {"size": [48, 32], "passes": [{"name": "plain", "look": "plain"}]} | keys.pop("render", {})
        path.write_text(yaml.safe_dump({"tasks": tasks, "episodes": 1, "render": render, **keys}))
        return from_experiment(str(path))

    return make


@pytest.fixture(scope="session")
def lab(benchmark):
    """The same for a robot that is filmed only by the wrist camera and by `side`, which is calibrated and distorts."""

    def make(task, robot, **keys):
        workspace = load_robot(robot).workspace
        rotation = facing_back(35, 45)
        position = [*workspace.centre, 0] - workspace.scale * rotation[:, 2]
        side = {
            "pose": [*position.tolist(), *matrix_to_quat(rotation).tolist()],
            "intrinsics": [520, 500, 335, 205],
            "resolution": [660, 440],
            "distortion": [-0.25, 0.06, 0.002, -0.001, 0],
        }
        render = {"cameras": ["wrist", "side"], "passes": [{"name": "lab", "look": {"cameras": {"side": side}}}]}
        return benchmark(task, robot=robot, render=render, **keys)

    return make


@pytest.fixture(scope="session")
def dataset(experiment):
    """The experiment's dataset, with video."""
    folder = experiment.parent
    loaded = load_input(str(experiment))
    settings = loaded.experiment
    write_rollouts(folder / "shard.npz", generate(loaded.problems[0], settings.episodes))
    render_shard(folder / "shard.npz", folder / "film", settings.render.film("plain"), seed=0, copy=0)
    merge([ShardFiles(folder / "shard.npz", {("plain", 0): folder / "film"})], folder / "merged", settings.dataset)
    provenance = Provenance("stack", settings.model_dump(mode="json"), loaded.problems)
    annotate(folder / "merged", folder / "dataset", settings.dataset, provenance)
    return folder / "dataset"


@pytest.fixture
def serving():
    """Runs a connection handler on a free loopback port, and gives its address."""

    @contextmanager
    def start(handler):
        with serve(handler, "127.0.0.1", 0, compression=None, max_size=None) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"

    return start
