"""The package in examples/plugin, installed from its wheel."""

import ast
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from hatchling.builders.wheel import WheelBuilder

import toyblocks

EXAMPLE = Path(__file__).parents[2] / "examples/plugin"
EXPERIMENT = "tasks: [{generator: diagonals, distractors: 1}]\nepisodes: 1\nrender: {passes: []}\n"


@pytest.fixture
def site(tmp_path):
    (wheel,) = WheelBuilder(str(EXAMPLE)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    return tmp_path / "site"


def command(site, *arguments):
    environment = {**os.environ, "PYTHONPATH": str(site)}
    line = [sys.executable, "-m", "toyblocks.cli", *map(str, arguments)]
    return subprocess.run(line, env=environment, capture_output=True, text=True)


def test_it_uses_public_names_only():
    nodes = [node for path in EXAMPLE.rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))]
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "toyblocks"]
    assert {node.module for node in imports} == {"toyblocks"}
    assert {alias.name for node in imports for alias in node.names} <= set(toyblocks.__all__)


def test_it_builds_a_dataset_that_is_made_again_when_the_package_changes(site, tmp_path):
    (tmp_path / "x.yaml").write_text(EXPERIMENT)
    run = ["run", tmp_path / "x.yaml", "--out", tmp_path / "out", "--cores", 1]
    dataset = tmp_path / "out/dataset"

    def skills():
        built = command(site, *run)
        assert built.returncode == 0, built.stderr
        rows = pq.read_table(dataset / "data", columns=["plan.skill", "scene.block_poses"]).to_pydict()
        return set(rows["plan.skill"]), rows["scene.block_poses"][-1]

    used, last_poses = skills()
    assert "twist" in used
    assert command(site, "check", "--replay", dataset).returncode == 0
    without = command(tmp_path / "nowhere", "check", dataset)
    assert without.returncode == 2 and "toyblocks_diagonals" in without.stderr

    skill = site / "toyblocks_diagonals/skill.py"
    skill.write_text(skill.read_text().replace("radians(40)", "radians(38)"))
    assert skills()[1] != last_poses


def test_a_broken_plugin_is_named(site):
    (site / "toyblocks_diagonals/fact.py").write_text("raise RuntimeError('out of order')")
    result = command(site, "plan", "put red on green")
    assert result.returncode == 2 and "Traceback" not in result.stderr
    assert "toyblocks_diagonals.fact:Diagonal" in result.stderr and "out of order" in result.stderr
