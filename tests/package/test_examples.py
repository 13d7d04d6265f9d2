import runpy
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import toyblocks
from toyblocks.config.backends import Backends
from toyblocks.dataset.settings import DatasetSettings
from toyblocks.dataset.writing.annotate import annotate
from toyblocks.dataset.writing.merge import merge
from toyblocks.dataset.writing.provenance import Provenance
from toyblocks.dataset.writing.sources import ShardFiles
from toyblocks.experiment.schema import Experiment
from toyblocks.vecgen.storage import write_rollouts

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def dataset(rollouts, stacking_problems, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    write_rollouts(folder / "rollouts.npz", rollouts[:1])
    merge([ShardFiles(folder / "rollouts.npz")], folder / "merged", DatasetSettings())
    config = Experiment(tasks=[{"generator": "stack"}], render={"passes": []}).model_dump(mode="json")
    config["backend"] = asdict(Backends())
    annotate(
        folder / "merged", folder / "dataset", DatasetSettings(), Provenance("examples", config, stacking_problems[:1])
    )
    return folder / "dataset"


@pytest.fixture
def example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_generate(example):
    assert example("1_generate.py").count("(place a red) (done)") == 2


def test_replay_and_render(example, dataset, tmp_path):
    assert "red block" in example("2_replay_and_render.py", dataset, tmp_path / "last.png")
    red, green, blue = np.asarray(Image.open(tmp_path / "last.png"), dtype=int).T
    assert ((red > 2 * green) & (red > 2 * blue)).sum() > 200


def test_environment(example, dataset):
    assert example("3_environment.py", dataset) == "success\n"


def test_the_public_names_exist_and_are_documented():
    page = (ROOT / "docs/architecture.md").read_text()
    for name in toyblocks.__all__:
        assert getattr(toyblocks, name).__name__ == name and f"`{name}`" in page
