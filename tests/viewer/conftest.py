from dataclasses import replace

import pytest

from toyblocks.dataset.settings import DatasetSettings
from toyblocks.dataset.writing.annotate import annotate
from toyblocks.dataset.writing.merge import merge
from toyblocks.dataset.writing.provenance import Provenance
from toyblocks.dataset.writing.sources import ShardFiles
from toyblocks.experiment.schema import Experiment
from toyblocks.render.settings import RenderSettings
from toyblocks.render.stage import render_shard
from toyblocks.vecgen.rollout import Frames
from toyblocks.vecgen.storage import write_rollouts


@pytest.fixture(scope="session")
def experiment(rollouts, stacking_problems, tmp_path_factory):
    """A results folder with two filmed episodes and one failure."""
    folder, source = tmp_path_factory.mktemp("experiment"), rollouts[0]
    shard = folder / "rollouts/stack/0000.npz"
    write_rollouts(shard, rollouts[:2])
    nothing = Frames(**{key: values[:0] for key, values in vars(source.frames).items()})
    write_rollouts(
        shard.with_suffix(".failed.npz"),
        [replace(source, frames=nothing, attempts=(), failure="no plan", detail="<img src=x> is in the way")],
    )
    settings = RenderSettings(
        size=(64, 64), cameras=["front"], depth=True, masks=True, passes=[{"name": "a", "look": "plain"}]
    )
    render_shard(shard, folder / "film", settings.film("a"), seed=0, copy=0)
    config = Experiment(tasks=[{"goal": "red is on green"}], render=settings).model_dump(mode="json")
    merge([ShardFiles(shard, {("a", 0): folder / "film"})], folder / "merged", DatasetSettings())
    annotate(folder / "merged", folder / "dataset", DatasetSettings(), Provenance("toy", config, stacking_problems[:1]))
    return folder
