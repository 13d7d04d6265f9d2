import threading
from contextlib import contextmanager

import pytest
from websockets.sync.server import serve

from toyblocks.dataset.writing.annotate import annotate
from toyblocks.dataset.writing.merge import merge
from toyblocks.dataset.writing.provenance import Provenance
from toyblocks.dataset.writing.sources import ShardFiles
from toyblocks.evaluation.suites.opening import from_experiment
from toyblocks.experiment.loading import load_input
from toyblocks.render.stage import render_shard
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
def dataset(experiment):
    """The experiment's dataset, with video."""
    folder, loaded = experiment.parent, load_input(str(experiment))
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
