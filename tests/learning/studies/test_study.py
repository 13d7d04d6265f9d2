import csv
import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from scipy.stats import binomtest

from toyblocks.learning.studies.tables import rates, write_tables
from toyblocks.pipeline import layout

CHECKOUT = Path(__file__).parents[3]
STUDY = {
    "data": "toy",
    "training": {"steps": 2, "batch_size": 2, "width": 16, "depth": 1},
    "policies": {"few": {"demonstrations": 2}, "all": {}},
    "tests": {"stack": {"generator": "stack"}},
    "time_limit": 0.1,
}
SIZE = {"title": "Demonstrations", "policies": ["few", "all"], "tests": ["stack"]}


@pytest.fixture
def project(empty_project):
    """Writes the study `tiny`, with these changes."""
    experiment = "{tasks: [{generator: stack}], episodes: 3, render: {passes: []}%s}"
    Path("config/experiments/toy.yaml").write_text(experiment % "")
    Path("config/experiments/slow.yaml").write_text(experiment % ", fps: 10")
    return lambda **changes: Path("config/studies/tiny.yaml").write_text(
        yaml.safe_dump(STUDY | changes, sort_keys=False)
    )


@pytest.mark.parametrize(("target", "studies"), [("results/tiny", 1), ("results/tiny/comparisons/size", None)])
def test_snakemake_lays_out_a_study_from_nothing(project, target, studies):
    project(comparisons={"size": SIZE})
    command = [sys.executable, "-m", "snakemake", f"--snakefile={CHECKOUT / 'Snakefile'}", "-n", target]
    printed = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
    counts = {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", printed, re.MULTILINE)}
    expected = {"rollouts": 1, "annotated": 1, "policy": 2, "policy_test": 2, "study_comparison": 1, "study": studies}
    assert {rule: counts.get(rule) for rule in expected} == expected, printed


def test_a_study_is_tabulated_and_redoes_only_what_changed(project, carry_out):
    project()
    assert len(carry_out("tiny")) == 5
    with Path("results/tiny/table.csv").open() as file:
        rows = [
            (row["policy"], row["demonstrations"], row["trials"])
            for row in csv.DictReader(file)
            if row["kind"] == "task"
        ]
    assert rows == [("few", "2", "1"), ("all", "3", "1")]
    assert json.loads(Path("results/tiny/tests/few/stack/metrics.json").read_text())["settings"]["oracle"] == "high"
    assert not carry_out("tiny")
    project(comparisons={"size": SIZE})
    assert carry_out("tiny") == {"comparisons/size", "table.md"}
    project(comparisons={"size": SIZE | {"policies": ["all", "few"]}})
    assert carry_out("tiny", dry=True) == {"comparisons/size", "table.md"}
    project(policies={"few": {"demonstrations": 1}, "all": {}})
    assert carry_out("tiny") == {"policies/few", "tests/few/stack", "table.md"}
    experiment = Path("config/experiments/toy.yaml")
    experiment.write_text(experiment.read_text().replace("episodes: 3", "episodes: 4"))
    assert len(carry_out("tiny", dry=True)) == 5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data": "toys"}, "Did you mean 'toy'"),
        ({"policies": {"many": {"demonstrations": 4}}}, "makes only 3"),
        ({"training": {"input": "images"}}, "no video"),
        ({"policies": {"slow": {"data": "slow"}}}, "tests.stack: the policy 'slow' is trained with `fps: 10`"),
        ({"tests": {"dim": {"generator": "stack", "suite": "lighting"}}}, "tests.dim.*would change nothing"),
        ({"tests": {"one": {"generator": "stack", "problms": 2}}}, "tests.one.*Did you mean 'problems'"),
        ({"tests": {"one": {"generator": "stack", "suit": "knock"}}}, "tests.one.*Did you mean 'suite'"),
        ({"tests": {"one": {"generator": "stack", "region": {"y": [0, 0.001], "x": [0.4, 0.401]}}}}, "tests.one: "),
        ({"comparisons": {"size": SIZE | {"policies": ["few", "al"]}}}, "size.policies.*Did you mean 'all'"),
    ],
)
def test_a_mistake_in_a_study_stops_it_before_any_job(project, carry_out, capsys, changes, message):
    project(**changes)
    with pytest.raises(SystemExit) as stop:
        carry_out("tiny")
    assert stop.value.code == 2
    assert re.search(f"tiny.yaml.*{message}", capsys.readouterr().err)


def test_skills_are_pooled_over_tests_and_have_wilson_intervals(tmp_path):
    def metrics(successes, episodes, **skills):
        tried = {name: {"successes": good, "attempts": count} for name, (good, count) in skills.items()}
        return {"successes": successes, "episodes": episodes, "first_tries": tried}

    policy = {"training": {"input": "poses", "recovery": True}, "demonstrations": 7, "progress": {"cpu_seconds": 90}}
    found = rates(
        "one", policy, {"stack": metrics(17, 20, pick=(18, 25)), "flip": metrics(0, 5, pick=(2, 5), flip=(0, 9))}
    )
    found += rates("two", policy, {"stack": metrics(1, 20), "flip": metrics(0, 5)})
    write_tables(tmp_path, found)
    pick = next(one for one in found if one.name == "pick")
    assert (pick.low, pick.high) == pytest.approx(binomtest(20, 30).proportion_ci(method="wilson"))
    table = (tmp_path / "table.md").read_text()
    assert "| one | poses | 7 | yes | 1.5 | 85 (64-95) | 0 (0-43) |" in table
    assert "| two | not tried | not tried |" in table
    for name in layout.STUDY_TABLES[2:]:
        assert len(ElementTree.parse(tmp_path / name).findall("{*}circle")) == 2
