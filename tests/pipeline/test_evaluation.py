"""Evaluating policies in the workflow."""

import json
import subprocess
import sys
from collections import Counter

import pytest
import yaml

from toyblocks.errors import InputError
from toyblocks.evaluation.evaluate import evaluate
from toyblocks.experiment.loading import load_experiment
from toyblocks.pipeline.graph.code import OwnCode
from toyblocks.pipeline.graph.experiments import experiment_steps

POLICY = "def still(seen):\n    return [seen['observation.state']] * 50\n"
EVALUATION = {"policies": {"mine": "mine:still"}, "episodes": 3, "time_limit": 0.5, "videos": 0}
CODE = OwnCode()


def write(folder, **changes):
    values = {"tasks": [{"generator": "stack", "problems": 2}], "shard_size": 2, "render": {"passes": []}}
    (folder / "experiment.yaml").write_text(yaml.safe_dump(values | {"evaluation": EVALUATION | changes}))
    return folder / "experiment.yaml"


def test_shards_give_what_one_process_does(tmp_path):
    (tmp_path / "mine.py").write_text(POLICY)
    run = [sys.executable, "-m", "toyblocks.cli", "run", write(tmp_path), "--out", tmp_path / "out", "--cores", "1"]
    done = subprocess.run([*run, "--", "evaluation/report.html"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    whole = evaluate(
        f"{tmp_path}/mine.py:still", write(tmp_path), tmp_path / "whole", episodes=3, time_limit=0.5, videos=0
    )
    sharded = tmp_path / "out/evaluation/mine"
    assert json.loads((sharded / "metrics.json").read_text()) == whole and whole["episodes"] == 3
    assert (sharded / "failures.json").read_text() == (tmp_path / "whole/failures.json").read_text()
    assert "<th>mine</th>" in (tmp_path / "out/evaluation/report.html").read_text()
    assert not (tmp_path / "out/rollouts").exists()


def test_an_edit_reruns_only_what_it_changes(tmp_path):
    def products(**changes):
        steps = experiment_steps(load_experiment(write(tmp_path, **changes)), CODE)
        return {(step.stage, step.product) for step in steps}

    def due(**changes):
        return Counter(stage for stage, _ in products(**changes) - before)

    (tmp_path / "mine.py").write_text(POLICY)
    before, measuring = products(), Counter(evaluation=1, comparison=1)
    assert due(batch_size=3, timeout=5) == Counter()
    assert due(videos=3) == measuring
    assert due(episodes=4) == measuring + Counter(trials=1)
    assert due(seed=1) == due(suites=["nominal", "knock"]) == measuring + Counter(trials=2)
    assert due(policies={"mine": "mine:still", "later": "not/trained/yet"}) == measuring + Counter(trials=2)
    (tmp_path / "mine.py").write_text(POLICY.replace("50", "5"))
    assert due() == measuring + Counter(trials=2)
    (tmp_path / "mine.py").write_text(f"import my_network\n{POLICY}")
    (tmp_path / "my_network.py").write_text("WIDTH = 1\n")
    before = products()
    (tmp_path / "my_network.py").write_text("WIDTH = 2\n")
    assert due() == measuring + Counter(trials=2)
    with pytest.raises(InputError, match="Did you mean 'expert'"):
        products(policies={"best": "exprt"})
    with pytest.raises(InputError, match="'lighting' would change nothing"):
        products(suites=["lighting"])
