"""The studies that we ship."""

import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml

from toyblocks.config.reading import read_yaml
from toyblocks.dataset.reading.reader import read_episodes
from toyblocks.evaluation.layout import record_paths
from toyblocks.evaluation.results.records import read_header
from toyblocks.experiment.schema import Experiment
from toyblocks.learning.studies.settings import Study

CONFIG = Path(__file__).parents[3] / "config"
PAPER = read_yaml(CONFIG / "studies/paper.yaml", Study)


@pytest.mark.parametrize("path", sorted(CONFIG.glob("studies/*.yaml")), ids=lambda path: path.stem)
def test_a_study_names_experiments_that_exist(path):
    for name in read_yaml(path, Study).experiments:
        assert (CONFIG / f"experiments/{name}.yaml").is_file()


def decisive_keys(policy):
    """All that shapes one of the paper's policies, by dotted key."""
    data = read_yaml(CONFIG / f"experiments/{PAPER.data_of(PAPER.policies[policy])}.yaml", Experiment)
    values = data.model_dump(mode="json")
    # How many problems there are beyond those trained on makes no difference.
    keys = values["tasks"][0].keys() - {"problems"}
    values["tasks"] = {key: [entry[key] for entry in values["tasks"]] for key in keys}
    values["training"] = PAPER.training_of(policy).model_dump()
    sections = {name: section if isinstance(section, dict) else {"": section} for name, section in values.items()}
    return {f"{name}.{key}": value for name, section in sections.items() for key, value in section.items()}


@pytest.mark.parametrize(
    ("comparison", "key"),
    [
        ("looks", "render.passes"),
        ("wander", "execution.wander"),
        ("region", "tasks.region"),
        ("demonstrations", "training.demonstrations"),
        ("seed", "training.seed"),
    ],
)
def test_a_comparisons_policies_differ_in_one_thing(comparison, key):
    first, *others = map(decisive_keys, PAPER.comparisons[comparison].policies.values())
    for other in others:
        assert {name for name in first | other if first.get(name) != other.get(name)} == {key}


def write_toy_paper():
    study = yaml.safe_load((CONFIG / "studies/paper.yaml").read_text())
    for policy in study["policies"].values():
        policy |= {"steps": 2, "batch_size": 2, "width": 16, "depth": 1}
        if "demonstrations" in policy:
            policy["demonstrations"] = 1 if policy["demonstrations"] <= 100 else 2
    for test in study["tests"].values():
        test |= {"problems": 2, "time_limit": 0.1}
    Path("config/studies/paper.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    for name in PAPER.experiments:
        experiment = yaml.safe_load((CONFIG / f"experiments/{name}.yaml").read_text())
        experiment["tasks"] = [experiment["tasks"][0] | {"problems": 2}]
        experiment["episodes"] = 1
        experiment["render"]["size"] = [32, 32]
        Path(f"config/experiments/{name}.yaml").write_text(yaml.safe_dump(experiment))


def start_cases(policy, test):
    return [read_header(path)["case"] for path in record_paths(Path("results/paper/tests", policy, test))]


def test_the_paper_at_toy_size(empty_project, carry_out):
    write_toy_paper()
    made = carry_out("paper", "comparisons/wander")
    policies = {"policies/baseline", "policies/no_wander"}
    assert made == {"comparisons/wander", *policies, "tests/baseline/unseen", "tests/no_wander/unseen"}
    assert {path.name for path in Path("results").iterdir()} == {"paper", "sight", "paper_no_wander"}
    assert not made & carry_out("paper")

    results = Path("results/paper")
    page = (results / "table.md").read_text()
    for name, comparison in PAPER.comparisons.items():
        folder = results / "comparisons" / name
        cell_count = len(comparison.policies) * len(comparison.tests)
        rows = list(csv.DictReader((folder / "table.csv").read_text().splitlines()))
        assert [row["trials"] for row in rows] == ["2"] * cell_count
        assert len(ElementTree.parse(folder / "plot.svg").findall("{*}circle")) == cell_count
        assert (folder / "table.md").read_text() in page
    assert {path.name for path in (results / "tests/few").iterdir()} == {"stack", "flip", "rotate", "towers"}
    assert json.loads((results / "policies/hundred/policy.json").read_text())["demonstrations"] == 1

    # Policies meet the same scenes and looks, whatever they were trained in, and the data has none of those looks.
    unseen = start_cases("plain", "unseen")
    assert unseen == start_cases("baseline", "unseen")
    trained_looks = [episode.look for episode in read_episodes(Path("results/sight/dataset"))]
    assert len({json.dumps(look, sort_keys=True) for look in trained_looks + [case["look"] for case in unseen]}) == 4
    assert {case["suite"] for case in start_cases("plain", "lighting")} == {"lighting"}
    assert all(np.array(case["scene"]["poses"])[:, 1].min() > -1e-3 for case in start_cases("left", "right"))
    assert all(episode.scene.poses[:, 1].max() < 1e-3 for episode in read_episodes(Path("results/paper_left/dataset")))
