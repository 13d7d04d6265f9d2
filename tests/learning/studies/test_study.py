import csv
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
import yaml
from scipy.stats import binomtest

from toyblocks.config.reading import read_yaml
from toyblocks.learning.studies.settings import Study
from toyblocks.learning.studies.tables import rates, write_tables
from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.job import Order
from toyblocks.pipeline.jobs.runner import perform
from toyblocks.pipeline.session import Session

CHECKOUT = Path(__file__).parents[3]
STUDY = {
    "data": "toy",
    "training": {"steps": 2, "batch_size": 2, "width": 16, "depth": 1},
    "policies": {"few": {"demonstrations": 2}, "all": {}},
    "tests": {"stack": {"generator": "stack"}},
    "time_limit": 0.1,
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes the study `tiny`, with these changes, into a project that is the working folder."""
    monkeypatch.chdir(tmp_path)
    for folder in ("experiments", "studies"):
        Path("config", folder).mkdir(parents=True)
    Path("config/experiments/toy.yaml").write_text("{tasks: [{generator: stack}], episodes: 9, render: {passes: []}}")
    return lambda **changes: Path("config/studies/tiny.yaml").write_text(
        yaml.safe_dump(STUDY | changes, sort_keys=False)
    )


def carry_out(dry=False):
    """Do the study's due jobs in this process, in place of Snakemake, and name them."""
    asked = SimpleNamespace(forcerun=(), forcetargets=False, forceall=False)
    session = Session(SimpleNamespace(dag_settings=asked), {})
    folder = Path("results/tiny")
    outputs = ["policies/few", "tests/few/stack", "policies/all", "tests/all/stack", "table.md"]
    due = [job for output in outputs if (job := session.maker(folder, "study", output)) and job.due]
    for job in [] if dry else due:
        Order(job).write(folder)
        perform(Order(job), folder, job.settings, job.makes[0].outputs)
    return [job.makes[0].outputs[0] for job in due]


def test_snakemake_lays_out_a_study_from_nothing(project):
    project()
    command = [sys.executable, "-m", "snakemake", f"--snakefile={CHECKOUT / 'Snakefile'}", "-n", "results/tiny"]
    printed = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
    counts = {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", printed, re.MULTILINE)}
    assert {"rollouts": 1, "annotated": 1, "policy": 2, "policy_test": 2, "study": 1}.items() <= counts.items(), printed


def test_a_study_is_tabulated_and_redoes_only_what_changed(project, unfilmed):
    shutil.copytree(unfilmed, "results/toy/dataset")
    project()
    assert len(carry_out()) == 5
    with Path("results/tiny/table.csv").open() as file:
        rows = [
            (row["policy"], row["demonstrations"], row["trials"])
            for row in csv.DictReader(file)
            if row["kind"] == "task"
        ]
    assert rows == [("few", "2", "1"), ("all", "9", "1")]
    assert json.loads(Path("results/tiny/tests/few/stack/metrics.json").read_text())["settings"]["oracle"] == "high"
    assert carry_out() == []
    project(policies={"few": {"demonstrations": 3}, "all": {}})
    assert carry_out() == ["policies/few", "tests/few/stack", "table.md"]
    experiment = Path("config/experiments/toy.yaml")
    experiment.write_text(experiment.read_text().replace("episodes: 9", "episodes: 10"))
    assert len(carry_out(dry=True)) == 5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data": "toys"}, "Did you mean 'toy'"),
        ({"policies": {"many": {"demonstrations": 10}}}, "makes only 9"),
        ({"training": {"input": "images"}}, "no video"),
    ],
)
def test_a_mistake_in_a_study_stops_it_before_any_job(project, capsys, changes, message):
    project(**changes)
    with pytest.raises(SystemExit) as stop:
        carry_out()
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


@pytest.mark.parametrize("path", sorted(CHECKOUT.glob("config/studies/*.yaml")), ids=lambda path: path.stem)
def test_the_studies_that_we_ship_are_valid(path):
    assert (CHECKOUT / "config/experiments" / f"{read_yaml(path, Study).data}.yaml").is_file()
